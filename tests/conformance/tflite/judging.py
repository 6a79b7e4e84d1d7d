"""Judges tfc's results on a .tflite file.

A file in floats must give what one of LiteRT's two sets of kernels gives, to the usual tolerance.

In a quantized file the sets differ. An output's spread is the most by which any of its values does,
and is at least one code, since the last rounding may fall either way. Each value of tfc's must be
within the spread of one of the two.

For some ops both sets share one approximation: a 16-bit table, or the rounding of a hybrid layer's
inputs. So an output is also right if it is within one code of the file's float twin; or, if it has
no codes, if it is at least as near to that twin as LiteRT is.
"""

import tempfile
from pathlib import Path

import numpy as np

from tests.conformance.comparison import (
    OP_TOLERANCE,
    OP_TOLERANCES,
    StoppedError,
    Verdict,
    tfc,
)
from tests.helpers.tolerances import difference, error_of, scales_of

BY_TWIN = "as the float twin"


def results_of(sample, outputs):
    """The file's own ports are used, with no flag to name them."""
    with tempfile.TemporaryDirectory() as name:
        folder, files = Path(name), []
        (folder / "model.tflite").write_bytes(sample.content)
        for number, (name, array) in enumerate(sample.inputs.items()):
            np.save(folder / f"in{number}.npy", array)
            files.append(f"--input={name}={folder}/in{number}.npy")
        files += [f"--output={name}={folder}/out{n}.npy" for n, name in enumerate(outputs)]
        flags = [*sample.flags, *([f"--signature={sample.signature}"] if sample.signature else [])]
        tfc("compile", folder / "model.tflite", "-o", folder / "plan", *flags)
        tfc("run", folder / "plan", f"--repeat={sample.repeat}", *files)
        return {name: np.load(folder / f"out{n}.npy") for n, name in enumerate(outputs)}


def is_close(got, wanted):
    return error_of(got, wanted) <= OP_TOLERANCES.get(wanted.dtype.name, OP_TOLERANCE)


def is_within(got, candidates, reach):
    if any((x.shape, x.dtype) != (got.shape, got.dtype) for x in candidates):
        return False
    got, stack = np.float64(got), np.float64(candidates)
    slack = OP_TOLERANCE * scales_of(stack[0], None) if candidates[0].dtype.kind == "f" else 0
    return bool(np.all(np.abs(stack - got).min(0) <= reach + slack))


def verdict_on(subject, results, answers):
    detail = ""
    for name, got in results.items():
        candidates = [outputs[name] for outputs in answers.kernels]
        if any(is_close(got, wanted) for wanted in candidates):
            continue
        if answers.codes and is_within(got, candidates, answers.spread(name)):
            continue
        if answers.twin and is_within(got, [answers.twin[name]], answers.twin_reach(name)):
            detail = BY_TWIN
            continue
        return Verdict("wrong", subject, f"{name}: {difference(got, candidates[0])}")
    return Verdict("right", subject, detail)


def judge(sample, answers):
    try:
        results = results_of(sample, list(answers.kernels[0]))
    except StoppedError as error:
        return Verdict(error.kind, sample.subject, str(error))
    return verdict_on(sample.subject, results, answers)
