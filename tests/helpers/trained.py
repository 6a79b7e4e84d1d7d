"""Trained weights from Hugging Face, loaded into TensorFlow models."""

from __future__ import annotations

from typing import Any

import tensorflow as tf
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file


class Pretrained(tf.Module):  # type: ignore[misc]
    def __init__(self, repository: str) -> None:
        arrays = load_file(hf_hub_download(repository, "model.safetensors"))
        self.weights = {name: tf.Variable(x) for name, x in arrays.items() if x.dtype.kind == "f"}

    def dense(self, name: str, x: Any) -> Any:
        products = tf.matmul(x, self.weights[f"{name}.weight"], transpose_b=True)
        return products + self.weights[f"{name}.bias"]


def standardized(pixels: Any) -> Any:
    """With ImageNet's statistics."""
    return (pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]


class ResNet(Pretrained):
    def __init__(self, depth: int) -> None:
        super().__init__(f"timm/resnet{depth}.a1_in1k")
        self.has_bottlenecks = depth == 50

    def convolved(self, convolution: str, norm: str, x: Any, stride: int = 1) -> Any:
        kernel = tf.transpose(self.weights[f"{convolution}.weight"], [2, 3, 1, 0])
        margin = [kernel.shape[0] // 2] * 2
        x = tf.nn.conv2d(x, kernel, stride, [[0, 0], margin, margin, [0, 0]])
        parts = ("running_mean", "running_var", "bias", "weight")
        return tf.nn.batch_normalization(x, *(self.weights[f"{norm}.{p}"] for p in parts), 1e-5)

    def block(self, name: str, x: Any, stride: int) -> Any:
        y = x
        for number, step in enumerate((1, stride, 1) if self.has_bottlenecks else (stride, 1), 1):
            y = self.convolved(
                f"{name}.conv{number}",
                f"{name}.bn{number}",
                tf.nn.relu(y) if number > 1 else y,
                step,
            )
        if f"{name}.downsample.0.weight" in self.weights:
            x = self.convolved(f"{name}.downsample.0", f"{name}.downsample.1", x, stride)
        return tf.nn.relu(x + y)

    def __call__(self, image: Any) -> Any:
        x = tf.nn.relu(self.convolved("conv1", "bn1", image, 2))
        x = tf.nn.max_pool2d(x, 3, 2, [[0, 0], [1, 1], [1, 1], [0, 0]])
        for stage, count in enumerate((3, 4, 6, 3) if self.has_bottlenecks else (2, 2, 2, 2), 1):
            for index in range(count):
                x = self.block(f"layer{stage}.{index}", x, 2 if stage > 1 and index == 0 else 1)
        return self.dense("fc", tf.reduce_mean(x, [1, 2]))


class MiniLM(Pretrained):
    REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"

    def __init__(self) -> None:
        super().__init__(self.REPOSITORY)

    def normalized(self, name: str, x: Any) -> Any:
        scale, offset = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return tf.nn.batch_normalization(
            x, *tf.nn.moments(x, -1, keepdims=True), offset, scale, 1e-12
        )

    def layer(self, name: str, x: Any, mask: Any) -> Any:
        batch, length = tf.shape(x)[0], tf.shape(x)[1]
        query, key, value = (
            tf.reshape(self.dense(f"{name}.attention.self.{part}", x), [batch, length, 12, 32])
            for part in ("query", "key", "value")
        )
        scores = tf.einsum("bqhd,bkhd->bhqk", query, key) / 32**0.5
        shares = tf.nn.softmax(scores + (1 - mask[:, None, None]) * tf.float32.min)
        attended = tf.reshape(tf.einsum("bhqk,bkhd->bqhd", shares, value), [batch, length, 384])
        output = f"{name}.attention.output"
        x = self.normalized(output, x + self.dense(f"{output}.dense", attended))
        hidden = tf.nn.gelu(self.dense(f"{name}.intermediate.dense", x))
        return self.normalized(f"{name}.output", x + self.dense(f"{name}.output.dense", hidden))

    def __call__(self, tokens: Any) -> Any:
        words, positions, kinds = (
            self.weights[f"embeddings.{part}_embeddings.weight"]
            for part in ("word", "position", "token_type")
        )
        mask = tf.cast(tokens != 0, tf.float32)
        x = tf.gather(words, tokens) + positions[: tf.shape(tokens)[1]] + kinds[0]
        x = self.normalized("embeddings", x)
        for index in range(6):
            x = self.layer(f"encoder.layer.{index}", x, mask)
        return tf.math.l2_normalize(tf.reduce_sum(x * mask[..., None], 1), -1)
