"""Run the checks that need no build. Given C++ files, it checks only their format."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from sources import ROOT, project_sources

#: Python that runs by its path, and imports its neighbours by their bare names.
PROGRAMS = [
    *sorted(map(str, ROOT.glob("scripts/*.py"))),
    "schema",
    "fuzz",
    "examples",
    "python/tfc",
]
#: Python that imports by the path from the root.
MODULES = ["dev", "scripts/dev", "bench"]


def main() -> None:
    chosen = [Path(argument).resolve() for argument in sys.argv[1:]]
    files = map(str, chosen or project_sources())
    commands = {"clang-format": ["clang-format", "--dry-run", "--Werror", *files]}
    if not chosen:
        commands["ruff check"] = ["ruff", "check", "--quiet"]
        commands["ruff format"] = ["ruff", "format", "--check"]
        commands["mypy on programs"] = ["mypy", *PROGRAMS]
        commands["mypy on modules"] = ["mypy", "--explicit-package-bases", *MODULES]
        commands["architecture"] = ["python", "-m", "scripts.dev.architecture"]
        commands["lock files"] = ["python", "-m", "scripts.dev.lock_files"]
    failed = [
        name
        for name, command in commands.items()
        if subprocess.run(command, cwd=ROOT, check=False).returncode
    ]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
