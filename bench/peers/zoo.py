"""Build one benchmark model in each engine's format: zoo.py FOLDER NAME BATCH.

The weights are seeded and random. Batch norms get their statistics from sample inputs; with the
default ones, a deep net's output would hardly depend on its input.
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
import tf2onnx
from keras import layers
from tensorflow.python.framework import convert_to_constants

VOCABULARY = 8000


def normalized(layer: keras.Layer) -> keras.Layer:
    return keras.Sequential([layer, layers.BatchNormalization(), layers.ReLU()])


def double_convolution(x: Any, width: int) -> Any:
    for _ in range(2):
        x = normalized(layers.Conv2D(width, 3, padding="same"))(x)
    return x


def unet_level(x: Any, width: int) -> Any:
    if width == 512:
        return normalized(layers.Conv2D(width, 3, padding="same"))(x)
    skip = double_convolution(x, width)
    below = unet_level(layers.MaxPool2D()(skip), 2 * width)
    above = layers.Conv2DTranspose(width, 2, strides=2)(below)
    return double_convolution(layers.Concatenate()([above, skip]), width)


def unet() -> keras.Model:
    image = keras.Input((256, 256, 3))
    return keras.Model(image, layers.Conv2D(4, 1)(unet_level(image, 32)))


def chain(shape: tuple[int, ...], links: list[keras.Layer]) -> keras.Model:
    model = keras.Sequential(links)
    start = keras.Input(shape)
    return keras.Model(start, model(start))


def c3d() -> keras.Model:
    links = []
    for level in range(4):
        links += [normalized(layers.Conv3D(32 << level, 3, padding="same")), layers.MaxPool3D()]
    return chain((16, 56, 56, 3), [*links, layers.GlobalAveragePooling3D(), layers.Dense(101)])


def tiny_cnn() -> keras.Model:
    links = [layers.Conv2D(64, (10, 4), strides=2, padding="same", activation="relu")]
    for _ in range(4):
        links.append(normalized(layers.DepthwiseConv2D(3, padding="same")))
        links.append(normalized(layers.Conv2D(64, 1)))
    return chain((49, 10, 1), [*links, layers.GlobalAveragePooling2D(), layers.Dense(12)])


def encoder() -> keras.Model:
    tokens = keras.Input((128,), dtype="int32")
    state = layers.LayerNormalization()(layers.Embedding(VOCABULARY, 384)(tokens))
    for _ in range(6):
        attended = layers.MultiHeadAttention(num_heads=12, key_dim=32)(state, state)
        state = layers.LayerNormalization()(state + attended)
        hidden = layers.Dense(1536, activation="gelu")(state)
        state = layers.LayerNormalization()(state + layers.Dense(384)(hidden))
    return keras.Model(tokens, state)


def application(name: str, side: int = 224) -> Callable[[], keras.Model]:
    make = getattr(keras.applications, name)
    return lambda: make(weights=None, input_shape=(side, side, 3), classifier_activation=None)


MODELS: dict[str, Callable[[], keras.Model]] = {
    "resnet50": application("ResNet50"),
    "mobilenet_v2": application("MobileNetV2"),
    "inception_v3": application("InceptionV3", 299),
    "densenet121": application("DenseNet121"),
    "efficientnet_b0": application("EfficientNetB0"),
    "unet": unet,
    "c3d": c3d,
    "encoder": encoder,
    "tiny_cnn": tiny_cnn,
    # Outside the default set, to see that the gains are not particular to it.
    "resnet50_v2": application("ResNet50V2", 160),
    "mobilenet_v3": application("MobileNetV3Large"),
    "xception": application("Xception", 192),
    "vgg16": application("VGG16", 128),
}


def random_input(model: keras.Model, batch: int, generator: np.random.Generator) -> np.ndarray:
    shape = (batch, *model.inputs[0].shape[1:])
    if model.inputs[0].dtype == "int32":
        return np.asarray(generator.integers(VOCABULARY, size=shape, dtype=np.int32))
    return np.asarray(generator.standard_normal(shape), np.float32)


def calibrate(model: keras.Model, generator: np.random.Generator) -> None:
    for layer in model._flatten_layers():
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    for weight in model.trainable_weights:
        if len(weight.shape) == 1:
            weight.assign(weight + generator.uniform(-0.2, 0.1, weight.shape))
    model(random_input(model, 2, generator), training=True)


def write_model(folder: Path, name: str, batch: int) -> None:
    keras.utils.set_random_seed(7)
    generator = np.random.default_rng(7)
    model = MODELS[name]()
    calibrate(model, generator)
    sample = random_input(model, batch, generator)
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


if __name__ == "__main__":
    write_model(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
