"""The plain build, the sanitized ones, and the archive and the wheel."""

from __future__ import annotations

from pathlib import Path

from scripts.dev.toolchain import BUILD, CONDA, ROOT, WHEEL_BUILD, phase, run_in_toolchain

DIST = ROOT / "dist"
TFC = BUILD / "tools/tfc"


def build(*targets: str) -> None:
    if not (BUILD / "build.ninja").exists():
        run_in_toolchain("meson", "setup", BUILD, "-Dwerror=true", "--libdir=lib")
    run_in_toolchain("ninja", "-C", BUILD, *targets)


def build_sanitized(folder: Path, *options: str) -> None:
    if not (folder / "build.ninja").exists():
        run_in_toolchain("meson", "setup", folder, "--native-file=fuzz/sanitized.ini", *options)
    run_in_toolchain("ninja", "-C", folder)


def package() -> None:
    build("tools/tfc", "runtime/libruntime.so.1", "triton/libtriton_tfc.so")
    with phase("archive and wheel"):
        run_in_toolchain("python", "scripts/package.py", CONDA, BUILD, DIST)
        run_in_toolchain("python", "scripts/build_wheel.py", WHEEL_BUILD, DIST)
