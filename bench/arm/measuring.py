"""Measures one engine on one case, and keeps what it recorded until its inputs change."""

from __future__ import annotations

import inspect
import json
import os
import tempfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bench.arm import guest_python, symbols
from bench.arm.cases import TARGET_FLAGS, Case, Job, digest
from bench.arm.cycles import Core, cycles_per_turn
from bench.arm.recording import TOOLS, Code, Loop, Section, record, sections_in
from bench.peers import catalogue
from bench.peers.compare import tfc_json
from bench.peers.litert import FailureError
from scripts.dev.toolchain import FOLDER

STORE = FOLDER / "recordings"
#: Raise it when a change to the recorder or the guest outdates the stored recordings.
METHOD = 1
#: The runtime calls it once for each step.
STEP_FUNCTION = "tfc::InstructionLoop::perform("
#: The variant of a plan that each core takes.
ISAS = {"n1": "neon-dotprod", "v2": "neon-i8mm"}
#: Of the recorded thread's instructions. Beyond it, an engine is not on one thread.
MOST_ON_OTHER_THREADS = 0.001


@dataclass
class Setup:
    tfc: Path
    libruntime: Path
    flags: list[str]
    has_caches: bool


@dataclass
class Measurement:
    #: For tfc, what comes before the first step and then each step. A peer has one.
    sections: list[Section]
    cycles_per_turn: dict[Code, float]
    error: float
    #: The guest's /proc/self/maps.
    maps: str
    #: As `tfc inspect` gives them.
    steps: list[dict[str, Any]]

    @property
    def loops(self) -> list[Loop]:
        return [loop for section in self.sections for loop in section.loops]

    def cycles_in(self, loops: list[Loop]) -> float:
        return sum(loop.count * self.cycles_per_turn[loop.code] for loop in loops)


def read_stored(name: str) -> dict[str, Any]:
    return dict(json.loads((STORE / name).read_text())) if (STORE / name).exists() else {}


def store(name: str, value: dict[str, Any]) -> None:
    """Another run may be reading the file."""
    STORE.mkdir(exist_ok=True)
    draft = STORE / f"{name}.{os.getpid()}"
    draft.write_text(json.dumps(value))
    draft.replace(STORE / name)


def emulate(
    case: Case, engine: str, core: Core, job: Job, scratch: Path, setup: Setup
) -> dict[str, Any]:
    request = job.request | {"engine": engine, "folder": str(scratch)}
    steps = []
    if engine == "tfc":
        request["libruntime"] = str(setup.libruntime)
        request["step_offset"] = symbols.offset_of(STEP_FUNCTION, setup.libruntime)
        plan = tfc_json("inspect", job.file, f"--max-isa={ISAS[core.name]}", tfc=setup.tfc)
        steps = plan["steps"]
    command = [str(guest_python.PYTHON), "-m", "bench.arm.guest", json.dumps(request)]
    output = scratch / "recording.json"
    return record(command, core.name, guest_python.SYSROOT, output, setup.has_caches) | {
        "error": case.error_of(job, scratch / "results.npz"),
        "maps": (scratch / "maps.txt").read_text(),
        "steps": steps,
        "has_caches": setup.has_caches,
    }


def recording_of(case: Case, engine: str, core: Core, setup: Setup) -> dict[str, Any]:
    name = f"{Path(case.name).name} {case.precision} {engine} {core.name}.json".replace(" ", "_")
    release = digest(setup.libruntime) if engine == "tfc" else version(guest_python.WHEELS[engine])
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        job = case.job(engine, scratch, setup.tfc, [*TARGET_FLAGS, *setup.flags])
        key = [METHOD, release, digest(job.file)]
        recording = read_stored(name)
        if recording.get("key") != key or (setup.has_caches and not recording["has_caches"]):
            recording = emulate(case, engine, core, job, scratch, setup) | {"key": key}
            store(name, recording)
    return recording


def stored_cycles_per_turn(loops: list[Loop], core: Core) -> dict[Code, float]:
    method = f"{digest(Path(inspect.getfile(Core)))}_{digest(TOOLS / 'llvm-mca')}"
    name = f"cycles_{core.name}_{core.dispatch_width}_{method}.json"
    known = read_stored(name)
    cycles = cycles_per_turn(loops, core, known)
    store(name, read_stored(name) | known)
    return cycles


def measure(case: Case, engine: str, core: Core, setup: Setup) -> Measurement:
    recording = recording_of(case, engine, core, setup)
    if not recording["error"] <= catalogue.tolerance_of(case.name, case.precision):
        raise FailureError(f"its answer is off by {recording['error']:.1e}")
    sections = sections_in(recording)
    loops = [loop for section in sections for loop in section.loops]
    instructions = sum(loop.instructions for loop in loops)
    if recording["instructions_of_other_threads"] > MOST_ON_OTHER_THREADS * instructions:
        raise FailureError("it ran on more than one thread")
    cycles = stored_cycles_per_turn(loops, core)
    return Measurement(sections, cycles, recording["error"], recording["maps"], recording["steps"])
