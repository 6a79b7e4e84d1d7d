"""Each preprocessing layer of Keras that takes numbers, saved in each of three ways."""

import tempfile
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
import tf_keras

from tests.conformance.comparison import compare
from tests.fixtures import reference

VOCABULARY = [12, 36, 1138, 42, -5, 10**12]
IDS = np.int64([[12, 1138, 0, 42], [7, 36, 10**12, 42], [-5, -5, 99, 12]])
CLASSES = np.int64([[0, 4, 4, 1], [2, 2, 2, 2], [3, 0, 1, 4]])
ENCODINGS = ("int", "one_hot", "multi_hot", "count")
#: For each layer on images, what it needs beyond its defaults.
ON_IMAGES = {
    "Rescaling": (1 / 255, -0.5),
    "Resizing": (7, 9),
    "CenterCrop": (6, 5),
    "RandomCrop": (6, 5),
    "RandomBrightness": (0.2,),
    "RandomColorDegeneration": (0.3,),
    "RandomContrast": (0.2,),
    "RandomHeight": (0.2,),
    "RandomHue": (0.2,),
    "RandomPosterization": (3,),
    "RandomRotation": (0.2,),
    "RandomSaturation": (0.2,),
    "RandomSharpness": (0.2,),
    "RandomTranslation": (0.2, 0.2),
    "RandomWidth": (0.2,),
    "RandomZoom": (0.2,),
    **dict.fromkeys(
        [
            "AugMix",
            "AutoContrast",
            "ContrastLimitedAdaptiveHistogramEqualization",
            "CutMix",
            "Equalization",
            "MixUp",
            "RandAugment",
            "RandomColorJitter",
            "RandomElasticTransform",
            "RandomErasing",
            "RandomFlip",
            "RandomGaussianBlur",
            "RandomGrayscale",
            "RandomInvert",
            "RandomPerspective",
            "RandomShear",
            "Solarization",
        ],
        (),
    ),
}
#: These draw gamma values or sizes, or round what they have computed from their draws.
ONLY_WITHOUT_AUGMENTATION = {"AugMix", "CutMix", "MixUp", "RandAugment", "RandomElasticTransform"}


def adapted(layer, data):
    layer.adapt(data)
    return layer


def crossed(layers, mode):
    layer = layers.HashedCrossing(11, mode)
    return lambda x: layer((x[:, :1], x[:, 1:2]))


def on_ids(layers, folder):
    lookup = layers.IntegerLookup
    for mode in ENCODINGS:
        ids = IDS[:, :1] if mode == "one_hot" else IDS
        yield f"IntegerLookup {mode}", lookup(vocabulary=VOCABULARY, output_mode=mode), ids
        yield f"Hashing {mode}", layers.Hashing(7, output_mode=mode), ids
        if mode != "int":
            classes = CLASSES[:, :1] if mode == "one_hot" else CLASSES
            yield f"CategoryEncoding {mode}", layers.CategoryEncoding(5, mode), classes
        if mode in ("int", "one_hot"):
            yield f"HashedCrossing {mode}", crossed(layers, mode), IDS
    file = Path(folder, "vocabulary.txt")
    file.write_text("\n".join(map(str, VOCABULARY)))
    yield "IntegerLookup from a file", lookup(vocabulary=str(file)), IDS
    yield "IntegerLookup adapted", adapted(lookup(mask_token=0, num_oov_indices=3), IDS[:2]), IDS
    yield "IntegerLookup tf_idf", adapted(lookup(output_mode="tf_idf"), IDS[:2]), IDS
    yield "IntegerLookup inverted", lookup(vocabulary=VOCABULARY, invert=True), CLASSES
    yield "IntegerLookup strict", lookup(vocabulary=[*range(5)], num_oov_indices=0), CLASSES
    yield "Hashing salted", layers.Hashing(1000, mask_value=0, salt=[133, 137]), IDS


def on_reals(layers, generator):
    rows = generator.standard_normal((3, 4), np.float32)
    yield "Normalization", adapted(layers.Normalization(), rows * 3 + 1), rows
    yield "Discretization adapted", adapted(layers.Discretization(num_bins=4), rows), rows
    for mode in ENCODINGS:
        values = rows[:, :1] if mode == "one_hot" else rows
        yield (
            f"Discretization {mode}",
            layers.Discretization([-1, 0, 0.5], output_mode=mode),
            values,
        )
    images = generator.uniform(0, 255, (2, 16, 16, 3)).astype(np.float32)
    for name, arguments in ON_IMAGES.items():
        if not hasattr(layers, name):
            continue
        layer = getattr(layers, name)(*arguments)
        # Keras fails to work out this one's shape.
        is_wrapped = name == "Equalization"
        yield name, layers.Lambda(layer, images.shape[1:]) if is_wrapped else layer, images
    sound = generator.standard_normal((2, 800), np.float32)
    if layers is keras.layers:
        yield "MelSpectrogram", layers.MelSpectrogram(128, 64, num_mel_bins=10), sound
        yield "STFTSpectrogram", layers.STFTSpectrogram("psd", 64), sound[..., None]
        yield "Pipeline", layers.Pipeline([layers.Rescaling(0.5), layers.CenterCrop(4, 4)]), images


def export(model, folder):
    """`export` leaves augmentation on, which most layers are compared with."""
    if type(model.layers[-1]).__name__ not in ONLY_WITHOUT_AUGMENTATION:
        return model.export(folder, verbose=False)
    archive = keras.export.ExportArchive()
    archive.track(model)
    spec = tf.TensorSpec(model.input.shape, model.input.dtype, "x")
    archive.add_endpoint("serve", lambda x: model(x, training=False), [spec])
    return archive.write_out(folder, verbose=False)


WAYS = {
    "export": (keras, export),
    "tf.saved_model.save": (keras, tf.saved_model.save),
    "Keras 2": (tf_keras, lambda model, folder: model.save(folder)),
}


def verdicts(options):
    for way, (library, save) in WAYS.items():
        generator = np.random.default_rng(options.seed)
        with tempfile.TemporaryDirectory() as scratch:
            cases = [*on_ids(library.layers, scratch), *on_reals(library.layers, generator)]
            for number, (name, layer, data) in enumerate(cases):
                if not options.is_wanted(name):
                    continue
                folder = Path(scratch, str(number))
                x = library.Input(data.shape[1:], len(data), dtype=data.dtype.name, name="x")
                try:
                    save(library.Model(x, layer(x)), str(folder))
                    inputs = {"inputs" if way == "tf.saved_model.save" else "x": data}
                    answers = reference.answers_in_python(folder, inputs)
                except Exception as error:
                    reason = " ".join(str(error).split())[:120]
                    print(f"TensorFlow cannot save and run {name} by {way}: {reason}", flush=True)
                    continue
                yield compare(f"{name} by {way}", folder, inputs, answers)
