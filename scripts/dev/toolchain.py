"""The toolchain and the virtual environments in .toolchain/, and how commands run in them."""

from __future__ import annotations

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / ".toolchain"
CONDA = FOLDER / "conda"
LOCK = ROOT / "environment.lock"
CROSS = FOLDER / "aarch64"
CROSS_LOCK = ROOT / "environment-aarch64.lock"
BUILD = ROOT / "build"
CROSS_BUILD = ROOT / "build-aarch64"
SANITIZED = ROOT / "build-sanitized"
RACES = ROOT / "build-races"
FUZZED = ROOT / "build-fuzzed"
WHEEL_BUILD = ROOT / "build-wheel"
TRIPLE = "x86_64-conda-linux-gnu"
CROSS_TRIPLE = "aarch64-conda-linux-gnu"
#: GCC then collects no garbage below a gigabyte, which saves a unity build a fifteenth of its time.
ROOMY_HEAP = "--param=ggc-min-heapsize=1048576"
#: Runs the AArch64 program that follows. QEMU_CPU names the CPU.
QEMU = (CROSS / "bin/qemu-execve-aarch64", "-L", CROSS / CROSS_TRIPLE / "sysroot")


@contextmanager
def phase(name: str) -> Iterator[None]:
    """Prints the time of the block, in a line that .ci/run collects."""
    start = time.monotonic()
    yield
    print(f"phase: {time.monotonic() - start:4.0f} s  {name}", file=sys.stderr)


def run(
    *command: str | Path, environment: dict[str, str] | None = None, folder: Path = ROOT
) -> None:
    status = subprocess.run(command, cwd=folder, env=environment, check=False).returncode
    if status < 0:
        sys.exit(f"{shlex.join(map(str, command))}: {signal.strsignal(-status)}")
    if status:
        sys.exit(status)


def programs_for(triple: str | Path) -> dict[str, str]:
    """The variables that name the compilers and binutils whose names begin so."""
    binutils = ("ar", "nm", "objcopy", "readelf", "strip")
    return {
        "CC": shlex.join(["ccache", f"{triple}-gcc"]),
        "CXX": shlex.join(["ccache", f"{triple}-g++", ROOMY_HEAP]),
        **{name.upper(): f"{triple}-{name}" for name in binutils},
    }


def run_in_toolchain(*command: str | Path, folder: Path = ROOT, **variables: str) -> None:
    libraries = CONDA / "lib"
    settings = {
        "PATH": f"{CONDA / 'bin'}{os.pathsep}{os.environ['PATH']}",
        **programs_for(TRIPLE),
        "CPPFLAGS": shlex.join(["-isystem", str(CONDA / "include")]),
        "LDFLAGS": shlex.join([f"-Wl,-rpath,{libraries}", f"-Wl,-rpath-link,{libraries}"]),
        "CMAKE_PREFIX_PATH": str(CONDA),
        "PKG_CONFIG_PATH": f"{libraries / 'pkgconfig'}:{CONDA / 'share' / 'pkgconfig'}",
        "LSAN_OPTIONS": f"suppressions='{ROOT / 'fuzz/known_leaks.txt'}':print_suppressions=0",
        "TFC_LLVM_MC": str(CROSS / "bin/llvm-mc"),
        "CCACHE_IGNOREOPTIONS": ROOMY_HEAP,
        "CCACHE_BASEDIR": str(ROOT),
        # The command prints the word ".incbin", which ccache would take for the directive.
        "CCACHE_SLOPPINESS": "incbin",
    }
    run(*command, environment={**os.environ, **settings, **variables}, folder=folder)


def is_current(folder: Path, recipe: Path) -> bool:
    """Whether `folder` was completed from the recipe as it reads now."""
    copy = folder / recipe.name
    return copy.exists() and copy.read_bytes() == recipe.read_bytes()


def python_with(requirements: Path, name: str, base: str | Path = CONDA / "bin/python") -> Path:
    """The Python of a virtual environment that has these packages."""
    folder = FOLDER / name
    if not is_current(folder, requirements):
        print(f"Installing {requirements.relative_to(ROOT)} in {folder}", file=sys.stderr)
        run(base, "-m", "venv", "--clear", folder)
        # A lock lists every package, so pip must add none.
        only_these = ["--no-deps"] if requirements.suffix == ".lock" else []
        run(folder / "bin/pip", "install", "--quiet", *only_these, "-r", requirements)
        shutil.copy(requirements, folder)
    return folder / "bin/python"


def run_rattler(*arguments: str | Path) -> None:
    python = python_with(ROOT / "scripts/dev/rattler.lock", "rattler", sys.executable)
    run(python, "-m", "scripts.dev.with_rattler", *arguments)


def install(prefix: Path, lock: Path, builds: Iterable[Path]) -> None:
    """Installs the lock's packages, unless they are there. Old builds go with an old toolchain."""
    if is_current(prefix, lock):
        return
    print(f"Creating the toolchain in {prefix}", file=sys.stderr)
    for folder in (prefix, *builds):
        shutil.rmtree(folder, ignore_errors=True)
    manager = next(filter(shutil.which, ("micromamba", "mamba", "conda")), None)
    with phase(f"toolchain of {lock.name}"):
        if manager:
            run(manager, "create", "--yes", "--quiet", "--prefix", prefix, "--file", lock)
        else:
            run_rattler("install", lock, prefix)
    shutil.copy(lock, prefix)


def create() -> None:
    install(CONDA, LOCK, (BUILD, SANITIZED, RACES, FUZZED, WHEEL_BUILD, CROSS_BUILD))


def create_cross() -> None:
    install(CROSS, CROSS_LOCK, [CROSS_BUILD])
