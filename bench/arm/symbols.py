"""Names the function at an address of the guest's."""

from __future__ import annotations

import bisect
import functools
import subprocess
from pathlib import Path

from bench.arm.recording import TOOLS

GENERATED = "generated code"


@functools.cache
def functions_in(library: Path) -> list[tuple[int, int, str]]:
    """The offset, size and name of each, in order. A stripped library has none."""
    command = [str(TOOLS / "llvm-nm"), "--demangle", "--defined-only", "--print-size", str(library)]
    listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    rows = (line.split(maxsplit=3) for line in listing.splitlines())
    return sorted((int(row[0], 16), int(row[1], 16), row[3]) for row in rows if row[2] in "tTwW")


def offset_of(prefix: str, library: Path) -> int | None:
    """Of the function whose name begins so."""
    functions = functions_in(library)
    matches = (at for at, _, name in functions if name.startswith(prefix) and ".cold" not in name)
    return next(matches, None)


class Symbols:
    def __init__(self, maps: str) -> None:
        self.mappings: list[tuple[range, Path]] = []
        self.bases: dict[Path, int] = {}
        for line in maps.splitlines():
            addresses, *_, file = line.split(maxsplit=5)
            if file.startswith("/") and not file.endswith("(deleted)"):
                start, end = (int(address, 16) for address in addresses.split("-"))
                self.mappings.append((range(start, end), Path(file)))
                self.bases.setdefault(Path(file), start)

    def name_at(self, address: int) -> str:
        """That of the library, if the function has none."""
        library = next((file for addresses, file in self.mappings if address in addresses), None)
        if library is None:
            return GENERATED
        functions, offset = functions_in(library), address - self.bases[library]
        if after := bisect.bisect(functions, offset, key=lambda function: function[0]):
            start, size, name = functions[after - 1]
            if offset < start + size:
                return name
        return library.name
