"""Time a call from Python, and models on Triton against the same plans in one process."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import keras
import numpy as np
import tfc
import tritonclient.grpc

from tests.helpers import zoo
from tests.helpers.local_triton import LocalTriton, add_model

TURNS = 5
CORES = len(os.sched_getaffinity(0))
Request = Callable[[], object]


@dataclass
class Load:
    per_second: float
    milliseconds: list[float]


def under_load(requests: list[Request], seconds: float) -> Load:
    """Each is made again and again by a thread of its own."""

    def repeat(request: Request) -> list[float]:
        times = [time.perf_counter()]
        while times[-1] < start + seconds:
            request()
            times.append(time.perf_counter())
        return list(np.diff(times) * 1e3)

    start = time.perf_counter()
    with ThreadPoolExecutor(len(requests)) as pool:
        milliseconds = [each for times in pool.map(repeat, requests) for each in times]
    return Load(len(milliseconds) / (time.perf_counter() - start), milliseconds)


def compare(ways: dict[str, list[Request]], seconds: float) -> None:
    """Prints each way's throughput, also as a share of the first's."""
    for requests in ways.values():
        under_load(requests, seconds / 4)
    turns = [[under_load(requests, seconds) for requests in ways.values()] for _ in range(TURNS)]
    print("| Way | Requests a second | Ratio | p50, ms | p99, ms |\n|---|--:|--:|--:|--:|")
    for number, name in enumerate(ways):
        rate = statistics.median(turn[number].per_second for turn in turns)
        ratio = statistics.median(turn[number].per_second / turn[0].per_second for turn in turns)
        p50, p99 = np.percentile(
            [ms for turn in turns for ms in turn[number].milliseconds], [50, 99]
        )
        print(f"| {name} | {rate:.1f} | {ratio:.2f} | {p50:.1f} | {p99:.1f} |", flush=True)
    print()


def clients(count: int, server: LocalTriton, model: str, x: Any, wanted: Any) -> list[Request]:
    def client() -> Request:
        connection = tritonclient.grpc.InferenceServerClient(server.grpc)
        tensor = tritonclient.grpc.InferInput("x", x.shape, "FP32").set_data_from_numpy(x)
        got = connection.infer(model, [tensor]).as_numpy("output_0")
        np.testing.assert_allclose(got, wanted, atol=1e-4 * np.abs(wanted).max())
        return lambda: connection.infer(model, [tensor])

    return [client() for _ in range(count)]


def resnet(repository: Path) -> None:
    x = np.random.default_rng(0).uniform(0, 1, (1, 224, 224, 3)).astype(np.float32)
    data = tfc.compile(zoo.MODELS["resnet50"](), inputs={"x": x.shape}, threads=CORES).to_bytes()
    narrow, wide = tfc.Plan(data, threads=1), tfc.Plan(data)
    add_model(repository, "narrow", data, f"instance_group {{ count: {CORES} }}")
    add_model(repository, "wide", data)
    wanted = wide.run(x)["output_0"]
    with LocalTriton(repository) as server:
        ways: dict[str, list[Request]] = {
            f"One process, {CORES} contexts of 1 thread": [lambda: narrow.run(x)] * CORES,
            f"One process, 1 context of {CORES} threads": [lambda: wide.run(x)],
            f"Triton, {CORES} instances, {2 * CORES} clients": clients(
                2 * CORES, server, "narrow", x, wanted
            ),
            "Triton, 1 instance, 2 clients": clients(2, server, "wide", x, wanted),
            "Triton, 1 instance, 1 client": clients(1, server, "wide", x, wanted),
        }
        compare(ways, seconds=4)


def batching(repository: Path) -> None:
    layers = [keras.layers.Dense(width, "relu") for width in (1024, 1024, 1024, 10)]
    model = keras.Sequential([keras.Input((256,)), *layers])
    plan = tfc.compile(model, inputs={"x": ("1..32", 256)}, threads=1)
    x = np.random.default_rng(0).uniform(0, 1, (1, 256)).astype(np.float32)
    add_model(repository, "alone", plan.to_bytes(), "max_batch_size: 1")
    add_model(repository, "batched", plan.to_bytes())
    with LocalTriton(repository) as server:
        wanted = model(x).numpy()
        compare({name: clients(32, server, name, x, wanted) for name in ("alone", "batched")}, 2)


def call(folder: Path) -> None:
    """`tfc bench` times the same run in C++, on memory that stays bound."""
    model = keras.Sequential([keras.Input((16,), 1), keras.layers.Dense(16, "relu")])
    folder.mkdir()
    plan = tfc.compile(model, path := folder / "model.plan", inputs={"x": (1, 16)}, threads=1)
    context, inputs = tfc.Context(plan), {"x": np.ones((1, 16), np.float32)}
    out = plan.run(inputs)
    ways: dict[str, Request] = {
        "context.run(inputs, out=out)": lambda: context.run(inputs, out=out),
        "context.run(inputs)": lambda: context.run(inputs),
        "plan.run(inputs)": lambda: plan.run(inputs),
        "plan.run(array)": lambda: plan.run(inputs["x"]),
    }
    command = [sys.executable, "-m", "tfc", "bench", str(path), "--json", "--seconds=0.2"]
    more: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(TURNS):
        in_cpp = json.loads(subprocess.check_output(command))["median_ms"] * 1e3
        for name, request in ways.items():
            more[name].append(timeit.timeit(request, number=100_000) * 10 - in_cpp)
    print("| Call | Microseconds more than in C++ |\n|---|--:|")
    print(
        *(f"| `{name}` | {statistics.median(us):.1f} |" for name, us in more.items()),
        sep="\n",
        end="\n\n",
    )


def main() -> None:
    parts = {part.__name__: part for part in (call, resnet, batching)}
    parser = argparse.ArgumentParser(prog="./dev bench serving", description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts, help="default: all")
    with tempfile.TemporaryDirectory() as folder:
        for name in parser.parse_args().parts or parts:
            parts[name](Path(folder, name))


if __name__ == "__main__":
    main()
