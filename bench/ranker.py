"""Time a ranker of twenty features, fed serialized examples, against TensorFlow."""

from __future__ import annotations

import os
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import numpy as np
import tensorflow.compat.v1 as tf
import tfc
from tensorflow.core.protobuf import config_pb2

from tests.helpers import ranker

VOCABULARY = 10_000
WIDTH = 16
EXAMPLES = 8192
TURNS = 15
TURN_SECONDS = 0.2
Run = Callable[[np.ndarray], Any]


def in_tensorflow(folder: Path, threads: int) -> Run:
    """Through a session's callable, which has the least overhead of TensorFlow's ways."""
    config = tf.ConfigProto(
        intra_op_parallelism_threads=threads,
        inter_op_parallelism_threads=-1 if threads == 1 else threads,
    )
    engine = tf.Session(graph=tf.Graph(), config=config)
    with engine.graph.as_default():
        ports = tf.saved_model.load(engine, ["serve"], str(folder)).signature_def["serving_default"]
    keys = list(ports.outputs)
    options = config_pb2.CallableOptions(
        feed=[ports.inputs["examples"].name], fetch=[ports.outputs[key].name for key in keys]
    )
    # The public make_callable goes through Session.run if there is anything to feed.
    call = engine._make_callable_from_options(options)
    return lambda examples: dict(zip(keys, call(examples), strict=True))


def in_tfc(folder: Path, threads: int) -> Run:
    context = tfc.Context(tfc.compile(folder, inputs={"examples": ("1..256",)}, threads=threads))
    return lambda examples: context.run({"examples": examples})


def mean_microseconds(run: Run, draw: Callable[[], np.ndarray]) -> float:
    """Each batch is new, so the time includes whatever a new count of ids or tokens costs."""
    times: list[float] = []
    end = time.perf_counter() + TURN_SECONDS
    while time.perf_counter() < end:
        examples = draw()
        start = time.perf_counter()
        run(examples)
        times.append(time.perf_counter() - start)
    return statistics.mean(times) * 1e6


def main() -> None:
    generator = np.random.default_rng(0)
    pool = np.array([ranker.example(generator, VOCABULARY) for _ in range(EXAMPLES)], np.object_)
    batches = {
        "1": lambda: generator.choice(pool, 1),
        "256": lambda: generator.choice(pool, 256),
        "1 to 256": lambda: generator.choice(pool, generator.integers(1, 257)),
    }
    print("| Threads | Batch | tfc, µs | TensorFlow, µs | Ratio |\n|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ranker.save(folder, VOCABULARY, WIDTH)
        for threads in sorted({1, len(os.sched_getaffinity(0))}):
            ours, theirs = in_tfc(folder, threads), in_tensorflow(folder, threads)
            got, wanted = ours(pool[:256]), theirs(pool[:256])
            np.testing.assert_allclose(got["scores"], wanted["scores"], atol=1e-4)
            np.testing.assert_array_equal(got["label"], wanted["label"])
            for batch, draw in batches.items():
                turns = [
                    (mean_microseconds(ours, draw), mean_microseconds(theirs, draw))
                    for _ in range(TURNS)
                ]
                own, other = map(statistics.median, zip(*turns, strict=True))
                ratio = statistics.median(b / a for a, b in turns)
                print(
                    f"| {threads} | {batch} | {own:.0f} | {other:.0f} | {ratio:.1f} |", flush=True
                )


if __name__ == "__main__":
    main()
