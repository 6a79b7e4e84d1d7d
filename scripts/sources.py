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


def sources_changed_since_release() -> list[Path]:
    """Each release after the first has a folder, tests/compatibility/formatN_COMMIT."""
    folders = ROOT.glob("tests/compatibility/format*_*")
    releases = [folder.name.partition("_")[2] for folder in folders]
    command = ["git", "rev-list", "--max-count=1", "--ignore-missing", *releases]
    newest = subprocess.check_output(command, cwd=ROOT, text=True).strip()
    if not newest:  # A shallow clone.
        return project_sources()
    return listed_by_git("diff", "--name-only", newest) + untracked_sources()
