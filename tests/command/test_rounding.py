"""Where rounding shows: flat images stay flat, and long sums do not drift."""

import numpy as np
import pytest

LEVELS = np.float32([255, 1, 100, 37, 0.1, 0.7, 1 / 3, 123.456])
SIZES = [((14, 14), (33, 37)), ((30, 30), (10, 10)), ((35, 35), (7, 5))]
DTYPES = {"float32": "DT_FLOAT", "uint8": "DT_UINT8"}
ISAS = ["--isa=avx2", "--isa=native"]


def result_of(tfc, op, operands, attributes, *flags, kernel=None, threads=1):
    """Operands that are arrays are inputs, and lists are constants."""
    nodes, inputs = [], {}
    for number, operand in enumerate(operands):
        name = f"x{number}"
        if isinstance(operand, np.ndarray):
            inputs[name] = operand
            nodes.append(tfc.placeholder(name, *operand.shape, dtype=DTYPES[operand.dtype.name]))
        elif isinstance(operand[0], int):
            nodes.append(tfc.constant(name, f"int_val: {operand}", len(operand), dtype="DT_INT32"))
        else:
            nodes.append(tfc.constant(name, f"float_val: {operand}", len(operand)))
    model = tfc.write_model(*nodes, ("y", op, [node[0] for node in nodes], attributes))
    tfc.call("compile", model, *flags, "--threads", threads)
    if kernel:
        assert [step["kernel"] for step in tfc.json("inspect", "model.plan")["steps"]] == [kernel]
    return tfc.run(inputs, ["y"], "--threads", threads)[0]


def flat(size, levels=LEVELS):
    return np.tile(levels, (1, *size, 1))


@pytest.mark.parametrize(("before", "after"), SIZES)
@pytest.mark.parametrize("sampling", [None, "align_corners", "half_pixel_centers"])
def test_bilinear_resizing_keeps_an_image_flat(tfc, before, after, sampling):
    attributes = {sampling: "b: true"} if sampling else {}
    y = result_of(tfc, "ResizeBilinear", [flat(before), list(after)], attributes)
    np.testing.assert_array_equal(y, flat(after))


def test_bilinear_resizing_to_the_same_size_keeps_infinities(tfc):
    x = np.float32([1, np.inf, -np.inf, 4]).reshape(1, 2, 2, 1)
    np.testing.assert_array_equal(result_of(tfc, "ResizeBilinear", [x, [2, 2]], {}), x)


def test_bicubic_doubling_keeps_an_image_flat(tfc):
    y = result_of(tfc, "ResizeBicubic", [flat((14, 14)), [28, 28]], {})
    np.testing.assert_array_equal(y, flat((28, 28)))


@pytest.mark.parametrize(("before", "after"), SIZES[1:])
def test_resizing_by_area_keeps_an_image_flat(tfc, before, after):
    y = result_of(tfc, "ResizeArea", [flat(before), list(after)], {})
    np.testing.assert_array_equal(y, flat(after))


@pytest.mark.parametrize(("pairs", "kernel"), [(3, "portable"), (30, "jit.resize")])
def test_resizing_by_area_keeps_infinities(tfc, pairs, kernel):
    x = np.resize(np.float32([1, np.inf, 2, 4, -np.inf, 1]), (1, 2, 2 * pairs, 1))
    y = result_of(tfc, "ResizeArea", [x, [1, pairs]], {}, kernel=kernel)
    np.testing.assert_array_equal(y.ravel(), np.resize([np.inf, 3, -np.inf], pairs))


@pytest.mark.parametrize(("before", "after"), SIZES)
@pytest.mark.parametrize("kind", ["box", "triangle", "lanczos3"])
def test_filtered_resizing_keeps_an_image_flat(tfc, before, after, kind):
    scales = [new / old for old, new in zip(before, after, strict=True)]
    operands = [flat(before), list(after), scales, [0.0, 0.0]]
    y = result_of(tfc, "ScaleAndTranslate", operands, {"kernel_type": f's: "{kind}"'})
    np.testing.assert_array_equal(y, flat(after))


@pytest.mark.parametrize("levels", [LEVELS, np.arange(256, dtype=np.uint8)], ids=DTYPES)
def test_a_crop_of_a_flat_image_is_flat(tfc, levels):
    boxes = np.float32([[0.01, 0.013, 0.9, 0.77]])
    y = result_of(tfc, "CropAndResize", [flat((5, 5), levels), boxes, [0], [13, 17]], {})
    np.testing.assert_array_equal(y, flat((13, 17), levels))


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("size", [3, 7, 13])
def test_average_pooling_keeps_whole_numbers_flat(tfc, isa, size):
    x = flat((20, 20), np.arange(256, dtype=np.float32))
    attributes = {
        "ksize": f"list {{ i: [1, {size}, {size}, 1] }}",
        "strides": "list { i: [1, 1, 1, 1] }",
        "padding": 's: "SAME"',
    }
    y = result_of(tfc, "AvgPool", [x], attributes, isa, kernel="jit.window")
    np.testing.assert_array_equal(y, x)


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_a_mean_keeps_whole_numbers_flat(tfc, threads):
    levels = np.arange(256, dtype=np.float32)
    operands = [flat((101, 101), levels), [1, 2]]
    y = result_of(tfc, "Mean", operands, {}, kernel="jit.reduce", threads=threads)
    np.testing.assert_array_equal(y, [levels])


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("length", [512, 513, 1025, 5000, 131072, 262143])
def test_softmax_of_a_long_flat_tail(tfc, isa, length):
    x = np.zeros((3, length), np.float32)
    x[:, 0] = [3, 12, 16]
    powers = np.exp(np.float64(x))
    y = result_of(tfc, "Softmax", [x], {}, isa, kernel="jit.normalization")
    np.testing.assert_allclose(y, powers / powers.sum(1, keepdims=True), rtol=1e-5)


@pytest.mark.parametrize("isa", ISAS)
def test_layer_norm_of_a_long_row(tfc, isa):
    x = np.tile(np.float32([[0.1, 0.7], [1.3, 1.9]]), 100_000)
    keeps = {"keep_dims": "b: true"}
    model = tfc.write_model(
        tfc.placeholder("x", *x.shape),
        tfc.constant("axis", "int_val: 1", 1, dtype="DT_INT32"),
        tfc.constant("epsilon", "float_val: 1e-12"),
        ("mean", "Mean", ["x", "axis"], keeps),
        ("squares", "SquaredDifference", ["x", "mean"], {}),
        ("variance", "Mean", ["squares", "axis"], keeps),
        ("padded", "AddV2", ["variance", "epsilon"], {}),
        ("factor", "Rsqrt", ["padded"], {}),
        ("centred", "Sub", ["x", "mean"], {}),
        ("y", "Mul", ["centred", "factor"], {}),
    )
    tfc.call("compile", model, isa)
    assert tfc.json("inspect", "model.plan")["steps"][0]["kernel"] == "jit.normalization"
    wanted = np.tile([[-1, 1], [-1, 1]], 100_000)
    np.testing.assert_allclose(tfc.run({"x": x}, ["y"])[0], wanted, rtol=2e-5)


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("terms", [255, 256, 257, 65536])
def test_a_long_sum_of_rows(tfc, isa, threads, terms):
    row = np.linspace(0.1, 3, 19, dtype=np.float32)
    operands = [np.tile(row, (terms, 1)), [0]]
    y = result_of(tfc, "Sum", operands, {}, isa, kernel="jit.reduce", threads=threads)
    np.testing.assert_allclose(y, np.float64(row) * terms, rtol=1e-5)


@pytest.mark.parametrize("depth", [256, 257, 65536])
def test_deep_portable_products(tfc, depth):
    wanted = np.float64(LEVELS) * depth
    left, right = np.ones((1, depth), np.float32), np.tile(LEVELS, (depth, 1))
    y = result_of(tfc, "MatMul", [left, right], {}, "-O0", kernel="portable")
    np.testing.assert_allclose(y.ravel(), wanted, rtol=1e-5)

    operands = [np.ones((1, 1, depth, 2), np.float32), right.reshape(1, depth, 1, 8)]
    attributes = {"strides": "list { i: [1, 1, 1, 1] }", "padding": 's: "VALID"'}
    y = result_of(tfc, "Conv2D", operands, attributes, "-O0")
    np.testing.assert_allclose(y.ravel(), wanted, rtol=1e-5)


@pytest.mark.parametrize("isa", ISAS)
@pytest.mark.parametrize("depth", [4097, 5120, 131075])
def test_deep_generated_products(tfc, isa, depth):
    rows = np.arange(1, 8, dtype=np.float32)[:, None]
    operands = [np.tile(rows, (1, depth)), np.tile(LEVELS, (depth, 3))]
    y = result_of(tfc, "MatMul", operands, {}, isa, "--onednn=never", kernel="jit.matmul")
    np.testing.assert_allclose(y, rows * np.tile(np.float64(LEVELS), 3) * depth, rtol=2e-5)


def test_log_softmax_of_a_long_flat_tail(tfc):
    x = np.zeros((1, 131072), np.float32)
    x[0, 0] = 3
    wanted = x - np.log(np.exp(np.float64(x)).sum())
    np.testing.assert_allclose(result_of(tfc, "LogSoftmax", [x], {}), wanted, atol=1e-5)
