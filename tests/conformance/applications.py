"""The smallest member of each family in keras.applications, with random weights."""

import keras
import numpy as np

from tests.conformance.exported import verdict_of
from tests.helpers import zoo


def families():
    """A family is a module of Keras, and its first function is its smallest model."""
    members = [getattr(keras.applications, name) for name in dir(keras.applications)]
    models = [member for member in members if callable(member) and member.__name__[0].isupper()]
    models.sort(key=lambda make: make.__code__.co_firstlineno, reverse=True)
    return sorted({make.__module__: make for make in models}.values(), key=lambda m: m.__name__)


def verdicts(options):
    for make in families():
        if not options.is_wanted(make.__name__):
            continue
        keras.utils.set_random_seed(options.seed)
        generator = np.random.default_rng(options.seed)
        model = make(
            weights=None, input_tensor=keras.Input((128, 128, 3), name="x"), include_top=False
        )
        pooled = keras.layers.GlobalAveragePooling2D()(model.output)
        model = keras.Model(model.inputs[0], keras.layers.Dense(10)(pooled))
        zoo.calibrate(model, generator)
        yield verdict_of(make.__name__, model, {"x": zoo.random_input(model, 1, generator)})
