"""tfc.compile on Keras models and functions, against their own answers."""

import re
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
import tf_keras
import tfc

from tests.helpers.command_line import ROOT

X = np.random.default_rng(0).standard_normal((3, 4), np.float32)
WEIGHTS = tf.Variable(X.T)


def assert_close(got, wanted):
    np.testing.assert_allclose(got, np.asarray(wanted), rtol=1e-4, atol=1e-5, strict=True)


@pytest.fixture(params=[keras, tf_keras])
def library(request):
    return request.param


def test_the_only_input_takes_the_users_name_and_nothing_trains(library):
    layers = library.layers
    images = np.random.default_rng(0).uniform(0, 1, (3, 8, 8, 3)).astype(np.float32)
    augmenting = [layers.RandomFlip(), layers.Dropout(0.5), layers.BatchNormalization()]
    model = library.Sequential([library.Input((8, 8, 3)), *augmenting, layers.Conv2D(4, 3)])
    plan = tfc.compile(model, inputs={"image": ("1..4", 8, 8, 3)})
    assert_close(plan.run({"image": images})["output_0"], model(images, training=False))
    assert plan.entries["main"].has_independent_rows
    with pytest.warns(tfc.Note, match="batch"):
        assert_close(
            tfc.compile(model).run(images[:1])["output_0"], model(images[:1], training=False)
        )


@pytest.mark.parametrize("as_dict", [False, True])
def test_several_inputs_and_outputs_with_a_table(library, as_dict):
    ids, reals = (
        library.Input((1,), 3, dtype="int64", name="Ids"),
        library.Input((4,), 3, name="reals"),
    )
    found = library.layers.IntegerLookup(vocabulary=[7, 42])(ids)
    dense = library.layers.Dense(2)(reals)
    inputs = {"Ids": np.int64([[42], [5], [7]]), "reals": X}
    if as_dict:
        model = library.Model({"Ids": ids, "reals": reals}, {"found": found, "dense": dense})
        wanted = model(inputs)
    else:
        model = library.Model([ids, reals], [found, dense])
        wanted = dict(zip(["output_0", "output_1"], model(list(inputs.values())), strict=True))
    outputs = tfc.compile(model).run(inputs)
    assert outputs.keys() == wanted.keys()
    for name, y in outputs.items():
        assert_close(y, wanted[name])


def test_a_subclassed_model_needs_its_inputs_and_the_advice_works(library):
    class Embedding(library.Model):
        def __init__(self):
            super().__init__()
            self.table = library.layers.Embedding(9, 2)

        def call(self, x):
            return self.table(x)

    model, ids = Embedding(), np.int32([[1, 8]])
    wanted = model(ids)
    with pytest.raises(tfc.ArgumentError, match=r"inputs=.*dtypes="):
        tfc.compile(model)
    plan = tfc.compile(model, inputs={"x": (1, "1..5")}, dtypes={"x": tf.int32})
    assert_close(plan.run(ids)["output_0"], wanted)


def test_a_model_takes_and_gives_strings(library):
    words = library.Input((2,), dtype="string")
    ids = library.layers.StringLookup(vocabulary=["a", "\u00e9"])(words)
    model = library.Model(
        words, library.layers.StringLookup(vocabulary=["A", "E"], invert=True)(ids)
    )
    x = tf.constant([["\u00e9", "b"], ["a", ""]])
    y = tfc.compile(model, inputs={"x": ("1..4", 2)}).run(x)["output_0"]
    np.testing.assert_array_equal(y, model(x).numpy(), strict=True)


def test_a_function_takes_and_gives_ragged_and_sparse_tensors():
    @tf.function(input_signature=[tf.RaggedTensorSpec([2, None]), tf.SparseTensorSpec([2, 3])])
    def negated(rows, matrix):
        return {"rows": -rows, "matrix": matrix.with_values(-matrix.values)}

    rows = {"values": X[0], "row_splits": [0, 1, 4]}
    matrix = {"indices": [[1, 2]], "values": X[1, :1], "dense_shape": [2, 3]}
    inputs = {f"input_0.{part}": x for part, x in rows.items()}
    inputs |= {f"input_1.{part}": x for part, x in matrix.items()}
    outputs = tfc.compile(negated, inputs={n: np.shape(x) for n, x in inputs.items()}).run(inputs)
    for name, parts in {"rows": rows, "matrix": matrix}.items():
        for part, x in parts.items():
            np.testing.assert_array_equal(outputs[f"{name}.{part}"], -x if part == "values" else x)


def test_a_stateful_layer_goes_on_from_where_it_is(library):
    model = library.Sequential([library.Input((2, 4), 1), library.layers.GRU(3, stateful=True)])
    model(X[None, :2])
    context = tfc.Context(tfc.compile(model))
    for _ in range(3):
        assert_close(context.run(X[None, 1:])["output_0"], model(X[None, 1:]))


@pytest.mark.parametrize("layer", ["LSTM", "GRU", "attention"])
def test_the_rows_of_sequence_models_are_proved_independent(library, layer):
    ids = library.Input((None,), dtype="int32")
    x = library.layers.Embedding(9, 8, mask_zero=True)(ids)
    if layer == "attention":
        x = library.layers.LayerNormalization()(library.layers.MultiHeadAttention(2, 4)(x, x))
    else:
        x = library.layers.Bidirectional(getattr(library.layers, layer)(4, return_sequences=True))(
            x
        )
    model = library.Model(ids, library.layers.GlobalAveragePooling1D()(x))
    plan = tfc.compile(model, inputs={"ids": ("1..8", "1..20")})
    sample = np.int32([[1, 2, 3, 0], [4, 5, 6, 7]])
    assert_close(plan.run(sample)["output_0"], model(sample))
    assert plan.entries["main"].has_independent_rows


@pytest.mark.parametrize(
    ("check", "is_by_row"),
    [
        (tf.debugging.assert_non_negative, True),
        (lambda x: tf.debugging.check_numerics(x, "x"), True),
        (lambda x: tf.debugging.assert_less(tf.reduce_sum(x), 9.0), False),
        (lambda x: tf.debugging.Assert(tf.reduce_any(x > 0), [x]), False),
    ],
)
def test_rows_are_independent_only_if_each_is_checked_alone(check, is_by_row):
    def checked(x):
        with tf.control_dependencies([check(x)]):
            return -x

    plan = tfc.compile(checked, inputs={"x": ("1..8", 4)})
    assert plan.entries["main"].has_independent_rows == is_by_row
    with pytest.raises(tfc.DataError):
        plan.run([[np.nan] * 4])


def product(x):
    return x @ WEIGHTS


class Product(tf.Module):
    @tf.function(input_signature=[tf.TensorSpec([3, 4])])
    def __call__(self, x):
        return product(x)


@pytest.mark.parametrize(
    ("function", "inputs"),
    [
        (tf.function(product, input_signature=[tf.TensorSpec([3, 4])]), None),
        (tf.function(product, input_signature=[tf.TensorSpec([None, 4])]), {"x": "1..3x4"}),
        (tf.function(product).get_concrete_function(X), None),
        (tf.function(product, jit_compile=True), {"x": (3, 4)}),
        (product, {"x": ((1, 3), 4)}),
        (Product(), None),
    ],
)
def test_each_form_of_a_function(function, inputs):
    assert_close(tfc.compile(function, inputs=inputs).run({"x": X})["output_0"], product(X))


def test_arguments_are_matched_by_name_and_constants_are_kept():
    @tf.function
    def difference(a, b, scale=1.0):
        return {"d": scale * (a - b)}

    inputs = {"a": X, "b": 3 * X}
    assert_close(
        tfc.compile(difference, inputs={"b": (3, 4), "a": (3, 4)}).run(inputs)["d"], -2 * X
    )
    assert_close(tfc.compile(difference.get_concrete_function(X, X, 2.0)).run(inputs)["d"], -4 * X)


def mean_of_rows(x):
    return tf.reduce_sum(tf.cast(x, tf.float32) @ WEIGHTS, 0) / (x.shape[0] or -1)


@pytest.mark.parametrize("wrapped", [lambda function: function, tf.function])
@pytest.mark.parametrize("has_main", [False, True])
def test_each_entry_is_traced_at_its_own_shape_and_dtype(wrapped, has_main):
    samples = {"main": X, "two rows": X[:2], "integers": np.int32(5 * X[:1])}
    entries = {
        name: {"inputs": {"x": x.shape}, "dtypes": {"x": x.dtype}} for name, x in samples.items()
    }
    main = entries.pop("main") if has_main else {}
    plan = tfc.compile(wrapped(mean_of_rows), **main, entries=entries)
    for name, x in samples.items():
        assert_close(plan.run(x, entry=name)["output_0"], mean_of_rows(x))


def test_entries_share_state_and_take_from_the_first_what_they_leave_out():
    total = tf.Variable(0)

    def add(x, factor):
        return total.assign_add(factor * x.shape[0] * tf.reduce_sum(x))

    entries = {
        "one": {"inputs": {"x": (1,), "factor": ()}, "dtypes": {"x": "int32", "factor": "int32"}},
        "two": {"inputs": {"x": (2,)}, "set": {"factor": 10}},
    }
    plan = tfc.compile(add, entries=entries)
    one = tfc.Context(plan, "one")
    assert one.run({"x": [3], "factor": 2})["output_0"] == 6
    assert tfc.Context(plan, "two", shares_state_with=one).run([1, 2])["output_0"] == 66


def test_an_argument_that_is_true_is_not_taken_for_training():
    @tf.function
    def scaled(x, normalize=True):
        return x / tf.norm(x) if normalize else x

    scaled(X, False)
    wanted = X / np.linalg.norm(X)
    assert_close(tfc.compile(scaled, inputs={"x": X.shape}).run(X)["output_0"], wanted)
    assert_close(tfc.compile(scaled.get_concrete_function(X, True)).run(X)["output_0"], wanted)


def test_a_function_with_a_table_is_refused_and_the_advice_works():
    pairs = tf.lookup.KeyValueTensorInitializer(np.int64([7]), np.int64([1]))
    table = tf.lookup.StaticHashTable(pairs, -1)

    class Lookup(tf.Module):
        def __init__(self):
            self.table = table

        def __call__(self, x):
            return table.lookup(x)

    keywords = {"inputs": {"x": (2,)}, "dtypes": {"x": np.int64}}
    with pytest.raises(tfc.CompileError, match=r"tf\.Module"):
        tfc.compile(lambda x: table.lookup(x), **keywords)
    assert tfc.compile(Lookup(), **keywords).run([7, 8])["output_0"].tolist() == [1, -1]


def test_samples_from_a_dataset_and_tensors_as_inputs():
    model = keras.Sequential([keras.Input((256,), 4), *(keras.layers.Dense(256) for _ in range(2))])
    rows = np.random.default_rng(0).standard_normal((64, 256), np.float32)
    plan = tfc.compile(
        model, precision="int8", calibrate=tf.data.Dataset.from_tensor_slices(rows).batch(8)
    )
    wanted = model(rows[:4]).numpy()
    error = np.std(plan.run(tf.constant(rows[:4]))["output_0"] - wanted) / np.std(wanted)
    assert 1e-3 < error < 0.05


def test_bfloat16_is_tensorflows():
    x = tf.cast(X, tf.bfloat16)
    plan = tfc.compile(tf.function(tf.negative).get_concrete_function(x))
    np.testing.assert_array_equal(plan.run(x)["output_0"], (-x).numpy(), strict=True)


def test_the_manuals_first_example(tmp_path):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1]
    assert len(example.splitlines()) <= 10
    subprocess.run([sys.executable, "-c", example], cwd=tmp_path, check=True)
