"""The stored .tflite files, with their inputs and the bounds that LiteRT gives their outputs."""

import io
import zipfile

import numpy as np

from tests.helpers.command_line import ROOT
from tests.helpers.tolerances import FLOAT32, difference, error_of, type_of


def path_of(case):
    return ROOT / f"tests/fixtures/litert/cases/{case}.tflite"


def load_case(case):
    """Each output has its least values stacked on its greatest."""
    arrays = np.load(path_of(case).with_suffix(".npz"))
    return [
        {key.removeprefix(kind): x for key, x in arrays.items() if key.startswith(kind)}
        for kind in ("input ", "bounds ")
    ]


def check_bounds(results, bounds):
    for got, (name, (low, high)) in zip(results, bounds.items(), strict=True):
        assert type_of(got) == type_of(low), name
        nearest = np.asarray(low if got.dtype.kind == "S" else np.clip(got, low, high))
        assert error_of(got, nearest) <= FLOAT32, f"{name}: {difference(got, nearest)}"


def zipped(files, start=b"", compression=zipfile.ZIP_STORED):
    """`start`, and after it an archive of the files, which are given by name."""
    content = io.BytesIO(start)
    with zipfile.ZipFile(content, "a", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()
