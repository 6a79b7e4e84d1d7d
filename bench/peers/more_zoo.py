"""Families whose time goes to Fourier transforms, shuffles, lookups and filtered resizing."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf
from keras import layers, ops

from bench.peers.blocks import (
    depthwise,
    in_tensorflow,
    joined,
    logits,
    mobile_block,
    score,
    standardized,
    unit,
)
from tests.helpers.zoo import VOCABULARY


def log_mel(samples: Any) -> Any:
    spectrum = tf.abs(tf.signal.stft(samples, frame_length=400, frame_step=160, fft_length=512))
    bands = tf.signal.linear_to_mel_weight_matrix(64, 257, 16000, 125, 7500)
    return tf.math.log(spectrum @ bands + 1e-3)[..., None]


def log_mel_tagger() -> keras.Model:
    """From three seconds of sound to its tags."""
    samples = keras.Input((48000,))
    x = unit(in_tensorflow(log_mel, samples), 16, "relu", 3, 2)
    for width in (32, 64, 128):
        x = mobile_block(x, width, stride=2)
    return keras.Model(samples, logits(x, 50))


def shuffle_unit(x: Any, width: int, stride: int) -> Any:
    half = width // 2
    if stride == 1:
        left, right = ops.split(x, 2, axis=-1)
    else:
        left, right = unit(depthwise(x, stride), half, "relu"), x
    both = joined(left, unit(depthwise(unit(right, half, "relu"), stride), half, "relu"))
    pixels = both.shape[1:3]
    interleaved = layers.Permute((1, 2, 4, 3))(layers.Reshape((*pixels, 2, half))(both))
    return layers.Reshape((*pixels, width))(interleaved)


def shufflenet() -> keras.Model:
    """ShuffleNetV2 1.0."""
    image = keras.Input((224, 224, 3))
    x = layers.MaxPool2D(3, strides=2, padding="same")(unit(image, 24, "relu", 3, 2))
    for width, units in ((116, 4), (232, 8), (464, 4)):
        for number in range(units):
            x = shuffle_unit(x, width, stride=1 if number else 2)
    return keras.Model(image, logits(unit(x, 1024, "relu"), 1000))


def many_embeddings() -> keras.Model:
    """Scores 64 candidates, with a table for each of their 40 fields."""
    ids = keras.Input((64, 40), dtype="int32")
    vectors = [layers.Embedding(VOCABULARY, 8)(field) for field in ops.unstack(ids, axis=-1)]
    return keras.Model(ids, score(joined(*vectors)))


def antialiased_thumbnail() -> keras.Model:
    frame = keras.Input((720, 1280, 3), dtype="uint8")
    x = unit(standardized(frame, 160, antialias=True), 16, "relu", 3, 2)
    for width in (32, 64, 128):
        x = unit(x, width, "relu", 3, 2)
    return keras.Model(frame, logits(x, 10))


MODELS = {
    build.__name__: build
    for build in (log_mel_tagger, shufflenet, many_embeddings, antialiased_thumbnail)
}
