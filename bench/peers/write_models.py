"""Write models in each engine's format: write_models.py BATCH NAME=FOLDER..."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import keras
import numpy as np
import tensorflow as tf
import tf2onnx.convert
from tensorflow.python.framework import convert_to_constants
from tf2onnx.handler import tf_op

from bench.peers import field_zoo, more_zoo, quantized_zoo
from tests.helpers import zoo

MODELS = zoo.MODELS | field_zoo.MODELS | more_zoo.MODELS | quantized_zoo.MODELS
SAMPLES = 20


@tf_op("Erfc")
class Erfc:
    """Keras spells GELU with it, and ONNX has only Erf."""

    @classmethod
    def version_9(cls, graph: Any, node: Any, **_: Any) -> None:
        one = graph.make_const(f"{node.name}/one", np.ones((), np.float32))
        erf = graph.make_node("Erf", list(node.input))
        node.type = "Sub"
        graph.replace_inputs(node, [one.output[0], erf.output[0]])


def write_model(folder: Path, name: str, batch: int) -> None:
    keras.utils.set_random_seed(7)
    generator = np.random.default_rng(7)
    model = MODELS[name]()
    zoo.calibrate(model, generator)
    sample = zoo.random_input(model, batch, generator)
    traced = tf.function(lambda x: model(x, training=False)).get_concrete_function(
        tf.TensorSpec(sample.shape, sample.dtype, name="x")
    )
    frozen = convert_to_constants.convert_variables_to_constants_v2(traced)
    graph = frozen.graph.as_graph_def()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.pb").write_bytes(graph.SerializeToString())

    converters: dict[str, Callable[[], bytes]] = {
        "model.onnx": lambda: tf2onnx.convert.from_graph_def(
            graph, input_names=["x:0"], output_names=["Identity:0"], opset=17
        )[0].SerializeToString(),
        "model.tflite": lambda: tf.lite.TFLiteConverter.from_concrete_functions([frozen]).convert(),
    }
    for file, convert in converters.items():
        try:
            (folder / file).write_bytes(convert())
        except Exception as error:  # The engine that needs this file reports that it is missing.
            print(f"{name}: no {file}: {error}", file=sys.stderr)
    np.save(folder / "input.npy", sample)
    np.save(folder / "expected.npy", frozen(tf.constant(sample))[0].numpy())
    np.save(folder / "samples.npy", zoo.random_input(model, SAMPLES * batch, generator))


if __name__ == "__main__":
    for request in sys.argv[2:]:
        name, _, folder = request.partition("=")
        print(f"Building {name}", flush=True)
        write_model(Path(folder), name, int(sys.argv[1]))
