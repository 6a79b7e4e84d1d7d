"""Functions and arrays as TensorFlow 1 and other writers save them."""

import numpy as np
import pytest

X = np.float32([[1, 2, 3, 4]])


def function(name, nodes, result, attribute=""):
    arguments = 'input_arg { name: "a" } output_arg { name: "r" }'
    body = " ".join(f"node_def {{ {node} }}" for node in nodes)
    return (
        f'function {{ signature {{ name: "{name}" {arguments} {attribute} }} '
        f'{body} ret {{ key: "r" value: "{result}" }} }}'
    )


def answer(tfc, *nodes, functions=""):
    tfc.call(
        "compile",
        tfc.write_model(tfc.placeholder("x", 1, 4), *nodes, functions=functions),
        "--input=x",
        "--output=y",
    )
    return tfc.run({"x": X}, ["y"])[0].tolist()


@pytest.mark.parametrize(("given", "factor"), [({"slope": "f: 0.5"}, 0.5), ({}, 3)])
def test_an_attribute_comes_from_the_call_or_from_its_default(tfc, given, factor):
    def passing(key):
        return f'attr {{ key: "{key}" value {{ placeholder: "slope" }} }}'

    leaky = [
        'name: "n" op: "Neg" input: "a"',
        f'name: "l" op: "LeakyRelu" input: "n:y:0" {passing("alpha")}',
    ]
    functions = function("Inner", leaky, "l:activations:0", 'attr { name: "slope" }') + function(
        "Outer",
        [f'name: "i" op: "Inner" input: "a" {passing("slope")}'],
        "i:r:0",
        'attr { name: "slope" default_value { f: 3 } }',
    )
    assert answer(tfc, ("y", "Outer", ["x"], given), functions=functions) == (X * -factor).tolist()


def test_an_output_with_no_index_is_the_whole_list(tfc):
    axis = 'attr { key: "value" value { tensor { dtype: DT_INT32 tensor_shape {} int_val: 1 } } }'
    nodes = [
        f'name: "axis" op: "Const" {axis}',
        'name: "s" op: "Split" input: ["axis:output", "a"] '
        'attr { key: "num_split" value { i: 2 } }',
        'name: "sum" op: "AddN" input: "s:output"',
    ]
    functions = function("F", nodes, "sum:sum")
    assert answer(tfc, ("y", "F", ["x"], {}), functions=functions) == [[4, 6]]


@pytest.mark.parametrize("flow", [["first", "^second"], ["second", "^first"], ["both"]])
def test_two_writes_from_one_flow_both_land(tfc, flow):
    def integer(name, values, *shape):
        return tfc.constant(name, f"int_val: {values}", *shape, dtype="DT_INT32")

    assert answer(
        tfc,
        *(integer(f"n{number}", number) for number in range(3)),
        integer("all", [0, 1], 2),
        ("minus", "Neg", ["x"], {}),
        ("array", "TensorArrayV3", ["n2"], {"dtype": "type: DT_FLOAT"}),
        ("first", "TensorArrayWriteV3", ["array", "n0", "x", "array:1"], {}),
        ("second", "TensorArrayWriteV3", ["array", "n1", "minus", "array:1"], {}),
        ("both", "AddV2", ["first", "second"], {}),
        ("y", "TensorArrayGatherV3", ["array", "all", *flow], {}),
    ) == [X.tolist(), (-X).tolist()]


def test_an_item_that_is_not_set_has_the_rows_that_it_is_told(tfc):
    def integers(name, values, *shape, dtype="DT_INT32"):
        field = "int64_val" if dtype == "DT_INT64" else "int_val"
        return tfc.constant(name, f"{field}: {values}", *shape, dtype=dtype)

    dtype = {"element_dtype": "type: DT_FLOAT"}
    assert answer(
        tfc,
        integers("shape", [-1, 4], 2),
        integers("two", 2),
        integers("one", 1),
        integers("rows", [2, 1], 2, dtype="DT_INT64"),
        ("empty", "TensorListReserve", ["shape", "two"], dtype),
        ("list", "TensorListSetItem", ["empty", "one", "x"], dtype),
        ("y", "TensorListConcatV2", ["list", "shape", "rows"], dtype),
    ) == [[0] * 4, [0] * 4, *X.tolist()]


def test_a_constant_drops_the_values_beyond_its_shape(tfc):
    two = tfc.constant("two", "float_val: [2, 9]")
    assert answer(tfc, two, ("y", "Mul", ["x", "two"], {})) == (2 * X).tolist()


@pytest.mark.parametrize("op", ["Equal", "NotEqual"])
def test_shapes_that_do_not_broadcast_may_count_as_unequal(tfc, op):
    lenient = {"incompatible_shape_error": "b: false"}
    three = tfc.constant("three", "float_val: 1", 3)
    assert answer(tfc, three, ("y", op, ["x", "three"], lenient)) is (op == "NotEqual")


def test_a_matrix_that_is_not_definite_has_a_factor_of_nan(tfc):
    tfc.call("compile", tfc.write_model(tfc.placeholder("x", 2, 2), ("y", "Cholesky", ["x"], {})))
    factor = tfc.run({"x": np.float32([[1, 2], [2, 1]])}, ["y"])[0]
    np.testing.assert_array_equal(factor, [[np.nan, 0], [np.nan, np.nan]])


def test_a_matrix_with_no_inverse_fails_the_run(tfc):
    tfc.call(
        "compile", tfc.write_model(tfc.placeholder("x", 2, 2), ("y", "MatrixInverse", ["x"], {}))
    )
    np.save(tfc.folder / "x.npy", np.float32([[1, 2], [2, 4]]))
    assert "'y': a matrix has no inverse" in tfc.refusal("run", "model.plan", "--input=x=x.npy")
