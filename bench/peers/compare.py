"""Time tfc against other engines at float32, with equal threads, in short turns."""

from __future__ import annotations

import argparse
import json
import os
import shlex
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import report

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
TFC = ROOT / "build/tools/tfc"
MODEL_FOLDER = ROOT / ".toolchain/models"
MODELS = [
    "resnet50",
    "mobilenet_v2",
    "inception_v3",
    "densenet121",
    "efficientnet_b0",
    "unet",
    "c3d",
    "encoder",
    "tiny_cnn",
]
TURN_SECONDS = 0.15


class Worker:
    """An engine's process. It is stopped between its turns, since idle engines spin."""

    def __init__(self, engine: str, folder: Path, threads: int) -> None:
        self.process = subprocess.Popen(
            [sys.executable, HERE / "worker.py", engine, folder, str(threads)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        self.facts = self.answer()

    def answer(self) -> dict[str, Any]:
        assert self.process.stdout
        line = self.process.stdout.readline()
        self.process.send_signal(signal.SIGSTOP)
        return dict(json.loads(line)) if line else {"failure": "its process ended"}

    def take_turn(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        print(TURN_SECONDS, file=self.process.stdin, flush=True)
        answer = self.answer()
        if "failure" in answer:
            self.facts |= answer
        else:
            self.facts.setdefault("turns", []).append(answer["ms"])

    def close(self) -> None:
        self.process.kill()
        self.process.wait()


def model_folder(name: str, batch: int) -> Path:
    folder = MODEL_FOLDER / f"{name}_batch{batch}"
    if not (folder / "expected.npy").exists():
        print(f"Building {name} at batch {batch}", file=sys.stderr)
        command = [sys.executable, str(HERE / "zoo.py"), str(folder), name, str(batch)]
        built = subprocess.run(command, capture_output=True, text=True, check=False)
        if built.returncode:
            sys.exit(built.stderr)
    return folder


def tfc_json(*arguments: str | Path) -> dict[str, Any]:
    return dict(json.loads(subprocess.check_output([TFC, *arguments, "--json"])))


def compile_plan(folder: Path, engine: str, threads: int, flags: str) -> dict[str, float]:
    plan = folder / f"{engine}_threads{threads}.plan"
    plan.unlink(missing_ok=True)
    start = time.perf_counter()
    command = [
        str(TFC),
        "compile",
        str(folder / "model.pb"),
        "-o",
        str(plan),
        f"--threads={threads}",
    ]
    subprocess.check_output(command + shlex.split(flags))
    compile_ms = (time.perf_counter() - start) * 1e3
    sizes = tfc_json("inspect", plan)
    return {
        "compile_ms": compile_ms,
        "planned_mb": (sizes["weight_bytes"] + sizes["arena_bytes"]) / 1e6,
        "rss_mb": tfc_json("bench", plan, "--seconds=0")["rss_mb"],
    }


def measure(name: str, threads: int, options: argparse.Namespace) -> report.Row:
    folder = model_folder(name, options.batch)
    compiled = compile_plan(folder, "tfc", threads, options.flags)
    if "tfc_onednn" in options.peers:
        compile_plan(folder, "tfc_onednn", threads, f"{options.flags} --onednn=always")
    workers: dict[str, Worker] = {}
    try:
        for engine in ["tfc", *options.peers]:
            workers[engine] = Worker(engine, folder, threads)
        for _ in range(options.turns):
            for worker in workers.values():
                if "failure" not in worker.facts:
                    worker.take_turn()
    finally:
        for worker in workers.values():
            worker.close()
    engines = {engine: worker.facts for engine, worker in workers.items()}
    ours = engines["tfc"]
    if "failure" in ours:
        sys.exit(f"tfc failed on {name}: {ours['failure']}")
    ours |= compiled
    for facts in engines.values():
        if "failure" not in facts:
            facts["ms"] = statistics.median(facts["turns"])
            pairs = zip(facts["turns"], ours["turns"], strict=True)
            facts["ratio"] = statistics.median(theirs / own for theirs, own in pairs)
    return report.Row(name, threads, engines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("models", nargs="*", default=MODELS, help="names from bench/peers/zoo.py")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--batch", type=int, default=1)
    parser.add_argument("--peers", nargs="+", choices=report.COLUMNS, default=list(report.COLUMNS))
    parser.add_argument("--turns", type=int, default=7)
    parser.add_argument("--avx2", action="store_true", help="hold tfc and OpenVINO to AVX2")
    parser.add_argument("--flags", default="", help="for tfc compile, as in --flags=--tune")
    parser.add_argument("--chart", type=Path, help="an SVG file to draw the ratios in")
    options = parser.parse_args()
    if options.avx2:
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
        options.peers = ["openvino"]

    rows = []
    for threads in options.threads:
        for name in options.models:
            print(f"Timing {name} on {threads} threads", file=sys.stderr)
            rows.append(measure(name, threads, options))
    print(report.markdown(rows))
    if options.chart:
        report.draw_chart(rows, options.chart)


if __name__ == "__main__":
    main()
