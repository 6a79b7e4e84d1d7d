"""Debian's Python for arm64 with the peers' wheels, unpacked into a folder and never installed."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from scripts.dev.toolchain import FOLDER, run

#: What qemu shows the guest as the root of its files.
SYSROOT = FOLDER / "arm64-python"
PYTHON = SYSROOT / "usr/bin/python3"
WHEELS = {"litert": "ai-edge-litert", "onnxruntime": "onnxruntime"}
#: Wheels for glibc 2.17 up to Debian 12's.
PLATFORMS = [f"--platform=manylinux_2_{minor}_aarch64" for minor in range(17, 37)]


def unpack_debian_packages(root: Path) -> None:
    """apt gets a state of its own, so it needs no privilege and leaves the machine as it is."""
    if not shutil.which("apt-get"):
        sys.exit("The Python for AArch64 is Debian's, so run this on Debian or in its container")
    with tempfile.TemporaryDirectory() as temporary:
        state = Path(temporary)
        for folder in ("lists/partial", "archives/partial"):
            (state / folder).mkdir(parents=True)
        (state / "status").touch()
        settings = {
            "APT::Architecture": "arm64",
            "APT::Architectures": "arm64",
            "APT::Install-Recommends": "false",
            "Dir::Cache": state,
            "Dir::State::Lists": state / "lists",
            "Dir::State::Status": state / "status",
            "Debug::NoLocking": "true",
        }
        apt = ["apt-get", "-qq", *(f"--option={name}={value}" for name, value in settings.items())]
        run(*apt, "update")
        run(*apt, "install", "--download-only", "python3", "libstdc++6")
        for package in state.glob("archives/*.deb"):
            run("dpkg-deb", "--extract", package, root)


def unpack_wheels(root: Path, requirements: list[str]) -> None:
    python_version = (root / "usr/bin/python3").resolve().name.removeprefix("python")
    target = root / "usr/lib/python3/dist-packages"
    options = [f"--target={target}", f"--python-version={python_version}", "--only-binary=:all:"]
    install = ["install", "--quiet", "--no-compile", "--no-warn-conflicts"]
    pip = [sys.executable, "-m", "pip", *install]
    subprocess.run([*pip, *options, *PLATFORMS, *requirements], check=True)


def describe_caches(root: Path) -> None:
    """qemu makes up /proc/cpuinfo, but the peers read L2's size from sysfs, which is the host's."""
    for cpu in range(os.cpu_count() or 1):
        folder = root / f"sys/devices/system/cpu/cpu{cpu}/cache/index2"
        folder.mkdir(parents=True)
        for name, value in {"level": 2, "size": "1024K", "shared_cpu_list": cpu}.items():
            (folder / name).write_text(f"{value}\n")


def install(root: Path = SYSROOT) -> None:
    """The wheels get the versions that the running Python has, which writes the peers' models."""
    requirements = [f"{name}=={version(name)}" for name in ("numpy", *WHEELS.values())]
    stamp = root / "requirements.txt"
    if stamp.exists() and stamp.read_text().split() == requirements:
        return
    print(f"Unpacking a Python for AArch64 in {root}", file=sys.stderr)
    shutil.rmtree(root, ignore_errors=True)
    unpack_debian_packages(root)
    unpack_wheels(root, requirements)
    describe_caches(root)
    stamp.write_text("\n".join(requirements))
