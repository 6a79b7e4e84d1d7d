"""Runs a model through tfc, and judges the result against TensorFlow's."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tests.helpers.tolerances import FLOAT32, FLOAT64, difference, error_of, op_of, tolerance_of

ROOT = Path(__file__).resolve().parents[2]
TFC = ROOT / "build/tools/tfc"

# Shares of each value's scale.
OP_TOLERANCES = {"bfloat16": 4e-2, "float16": 5e-3, "float64": FLOAT64}
OP_TOLERANCE = FLOAT32
MODEL_TOLERANCE = 1e-3


@dataclass
class Verdict:
    """The kind is right, refused, wrong or crashed."""

    kind: str
    subject: str = ""
    detail: str = ""
    error: float = 0


class StoppedError(Exception):
    def __init__(self, done):
        super().__init__(done.stderr.strip())
        self.kind = "refused" if done.returncode == 1 else "crashed"


def tfc(*arguments):
    done = subprocess.run([TFC, *arguments], capture_output=True, text=True, check=False)
    if done.returncode:
        raise StoppedError(done)
    return done.stdout


def outputs_of(model, inputs, outputs, *flags, repeat=1):
    """`model` is a path or a GraphDef."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not isinstance(model, Path):
            (folder / "model.pb").write_bytes(model.SerializeToString())
            model = folder / "model.pb"
        cut, files = [], []
        for number, (name, array) in enumerate(inputs.items()):
            np.save(folder / f"in{number}.npy", array)
            if not any(flag.startswith(f"--input={name}=") for flag in flags):
                cut.append(f"--input={name}={list(array.shape) or 'scalar'}")
            files.append(f"--input={name}={folder}/in{number}.npy")
        for number, name in enumerate(outputs):
            cut.append(f"--output={name}")
            files.append(f"--output={name}={folder}/out{number}.npy")
        tfc("compile", model, "-o", folder / "plan", *cut, *flags)
        tfc("run", folder / "plan", f"--repeat={repeat}", *files)
        return [np.load(folder / f"out{number}.npy") for number in range(len(outputs))]


def comparable(got, wanted):
    """NumPy reads a file's bfloat16 as raw bytes."""
    if wanted.dtype.name == "bfloat16" and got.dtype.kind == "V":
        return got.view(wanted.dtype).astype(np.float32), wanted.astype(np.float32)
    return got, wanted


def judge(subject, results, answers, tolerances, ops):
    """Each output has a tolerance, and the op that makes it straight from inputs or None."""
    worst = 0
    outputs = zip(results, answers, tolerances, ops, strict=True)
    for number, (result, answer, tolerance, op) in enumerate(outputs):
        got, wanted = comparable(result, answer)
        error = error_of(got, wanted, op)
        if error > tolerance:
            detail = f"output {number} is off by {error:.1e}; {difference(got, wanted, op)}"
            return Verdict("wrong", subject, detail)
        worst = max(worst, error)
    return Verdict("right", subject, error=worst)


def compare(subject, model, inputs, answers, *flags, fixture=None, repeat=1):
    """The outputs of a `fixture` are held to the tolerances of single ops."""
    try:
        results = outputs_of(model, inputs, answers, *flags, repeat=repeat)
    except StoppedError as error:
        return Verdict(error.kind, subject, str(error))
    arrays = [np.asarray(x) for x in answers.values()]
    tolerances = [
        tolerance_of(name, x) if fixture else MODEL_TOLERANCE
        for name, x in zip(answers, arrays, strict=True)
    ]
    return judge(subject, results, arrays, tolerances, [op_of(fixture, name) for name in answers])
