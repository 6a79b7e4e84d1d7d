"""Make the wheel's binaries portable: stage_wheel.py TOOLCHAIN BUILD MODULE NEW_MODULE PREFIX."""

from __future__ import annotations

import shutil
import sys
import tempfile
from pathlib import Path

from elf import relocate
from staging import stage


def main() -> None:
    toolchain, build, module, new_module, prefix = map(Path, sys.argv[1:])
    shutil.rmtree(prefix, ignore_errors=True)
    with tempfile.TemporaryDirectory(dir=prefix.parent) as staging:
        # A wheel has no links, so each becomes a copy.
        shutil.copytree(stage(toolchain, build, Path(staging)), prefix)
    # Where it looks for the oneDNN back end.
    relocate(Path(shutil.copy(module, new_module)), f"$ORIGIN/{prefix.name}/lib")


if __name__ == "__main__":
    main()
