"""Models that come quantized."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from bench.peers.blocks import in_tensorflow

MOBILENET_WIDTHS = (64, 128, 128, 256, 256, 512, 512, 512, 512, 512, 512, 1024, 1024)


def faked(x: Any, least: float = 0) -> Any:
    return in_tensorflow(lambda x: tf.quantization.fake_quant_with_min_max_vars(x, least, 6), x)


def trained_unit(x: Any, width: int | None, size: int, stride: int) -> Any:
    """A convolution whose weights are trained on a grid. With no width, it is depthwise."""
    shape = (size, size, x.shape[-1], width or 1)
    weights = keras.initializers.HeNormal()(shape).numpy()
    reach = np.abs(weights).max()
    convolve = tf.nn.conv2d if width else tf.nn.depthwise_conv2d

    def convolved(x: Any) -> Any:
        on_grid = tf.quantization.fake_quant_with_min_max_vars(
            weights, -reach, reach, narrow_range=True
        )
        return convolve(x, on_grid, [1, stride, stride, 1], "SAME")

    return faked(layers.ReLU()(layers.BatchNormalization()(in_tensorflow(convolved, x))))


def qat_mobilenet() -> keras.Model:
    """MobileNetV1 after quantization-aware training."""
    image = keras.Input((224, 224, 3))
    x = trained_unit(faked(image, -6), 32, 3, 2)
    for width in MOBILENET_WIDTHS:
        stride = 2 if width > max(x.shape[-1], 64) else 1
        x = trained_unit(trained_unit(x, None, 3, stride), width, 1, 1)
    return keras.Model(image, layers.Dense(1000)(layers.GlobalAveragePooling2D()(x)))


def int8_encoder() -> keras.Model:
    """The dense layers of two transformer blocks, quantized by Keras."""
    features = state = keras.Input((128, 384))
    for _ in range(2):
        hidden = layers.Dense(1536, activation="gelu")(state)
        state = layers.LayerNormalization()(state + layers.Dense(384)(hidden))
    model = keras.Model(features, state)
    model.quantize("int8")
    return model


MODELS = {build.__name__: build for build in (qat_mobilenet, int8_encoder)}
