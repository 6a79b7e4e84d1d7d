"""Run the linters: lint.py TOOLCHAIN [FILE...]. With files, only clang-format and clang-tidy."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
DATABASE = BUILD / "lint"
PRECOMPILED = ROOT / "precompiled.hpp"
TYPED_PYTHON = ["dev", "scripts", "fuzz", "bench", "examples", "python/tfc"]
GCC_ONLY = {"-fvect-cost-model=dynamic", "-fpch-preprocess"}
GENERATED = [
    "schema/ops_generated",
    "schema/plan_generated",
    "compiler/graph_def",
    "compiler/saved_model",
]

TIDY = ["clang-tidy", "--quiet", "--experimental-custom-checks", "-p", str(DATABASE)]

Command = list[str]


def passes(command: Command, folder: Path = ROOT) -> bool:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout + done.stderr, end="", flush=True)
    return done.returncode == 0


def all_pass(commands: Iterable[Command]) -> bool:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(lambda command: passes(command, BUILD), commands)))


def clang_command(entry: dict[str, str], toolchain: Path) -> Command:
    """The build's command for a file, for Clang and with Clang's own precompiled header."""
    words = shlex.split(entry["command"])
    flags = [word for word in words[2 : words.index("-MD")] if word not in GCC_ONLY]
    # Left alone, Clang would read the system's headers and not the toolchain's.
    flags.append(f"--gcc-install-dir={next(toolchain.glob('lib/gcc/*/*/include')).parent}")
    flags.append(f"--sysroot={next(toolchain.glob('*/sysroot'))}")
    # clang-tidy passes over system headers, and generated code is not ours to mend.
    flags += [f"--system-header-prefix={name}" for name in GENERATED]
    # As an error of the compiler's, NOLINT could not excuse it.
    flags += ["-Wreserved-identifier", "-Wno-error=reserved-identifier"]
    header = str(DATABASE / f"{Path(entry['output']).parent.name}.pch")
    if entry["file"].endswith(PRECOMPILED.name):
        flags += ["-fpch-instantiate-templates", "-o", header]
    elif PRECOMPILED.name in flags:
        at = flags.index(PRECOMPILED.name)
        flags[at - 1 : at + 1] = ["-include-pch", header]
    language = "gcc" if entry["file"].endswith(".c") else "g++"
    return ["clang", f"--driver-mode={language}", *flags, "-c", entry["file"]]


def tidy_passes(toolchain: Path, sources: list[Path]) -> bool:
    entries = [
        {"directory": str(BUILD), "file": e["file"], "arguments": clang_command(e, toolchain)}
        for e in json.loads((BUILD / "compile_commands.json").read_text())
    ]
    DATABASE.mkdir(exist_ok=True)
    (DATABASE / "compile_commands.json").write_text(json.dumps(entries))
    headers = [entry["arguments"] for entry in entries if entry["file"].endswith(PRECOMPILED.name)]
    return all_pass(headers) and all_pass([*TIDY, str(source)] for source in sources)


def project_files() -> list[Path]:
    patterns = ["*.c", "*.h", "*.cpp", "*.hpp"]
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns]
    return [ROOT / name for name in subprocess.check_output(command, text=True).splitlines()]


def main() -> None:
    toolchain, *chosen = (Path(argument).resolve() for argument in sys.argv[1:])
    files = chosen or list(filter(Path.exists, project_files()))
    results = {"clang-format": passes(["clang-format", "--dry-run", "--Werror", *map(str, files)])}
    if not chosen:
        results["ruff check"] = passes(["ruff", "check"])
        results["ruff format"] = passes(["ruff", "format", "--check"])
        results["mypy"] = passes(["mypy", *TYPED_PYTHON])
    sources = [file for file in files if file.suffix in (".c", ".cpp")]
    results["clang-tidy"] = tidy_passes(toolchain, sources)
    for name, passed in results.items():
        print(f"{name}: {'clean' if passed else 'FAILED'}")
    sys.exit(0 if all(results.values()) else 1)


if __name__ == "__main__":
    main()
