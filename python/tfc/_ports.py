"""What a plan takes and gives."""

from __future__ import annotations

import importlib.util
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from tfc._native import PortFields

#: In the order of tfc_dtype.
_DTYPE_NAMES = (
    *("float32", "float64", "float16", "bfloat16"),
    *("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("bool", "complex64", "object"),
)


@dataclass(frozen=True)
class Port:
    """An input, an output or a state variable."""

    name: str
    #: bfloat16 is that of the package ml_dtypes, and without it two raw bytes. Strings are
    #: objects, as in TensorFlow.
    dtype: np.dtype[Any]
    #: Where a dimension is ranged, its greatest extent.
    shape: tuple[int, ...]
    least_shape: tuple[int, ...]
    #: In a quantized port, an integer q stands for (q - zero_point) * scale. In any other, both
    #: are 0.
    scale: float = 0.0
    zero_point: int = 0
    #: For an input of strings, the most bytes in any one. Else 0.
    string_bytes: int = 0
    #: In a stream, the dimension that is time, if the port has one.
    time_axis: int | None = None
    #: The port's items along that for each granule. A frame is a whole number of granules.
    rate: int = 0
    #: Of an output: the items of silence before the signal's first result, and the items of its
    #: results that are still to come when the signal ends.
    delay: int = 0
    tail: int = 0
    #: Of an input: the items of the model's fixed window, or 0 if it takes any length.
    window: int = 0

    @property
    def holds_strings(self) -> bool:
        """Whether its elements are strings."""
        return self.dtype.kind == "O"

    @property
    def is_ranged(self) -> bool:
        """Whether its shape may differ from run to run."""
        return self.shape != self.least_shape

    def takes(self, shape: Sequence[int]) -> bool:
        """Whether it can have this shape."""
        if len(shape) != len(self.shape):
            return False
        bounds = zip(self.least_shape, shape, self.shape, strict=True)
        return all(least <= extent <= most for least, extent, most in bounds)

    def __repr__(self) -> str:
        codes = f", scale {self.scale:.8g}, zero point {self.zero_point}" if self.scale else ""
        return f"<Port {self.name!r}: {dtype_text(self)} {shape_text(self)}{codes}>"


@dataclass(frozen=True)
class Entry:
    """One of the functions of a plan, which share its weights and its state."""

    name: str
    inputs: Mapping[str, Port]
    outputs: Mapping[str, Port]
    #: Whether the first dimension is a ranged batch in which no row affects another.
    has_independent_rows: bool


def dtype_text(port: Port) -> str:
    return "string" if port.holds_strings else str(port.dtype)


def shape_text(port: Port) -> str:
    """As in "(1..8, 128)"."""
    bounds = zip(port.least_shape, port.shape, strict=True)
    extents = [str(most) if least == most else f"{least}..{most}" for least, most in bounds]
    return f"({', '.join(extents)}{',' if len(extents) == 1 else ''})"


def _dtype_named(name: str) -> np.dtype[Any]:
    if name != "bfloat16":
        return np.dtype(name)
    if importlib.util.find_spec("ml_dtypes") is None:
        return np.dtype("V2")
    dtype: np.dtype[Any] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
    return dtype


def ports_from(described: list[PortFields]) -> dict[str, Port]:
    return {
        name: Port(
            name,
            _dtype_named(_DTYPE_NAMES[dtype]),
            tuple(shape),
            tuple(least),
            scale,
            zero_point,
            string_bytes,
            timing[0] if timing[0] >= 0 else None,
            *timing[1:],
        )
        for name, dtype, shape, least, scale, zero_point, string_bytes, timing in described
    }
