"""The lock files. Each lists the requirements that it was solved for, and then exact packages.

Run as a module, this fails if a lock disagrees with the file that states its requirements.
"""

from __future__ import annotations

import fnmatch
import json
import re
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from scripts.dev.toolchain import CONDA, CROSS_LOCK, LOCK, ROOT

ENVIRONMENT = ROOT / "environment.yml"
CLIENTS = ROOT / "tests/integration/requirements.lock"
CHANNEL = "https://conda.anaconda.org/conda-forge"
REQUIREMENT = "# requirement: "


def lines_of(file: Path) -> list[str]:
    """Without comments and empty lines."""
    lines = map(str.strip, file.read_text().splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def packages_in(lock: Path) -> list[str]:
    return [line for line in lines_of(lock) if line != "@EXPLICIT"]


def requirements_in(file: Path) -> list[str]:
    lines = lines_of(file)
    if file.suffix != ".yml":
        return lines
    return [line.removeprefix("- ") for line in lines[lines.index("dependencies:") + 1 :]]


def write(lock: Path, source: Path, packages: Iterable[str]) -> None:
    heading = f"# Written by ./dev renew locks, from {source.name}. Do not edit."
    requirements = [REQUIREMENT + each for each in requirements_in(source)]
    lock.write_text("\n".join([heading, *requirements, *packages, ""]))


def name_version_build(package: str) -> list[str]:
    """Of a conda package's URL, or of pip's NAME==VERSION."""
    if "==" in package:
        return [*package.split("=="), ""]
    file = package.partition("#")[0].rpartition("/")[2]
    return file.removesuffix(".conda").removesuffix(".tar.bz2").rsplit("-", 2)


def satisfies(package: str, requirement: str) -> bool:
    """For NAME, NAME=VERSION, NAME[EXTRAS]==VERSION.* and NAME VERSION.* BUILD."""
    name, version, build = [*re.split(r"=+| ", re.sub(r"\[.*\]", "", requirement)), "*", "*"][:3]
    patterns = (name, f"{version.removesuffix('.*')}.*", build)
    name, version, build = name_version_build(package)
    return all(map(fnmatch.fnmatch, (name, f"{version}.", build), patterns))


def disagreements(lock: Path, source: Path) -> list[str]:
    lines = lock.read_text().splitlines()
    solved = {line.removeprefix(REQUIREMENT) for line in lines if line.startswith(REQUIREMENT)}
    wanted = set(requirements_in(source))
    packages = packages_in(lock)
    unmet = [each for each in wanted if not any(satisfies(one, each) for one in packages)]
    return [
        *(f"only one of {source.name} and its lock has '{x}'" for x in sorted(solved ^ wanted)),
        *(f"{lock.name} has no package for '{each}'" for each in sorted(unmet)),
    ]


def renew_clients() -> None:
    """For the toolchain's Python."""
    source = CLIENTS.with_suffix(".txt")
    solve = ["install", "--quiet", "--dry-run", "--ignore-installed", "--report=-", "-r", source]
    report = json.loads(
        subprocess.check_output([CONDA / "bin/python", "-m", "pip", *map(str, solve)])
    )
    pins = ("{name}=={version}".format_map(each["metadata"]) for each in report["install"])
    write(CLIENTS, source, sorted(pins, key=lambda pin: pin.lower().split("==")))


if __name__ == "__main__":
    faults = [
        *disagreements(LOCK, ENVIRONMENT),
        *disagreements(CROSS_LOCK, CROSS_LOCK.with_suffix(".yml")),
        *disagreements(CLIENTS, CLIENTS.with_suffix(".txt")),
    ]
    sys.exit("\n".join([*faults, "run ./dev renew locks"]) if faults else 0)
