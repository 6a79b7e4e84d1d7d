"""tf.feature_column through DenseFeatures, on dense inputs and on serialized examples.

Each is saved from a function and from a session, as an Estimator did, and converted to .tflite.
"""

import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import tensorflow as tf
import tf_keras

from tests.conformance.text import attempt, verdicts_of_tflite, with_ranged_batch
from tests.fixtures import reference
from tests.fixtures.keras_models.text import VOCABULARY, WORDS, as_ports

#: In a dense input, "" and -1 stand for no value.
FEATURES = {
    "words": WORDS,
    "others": WORDS[::-1, :2],
    "ids": np.int64([[3, -1, 0], [9, 4, 4], [-1, -1, -1], [1, 2, 12]]),
    "weights": np.float32([[1, 0, 2.5, 0.5], [3, 1, -2, 0.25], [0, 0, 0, 0], [1, 2, 3, 4]]),
    "price": np.float32([[-1], [0], [2.5], [100]]),
}
ABSENT = {"words": b"", "others": b"", "ids": -1, "weights": 0}
#: Only from a session does TensorFlow share embeddings, and save the file of such a vocabulary.
IN_SESSIONS = ("shared embedding", "vocabulary file with buckets")


def column_makers(file):
    """By name, what makes a list of dense columns."""
    fc = tf.feature_column

    def listed(key="words", **options):
        return fc.categorical_column_with_vocabulary_list(key, VOCABULARY, **options)

    def bucketized():
        return fc.bucketized_column(fc.numeric_column("price"), [0, 1, 10])

    categorical = {
        "vocabulary list": listed,
        "vocabulary list with buckets": lambda: listed(num_oov_buckets=3),
        "vocabulary list with a default": lambda: listed(default_value=1),
        "vocabulary of integers": lambda: fc.categorical_column_with_vocabulary_list(
            "ids", [4, 12, 0], num_oov_buckets=2
        ),
        "vocabulary file": lambda: fc.categorical_column_with_vocabulary_file("words", str(file)),
        "vocabulary file with buckets": lambda: fc.categorical_column_with_vocabulary_file(
            "words", str(file), num_oov_buckets=2
        ),
        "hash bucket": lambda: fc.categorical_column_with_hash_bucket("words", 9),
        "hash bucket of integers": lambda: fc.categorical_column_with_hash_bucket(
            "ids", 9, tf.int64
        ),
        "identity": lambda: fc.categorical_column_with_identity("ids", 10, default_value=5),
        "bucketized": bucketized,
        "crossed": lambda: fc.crossed_column(["words", "others"], 13),
        "crossed columns": lambda: fc.crossed_column([listed(num_oov_buckets=1), bucketized()], 13),
        "weighted": lambda: fc.weighted_categorical_column(listed(num_oov_buckets=2), "weights"),
    }
    makers = {"numeric and bucketized": lambda: [fc.numeric_column("price"), bucketized()]}
    makers["numeric"] = lambda: [fc.numeric_column("price", default_value=1.5)]
    for name, make in categorical.items():
        makers[f"{name} indicator"] = lambda make=make: [fc.indicator_column(make())]
        makers[f"{name} embedding"] = lambda make=make: [fc.embedding_column(make(), 3)]
    for combiner in ("sum", "sqrtn"):
        makers[f"weighted embedding by {combiner}"] = lambda combiner=combiner: [
            fc.embedding_column(categorical["weighted"](), 3, combiner, max_norm=0.7)
        ]
    makers["shared embedding"] = lambda: fc.shared_embeddings([listed(), listed("others")], 3)
    return makers


def serialized_examples():
    def feature(name, values):
        present = [value for value in values.tolist() if value != ABSENT.get(name)]
        kind = {"S": "bytes_list", "i": "int64_list", "f": "float_list"}[values.dtype.kind]
        return tf.train.Feature(**{kind: {"value": present}})

    rows = (
        {name: feature(name, x[row]) for name, x in FEATURES.items()} for row in range(len(WORDS))
    )
    examples = [tf.train.Example(features={"feature": row}).SerializeToString() for row in rows]
    # A .npy file drops the zeros at a string's end. This is an empty field that parsers skip.
    return np.array([example + b"\x7a\x01." for example in examples])


def prepared(make, is_parsed):
    """The layer, a function from the inputs to its result, and those inputs."""
    columns = make()
    layer = tf_keras.layers.DenseFeatures(columns)
    spec = tf.feature_column.make_parse_example_spec(columns)
    if is_parsed:
        inputs = {"examples": serialized_examples()}
        return layer, lambda x: layer(tf.io.parse_example(x["examples"], spec)), inputs
    return layer, layer, {name: FEATURES[name] for name in spec}


def spec_of(name, x):
    return tf.TensorSpec([None, *x.shape[1:]], tf.constant(x).dtype, name)


def from_function(make, is_parsed, folder):
    module = tf.Module()
    module.layer, compute, inputs = prepared(make, is_parsed)
    serve = tf.function(lambda x: {"y": compute(x)})
    concrete = serve.get_concrete_function({name: spec_of(name, x) for name, x in inputs.items()})
    tf.saved_model.save(module, str(folder), concrete)
    return inputs, as_ports(reference.answers_in_python(folder, inputs))


def from_session(make, is_parsed, folder):
    v1 = tf.compat.v1
    with v1.Session(graph=tf.Graph()) as session:
        _, compute, inputs = prepared(make, is_parsed)
        specs = [spec_of(name, x) for name, x in inputs.items()]
        ports = {spec.name: v1.placeholder(spec.dtype, spec.shape, spec.name) for spec in specs}
        y = compute(dict(ports))
        session.run(v1.global_variables_initializer())
        v1.saved_model.simple_save(session, str(folder), ports, {"y": y}, v1.tables_initializer())
    return inputs, reference.answers_of_saved_model(folder, inputs)


def verdicts(options):
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "vocabulary.txt")
        # LiteRT's converter would keep a carriage return in its token, which TensorFlow drops.
        file.write_bytes("\n".join(VOCABULARY).encode())
        makers = column_makers(file)
        for name in filter(options.is_wanted, makers):
            for save in [from_function] * (not name.startswith(IN_SESSIONS)) + [from_session]:
                for source in ("dense inputs", "examples"):
                    subject = f"{name} of {source} {save.__name__.replace('_', ' a ')}"
                    folder = Path(scratch, subject)
                    if case := attempt(subject, save, makers[name], source == "examples", folder):
                        yield with_ranged_batch(subject, folder, *case)
                        yield from verdicts_of_tflite(subject, folder, *case)
                        if name == "numeric":
                            yield from verdicts_of_tflite(subject, folder, *case, has_flex=False)
