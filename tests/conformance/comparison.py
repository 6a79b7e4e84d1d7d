"""Runs a model through tfc, and judges the result against TensorFlow's."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
TFC = ROOT / "build/tools/tfc"

# Of each output's largest value.
OP_TOLERANCES = {"bfloat16": 4e-2, "float16": 5e-3, "float64": 1e-9}
OP_TOLERANCE = 2e-5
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
            cut.append(f"--input={name}={'x'.join(map(str, array.shape)) or 'scalar'}")
            files.append(f"--input={name}={folder}/in{number}.npy")
        for number, name in enumerate(outputs):
            cut.append(f"--output={name}")
            files.append(f"--output={name}={folder}/out{number}.npy")
        tfc("compile", model, "-o", folder / "plan", *cut, *flags)
        tfc("run", folder / "plan", f"--repeat={repeat}", *files)
        return [np.load(folder / f"out{number}.npy") for number in range(len(outputs))]


def error_of(got, wanted):
    """Relative to the largest value. All but finite floats must be equal."""
    if wanted.dtype.name == "bfloat16" and got.dtype.kind == "V":
        got, wanted = got.view(wanted.dtype).astype(float), wanted.astype(float)
    if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
        return np.inf
    if wanted.dtype.kind not in "fc":
        return 0 if np.array_equal(got, wanted) else np.inf
    is_finite = np.isfinite(wanted)
    if not np.array_equal(got[~is_finite], wanted[~is_finite], equal_nan=True):
        return np.inf
    got, wanted = got[is_finite].astype(complex), wanted[is_finite].astype(complex)
    error = np.abs(got - wanted).max(initial=0) / np.abs(wanted).max(initial=1e-3)
    return np.inf if np.isnan(error) else error


def difference(got, wanted):
    if (got.shape, got.itemsize) != (wanted.shape, wanted.itemsize):
        return f"{got.dtype}{got.shape} is not {wanted.dtype}{wanted.shape}"
    got, wanted = got.view(wanted.dtype).astype(complex), wanted.astype(complex)
    with np.errstate(invalid="ignore"):
        is_same = (got == wanted) | np.isnan(got) & np.isnan(wanted)
        at = np.argmax(np.where(is_same, 0, np.abs(got - wanted)))
    return (
        f"element {at} is {np.real_if_close(got.flat[at])}, not {np.real_if_close(wanted.flat[at])}"
    )


def judge(subject, results, answers, tolerance):
    errors = [error_of(got, wanted) for got, wanted in zip(results, answers, strict=True)]
    worst = int(np.argmax(errors))
    if errors[worst] <= tolerance:
        return Verdict("right", subject, error=errors[worst])
    detail = f"output {worst} is off by {errors[worst]:.1e}"
    return Verdict("wrong", subject, f"{detail}; {difference(results[worst], answers[worst])}")


def compare(subject, model, inputs, answers, *flags, tolerance=MODEL_TOLERANCE, repeat=1):
    try:
        results = outputs_of(model, inputs, answers, *flags, repeat=repeat)
    except StoppedError as error:
        return Verdict(error.kind, subject, str(error))
    return judge(subject, results, [np.asarray(x) for x in answers.values()], tolerance)
