"""What the package's scripts do to libraries, with the toolchain's binutils."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from pathlib import Path


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def link(*arguments: str | Path) -> None:
    output_of(*shlex.split(os.environ["CXX"]), *arguments)


def symbols(binary: Path, which: str) -> list[str]:
    """Its `defined` or `undefined` dynamic symbols, as NAME or NAME@VERSION."""
    return output_of(os.environ["NM"], "-D", f"--{which}-only", "-j", binary).split()


def libraries_from(folder: Path, binary: Path) -> set[Path]:
    """All that the binary loads from that folder."""
    loaded = map(Path, re.findall(r"=> (.+) \(0x", output_of("ldd", binary)))
    folder = folder.resolve()
    return {folder / path.name for path in loaded if path.parent.resolve() == folder}


def relocate(binary: Path, *search_path: str) -> None:
    output_of(os.environ["STRIP"], "--strip-unneeded", binary)
    # An RPATH, unlike a RUNPATH, comes before the user's LD_LIBRARY_PATH.
    output_of("patchelf", "--force-rpath", "--set-rpath", ":".join(search_path), binary)
