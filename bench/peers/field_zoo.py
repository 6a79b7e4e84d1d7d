"""Models as applications have them, with what comes before and after the network."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from bench.peers.blocks import (
    channel_means,
    enlarged,
    in_tensorflow,
    joined,
    logits,
    mobile_block,
    score,
    standardized,
    unit,
)
from tests.helpers.zoo import VOCABULARY

YOLO_SIDE = 320
YOLO_BINS = 16
YOLO_CLASSES = 80


def silu_3x3(x: Any, width: int, stride: int = 1) -> Any:
    return unit(x, width, "silu", 3, stride)


def cross_stage(x: Any, width: int, bottlenecks: int = 1) -> Any:
    kept, running = ops.split(unit(x, width, "silu"), 2, axis=-1)
    taps = [kept, running]
    for _ in range(bottlenecks):
        running = running + silu_3x3(silu_3x3(running, width // 2), width // 2)
        taps.append(running)
    return unit(joined(*taps), width, "silu")


def pooling_pyramid(x: Any) -> Any:
    pool = layers.MaxPool2D(5, strides=1, padding="same")
    narrow = unit(x, 128, "silu")
    once = pool(narrow)
    twice = pool(once)
    return unit(joined(narrow, once, twice, pool(twice)), 256, "silu")


def detection_head(level: Any, width: int) -> Any:
    return layers.Conv2D(width, 1)(silu_3x3(silu_3x3(level, width), width))


def boxes_of(level: Any) -> Any:
    """Each side of a box lies at the mean of a distribution over distances from the cell."""
    cells = level.shape[1]
    odds = layers.Reshape((-1, 4, YOLO_BINS))(detection_head(level, 4 * YOLO_BINS))
    distances = ops.sum(ops.softmax(odds) * np.arange(YOLO_BINS, dtype=np.float32), axis=-1)
    centres = np.array([(y, x, y, x) for y, x in np.ndindex(cells, cells)], np.float32) + 0.5
    return (distances * np.array([-1, -1, 1, 1], np.float32) + centres) * (YOLO_SIDE / cells)


def yolo() -> keras.Model:
    """YOLOv8n, from a 720p frame to boxes and scores."""
    frame = keras.Input((720, 1280, 3), dtype="uint8")
    stem = cross_stage(silu_3x3(silu_3x3(standardized(frame, YOLO_SIDE), 16, 2), 32, 2), 32)
    fine = cross_stage(silu_3x3(stem, 64, 2), 64, 2)
    middle = cross_stage(silu_3x3(fine, 128, 2), 128, 2)
    coarse = pooling_pyramid(cross_stage(silu_3x3(middle, 256, 2), 256))

    middle = cross_stage(joined(layers.UpSampling2D()(coarse), middle), 128)
    fine = cross_stage(joined(layers.UpSampling2D()(middle), fine), 64)
    middle = cross_stage(joined(silu_3x3(fine, 64, 2), middle), 128)
    coarse = cross_stage(joined(silu_3x3(middle, 128, 2), coarse), 256)

    levels = (fine, middle, coarse)
    as_rows = layers.Reshape((-1, YOLO_CLASSES))
    classes = joined(*(as_rows(detection_head(level, YOLO_CLASSES)) for level in levels), axis=1)
    # Random weights would saturate the scores.
    scores = ops.sigmoid(ops.softsign(classes / 8) * 8 - 4)
    return keras.Model(frame, joined(joined(*map(boxes_of, levels), axis=1), scores))


def camera_classifier() -> keras.Model:
    frame = keras.Input((1080, 1920, 3), dtype="uint8")
    x = mobile_block(unit(standardized(frame, 224), 16, "relu6", 3, 2), 32)
    for width in (64, 128, 256):
        x = mobile_block(mobile_block(x, width, stride=2), width)
    return keras.Model(frame, logits(x, 10))


def deeplab() -> keras.Model:
    """DeepLabV3+ on a MobileNet, with a class for each pixel."""
    image = keras.Input((512, 512, 3))
    detail = mobile_block(mobile_block(unit(image, 16, "relu6", 3, 2), 16), 32, stride=2)
    deep = mobile_block(mobile_block(detail, 64, stride=2), 96, stride=2)
    deep = mobile_block(deep, 160, dilation=2)
    atrous = [mobile_block(deep, 128, dilation=dilation) for dilation in (1, 6, 12, 18)]
    whole = enlarged(unit(channel_means(deep), 128, "relu"), deep.shape[1])
    context = unit(joined(*atrous, whole), 128, "relu")
    classes = layers.Conv2D(21, 1)(mobile_block(joined(enlarged(context, 4), detail), 64))
    labels = in_tensorflow(lambda x: tf.argmax(x, -1, tf.int32), enlarged(classes, 4))
    return keras.Model(image, labels)


def matting_level(x: Any, widths: list[int]) -> Any:
    width, *deeper = widths
    x = unit(x, width, "hard_silu", 3, 2)
    x = mobile_block(x * layers.Conv2D(width, 1, activation="sigmoid")(channel_means(x)), width)
    if deeper:
        x = mobile_block(joined(matting_level(x, deeper), x), width)
    return enlarged(x, 2)


def matting() -> keras.Model:
    """A narrow U-Net with squeeze-and-excite, which finds the person in a video call."""
    image = keras.Input((288, 512, 3))
    alpha = layers.Conv2D(1, 3, padding="same", activation="sigmoid")
    return keras.Model(image, alpha(matting_level(image, [8, 16, 24, 48])))


def prelu_convolution(x: Any, width: int, size: int) -> Any:
    prelu = layers.PReLU(keras.initializers.RandomUniform(0.1, 0.3), shared_axes=(1, 2))
    return prelu(layers.Conv2D(width, size, padding="same")(x))


def fsrcnn() -> keras.Model:
    """Enlarges a picture's luma three times."""
    luma = keras.Input((180, 320, 1))
    x = prelu_convolution(prelu_convolution(luma, 56, 5), 12, 1)
    for _ in range(4):
        x = prelu_convolution(x, 12, 3)
    enlarge = layers.Conv2DTranspose(1, 9, strides=3, padding="same")
    return keras.Model(luma, enlarge(prelu_convolution(x, 56, 1)))


def group_norm_pair(x: Any, width: int) -> Any:
    for _ in range(2):
        x = layers.Conv2D(width, 3, padding="same")(x)
        x = ops.silu(layers.GroupNormalization(groups=8)(x))
    return x


def group_norm_level(x: Any, width: int) -> Any:
    skip = group_norm_pair(x, width)
    if width == 128:
        return skip
    below = group_norm_level(layers.MaxPool2D()(skip), 2 * width)
    return group_norm_pair(joined(enlarged(below, 2), skip), width)


def group_norm_unet() -> keras.Model:
    scan = keras.Input((192, 192, 1))
    return keras.Model(scan, layers.Conv2D(3, 1, activation="softmax")(group_norm_level(scan, 16)))


def block_attention(x: Any) -> Any:
    """CBAM: a gate for each channel, and then one for each pixel."""
    by_channel = layers.GlobalMaxPooling2D(keepdims=True)(x) + channel_means(x)
    x = x * layers.Conv2D(x.shape[-1], 1, activation="sigmoid")(by_channel)
    by_pixel = joined(*(reduce(x, axis=-1, keepdims=True) for reduce in (ops.max, ops.mean)))
    return x * layers.Conv2D(1, 7, padding="same", activation="sigmoid")(by_pixel)


def cbam_cnn() -> keras.Model:
    image = keras.Input((224, 224, 3))
    x = unit(image, 32, "relu", 3, 2)
    for width, stride in ((32, 1), (64, 2), (128, 2)):
        x = block_attention(mobile_block(x, width, stride))
    return keras.Model(image, logits(x, 10))


def vocoder() -> keras.Model:
    """A small HiFi-GAN with snake activations."""
    spectrogram = keras.Input((50, 80))
    x = layers.Conv1D(128, 7, padding="same")(spectrogram)
    for stride in (8, 8, 4):
        width = x.shape[-1] // 2
        x = layers.Conv1DTranspose(width, 2 * stride, strides=stride, padding="same")(x)
        for dilation in (1, 3, 5):
            snake = x + ops.square(ops.sin(x))
            x = x + layers.Conv1D(width, 3, padding="same", dilation_rate=dilation)(snake)
    return keras.Model(spectrogram, layers.Conv1D(1, 7, padding="same", activation="tanh")(x))


def dlrm() -> keras.Model:
    """Scores 256 candidates by the dot product of each pair of their 26 embeddings."""
    candidates, fields = 256, 26
    pairs = np.ravel_multi_index(np.triu_indices(fields, 1), (fields, fields))

    def interactions(vectors: Any) -> Any:
        products = tf.matmul(vectors, vectors, transpose_b=True)
        return tf.gather(tf.reshape(products, (-1, candidates, fields**2)), pairs, axis=2)

    ids = keras.Input((candidates, fields), dtype="int32")
    return keras.Model(
        ids, score(in_tensorflow(interactions, layers.Embedding(VOCABULARY, 16)(ids)))
    )


def mixed_float16_cnn() -> keras.Model:
    """Exported under the policy that it was trained with."""
    image = keras.Input((64, 64, 3))
    keras.config.set_dtype_policy("mixed_float16")
    try:
        x = image
        for width in (16, 32, 64):
            x = layers.MaxPool2D()(unit(x, width, "relu", 3))
    finally:
        keras.config.set_dtype_policy("float32")
    return keras.Model(image, layers.Dense(10)(layers.Flatten()(x)))


MODELS = {
    build.__name__: build
    for build in (
        yolo,
        camera_classifier,
        deeplab,
        matting,
        fsrcnn,
        group_norm_unet,
        cbam_cnn,
        vocoder,
        dlrm,
        mixed_float16_cnn,
    )
}
