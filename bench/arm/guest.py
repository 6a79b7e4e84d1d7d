"""Runs under qemu, and marks one inference for the recorder: guest.py REQUEST.

The request is JSON. The engine's results, and the process's map of its memory, go to its folder.
"""

from __future__ import annotations

import ctypes
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from bench.peers import litert_worker, worker

START_MARKER, STOP_MARKER = 0x7FC0, 0x7FC1
MAPS = Path("/proc/self/maps")

#: What runs the model, and what then gives its results.
Loaded = tuple[Callable[[], object], Callable[[], dict[str, np.ndarray]]]


def load_from_folder(request: dict[str, Any]) -> Loaded:
    """A model in each engine's format, as `./dev bench peers` has it."""
    folder = Path(request["folder"])
    x, expected = np.load(folder / "input.npy"), np.load(folder / "expected.npy")
    arrays = worker.aligned_zeros_like(x), worker.aligned_zeros_like(expected)
    job = worker.Job(folder, 1, request["precision"], *arrays, is_restart=False)
    job.x[...] = x
    if request["engine"] == "tfc":
        loaded = worker.tfc(libruntime=request["libruntime"])[1](job)
    else:
        loaded = worker.ENGINES[request["engine"]]()[1](job)
        # A peer's first run still allocates and plans. tfc has done that as the plan was loaded.
        loaded.run()
    return loaded.run, lambda: {"y": loaded.output()}


def load_tflite_file(request: dict[str, Any]) -> Loaded:
    """As `./dev bench litert` does, which also runs it once."""
    job = request["tflite_job"]
    inputs = dict(np.load(job["feeds"]))
    if request["engine"] == "tfc":
        loaded = litert_worker.tfc(job, inputs, request["libruntime"])
    else:
        loaded = litert_worker.litert(job, inputs)
    # The closure keeps the engine alive.
    return loaded.run, lambda: loaded.outputs()


def address_in(library: str, offset: int) -> int:
    first = next(line for line in MAPS.read_text().splitlines() if line.endswith(library))
    return int(first.partition("-")[0], 16) + offset


def main() -> None:
    request = json.loads(sys.argv[1])
    run, results = (load_tflite_file if "tflite_job" in request else load_from_folder)(request)
    step_offset = request.get("step_offset")
    step_address = address_in(request["libruntime"], step_offset) if step_offset else 0
    mark = ctypes.CDLL(None).syscall
    mark.argtypes = ctypes.c_long, ctypes.c_uint64
    mark(START_MARKER, step_address)
    run()
    mark(STOP_MARKER, 0)
    folder = Path(request["folder"])
    np.savez(folder / "results.npz", **results())  # type: ignore[arg-type]
    (folder / "maps.txt").write_text(MAPS.read_text())


if __name__ == "__main__":
    main()
