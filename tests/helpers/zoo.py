"""Classifiers and other plain networks, and how any model gets its weights and inputs.

The weights are seeded and random. Batch norms get their statistics from sample inputs; with the
default ones, a deep net's output would hardly depend on its input.
"""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

import keras
import numpy as np
from keras import layers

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
    # These show what a new model can expect, so one that tfc is tuned on must leave.
    "mobilenet_v3_small": application("MobileNetV3Small"),
    "efficientnet_v2_b0": application("EfficientNetV2B0"),
    "xception": application("Xception", 299),
    "nasnet_mobile": application("NASNetMobile"),
}


def random_input(model: keras.Model, batch: int, generator: np.random.Generator) -> np.ndarray:
    shape = (batch, *model.inputs[0].shape[1:])
    if model.inputs[0].dtype == "int32":
        return np.asarray(generator.integers(VOCABULARY, size=shape, dtype=np.int32))
    if model.inputs[0].dtype == "uint8":
        return np.asarray(generator.integers(256, size=shape, dtype=np.uint8))
    return np.asarray(generator.standard_normal(shape), np.float32)


def calibrate(model: keras.Model, generator: np.random.Generator) -> None:
    for layer in model._flatten_layers():
        if isinstance(layer, layers.BatchNormalization):
            layer.momentum = 0.0
    for weight in model.trainable_weights:
        if len(weight.shape) == 1:
            weight.assign(weight + generator.uniform(-0.2, 0.1, weight.shape))
    model(random_input(model, 2, generator), training=True)
