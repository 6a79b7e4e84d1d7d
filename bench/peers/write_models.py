"""Write models in each engine's format: write_models.py BATCH NAME=FOLDER...

A name is that of one of the benchmark's models, or the path of a frozen graph.
"""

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

Function = Callable[[Any], Any]
#: Gives a batch of so many random inputs.
Draw = Callable[[int], np.ndarray]


@tf_op("Erfc")
class Erfc:
    """Keras spells GELU with it, and ONNX has only Erf."""

    @classmethod
    def version_9(cls, graph: Any, node: Any, **_: Any) -> None:
        one = graph.make_const(f"{node.name}/one", np.ones((), np.float32))
        erf = graph.make_node("Erf", list(node.input))
        node.type = "Sub"
        graph.replace_inputs(node, [one.output[0], erf.output[0]])


def from_zoo(name: str, generator: np.random.Generator) -> tuple[Function, Draw]:
    keras.utils.set_random_seed(7)
    model = MODELS[name]()
    zoo.calibrate(model, generator)
    return (
        lambda x: model(x, training=False),
        lambda count: zoo.random_input(model, count, generator),
    )


def from_frozen_graph(path: str, generator: np.random.Generator) -> tuple[Function, Draw]:
    graph = tf.compat.v1.GraphDef.FromString(Path(path).read_bytes())
    read = {name.lstrip("^").partition(":")[0] for node in graph.node for name in node.input}
    inputs = [node for node in graph.node if node.op == "Placeholder"]
    outputs = [node.name for node in graph.node if node.name not in read and node.input]
    shape = [size.size for node in inputs for size in node.attr["shape"].shape.dim]
    if len(inputs) != 1 or len(outputs) != 1 or not shape or -1 in shape[1:]:
        sys.exit(
            f"{path} must have one input, whose shape is fixed but for the batch, and one output. "
            "Convert it, and give the .tflite file"
        )
    dtype = tf.as_dtype(inputs[0].attr["dtype"].type).as_numpy_dtype
    return (
        lambda x: tf.import_graph_def(graph, {inputs[0].name: x}, [f"{outputs[0]}:0"])[0],
        lambda count: generator.uniform(0, 2, (count, *shape[1:])).astype(dtype),
    )


def write_model(folder: Path, name: str, batch: int) -> None:
    source = from_frozen_graph if name.endswith(".pb") else from_zoo
    function, draw = source(name, np.random.default_rng(7))
    sample = draw(batch)
    traced = tf.function(function).get_concrete_function(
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
    np.save(folder / "samples.npy", draw(SAMPLES * batch))


if __name__ == "__main__":
    for request in sys.argv[2:]:
        name, _, folder = request.partition("=")
        print(f"Building {name}", flush=True)
        write_model(Path(folder), name, int(sys.argv[1]))
