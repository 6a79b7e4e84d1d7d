"""Counts what one library of another process allocates."""

import os
import shlex
import subprocess
from pathlib import Path


def preload(folder: Path, library: str) -> tuple[Path, Path]:
    """Gives a library for LD_PRELOAD, and the file in which it keeps its count as an int64."""
    shim, counter = folder / "counted_malloc.so", folder / "count"
    counter.write_bytes(bytes(8))
    names = [f'-DLIBRARY="{library}"', f'-DCOUNTER="{counter}"']
    source = Path(__file__).with_suffix(".c")
    compiler = shlex.split(os.environ.get("CC", "gcc"))
    subprocess.run([*compiler, "-O1", "-shared", "-fPIC", *names, source, "-o", shim], check=True)
    return shim, counter
