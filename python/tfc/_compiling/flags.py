"""Writes Python's values as the command's flags."""

from __future__ import annotations

import operator
import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tfc._compiling import npy
from tfc._errors import ArgumentError

if TYPE_CHECKING:
    from tfc._compiling.samples import Calibration

AnyPath = str | os.PathLike[str]
#: 8; or a range, as in "1..8", (1, 8) or range(1, 9); or a name that `dim` declares.
Dimension = int | str | tuple[int, int] | range
#: Dimensions, or the command's own spelling, as in "1..8x128".
Shape = Sequence[Dimension] | str
Shapes = Mapping[str, Shape | None] | Sequence[str]


class Cut(TypedDict, total=False):
    """The keywords that each entry has for itself."""

    inputs: Shapes | None
    dtypes: Mapping[str, DTypeLike] | None
    outputs: Sequence[str] | None
    set: Mapping[str, ArrayLike | AnyPath] | None
    signature: str | None
    string_bytes: int | Mapping[str | None, int] | None
    rename: Mapping[str, str] | None
    stream: Mapping[str, int] | None
    window: Mapping[str, int] | None
    calibrate: Calibration | None


#: The flags whose keywords are not just their names.
_KEYWORDS = {
    "--input": "inputs={NAME: SHAPE}",
    "--output": "outputs=[NAME]",
    "--entry": "entries={NAME: {...}}",
    "--set": "set={NAME: VALUE}",
    "--rename": "rename={OLD: NEW}",
    "--stream": "stream={NAME: AXIS}",
    "--window": "window={NAME: N}",
    "--dim": "dim={NAME: (LEAST, MOST)}",
    "--calibrate": "calibrate={NAME: SAMPLES}",
    "--keep": "keep=[PATTERN]",
}


def keyword_hint(flags: Sequence[str]) -> str:
    """The keywords for the flags that a message of the command names. Empty if there are none."""
    keywords = (f"{f} is {_KEYWORDS.get(f, f[2:].replace('-', '_') + '=')}" for f in flags)
    return f"\n(In tfc.compile, {'; '.join(keywords)})" if flags else ""


def path_text(path: AnyPath) -> str:
    text = os.fspath(path)
    return f"./{text}" if text.startswith("-") else text


def names_of(given: Iterable[str] | None) -> list[str]:
    """A string is one name, and not its letters."""
    return [given] if isinstance(given, str) else list(given or ())


def shapes_of(inputs: Shapes | None) -> dict[str, Shape | None]:
    return dict(inputs) if isinstance(inputs, Mapping) else dict.fromkeys(names_of(inputs))


def dimension_text(dimension: Dimension, owner: str) -> str:
    match dimension:
        case str():
            return dimension
        case range(step=1):
            return f"{dimension.start}..{dimension.stop - 1}"
        case (least, most) if not isinstance(dimension, range):
            return f"{least}..{most}"
    try:
        return str(operator.index(dimension))  # type: ignore[arg-type]
    except TypeError:
        raise ArgumentError(
            f"{owner!r} has the dimension {dimension!r}; give a number, or a range such as '1..8'"
        ) from None


def _input_text(name: str, shape: Shape | None, dtype: DTypeLike | None) -> str:
    if shape is None or isinstance(shape, str):
        text = shape or ""
    else:
        text = f"[{', '.join(dimension_text(dimension, name) for dimension in shape)}]"
    if dtype is not None:
        text += f":{dtype_name(dtype)}"
    return f"{name}={text}" if text else name


def dtype_name(dtype: DTypeLike) -> str:
    """Also of TensorFlow's dtypes, and of "bfloat16", which NumPy does not know."""
    name = dtype if isinstance(dtype, str) else getattr(dtype, "name", None) or np.dtype(dtype).name
    return "string" if name.lower().startswith(("str", "bytes", "object")) else name


def _pinned_text(value: ArrayLike | AnyPath, scratch: Path) -> str:
    # A flag can hold neither an empty string nor a zero byte.
    if isinstance(value, os.PathLike) or (isinstance(value, str) and value and "\0" not in value):
        return os.fspath(value)
    array = np.asarray(value)
    is_short = not hasattr(value, "dtype") or array.ndim == 0
    if is_short and array.dtype.kind not in npy.STRING_KINDS:
        return str(array.tolist()).lower()
    with tempfile.NamedTemporaryFile(suffix=".npy", dir=scratch, delete=False) as file:
        try:
            npy.save(file, value)
        except ValueError as error:
            raise ArgumentError(f"set takes numbers or strings: {error}") from None
    return file.name


def cut_flags(cut: Cut, scratch: Path) -> list[str]:
    if unknown := [key for key in cut if key not in Cut.__annotations__]:
        raise ArgumentError(
            f"an entry has no {unknown[0]!r}; it takes: {', '.join(Cut.__annotations__)}"
        )
    shapes, dtypes = shapes_of(cut.get("inputs")), cut.get("dtypes") or {}
    pinned = cut.get("set") or {}
    return [
        *(f"--input={_input_text(n, shapes.get(n), dtypes.get(n))}" for n in {**shapes, **dtypes}),
        *(f"--output={name}" for name in names_of(cut.get("outputs"))),
        *(f"--set={name}={_pinned_text(value, scratch)}" for name, value in pinned.items()),
        *valued_flags({"--signature": cut.get("signature")}),
        *limit_flags("--string-bytes", cut.get("string_bytes")),
        *(f"--rename={old}={new}" for old, new in (cut.get("rename") or {}).items()),
        *(f"--stream={name}={axis}" for name, axis in (cut.get("stream") or {}).items()),
        *(f"--window={name}={items}" for name, items in (cut.get("window") or {}).items()),
    ]


def limit_flags(flag: str, limits: int | Mapping[str | None, int] | None) -> list[str]:
    """For a flag whose value is [NAME=]N."""
    if not isinstance(limits, Mapping):
        return valued_flags({flag: limits})
    return [f"{flag}={name}={most}" if name else f"{flag}={most}" for name, most in limits.items()]


def valued_flags(values: Mapping[str, object]) -> list[str]:
    """The flags whose values are not None."""
    flags = []
    for flag, value in values.items():
        if value is not None:
            text = path_text(value) if isinstance(value, os.PathLike) else str(value)
            flags += [f"{flag}={text}"] if text else [flag, text]
    return flags
