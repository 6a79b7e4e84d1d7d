"""Writes calibration samples as the files that the command reads."""

from __future__ import annotations

import functools
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from tfc._compiling import npy
from tfc._compiling.flags import AnyPath
from tfc._errors import ArgumentError

#: Of one input: an array of them, an iterable of samples or batches, or a path.
Samples = ArrayLike | Iterable[ArrayLike] | AnyPath
#: By input; or an iterable of such mappings; or those of the only input.
Calibration = Mapping[str, Samples] | Iterable[Mapping[str, ArrayLike]] | Samples


def sample_flags(
    calibration: Calibration | None, scratch: Path, only_input: Callable[[], str]
) -> list[str]:
    """`only_input` gives the name for samples that come without one."""
    if calibration is None:
        return []
    folder = Path(tempfile.mkdtemp(dir=scratch))
    return _SampleWriter(folder, functools.cache(only_input)).flags_for(calibration)


class _SampleWriter:
    """It holds one sample at a time, so an iterable may give more than fits in memory."""

    def __init__(self, scratch: Path, only_input: Callable[[], str]) -> None:
        self._scratch = scratch
        self._only_input = only_input
        self._paths: dict[str, AnyPath] = {}
        self._count = 0

    def flags_for(self, calibration: Calibration) -> list[str]:
        if isinstance(calibration, Mapping):
            for name, samples in calibration.items():
                self._add_all(name, samples)
        else:
            self._add_all(None, calibration)
        if not self._paths:
            raise ArgumentError("calibrate has no samples; an iterator gives its own only once")
        return [f"--calibrate={name}={os.fspath(path)}" for name, path in self._paths.items()]

    def _add_all(self, name: str | None, samples: Any) -> None:
        if isinstance(samples, str | os.PathLike):
            self._paths[name or self._only_input()] = samples
            return
        for item in [samples] if hasattr(samples, "__array__") else samples:
            named = item if isinstance(item, Mapping) and not name else {name: item}
            for key, sample in named.items():
                self._add(key or self._only_input(), sample)

    def _add(self, name: str, sample: ArrayLike) -> None:
        folder = Path(self._paths.setdefault(name, self._scratch / f"samples{len(self._paths)}"))
        folder.mkdir(exist_ok=True)
        try:
            # The command takes a folder's files in the order of their names.
            npy.save(folder / f"{self._count:09}.npy", sample)
        except ValueError as error:
            raise ArgumentError(
                f"a sample of input {name!r} is not one array of numbers or strings; "
                "leave out any labels"
            ) from error
        self._count += 1
