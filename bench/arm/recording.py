"""Runs an AArch64 program under qemu with the recorder, and reads what that wrote."""

from __future__ import annotations

import json
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from bench.peers.litert import FailureError
from scripts.dev.toolchain import BUILD, CROSS, QEMU, ROOT

TOOLS = CROSS / "bin"
RECORDER = BUILD / "bench/arm/librecorder.so"
#: qemu's name for each core. It has no V2, but N2 has the same features and takes V2's identity.
QEMU_CPUS = {"n1": "neoverse-n1", "v2": "neoverse-n2,midr=0x410fd4f0"}
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "ORT_DISABLE_TELEMETRY": "1", "PYTHONHASHSEED": "0"}

#: Instructions, each as a number.
Code = tuple[int, ...]


@dataclass(frozen=True)
class Block:
    address: int
    code: Code


@dataclass(frozen=True)
class Loop:
    """One way around a loop; recorder/loops.hpp says how it is found."""

    blocks: tuple[Block, ...]
    count: int

    @cached_property
    def code(self) -> Code:
        return tuple(word for block in self.blocks for word in block.code)

    @property
    def instructions(self) -> int:
        """Of all its turns."""
        return self.count * len(self.code)


@dataclass
class Section:
    loops: list[Loop]
    #: What was brought into each cache.
    l1_bytes: int
    l2_bytes: int


def record(
    command: Sequence[str | Path], core: str, sysroot: Path, output: Path, has_caches: bool
) -> dict[str, Any]:
    plugin = f"{RECORDER},output={output}{',caches=on' if has_caches else ''}"
    qemu = [str(QEMU[0]), "-cpu", QEMU_CPUS[core], "-plugin", plugin]
    ended = subprocess.run(
        [*qemu, "-L", sysroot, *command],
        cwd=ROOT,
        env=ENVIRONMENT,
        capture_output=True,
        text=True,
        check=False,
    )
    if ended.returncode:
        last_line = ended.stderr.strip().rpartition("\n")[2]
        raise FailureError(last_line[:300] or f"it ended with status {ended.returncode}")
    return dict(json.loads(output.read_text()))


def sections_in(recording: dict[str, Any]) -> list[Section]:
    blocks = [Block(block["address"], tuple(block["words"])) for block in recording["blocks"]]

    def loop_of(loop: dict[str, Any]) -> Loop:
        return Loop(tuple(blocks[number] for number in loop["blocks"]), loop["count"])

    return [
        Section(list(map(loop_of, section["loops"])), section["l1_bytes"], section["l2_bytes"])
        for section in recording["sections"]
    ]
