"""Run the linters that need no build: clang-format, ruff and mypy. Given files, only the first."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

from sources import ROOT, project_sources

TYPED_PYTHON = ["dev", "scripts", "schema", "fuzz", "bench", "examples", "python/tfc"]


def main() -> None:
    chosen = [Path(argument).resolve() for argument in sys.argv[1:]]
    files = map(str, chosen or project_sources())
    commands = {"clang-format": ["clang-format", "--dry-run", "--Werror", *files]}
    if not chosen:
        commands["ruff check"] = ["ruff", "check", "--quiet"]
        commands["ruff format"] = ["ruff", "format", "--check"]
        commands["mypy"] = ["mypy", *TYPED_PYTHON]
    failed = [
        name
        for name, command in commands.items()
        if subprocess.run(command, cwd=ROOT, check=False).returncode
    ]
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
