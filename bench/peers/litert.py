"""Time tfc against LiteRT with XNNPACK on the same .tflite files, in short turns.

A ratio is LiteRT's time over tfc's: the median over the turns. "Apart" is the RMS of the difference
of their first results over that of LiteRT's, for the worst output. Python's calls are not timed.
"""

from __future__ import annotations

import argparse
import json
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bench.peers.compare import TFC, Worker, tfc_json

TURN_SECONDS = 0.05
TURNS, QUICK_TURNS = 15, 3


class FailureError(Exception):
    """A model that one of the engines cannot run."""


@dataclass
class Case:
    name: str
    model: Path
    flags: list[str] = field(default_factory=list)
    #: An .npz file with an array for each input. Without one they are random.
    inputs: Path | None = None


def cases_in(path: Path) -> list[Case]:
    """A model beside a case.json takes its "args" as flags, and the inputs.npz there."""
    cases = []
    for model in sorted(path.rglob("*.tflite")) if path.is_dir() else [path]:
        folder = model.parent
        if (folder / "case.json").exists():
            words = json.loads((folder / "case.json").read_text())["args"]
            flags = [word.replace("{case}", str(folder)) for word in words]
            cases.append(Case(folder.name, model, flags, folder / "inputs.npz"))
        else:
            cases.append(Case(model.stem, model))
    return cases


def random_input(port: dict[str, Any]) -> np.ndarray:
    """Wide integers are mostly indices, of which 0 is the only safe one."""
    dtype, generator = np.dtype(port["dtype"]), np.random.default_rng(0)
    if dtype.kind in "iu" and dtype.itemsize <= 2:
        limits = np.iinfo(dtype)
        return np.asarray(generator.integers(limits.min, limits.max, port["shape"]), dtype)
    return np.asarray(generator.random(port["shape"]) * (dtype.kind == "f"), dtype)


def job_of(case: Case, folder: Path, flags: list[str], tfc: Path = TFC) -> dict[str, Any]:
    """Compiles the default plan, which gets its threads as it is loaded."""
    plan, feeds = folder / "model.plan", folder / "inputs.npz"
    command = [str(tfc), "compile", str(case.model), "-o", str(plan), *case.flags, *flags]
    compiled = subprocess.run(command, capture_output=True, text=True, check=False)
    if compiled.returncode:
        raise FailureError(" ".join(compiled.stderr.split())[:200])
    ports = tfc_json("inspect", plan, tfc=tfc)
    if not case.inputs:
        arrays: dict[str, Any] = {port["name"]: random_input(port) for port in ports["inputs"]}
        np.savez(feeds, **arrays)
    reader = argparse.ArgumentParser()
    reader.add_argument("--signature")
    return {
        "model": str(case.model),
        "signature": reader.parse_known_args([*case.flags, *flags])[0].signature,
        "plan": str(plan),
        "feeds": str(case.inputs or feeds),
        "inputs": ports["inputs"],
        "outputs": ports["outputs"],
    }


def distance(ours: Path, theirs: Path) -> float:
    """A ranged output fills only the start of its array."""
    worst, results = 0.0, np.load(ours)
    for name, answer in np.load(theirs).items():
        if name in results:
            wanted = answer.astype(np.float64).ravel()
            gap = np.linalg.norm(results[name].ravel()[: wanted.size] - wanted)
            worst = max(worst, float(gap / (np.linalg.norm(wanted) or 1)))
    return worst


def race(workers: dict[str, Worker], job: dict[str, Any], turns: int) -> tuple[float, str]:
    """The ratio, and the row's cells."""

    def ask(engine: str, kind: str, argument: Any) -> dict[str, Any]:
        answer = workers[engine].ask(kind, argument)
        if "failure" in answer:
            raise FailureError(f"{engine}: {answer['failure']}")
        return answer

    results = {engine: Path(job["plan"]).with_name(f"{engine}.npz") for engine in workers}
    for engine, path in results.items():
        ask(engine, "load", job | {"results": str(path)})
    times = [
        [ask(engine, "turn", TURN_SECONDS)["seconds"] for engine in workers] for _ in range(turns)
    ]
    ours, theirs = (statistics.median(column) * 1e6 for column in zip(*times, strict=True))
    ratio = statistics.median(other / own for own, other in times)
    return ratio, f"{ours:10.2f} {theirs:10.2f} {ratio:6.2f} {distance(*results.values()):8.1e}"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench litert", description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, help=".tflite files, or folders of them")
    parser.add_argument("--only", default="", help="a pattern that the models' names must hold")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument(
        "--quick", action="store_true", help="fewer turns, and only this CPU's variant"
    )
    parser.add_argument("--flags", type=shlex.split, default=[], help="more for tfc compile")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    cases = [case for path in options.paths for case in cases_in(path)]
    cases = [case for case in cases if re.search(options.only, case.name)]
    if not cases:
        sys.exit("There is no such .tflite file")
    flags = [*options.flags, *(["--isa=native"] if options.quick else [])]
    turns = QUICK_TURNS if options.quick else TURNS
    width = max(len(case.name) for case in cases)
    ratios: dict[int, list[float]] = {threads: [] for threads in options.threads}
    print(f"{'':{width}} threads     tfc µs  LiteRT µs  ratio    apart")
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Worker("tfc", module="litert_worker")) as ours,
        closing(Worker("litert", module="litert_worker")) as theirs,
    ):
        for case in cases:
            try:
                job = job_of(case, Path(folder), flags)
                for threads, found in ratios.items():
                    workers = {"tfc": ours, "litert": theirs}
                    ratio, cells = race(workers, job | {"threads": threads}, turns)
                    found.append(ratio)
                    print(f"{case.name:{width}} {threads:7} {cells}", flush=True)
            except FailureError as failure:
                print(f"{case.name:{width}} {failure}", flush=True)
    for threads, found in ratios.items():
        if found:
            print(
                f"Threads {threads}: geometric mean {statistics.geometric_mean(found):.2f}, least "
                f"{min(found):.2f}, over {len(found)} of {len(cases)} models"
            )
    sys.exit(any(len(found) < len(cases) for found in ratios.values()))


if __name__ == "__main__":
    main()
