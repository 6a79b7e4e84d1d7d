"""Model the cycles of tfc, LiteRT and ONNX Runtime on one Arm core, under qemu.

Nothing is timed. docs/performance.md has the method and its limits.
"""

from __future__ import annotations

import argparse
import itertools
import shlex
import statistics
import sys
from pathlib import Path

from bench.arm import guest_python
from bench.arm.cases import Case, cases_for
from bench.arm.cycles import Core
from bench.arm.measuring import Measurement, Setup, measure
from bench.arm.profiles import Profile
from bench.arm.recording import QEMU_CPUS
from bench.peers.compare import TFC
from bench.peers.litert import FailureError
from scripts.dev.toolchain import CROSS_BUILD

MODELS = ["mobilenet_v2", "resnet50", "efficientnet_b0", "encoder"]
ENGINES = {"tfc": "tfc", "litert": "LiteRT", "onnxruntime": "ONNX Runtime"}
PRECISIONS = ["f32", "int8"]
LIBRUNTIME = CROSS_BUILD / "runtime/libruntime.so.1"

#: The engines that gave a figure for a case.
Row = dict[str, Measurement]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev bench arm", description=__doc__, allow_abbrev=False)
    add = parser.add_argument
    add("models", nargs="*", default=MODELS, help="names of models or groups; .pb or .tflite files")
    add("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    add("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    add("--cores", nargs="+", choices=QEMU_CPUS, default=list(QEMU_CPUS))
    add("--caches", action="store_true", help="also simulate N1's caches, which is slower")
    add("--dispatch", type=int, default=0, metavar="N", help="micro-operations a cycle")
    add("--flags", type=shlex.split, default=[], help="more for tfc compile")
    add("--tfc", type=Path, default=TFC, help="to use as it is, with no build")
    add("--libruntime", type=Path, default=LIBRUNTIME, help="to use as it is, with no build")
    add("--profile", action="store_true", help="show each step, and the hottest code")
    add("--top", type=int, default=15, metavar="N", help="so many functions and loops")
    add("--step", type=int, metavar="N", help="the hottest code of this step alone")
    add("--disassemble", action="store_true", help="show the instructions of those loops")
    return parser.parse_args()


def print_profile(measurement: Measurement, core: Core, options: argparse.Namespace) -> None:
    profile, loops = Profile(measurement, core), measurement.loops
    steps = measurement.sections[1:]
    if steps and options.step is None:
        profile.print_steps(options.caches)
    elif steps:
        if not 0 <= options.step < len(steps):
            sys.exit(f"The steps are 0 to {len(steps) - 1}")
        loops = steps[options.step].loops
    profile.print_functions(loops, options.top)
    profile.print_loops(loops, options.top, options.disassemble)


def measure_row(case: Case, core: Core, options: argparse.Namespace) -> Row:
    setup = Setup(options.tfc, options.libruntime.resolve(), options.flags, options.caches)
    row = {}
    for engine in options.engines:
        title = f"{case.name}, {case.precision}, {ENGINES[engine]} on {core.name.upper()}"
        try:
            row[engine] = found = measure(case, engine, core, setup)
        except FailureError as failure:
            print(f"{title}: {failure}", file=sys.stderr)
            continue
        summary = f"{title}: {millions(found):.4g} million cycles, error {found.error:.1e}"
        if options.profile or options.disassemble or options.step is not None:
            print(f"\n{summary}")
            print_profile(found, core, options)
        else:
            print(summary, file=sys.stderr)
    return row


def millions(measurement: Measurement) -> float:
    return measurement.cycles_in(measurement.loops) / 1e6


def traffic(measurement: Measurement) -> str:
    into_l1 = sum(section.l1_bytes for section in measurement.sections)
    into_l2 = sum(section.l2_bytes for section in measurement.sections)
    return f"{into_l1 / 1e6:.1f}; {into_l2 / 1e6:.1f}"


def print_table(title: str, headings: list[str], lines: list[list[str]]) -> None:
    print(f"\n{title}\n\n| Model | {' | '.join(headings)} |\n|---|{'--:|' * len(headings)}")
    for cells in lines:
        print(f"| {' | '.join(cells)} |")


def print_cycles(title: str, rows: dict[str, Row], engines: list[str]) -> None:
    peers = [engine for engine in engines if engine != "tfc"] if "tfc" in engines else []
    ratios: dict[str, list[float]] = {peer: [] for peer in peers}
    lines = []
    for name, row in rows.items():
        cells = [f"{millions(row[engine]):.4g}" if engine in row else "-" for engine in engines]
        for peer, found in ratios.items():
            if has_both := peer in row and "tfc" in row:
                found.append(millions(row[peer]) / millions(row["tfc"]))
            cells.append(f"{found[-1]:.2f}" if has_both else "-")
        lines.append([name, *cells])
    if peers:
        means = [f"{statistics.geometric_mean(r):.2f}" if r else "-" for r in ratios.values()]
        lines.append(["Geometric mean", *[""] * len(engines), *means])
    headings = [ENGINES[engine] for engine in engines] + [f"{ENGINES[p]} / tfc" for p in peers]
    print_table(f"{title}: millions of cycles, modelled and not timed", headings, lines)


def print_traffic(title: str, rows: dict[str, Row], engines: list[str]) -> None:
    lines = [
        [name, *(traffic(row[engine]) if engine in row else "-" for engine in engines)]
        for name, row in rows.items()
    ]
    headings = [ENGINES[engine] for engine in engines]
    print_table(f"{title}: MB into a simulated L1; and into L2", headings, lines)


def main() -> None:
    options = parse_options()
    cases = cases_for(options.models, options.precisions)
    guest_python.install()
    has_failed = False
    for name in options.cores:
        core = Core(name, options.dispatch)
        for precision, group in itertools.groupby(cases, lambda case: case.precision):
            rows = {case.name: measure_row(case, core, options) for case in group}
            title = f"Neoverse {name.upper()}, {precision}"
            print_cycles(title, rows, options.engines)
            if options.caches:
                print_traffic(title, rows, options.engines)
            has_failed |= "tfc" in options.engines and any("tfc" not in r for r in rows.values())
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
