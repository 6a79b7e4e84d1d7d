"""Pieces that the field zoo and the untuned models share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from keras import layers


def unit(x: Any, width: int, activation: str | None, size: int = 1, stride: int = 1) -> Any:
    """A convolution, a batch norm and an activation."""
    convolved = layers.Conv2D(width, size, stride, padding="same", use_bias=False)(x)
    return layers.Activation(activation)(layers.BatchNormalization()(convolved))


def depthwise(x: Any, stride: int = 1, dilation: int = 1) -> Any:
    layer = layers.DepthwiseConv2D(3, stride, "same", dilation_rate=dilation, use_bias=False)
    return layers.BatchNormalization()(layer(x))


def mobile_block(x: Any, width: int, stride: int = 1, dilation: int = 1) -> Any:
    return unit(layers.ReLU(6)(depthwise(x, stride, dilation)), width, "relu6")


def joined(*parts: Any, axis: int = -1) -> Any:
    return layers.Concatenate(axis)(list(parts))


def enlarged(x: Any, factor: int) -> Any:
    return layers.UpSampling2D(factor, interpolation="bilinear")(x)


def channel_means(x: Any) -> Any:
    return layers.GlobalAveragePooling2D(keepdims=True)(x)


def logits(x: Any, classes: int) -> Any:
    return layers.Dense(classes)(layers.GlobalAveragePooling2D()(x))


def score(x: Any) -> Any:
    """A recommender's last layers."""
    hidden = layers.Dense(128, activation="relu")(x)
    return layers.Dense(1)(layers.Dense(64, activation="relu")(hidden))


def in_tensorflow(function: Callable[[Any], Any], x: Any) -> Any:
    """Applies TensorFlow's own ops to a Keras tensor."""
    return layers.Lambda(function, autocast=False)(x)


def standardized(frame: Any, side: int, antialias: bool = False) -> Any:
    """A camera's frame as a square with ImageNet's statistics."""
    square = layers.Resizing(side, side, antialias=antialias)(frame)
    return layers.Normalization(mean=[123.7, 116.3, 103.5], variance=[3410, 3263, 3292])(square)
