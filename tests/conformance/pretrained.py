"""Trained weights from Hugging Face, loaded into TensorFlow models."""

import tempfile
from pathlib import Path

import numpy as np
import reference
import tensorflow as tf
from comparison import compare
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from sklearn.datasets import load_sample_image


class Pretrained(tf.Module):
    def __init__(self, repository):
        arrays = load_file(hf_hub_download(repository, "model.safetensors"))
        self.weights = {name: tf.Variable(x) for name, x in arrays.items() if x.dtype.kind == "f"}

    def dense(self, name, x):
        products = tf.matmul(x, self.weights[f"{name}.weight"], transpose_b=True)
        return products + self.weights[f"{name}.bias"]


class ResNet50(Pretrained):
    def __init__(self):
        super().__init__("timm/resnet50.a1_in1k")

    def convolved(self, convolution, norm, x, stride=1):
        kernel = tf.transpose(self.weights[f"{convolution}.weight"], [2, 3, 1, 0])
        margin = [kernel.shape[0] // 2] * 2
        x = tf.nn.conv2d(x, kernel, stride, [[0, 0], margin, margin, [0, 0]])
        parts = ("running_mean", "running_var", "bias", "weight")
        return tf.nn.batch_normalization(x, *(self.weights[f"{norm}.{p}"] for p in parts), 1e-5)

    def block(self, name, x, stride):
        y = tf.nn.relu(self.convolved(f"{name}.conv1", f"{name}.bn1", x))
        y = tf.nn.relu(self.convolved(f"{name}.conv2", f"{name}.bn2", y, stride))
        y = self.convolved(f"{name}.conv3", f"{name}.bn3", y)
        if f"{name}.downsample.0.weight" in self.weights:
            x = self.convolved(f"{name}.downsample.0", f"{name}.downsample.1", x, stride)
        return tf.nn.relu(x + y)

    def __call__(self, photo):
        x = tf.image.resize(photo, [224, 224], antialias=True) / 255
        x = (x - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        x = tf.nn.relu(self.convolved("conv1", "bn1", x, 2))
        x = tf.nn.max_pool2d(x, 3, 2, [[0, 0], [1, 1], [1, 1], [0, 0]])
        for stage, count in enumerate((3, 4, 6, 3), 1):
            for index in range(count):
                x = self.block(f"layer{stage}.{index}", x, 2 if stage > 1 and index == 0 else 1)
        logits = self.dense("fc", tf.reduce_mean(x, [1, 2]))
        return {"logits": logits, "classes": tf.math.top_k(logits, 3).indices}

    @staticmethod
    def sample():
        return {"photo": np.stack([load_sample_image(f"{x}.jpg") for x in ("china", "flower")])}


class MiniLM(Pretrained):
    REPOSITORY = "sentence-transformers/all-MiniLM-L6-v2"

    def __init__(self):
        super().__init__(self.REPOSITORY)

    def normalized(self, name, x):
        scale, offset = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return tf.nn.batch_normalization(
            x, *tf.nn.moments(x, -1, keepdims=True), offset, scale, 1e-12
        )

    def layer(self, name, x, mask):
        query, key, value = (
            tf.reshape(self.dense(f"{name}.attention.self.{part}", x), [*x.shape[:2], 12, 32])
            for part in ("query", "key", "value")
        )
        scores = tf.einsum("bqhd,bkhd->bhqk", query, key) / 32**0.5
        shares = tf.nn.softmax(scores + (1 - mask[:, None, None]) * tf.float32.min)
        attended = tf.reshape(tf.einsum("bhqk,bkhd->bqhd", shares, value), x.shape)
        output = f"{name}.attention.output"
        x = self.normalized(output, x + self.dense(f"{output}.dense", attended))
        hidden = tf.nn.gelu(self.dense(f"{name}.intermediate.dense", x))
        return self.normalized(f"{name}.output", x + self.dense(f"{name}.output.dense", hidden))

    def __call__(self, tokens):
        words, positions, kinds = (
            self.weights[f"embeddings.{part}_embeddings.weight"]
            for part in ("word", "position", "token_type")
        )
        mask = tf.cast(tokens != 0, tf.float32)
        x = tf.gather(words, tokens) + positions[: tokens.shape[1]] + kinds[0]
        x = self.normalized("embeddings", x)
        for index in range(6):
            x = self.layer(f"encoder.layer.{index}", x, mask)
        return {"embedding": tf.math.l2_normalize(tf.reduce_sum(x * mask[..., None], 1), -1)}

    def sample(self):
        vocabulary = (
            Path(hf_hub_download(self.REPOSITORY, "vocab.txt")).read_text("utf-8").split("\n")
        )
        sentences = [
            "the cat sleeps on the mat",
            "prices rose again in the second half of the year",
        ]
        tokens = np.zeros((len(sentences), 32), np.int32)
        for row, sentence in zip(tokens, sentences, strict=True):
            words = ["[CLS]", *sentence.split(), "[SEP]"]
            row[: len(words)] = [vocabulary.index(word) for word in words]
        return {"tokens": tokens}


def verdicts(options):
    for make in (ResNet50, MiniLM):
        if not options.is_wanted(make.__name__):
            continue
        model = make()
        inputs = model.sample()
        specs = {name: tf.TensorSpec(x.shape, x.dtype, name) for name, x in inputs.items()}
        with tempfile.TemporaryDirectory() as folder:
            signature = tf.function(model.__call__).get_concrete_function(**specs)
            tf.saved_model.save(model, folder, signature)
            answers = reference.answers_of_saved_model(folder, inputs)
            yield compare(make.__name__, Path(folder), inputs, answers)
