"""Run clang-tidy: tidy.py TOOLCHAIN CROSS_TOOLCHAIN [FILE...].

It reads all the sources of a target as one unit, so that their headers are parsed once, and so that
two private names which could ever meet in the unity build do meet here. A unit hides a missing
include, so some sources are also compiled alone: those that seem to lack a header, and those that
changed last. Given files, it checks just those, each alone and with no precompiled header.
What only the build for AArch64 has is read as for that architecture.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from includes import Includes
from sources import ROOT, project_sources, sources_by_last_change

BUILD = ROOT / "build"
CROSS_BUILD = ROOT / "build-aarch64"
SCRATCH = BUILD / "lint"
#: Only sources that are checked as for x86 include this header, and there it is left out.
CROSS_HEADER = ROOT / "support/platform/arm64/floats.hpp"
PRECOMPILED = ROOT / "scripts/tidy_precompiled.hpp"
#: A source that includes this header would spend most of its time on what is precompiled.
COMMON_HEADER = "schema/ops.hpp"
#: Precompiling takes about as long as it saves this many sources.
LEAST_TO_PRECOMPILE = 3
#: So many of the sources that changed last are compiled alone. All would take ten minutes.
MOST_RECENT = 10
GCC_ONLY = {"-fvect-cost-model=dynamic", "--param=ggc-min-heapsize=1048576"}
GENERATED = [
    "schema/ops_generated",
    "schema/plan_generated",
    "compiler/graph_def",
    "compiler/saved_model",
]
TIDY = ["clang-tidy", "--quiet", "--experimental-custom-checks"]
#: These pass over included files, and so over all of a unit.
MAIN_FILE_CHECKS = (
    "-*,misc-unused-using-decls,misc-unused-alias-decls,readability-redundant-preprocessor"
)

Command = list[str]
Item = TypeVar("Item")


@dataclass
class Unit:
    """Sources that are compiled together: a target of the unity build, or else one file."""

    name: str
    flags: list[str]
    sources: list[Path] = field(default_factory=list)

    @property
    def precompiled(self) -> str:
        return str(SCRATCH / f"{self.name}.pch")

    def precompile(self) -> Command:
        output = ["-fpch-instantiate-templates", "-o", self.precompiled]
        return ["clang", *self.flags, *output, "-c", str(PRECOMPILED)]

    def tidy(self, file: Path, *options: str) -> Command:
        return [*TIDY, *options, str(file), "--", *self.flags]

    def as_one_file(self) -> Path:
        if len(self.sources) == 1:
            return self.sources[0]
        file = SCRATCH / f"{self.name}.cpp"
        includes = (f'#include "{path.relative_to(ROOT)}"  // NOLINT\n' for path in self.sources)
        file.write_text("".join(includes))
        return file


def clang_flags(entry: dict[str, str], toolchain: Path) -> list[str]:
    """Those of the build's command for a file."""
    words = shlex.split(entry["command"])
    triple = Path(words[1]).name.rpartition("-")[0]
    return [
        f"--driver-mode={'gcc' if entry['file'].endswith('.c') else 'g++'}",
        *(word for word in words[2 : words.index("-MD")] if word not in GCC_ONLY),
        # Left alone, Clang would read the system's headers and not the toolchain's.
        f"--gcc-install-dir={next(toolchain.glob(f'lib/gcc/{triple}/*/include')).parent}",
        f"--sysroot={toolchain / triple / 'sysroot'}",
        f"--target={triple}",
        # clang-tidy passes over system headers, and generated code is not ours to mend.
        *(f"--system-header-prefix={name}" for name in GENERATED),
        # As an error of the compiler's, NOLINT could not excuse it.
        *("-Wreserved-identifier", "-Wno-error=reserved-identifier"),
    ]


def claim_units(build: Path, toolchain: Path, unclaimed: set[Path]) -> list[Unit]:
    """Takes the sources that the build has out of `unclaimed`."""
    units: dict[str, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = (build / entry["file"]).resolve()
        name, members = entry["output"].replace("/", "_"), [file]
        if re.search(r"-unity\d+$", file.stem):
            name = file.parent.name
            members = [Path(path).resolve() for path in re.findall("<(.+)>", file.read_text())]
        if sources := [path for path in members if path in unclaimed]:
            unclaimed.difference_update(sources)
            unit = Unit(f"{build.name}_{name}", clang_flags(entry, toolchain))
            units.setdefault(name, unit).sources += sources
    return list(units.values())


def units_of_the_builds(toolchain: Path, cross_toolchain: Path) -> list[Unit]:
    """Each of the project's sources is in one of them."""
    unclaimed = {path for path in project_sources() if path.suffix in (".c", ".cpp")}
    units = claim_units(BUILD, toolchain, unclaimed)
    units += claim_units(CROSS_BUILD, cross_toolchain, unclaimed)
    units.append(Unit(CROSS_HEADER.name, units[-1].flags, [CROSS_HEADER]))
    if unclaimed:
        sys.exit(f"no target of the builds has {', '.join(map(str, sorted(unclaimed)))}")
    # The largest go first, so that the cores finish together.
    return sorted(units, key=lambda unit: -len(unit.sources))


def passes(command: Command) -> bool:
    done = subprocess.run(command, cwd=BUILD, capture_output=True, text=True, check=False)
    if done.returncode:
        print(done.stdout + done.stderr, end="", flush=True)
    return done.returncode == 0


def on_all_cores(question: Callable[[Item], bool], items: Iterable[Item]) -> list[bool]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(question, items))


def run_all(commands: Iterable[Command]) -> None:
    if not all(on_all_cores(passes, commands)):
        sys.exit("failed: clang-tidy")


def checks_alone(unit: Unit, recent: list[Path], includes: Includes) -> list[Command]:
    """The commands that compile the unit's recent and suspect sources one by one."""
    suspects = includes.suspects([name_of(file) for file in unit.sources])
    files = [file for file in unit.sources if file in recent or name_of(file) in suspects]
    gainers = [file for file in files if COMMON_HEADER in includes.reached_from(name_of(file))]
    precompiles = len(gainers) >= LEAST_TO_PRECOMPILE
    if precompiles:
        run_all([unit.precompile()])
    return [
        unit.tidy(file, f"--checks={MAIN_FILE_CHECKS}")
        + (["-include-pch", unit.precompiled] if precompiles and file in gainers else [])
        for file in files
    ]


def name_of(file: Path) -> str:
    return str(file.relative_to(ROOT))


def main() -> None:
    toolchain, cross_toolchain, *chosen = (Path(argument).resolve() for argument in sys.argv[1:])
    SCRATCH.mkdir(exist_ok=True)
    units = units_of_the_builds(toolchain, cross_toolchain)
    if chosen:
        run_all(unit.tidy(file) for unit in units for file in unit.sources if file in chosen)
        return
    includes = Includes({name_of(file): file.read_text() for file in project_sources()})
    recent = [file for file in sources_by_last_change() if file.suffix == ".cpp"][:MOST_RECENT]
    commands = [unit.tidy(unit.as_one_file()) for unit in units]
    for unit in units:
        if len(unit.sources) > 1:
            commands += checks_alone(unit, recent, includes)
    run_all(commands)


if __name__ == "__main__":
    main()
