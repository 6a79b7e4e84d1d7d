"""Writes Python's values as the .npy files that the command reads."""

from __future__ import annotations

from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import ArrayLike

#: NumPy's kinds of dtype for bytes, text of a fixed and of any width, and objects.
STRING_KINDS = "SUTO"


def _encoded(string: object) -> bytes:
    if not isinstance(string, bytes | str):
        raise ValueError(f"a string is bytes or a str, not {type(string).__name__}")
    return string.encode() if isinstance(string, str) else string


def save(file: Path | IO[bytes], value: ArrayLike) -> None:
    """Raises a ValueError unless the value is one array of numbers or of strings."""
    array = np.asarray(value)
    if array.dtype.kind in STRING_KINDS:
        # With their sizes, the strings keep the zeros at their ends.
        strings = [_encoded(string) for string in np.asarray(value, dtype=object).flat]
        record = [("bytes", f"S{max([1, *map(len, strings)])}"), ("size", "<i8")]
        array = np.array([(each, len(each)) for each in strings], record).reshape(array.shape)
    np.save(file, array, allow_pickle=False)
