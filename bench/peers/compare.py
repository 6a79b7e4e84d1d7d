"""Time tfc against other engines at one precision, with equal threads, in short turns."""

from __future__ import annotations

import argparse
import filecmp
import json
import os
import shlex
import shutil
import signal
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from bench.peers import catalogue, report

ROOT = Path(__file__).resolve().parents[2]
TFC = ROOT / "build/tools/tfc"
MODEL_FOLDER = ROOT / ".toolchain/models"
TURN_SECONDS = 0.15
VARIANT_FLAGS = {
    "tfc_native": "--isa=native --threads={threads}",
    "tfc_onednn": "--isa=native --threads={threads} --onednn=always",
    "tfc_direct": "--no-winograd",
}
LOAD_TURNS = 5
DEFAULT_PEERS = {
    "f32": ["tfc_direct", *report.PEERS],
    "bf16": ["openvino"],
    "int8": ["openvino", "onnxruntime", "litert"],
}


class Worker:
    """An engine's process. It is stopped between its requests, since idle engines spin."""

    def __init__(self, *arguments: str | int, module: str = "worker") -> None:
        self.command = [sys.executable, "-m", f"bench.peers.{module}", *map(str, arguments)]
        self.process: subprocess.Popen[str] | None = None

    def ask(self, kind: str, argument: object, tolerance: float = 0) -> dict[str, Any]:
        self.process = self.process or subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        assert self.process.stdout
        self.process.send_signal(signal.SIGCONT)
        print(json.dumps([kind, argument]), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            self.close()
            return {"failure": "its process ended"}
        self.process.send_signal(signal.SIGSTOP)
        answer = dict(json.loads(line))
        if "error" in answer and not answer["error"] <= tolerance:
            answer["failure"] = f"its answer is off by {answer['error']:.1e}"
        return answer

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None


def model_folder(name: str, batch: int) -> Path:
    return MODEL_FOLDER / f"{name}_batch{batch}"


def write_missing(file: str, folders: dict[str, Path], module: str, *arguments: str) -> None:
    """Runs the module on the models whose folders lack the file."""
    missing = [f"{name}={to}" for name, to in folders.items() if not (to / file).exists()]
    if missing:
        command = [sys.executable, "-m", f"bench.peers.{module}", *arguments, *missing]
        built = subprocess.run(command, stdout=sys.stderr, stderr=subprocess.PIPE, check=False)
        if built.returncode:
            sys.exit(built.stderr.decode())


def tfc_json(*arguments: str | Path, tfc: Path = TFC) -> dict[str, Any]:
    return dict(json.loads(subprocess.check_output([tfc, *arguments, "--json"])))


def brief_bench(plan: Path, threads: int) -> dict[str, Any]:
    return tfc_json("bench", plan, f"--threads={threads}", "--seconds=0")


def plan_path(folder: Path, engine: str, threads: int) -> Path:
    return folder / f"{engine}_threads{threads}.plan"


def precision_flags(name: str, folder: Path, precision: str, more: list[str]) -> list[str]:
    flags = [f"--precision={precision}", *more]
    if precision != "int8" or catalogue.group_of(name) == "quantized":
        return flags
    # Random weights make the error meaningless, and every layer is to be timed in int8.
    return ["--max-error=inf", *flags, f"--calibrate=x={folder / 'samples.npy'}"]


def compile_plan(folder: Path, engine: str, threads: int, flags: list[str]) -> Path:
    """The engine "tfc" has the default plan, which gets its threads as it is loaded."""
    plan = plan_path(folder, engine, threads)
    plan.unlink(missing_ok=True)
    command = [str(TFC), "compile", str(folder / "model.pb"), "-o", str(plan)]
    command += [*flags, *VARIANT_FLAGS.get(engine, "").format(threads=threads).split()]
    if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode:
        sys.exit(f"tfc did not compile {folder.name}")
    return plan


def add_start_facts(row: report.Row, folder: Path, plan: Path, precision: str) -> None:
    """Each engine starts again in a new process, from its plan or its cache."""
    for engine in report.STARTERS:
        facts = row.engines.get(engine)
        if facts and "failure" not in facts:
            with closing(Worker(engine, row.threads, precision)) as worker:
                answer = worker.ask(
                    "start", str(folder), catalogue.tolerance_of(row.model, precision)
                )
            if "failure" not in answer:
                facts["start_ms"] = answer["first_ms"]
    sizes = tfc_json("inspect", plan)
    row.engines["tfc"]["planned_mb"] = (sizes["weight_bytes"] + sizes["arena_bytes"]) / 1e6
    row.engines["tfc"]["rss_mb"] = brief_bench(plan, row.threads)["rss_mb"]


def add_native_facts(row: report.Row, plan: Path, native: Path) -> None:
    """The default plan's size and time to load, each over the native plan's."""
    loads = [
        brief_bench(plan, row.threads)["load_ms"] / brief_bench(native, row.threads)["load_ms"]
        for _ in range(LOAD_TURNS)
    ]
    row.engines["tfc"]["size_ratio"] = plan.stat().st_size / native.stat().st_size
    row.engines["tfc"]["load_ratio"] = statistics.median(loads)


def measure(
    name: str, threads: int, workers: dict[str, Worker], options: argparse.Namespace
) -> report.Row:
    folder, tolerance = (
        model_folder(name, options.batch),
        catalogue.tolerance_of(name, options.precision),
    )
    (folder / "cache").mkdir(exist_ok=True)
    flags = precision_flags(name, folder, options.precision, shlex.split(options.flags))
    start = time.perf_counter()
    plan = compile_plan(folder, "tfc", threads, flags)
    compile_ms = (time.perf_counter() - start) * 1e3

    def load(engine: str) -> dict[str, Any]:
        if engine in VARIANT_FLAGS:
            variant = compile_plan(folder, engine, threads, flags)
            if filecmp.cmp(plan, variant, shallow=False):
                return {"is_same_plan": True}
        return workers[engine].ask("load", str(folder), tolerance) | {"turns": []}

    # These loads are not timed, so they may compete for the cores.
    with ThreadPoolExecutor() as pool:
        engines = dict(zip(workers, pool.map(load, workers), strict=True))
    for _ in range(options.turns):
        for engine, facts in engines.items():
            if "turns" in facts and "failure" not in facts:
                facts |= workers[engine].ask("turn", options.seconds, tolerance)
                facts["turns"].append(facts.get("ms"))
    ours = engines["tfc"]
    if "failure" in ours:
        sys.exit(f"tfc failed on {name}: {ours['failure']}")
    ours["compile_ms"] = compile_ms
    for facts in engines.values():
        if "failure" not in facts:
            turns = facts.get("turns", ours["turns"])
            facts["ms"] = statistics.median(turns)
            facts["ratios"] = [
                theirs / own for theirs, own in zip(turns, ours["turns"], strict=True)
            ]
    row = report.Row(name, threads, engines)
    if threads == options.threads[-1]:
        add_start_facts(row, folder, plan, options.precision)
        if "tfc_native" in engines:
            add_native_facts(row, plan, plan_path(folder, "tfc_native", threads))
    return row


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench peers", description=__doc__)
    parser.add_argument(
        "models",
        nargs="*",
        help=f"names of models, or of groups: {', '.join(catalogue.GROUPS)}",
    )
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--precision", choices=DEFAULT_PEERS, default="f32")
    parser.add_argument("--peers", nargs="+", choices=report.COLUMNS)
    parser.add_argument("--turns", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.06, help="the length of a turn")
    parser.add_argument("--avx2", action="store_true", help="hold tfc and OpenVINO to AVX2")
    parser.add_argument("--flags", default="", help="for tfc compile, as in --flags=--tune")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the ratios in")
    options = parser.parse_args()
    options.models = options.models or catalogue.default_groups(options.precision)
    options.peers = options.peers or DEFAULT_PEERS[options.precision]
    if options.avx2:
        os.environ |= {"TFC_MAX_ISA": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2"}
        options.peers = [peer for peer in options.peers if peer in ("tfc_native", "openvino")]

    names = [name for word in options.models for name in catalogue.GROUPS.get(word, [word])]
    folders = {name: model_folder(name, options.batch) for name in names}
    write_missing("samples.npy", folders, "write_models", str(options.batch))
    if options.precision == "int8":
        write_missing("int8.xml", folders, "quantize_models")
    # A cache from another run may be for another instruction set.
    for folder in folders.values():
        shutil.rmtree(folder / "cache", ignore_errors=True)

    rows = []
    for threads in options.threads:
        with ExitStack() as stack:
            workers = {
                engine: stack.enter_context(closing(Worker(engine, threads, options.precision)))
                for engine in ["tfc", *options.peers]
            }
            for name in names:
                rows.append(measure(name, threads, workers, options))
                print(f"{name} on {threads} threads: {rows[-1].lead():.2f}", file=sys.stderr)
    print(report.markdown(rows))
    if options.chart:
        report.draw_chart(rows, options.chart)


if __name__ == "__main__":
    main()
