"""Turns what callers pass into what the native module takes, or says why it cannot be."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfc._errors import ArgumentError, DTypeError, ShapeError
from tfc._ports import Port, dtype_text, shape_text

Array = NDArray[Any]
#: By name. Where there is only one port, its value alone will do.
Inputs = Mapping[str, ArrayLike] | ArrayLike
Out = Mapping[str, Array] | Array

_Value = TypeVar("_Value")

#: For each kind of dtype, the kinds of Python's own numbers that mean the same in it.
_KINDS_TAKEN = {"b": "b", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc", "V": "biuf"}


def port_named(name: str, ports: Mapping[str, Port], kind: str) -> Port:
    """TensorFlow's "x:0" is "x"."""
    port = ports.get(name) or ports.get(str(name).removesuffix(":0"))
    if port is None:
        raise ArgumentError(
            f"the plan has no {kind} {name!r}; it has: {', '.join(ports) or 'none'}"
        )
    return port


def by_name(
    given: Mapping[str, _Value] | _Value, ports: Mapping[str, Port], kind: str
) -> dict[str, _Value]:
    if not isinstance(given, Mapping):
        if len(ports) != 1:
            raise ArgumentError(f"give the {kind}s as a dict, by their names: {', '.join(ports)}")
        return dict.fromkeys(ports, given)
    named: dict[str, _Value] = {}
    for name, value in given.items():
        port = port_named(name, ports, kind)
        if port.name in named:
            raise ArgumentError(f"{kind} {port.name!r} is given twice")
        named[port.name] = value
    return named


def expect_all(named: Mapping[str, object], ports: Mapping[str, Port]) -> None:
    for port in ports.values():
        if port.name not in named:
            raise ArgumentError(
                f"input {port.name!r} is missing; it takes {dtype_text(port)} {shape_text(port)}"
            )


def expect_shape(shape: Sequence[int], port: Port, kind: str) -> None:
    if not port.takes(shape):
        raise ShapeError(
            f"{kind} {port.name!r} takes the shape {shape_text(port)}, not {tuple(shape)}"
        )


def _array_of(value: ArrayLike, port: Port, kind: str) -> Array:
    """Lists and Python's numbers have no dtype, and so take the port's if they fit in it."""
    try:
        array = np.asarray(value)
    except ValueError as error:
        raise ShapeError(f"{kind} {port.name!r} is not an array: {error}") from None
    if hasattr(value, "dtype") or port.dtype.type is np.void:
        return array
    if array.size == 0 or array.dtype.kind in _KINDS_TAKEN[port.dtype.kind]:
        converted = array.astype(port.dtype)
        if port.dtype.kind not in "iu" or np.array_equal(converted, array):
            return converted
    raise DTypeError(f"{kind} {port.name!r} takes {port.dtype}, which cannot hold these values")


def _strings_of(value: ArrayLike, port: Port) -> Array:
    """As objects, since NumPy's own strings lose the zeros at their ends."""
    uneven = ShapeError(f"input {port.name!r} is not an array: its rows differ in length")
    try:
        array = np.asarray(value, dtype=object)
    except ValueError:
        raise uneven from None
    for found in set(map(type, array.flat)):
        if issubclass(found, list | tuple | np.ndarray):
            raise uneven
        if not issubclass(found, bytes | str):
            raise DTypeError(f"input {port.name!r} takes str or bytes, not {found.__name__}")
    return array


def readable(value: ArrayLike, port: Port, kind: str) -> Array:
    """The value's own memory if it is dense, and else a copy."""
    array = _strings_of(value, port) if port.holds_strings else _array_of(value, port, kind)
    if array.dtype.newbyteorder("=") != port.dtype:
        raise DTypeError(
            f"{kind} {port.name!r} takes {port.dtype}, not {array.dtype}; "
            f"convert it with .astype({str(port.dtype)!r})"
        )
    expect_shape(array.shape, port, kind)
    return np.require(array, port.dtype, ["C_CONTIGUOUS", "ALIGNED"])


def readable_inputs(given: Inputs, ports: Mapping[str, Port]) -> dict[str, Array]:
    named: dict[str, ArrayLike] = by_name(given, ports, "input")
    expect_all(named, ports)
    return {name: readable(value, ports[name], "input") for name, value in named.items()}


def writable_outputs(given: Out, ports: Mapping[str, Port]) -> dict[str, Array]:
    named: dict[str, Array] = by_name(given, ports, "output")
    for name, array in named.items():
        port = ports[name]
        if not (isinstance(array, np.ndarray) and array.flags.carray):
            raise ArgumentError(f"output {name!r} needs a writable, C-contiguous NumPy array")
        if array.dtype != port.dtype:
            raise DTypeError(f"output {name!r} takes {port.dtype}, not {array.dtype}")
        if not port.is_ranged:
            expect_shape(array.shape, port, "output")
    return named
