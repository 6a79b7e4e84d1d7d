"""Time streams against the same models unstreamed, and against histories written by hand.

framing.cpp has the method. Each stream's results are first compared with TensorFlow's.
"""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

import numpy as np
import tensorflow as tf

from bench.peers.compare import ROOT, TFC

CHANNELS, TAPS, FRAME = 16, 3, 64
DILATIONS = [2**power for power in range(10)] * 2
#: What one frame needs of the signal, if nothing is kept.
REACH = FRAME + (TAPS - 1) * sum(DILATIONS)
WINDOW, BANDS, HOP = 100, 40, 10
Function = Callable[[Any], Any]

generator = np.random.default_rng(0)


def weights(*shape: int) -> Any:
    return tf.constant(generator.normal(0, np.prod(shape[:-1]) ** -0.5, shape), tf.float32)


def gated_stack() -> Callable[[Any, Callable[[Any, int], Any]], Any]:
    """WaveNet's layers. The second argument puts its past in front of a layer's input."""
    first, last = weights(1, 1, CHANNELS), weights(1, CHANNELS, 1)
    layers = [
        (
            weights(TAPS, CHANNELS, 2 * CHANNELS),
            weights(2 * CHANNELS),
            weights(1, CHANNELS, CHANNELS),
        )
        for _ in DILATIONS
    ]

    def stack(x: Any, with_past: Callable[[Any, int], Any]) -> Any:
        x = tf.nn.conv1d(x, first, 1, "VALID")
        for number, (dilation, (taps, bias, mix)) in enumerate(zip(DILATIONS, layers, strict=True)):
            sums = tf.nn.conv1d(with_past(x, number), taps, 1, "VALID", dilations=dilation) + bias
            signal, gate = tf.split(sums, 2, -1)
            x += tf.nn.conv1d(tf.tanh(signal) * tf.sigmoid(gate), mix, 1, "VALID")
        return tf.nn.conv1d(x, last, 1, "VALID")

    return stack


def keyword_spotter(padding: str) -> Function:
    """A depthwise-separable network of four blocks and 64 channels, on 100 spectra of 40 bands."""
    first, last = weights(10, 4, 1, 64), weights(64, 12)
    blocks = [(weights(3, 3, 64, 1) * 8, weights(1, 1, 64, 64), weights(64)) for _ in range(4)]

    def network(x: Any) -> Any:
        x = tf.nn.relu(tf.nn.conv2d(x, first, 2, padding))
        for depthwise, pointwise, bias in blocks:
            x = tf.nn.relu(tf.nn.depthwise_conv2d(x, depthwise, [1, 1, 1, 1], padding))
            x = tf.nn.relu(tf.nn.conv2d(x, pointwise, 1, "VALID") + bias)
        return tf.reduce_mean(x, [1, 2]) @ last

    return network


def save(folder: Path, function: Function, shape: list[int | None], variables: Any = ()) -> Path:
    module = tf.Module()
    module.histories = list(variables)
    module.call = tf.function(
        lambda x: {"y": function(x)}, input_signature=[tf.TensorSpec(shape, name="x")]
    )
    tf.saved_model.save(module, str(folder), signatures=module.call)
    return folder


def compiled(model: Path, name: str, *flags: str) -> Path:
    plan = model.with_name(f"{name}.plan")
    subprocess.check_output([TFC, "compile", model, "--threads=1", "-o", plan, *flags])
    return plan


def result_of(plan: Path, signal: np.ndarray) -> np.ndarray:
    given, taken = plan.with_name("x.npy"), plan.with_name("y.npy")
    np.save(given, signal)
    subprocess.run([TFC, "run", plan, f"--input=x={given}", f"--output=y={taken}"], check=True)
    result: np.ndarray = np.load(taken)
    return result


def time_plans(title: str, *plans: Path) -> None:
    print(f"\n{title}", flush=True)
    subprocess.run([ROOT / "build/bench/framing", *plans], check=True)


def time_gated_stack(scratch: Path) -> None:
    stack = gated_stack()
    pasts = [(TAPS - 1) * dilation for dilation in DILATIONS]
    histories = [tf.Variable(tf.zeros([1, past, CHANNELS])) for past in pasts]

    def padded(x: Any, layer: int) -> Any:
        return tf.pad(x, [[0, 0], [pasts[layer], 0], [0, 0]])

    def remembered(x: Any, layer: int) -> Any:
        longer = tf.concat([histories[layer], x], 1)
        histories[layer].assign(longer[:, FRAME:])
        return longer

    whole = save(scratch / "whole", lambda x: stack(x, padded), [1, None, 1])
    by_hand = save(scratch / "by_hand", lambda x: stack(x, remembered), [1, FRAME, 1], histories)
    stream = compiled(whole, "stream", f"--input=x=1x{FRAME}x1", "--stream=x=1")
    signal = generator.normal(size=(1, 100 * FRAME, 1)).astype(np.float32)
    np.testing.assert_allclose(result_of(stream, signal), stack(signal, padded), atol=1e-3)
    time_plans(
        f"{len(DILATIONS)} gated layers, in frames of {FRAME}",
        stream,
        compiled(by_hand, "by hand"),
        compiled(whole, "unstreamed", f"--input=x=1x{REACH}x1"),
    )


def time_keyword_spotter(scratch: Path, padding: str) -> None:
    network = keyword_spotter(padding)
    model = save(scratch / padding, network, [1, WINDOW, BANDS, 1])
    stream = compiled(model, "stream", f"--input=x=1x{HOP}x{BANDS}x1", "--stream=x=1")
    signal = generator.normal(size=(1, 2 * WINDOW, BANDS, 1)).astype(np.float32)
    np.testing.assert_allclose(
        result_of(stream, signal)[-1], network(signal[:, WINDOW:]), atol=1e-3
    )
    time_plans(
        f"A keyword spotter with {padding} padding, a window of {WINDOW} and a hop of {HOP}",
        stream,
        compiled(model, "unstreamed"),
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        time_gated_stack(Path(name))
        for padding in ("VALID", "SAME"):
            time_keyword_spotter(Path(name), padding)


if __name__ == "__main__":
    main()
