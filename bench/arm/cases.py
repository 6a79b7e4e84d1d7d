"""What each engine is given to run, and the answer that it must give."""

from __future__ import annotations

import hashlib
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.peers import catalogue, compare, litert, litert_worker, worker
from bench.peers.litert import FailureError

TARGET_FLAGS = ["--isa=aarch64", "--threads=1"]
#: The precision of a .tflite file, which both engines run as it is.
AS_SAVED = "as saved"
SUFFIXES = {"litert": "tflite", "onnxruntime": "onnx"}


@dataclass
class Job:
    """One engine's run of a case."""

    #: For guest.py.
    request: dict[str, Any]
    #: The plan, or the model in the peer's format.
    file: Path


def digest(file: Path) -> str:
    return hashlib.sha1(file.read_bytes()).hexdigest()[:12]


@dataclass
class ConvertedCase:
    """A model of the benchmark's or a frozen graph, which each engine's own tools convert."""

    name: str
    precision: str

    @property
    def folder(self) -> Path:
        path = Path(self.name)
        return compare.model_folder(f"{path.stem}_{digest(path)}" if path.suffix else self.name, 1)

    def job(self, engine: str, scratch: Path, tfc: Path, flags: list[str]) -> Job:
        folder = self.folder
        compare.write_missing("samples.npy", {self.name: folder}, "write_models", "1")
        for file in folder.glob("*.npy"):
            (scratch / file.name).symlink_to(file)
        request = {"precision": self.precision}
        if engine == "tfc":
            plan = compare.plan_path(scratch, "tfc", 1)
            flags = compare.precision_flags(self.name, folder, self.precision, flags)
            command = [str(tfc), "compile", str(folder / "model.pb"), "-o", str(plan), *flags]
            ended = subprocess.run(command, capture_output=True, text=True, check=False)
            if ended.returncode:
                raise FailureError(ended.stderr.strip())
            return Job(request, plan)
        stem = "int8" if self.precision == "int8" else "model"
        file = folder / f"{stem}.{SUFFIXES[engine]}"
        if self.precision == "int8":
            compare.write_missing(file.name, {self.name: folder}, "quantize_models")
        if not file.exists():
            raise FailureError("its tools cannot convert the model")
        (scratch / file.name).symlink_to(file)
        (scratch / "cache").mkdir()
        return Job(request, file)

    def error_of(self, _: Job, results: Path) -> float:
        expected = np.load(self.folder / "expected.npy")
        return worker.error_of(np.load(results)["y"], expected, self.precision)


@dataclass
class TfliteCase:
    """A .tflite file. The answer is that of LiteRT on the host."""

    name: str
    precision: str = AS_SAVED

    def job(self, engine: str, scratch: Path, tfc: Path, flags: list[str]) -> Job:
        if engine == "onnxruntime":
            raise FailureError("it reads no .tflite file")
        case = litert.cases_in(Path(self.name))[0]
        job = litert.job_of(case, scratch, flags, tfc)
        job["threads"] = 1
        return Job({"tflite_job": job}, Path(job["plan"]) if engine == "tfc" else case.model)

    def error_of(self, job: Job, results: Path) -> float:
        tflite_job, expected = job.request["tflite_job"], results.with_name("expected.npz")
        loaded = litert_worker.litert(tflite_job, dict(np.load(tflite_job["feeds"])))
        # The recorded run is the second, which matters to a model with state.
        loaded.run()
        np.savez(expected, **loaded.outputs())  # type: ignore[arg-type]
        return litert.distance(results, expected)


Case = ConvertedCase | TfliteCase


def cases_for(words: list[str], precisions: list[str]) -> list[Case]:
    names = [name for word in words for name in catalogue.GROUPS.get(word, [word])]
    for name in names:
        is_file = name.endswith((".pb", ".tflite")) and Path(name).is_file()
        if not is_file and catalogue.group_of(name) == "other":
            raise SystemExit(f"{name} is no model of the benchmark's, and no .pb or .tflite file")
    files = [name for name in names if name.endswith(".tflite")]
    others = [name for name in names if name not in files]
    converted = [ConvertedCase(name, precision) for precision in precisions for name in others]
    return [*converted, *map(TfliteCase, files)]
