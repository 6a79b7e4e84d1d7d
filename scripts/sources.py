"""Which C and C++ files the linters look at."""

from __future__ import annotations

import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
#: Headers that a release wrote are kept as they were.
PATTERNS = ["*.c", "*.h", "*.cpp", "*.hpp", ":!tests/compatibility/*/programs/*/*"]


def listed_by_git(*arguments: str) -> list[Path]:
    names = subprocess.check_output(["git", *arguments, "--", *PATTERNS], cwd=ROOT, text=True)
    return [ROOT / name for name in names.splitlines() if (ROOT / name).exists()]


def untracked_sources() -> list[Path]:
    return listed_by_git("ls-files", "--others", "--exclude-standard")


def project_sources() -> list[Path]:
    return listed_by_git("ls-files") + untracked_sources()


def sources_by_last_change() -> list[Path]:
    """The newest first, beginning with changes that are not committed."""
    uncommitted = untracked_sources() + listed_by_git("diff", "--name-only", "HEAD")
    committed = listed_by_git("log", "--name-only", "--no-renames", "--format=")
    return list(dict.fromkeys(uncommitted + committed))
