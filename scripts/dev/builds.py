"""The plain build, that for AArch64, the sanitized ones, and the archive and the wheel."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from scripts.dev.toolchain import (
    BUILD,
    CONDA,
    CROSS,
    CROSS_BUILD,
    CROSS_TRIPLE,
    RACES,
    ROOT,
    WHEEL_BUILD,
    create_cross,
    phase,
    programs_for,
    run_in_toolchain,
)

DIST = ROOT / "dist"
TFC = BUILD / "tools/tfc"
ARCHIVE = "tfc-*-x86_64.tar.gz"
WHEEL = "tfc_aot-*_x86_64.whl"
CROSS_ARCHIVE = "tfc-runtime-*-aarch64.tar.gz"
CROSS_WHEEL = "tfc_aot-*_aarch64.whl"
#: Of Debian's package googletest. conda-forge has no sources of it.
GTEST_SOURCE = Path("/usr/src/googletest/googletest")


def build(*targets: str) -> None:
    if not (BUILD / "build.ninja").exists():
        run_in_toolchain("meson", "setup", BUILD, "-Dwerror=true", "--libdir=lib")
    run_in_toolchain("ninja", "-C", BUILD, *targets)


def configure_cross() -> None:
    create_cross()
    if not (CROSS_BUILD / "build.ninja").exists():
        options = ("--cross-file=scripts/dev/aarch64.ini", "-Dwerror=true", "--libdir=lib")
        run_in_toolchain("meson", "setup", CROSS_BUILD, *options)
    if GTEST_SOURCE.is_dir():
        run_in_toolchain("meson", "configure", CROSS_BUILD, f"-Dgtest_source={GTEST_SOURCE}")
    run_in_toolchain("ninja", "-C", CROSS_BUILD, "build.ninja")


def build_cross(*targets: str) -> None:
    configure_cross()
    run_in_toolchain("ninja", "-C", CROSS_BUILD, *targets)


def build_sanitized(folder: Path, *options: str) -> None:
    if not (folder / "build.ninja").exists():
        run_in_toolchain("meson", "setup", folder, "--native-file=fuzz/sanitized.ini", *options)
    run_in_toolchain("ninja", "-C", folder)


def build_races() -> Path:
    """Returns the program of the tests."""
    if not (RACES / "build.ninja").exists():
        options = ("-Db_sanitize=thread", "-Dcompiler=false", "-Donednn=disabled")
        run_in_toolchain("meson", "setup", RACES, "--optimization=0", *options)
    program = "tests/races/race_tests"
    run_in_toolchain("ninja", "-C", RACES, program)
    return RACES / program


def build_cross_tests(*, only_the_share: bool) -> None:
    if not GTEST_SOURCE.is_dir():
        sys.exit(f"{GTEST_SOURCE} is missing; install Debian's package googletest")
    programs = ["api_tests", "kernel_tests", "probe"]
    programs += [] if only_the_share else ["compiler_tests", "runtime_tests"]
    build_cross("all", *(f"tests/aarch64/{name}" for name in programs))


def newest(pattern: str) -> Path:
    return max(DIST.glob(pattern), key=os.path.getmtime)


def package() -> None:
    build("tools/tfc", "tools/tfc-run", "runtime/libruntime.so.1", "triton/libtriton_tfc.so")
    with phase("archive and wheel"):
        run_in_toolchain("python", "scripts/package.py", CONDA, BUILD, DIST)
        run_in_toolchain("python", "scripts/build_wheel.py", WHEEL_BUILD, DIST)


def package_cross() -> None:
    """The wheel takes its Python and its metadata from the one that `package` last wrote."""
    build_cross("tools/tfc-run", "runtime/libruntime.so.1", "python/_native.abi3.so")
    programs = [
        f"{name}={value}" for name, value in programs_for(CROSS / "bin" / CROSS_TRIPLE).items()
    ]
    with phase("archive and wheel for AArch64"):
        script = ("scripts/package_runtime.py", CROSS_BUILD, newest(WHEEL), DIST)
        run_in_toolchain("env", *programs, "python", *script)
