"""Sizes that are empty, or that a float rounds. The answers are TensorFlow 2.22's."""

import numpy as np
import pytest

INT = {"dtype": "DT_INT32"}


def extent_of_x(tfc):
    """The nodes that make "rows", a vector that holds the first extent of x."""
    return [
        ("shape", "Shape", ["x"], {}),
        tfc.constant("first", "int_val: 0", 1, **INT),
        ("rows", "Gather", ["shape", "first"], {}),
    ]


def test_an_open_extent_beside_one_that_may_be_empty(tfc):
    model = tfc.write_model(
        tfc.placeholder("x", -1, -1),
        *extent_of_x(tfc),
        tfc.constant("open", "int_val: -1", 1, **INT),
        tfc.constant("axis", "int_val: 0", **INT),
        ("wanted", "ConcatV2", ["rows", "open", "axis"], {}),
        ("y", "Reshape", ["x", "wanted"], {}),
    )
    tfc.call("compile", model, "--input=x=0..3x0..5")
    for given, wanted in {(0, 0): (0, 1), (0, 4): (0, 4), (3, 0): (3, 0), (2, 5): (2, 5)}.items():
        assert tfc.run({"x": np.ones(given, np.float32)}, ["y"])[0].shape == wanted


@pytest.mark.parametrize(
    ("given", "shape", "wanted"),
    [
        ((0, 4), [0, -1], (0, 4)),
        ((0, 4), [2, -1], (2, 0)),
        ((0, 6), [0, 4, -1], (0, 4, 1)),
        ((0, 4, 2), [0, -1, 2], (0, 4, 2)),
    ],
)
@pytest.mark.parametrize("is_pinned", [True, False])
def test_an_open_extent_of_an_empty_tensor(tfc, given, shape, wanted, is_pinned):
    model = tfc.write_model(
        tfc.placeholder("x", *given),
        tfc.placeholder("shape", len(shape), **INT),
        ("y", "Reshape", ["x", "shape"], {}),
    )
    tfc.call("compile", model, "--input=x", *([f"--set=shape={shape}"] if is_pinned else []))
    inputs = {"x": np.ones(given, np.float32)} | ({} if is_pinned else {"shape": np.int32(shape)})
    assert tfc.run(inputs, ["y"])[0].shape == wanted


@pytest.mark.parametrize(
    ("dtype", "start", "limit", "count"),
    [
        ("DT_BFLOAT16", 0, 293, 292),
        ("DT_BFLOAT16", 5, 2051, 2040),
        ("DT_HALF", 5, 2051, 2047),
        ("DT_FLOAT", 5, 2051, 2046),
    ],
)
@pytest.mark.parametrize("least", [10, None])
def test_a_range_of_floats_is_counted_in_its_dtype(tfc, dtype, start, limit, count, least):
    model = tfc.write_model(
        tfc.placeholder("x", -1),
        ("size", "Size", ["x"], {}),
        tfc.constant("start", f"int_val: {start}", **INT),
        tfc.constant("step", "int_val: 1", **INT),
        *(
            (f"float_{name}", "Cast", [name], {"DstT": f"type: {dtype}"})
            for name in ("start", "size", "step")
        ),
        ("range", "Range", ["float_start", "float_size", "float_step"], {}),
        ("y", "Size", ["range"], {}),
    )
    tfc.call("compile", model, f"--input=x={least or limit}..{limit}")
    assert tfc.run({"x": np.ones(limit, np.float32)}, ["y"])[0] == count


def test_a_transposed_convolution_with_a_huge_stride_compiles_and_runs(tfc):
    stride = 65536
    window = {"strides": f"list {{ i: [1, 1, {stride}, 1] }}", "padding": 's: "VALID"'}
    model = tfc.write_model(
        tfc.placeholder("x", 1, 1, 4, 1),
        tfc.constant("w", "float_val: 2", 1, 1, 1, 1),
        tfc.constant("shape", f"int_val: [1, 1, {4 * stride}, 1]", 4, dtype="DT_INT32"),
        ("y", "Conv2DBackpropInput", ["shape", "w", "x"], window),
    )
    tfc.call("compile", model, "-o", "model.plan")
    x = np.float32([1, 2, 3, 4]).reshape(1, 1, 4, 1)
    wanted = np.zeros([1, 1, 4 * stride, 1], np.float32)
    wanted[:, :, ::stride] = 2 * x
    tfc.check_answers({"x": x}, {"y": wanted})
