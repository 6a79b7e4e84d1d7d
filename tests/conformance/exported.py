"""Compares a Keras model, as its own library exports it."""

import tempfile
from pathlib import Path

import keras

from tests.conformance.comparison import compare
from tests.fixtures import reference


def verdict_of(name, model, inputs):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "model")
        if isinstance(model, keras.Model):
            model.export(str(folder), verbose=False)
        else:
            model.save(str(folder))
        keras.backend.clear_session()
        return compare(name, folder, inputs, reference.answers_of_saved_model(folder, inputs))
