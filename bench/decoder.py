"""Time a token of a decoder whose caches are variables, and the share of their updates."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

LAYERS, WIDTH, HEADS, POSITIONS = 4, 256, 4, 1024
# All that moves the state, or works out where to.
UPDATE_OPS = {"Scatter", "Copy", "Check", "Cast", "Concat"}


def normalized(x: Any) -> Any:
    mean, variance = tf.nn.moments(x, [-1], keepdims=True)
    return (x - mean) * tf.math.rsqrt(variance + 1e-5)


def weights(rows: int, columns: int) -> Any:
    return tf.Variable(tf.random.normal([rows, columns], stddev=rows**-0.5))


def save_decoder(folder: Path) -> None:
    module = tf.Module()
    shapes = [(WIDTH, 3 * WIDTH), (WIDTH, WIDTH), (WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)]
    module.layers = [[weights(*shape) for shape in shapes] for _ in range(LAYERS)]
    empty = np.zeros([HEADS, POSITIONS, WIDTH // HEADS], np.float32)
    module.caches = [[tf.Variable(empty), tf.Variable(empty)] for _ in range(LAYERS)]
    module.position = tf.Variable(0)

    def step(x: Any) -> dict[str, Any]:
        position = module.position.read_value()
        mask = tf.where(tf.range(POSITIONS) <= position, 0.0, -1e9)
        for (project, merge, widen, narrow), (keys, values) in zip(
            module.layers, module.caches, strict=True
        ):
            query, key, value = tf.unstack(tf.reshape(normalized(x) @ project, [3, HEADS, -1]))
            keys[:, position].assign(key)
            values[:, position].assign(value)
            scores = tf.matmul(query[:, None], keys, transpose_b=True) / 8 + mask
            x += tf.reshape(tf.nn.softmax(scores) @ values, [1, WIDTH]) @ merge
            x += tf.nn.gelu(normalized(x) @ widen) @ narrow
        module.position.assign((position + 1) % POSITIONS)
        return {"y": x}

    signature = tf.function(step).get_concrete_function(tf.TensorSpec([1, WIDTH], name="x"))
    tf.saved_model.save(module, folder, signature)


def main() -> None:
    tfc = sys.argv[1]
    with tempfile.TemporaryDirectory() as scratch:
        model, plan = Path(scratch, "decoder"), Path(scratch, "decoder.plan")
        save_decoder(model)
        subprocess.check_output([tfc, "compile", model, "-o", plan, "--threads=2"])
        for threads in (1, 2):
            command = [tfc, "bench", str(plan), f"--threads={threads}", "--profile", "--json"]
            report = json.loads(subprocess.check_output(command))
            total = sum(step["ms"] for step in report["steps"])
            updates = sum(s["ms"] for s in report["steps"] if UPDATE_OPS & set(s["op"].split("+")))
            print(
                f"{threads} threads: {report['median_ms']:.2f} ms a token, "
                f"of which {updates / total:.1%} updates the caches"
            )


if __name__ == "__main__":
    main()
