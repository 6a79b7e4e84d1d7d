"""Trained models, as SavedModels with what comes before and after their networks."""

import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from huggingface_hub import hf_hub_download
from sklearn.datasets import load_sample_image

from tests.conformance.comparison import compare
from tests.fixtures import reference
from tests.helpers import trained


class ResNet50(trained.ResNet):
    def __init__(self):
        super().__init__(50)

    def __call__(self, photo):
        logits = super().__call__(
            trained.standardized(tf.image.resize(photo, [224, 224], antialias=True))
        )
        return {"logits": logits, "classes": tf.math.top_k(logits, 3).indices}

    @staticmethod
    def sample():
        return {"photo": np.stack([load_sample_image(f"{x}.jpg") for x in ("china", "flower")])}


class MiniLM(trained.MiniLM):
    def __call__(self, tokens):
        return {"embedding": super().__call__(tokens)}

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
