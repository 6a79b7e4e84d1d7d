"""Run the linters: lint.py TOOLCHAIN [FILE...]. With files, only clang-format and clang-tidy."""

from __future__ import annotations

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CPP_FOLDERS = [
    "bench",
    "compiler",
    "examples",
    "fuzz",
    "kernels",
    "runtime",
    "schema",
    "support",
    "tests",
    "tools",
]
TYPED_PYTHON = ["dev", "scripts", "fuzz", "bench/peers", "examples"]


def passes(*command: str | Path) -> bool:
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout + done.stderr, end="", flush=True)
    return done.returncode == 0


def tidy_passes(toolchain: Path, sources: list[Path]) -> bool:
    # Left alone, clang would read the system's headers and not the toolchain's.
    gcc = next(toolchain.glob("lib/gcc/*/*/include")).parent
    sysroot = next(toolchain.glob("*/sysroot"))
    flags = [f"--gcc-install-dir={gcc}", f"--sysroot={sysroot}", "-Wno-unknown-warning-option"]
    # clang-tidy stops at the flags that only GCC has.
    command = ["clang-tidy", "--quiet", "-p", "build", "--removed-arg=-fvect-cost-model=dynamic"]
    command += [f"--extra-arg={flag}" for flag in flags]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(lambda source: passes(*command, source), sources)))


def main() -> None:
    toolchain, *chosen = map(Path, sys.argv[1:])
    files = chosen or sorted(
        path
        for folder in CPP_FOLDERS
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".cpp", ".hpp", ".h")
    )
    results = {"clang-format": passes("clang-format", "--dry-run", "--Werror", *files)}
    if not chosen:
        results["ruff check"] = passes("ruff", "check")
        results["ruff format"] = passes("ruff", "format", "--check")
        results["mypy"] = passes("mypy", *TYPED_PYTHON)
    results["clang-tidy"] = tidy_passes(
        toolchain, [file for file in files if file.suffix == ".cpp"]
    )
    for name, passed in results.items():
        print(f"{name}: {'clean' if passed else 'FAILED'}")
    sys.exit(0 if all(results.values()) else 1)


if __name__ == "__main__":
    main()
