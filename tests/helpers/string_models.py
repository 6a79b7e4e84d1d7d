"""Small models on strings, and serialized examples, with no need for TensorFlow."""

import struct

import numpy as np

from tests.helpers.models import INT, constant, placeholder

STRING = {"dtype": "DT_STRING"}
#: With a zero at its end, bytes that are no UTF-8, and characters of every length.
ODD_STRINGS = [b"", b"zero\0", b"\xff\xfe", "a\u00e9\u20ac\U0001f600".encode()]
LABELS = [b"cat", b"", b"\xc3\xa9"]


def echoed(*shape):
    """y = x."""
    return placeholder("x", *shape, **STRING), ("y", "Identity", ["x"], {})


def greeted():
    """y = greeting + x."""
    inputs = placeholder("greeting", **STRING), placeholder("x", -1, **STRING)
    return *inputs, ("y", "StringJoin", ["greeting", "x"], {})


def labelled():
    """y = LABELS[ids]."""
    labels = constant("labels", r'string_val: ["cat", "", "\303\251"]', 3, **STRING)
    return placeholder("ids", -1, **INT), labels, ("y", "Gather", ["labels", "ids"], {})


def parsing(examples="examples", prefix=""):
    """The node "parse", for the sparse feature "tags", the dense "age" and the ragged "ids"."""
    keys = {"sparse": "tags", "dense": "age", "ragged": "ids"}
    attributes = {
        "num_sparse": "i: 1",
        "sparse_types": "list { type: DT_STRING }",
        "Tdense": "list { type: DT_FLOAT }",
        "dense_shapes": "list { shape { dim { size: 1 } } }",
        "ragged_value_types": "list { type: DT_INT64 }",
        "ragged_split_types": "list { type: DT_INT32 }",
    }
    operands = [prefix + name for name in ("names", *keys, "required")]
    return (
        placeholder(examples, -1, **STRING),
        constant(prefix + "names", "", 0, **STRING),
        *(constant(prefix + kind, f'string_val: "{keys[kind]}"', 1, **STRING) for kind in keys),
        constant(prefix + "required", "", 0),
        (prefix + "parse", "ParseExampleV2", [examples, *operands], attributes),
    )


def negated_age():
    """y = -age."""
    return *parsing(), ("y", "Neg", ["parse:3"], {})


def scored(width=64):
    """Each word has a bucket with an embedding. Its product gives `scores`, and those a `label`."""
    random = np.random.default_rng(0).standard_normal
    return (
        placeholder("words", -1, **STRING),
        ("buckets", "StringToHashBucketFast", ["words"], {"num_buckets": f"i: {width}"}),
        constant("table", f"float_val: {random(width * width).tolist()}", width, width),
        constant("weights", f"float_val: {random(width * width).tolist()}", width, width),
        constant("labels", f"string_val: {[f'label{n}' for n in range(width)]}", width, **STRING),
        constant("axis", "int_val: 1", **INT),
        ("embedded", "Gather", ["table", "buckets"], {}),
        ("scores", "MatMul", ["embedded", "weights"], {}),
        ("best", "ArgMax", ["scores", "axis"], {}),
        ("label", "Gather", ["labels", "best"], {}),
    )


def field(number, content):
    assert len(content) < 128
    return bytes([number << 3 | 2, len(content)]) + content


def example(age=None, tags=(), ids=()):
    """Its ids are below 128. An age of 0 makes it end in zero bytes."""
    features = {
        b"tags": field(1, b"".join(field(1, tag) for tag in tags)),
        b"ids": field(3, field(1, bytes(ids))),
    }
    if age is not None:
        features[b"age"] = field(2, field(1, struct.pack("<f", age)))
    entries = (field(1, field(1, key) + field(2, value)) for key, value in features.items())
    return field(1, b"".join(entries))


def with_sizes(strings):
    """As a .npy file holds strings that may end in zero bytes."""
    return np.array([(each, len(each)) for each in strings], [("bytes", "S4096"), ("size", "i8")])
