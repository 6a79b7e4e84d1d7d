"""NaN and infinities in colours, pools, filters and weights. The answers are TensorFlow 2.22's."""

import numpy as np
import pytest
from numpy import inf, nan

from tests.helpers.networks import INT8, Network

LOWEST = np.finfo(np.float32).min
MARGINS = [0, 0, 1, 1, 1, 1, 0, 0]


def spatial(height, width):
    return f"list {{ i: [1, {height}, {width}, 1] }}"


def integers(tfc, name, values, *shape):
    return tfc.constant(name, f"int_val: {values}", *shape, dtype="DT_INT32")


def result_of(tfc, x, *nodes, flags=()):
    model = tfc.write_model(tfc.placeholder("x", *[-1] * (x.ndim - 1), x.shape[-1]), *nodes)
    shape = "x".join(map(str, x.shape))
    tfc.call("compile", model, "--output=y", *(flags or [f"--input=x={shape}"]))
    return tfc.run({"x": x}, ["y"])[0]


def check(found, wanted):
    np.testing.assert_array_equal(found.ravel(), np.float32(wanted).ravel())


def test_rgb_to_hsv_forgets_a_nan_before_a_number(tfc):
    x = np.float32([[nan, 0.25, 0.5], [0.25, nan, 0.5], [0.25, 0.5, nan], [inf, 0.25, 0.5]])
    wanted = [[nan, 0.5, 0.5], [0, 0, 0.5], [0, 0, nan], [0, nan, inf]]
    check(result_of(tfc, x, ("y", "RGBToHSV", ["x"], {})), wanted)


def test_hsv_to_rgb_of_infinities(tfc):
    x = np.float32([[0, inf, 0.5], [0, 0.5, inf], [0, 1, inf], [0, 0.5, 0.5]])
    wanted = [[nan, nan, nan], [inf, inf, inf], [inf, nan, nan], [0.5, 0.25, 0.25]]
    check(result_of(tfc, x, ("y", "HSVToRGB", ["x"], {})), wanted)


def test_lanczos_gives_an_infinity_tensorflows_signs(tfc):
    x = np.ones((1, 1, 12, 1), np.float32)
    x[0, 0, 5] = inf
    found = result_of(
        tfc,
        x,
        integers(tfc, "size", [1, 12], 2),
        tfc.constant("scale", "float_val: 1", 2),
        tfc.constant("shift", "float_val: 0", 2),
        (
            "y",
            "ScaleAndTranslate",
            ["x", "size", "scale", "shift"],
            {"kernel_type": 's: "lanczos5"'},
        ),
    )
    check(found, [inf, inf, -inf, inf, -inf, inf, -inf, inf, -inf, inf, inf, 1])


def padded_pool(tfc, source, name="y"):
    window = {"ksize": spatial(3, 3), "strides": spatial(2, 2), "padding": 's: "VALID"'}
    return (
        integers(tfc, "margins", MARGINS, 4, 2),
        ("rectified", "Relu", [source], {}),
        ("padded", "Pad", ["rectified", "margins"], {}),
        (name, "MaxPool", ["padded"], window),
    )


@pytest.mark.parametrize("shape", ["2x6x6x19", "1..2x4..9x4..9x19"])
def test_a_max_pool_of_nan_sees_the_zeros_of_a_pad(tfc, shape):
    x = np.ones((2, 6, 6, 19), np.float32)
    x[:, :4, :4] = nan
    found = result_of(tfc, x, *padded_pool(tfc, "x"), flags=[f"--input=x={shape}"])
    wanted = np.float32([[0, 0, 1], [0, LOWEST, 1], [1, 1, 1]])
    check(found, np.broadcast_to(wanted[..., None], (2, 3, 3, 19)))


def test_a_padded_max_pool_still_pools_bytes_in_int8(tfc):
    net = Network(tfc, 1, 24, 24, 32)
    net.nodes += padded_pool(tfc, net.convolve(3, 32, 32), "pooled")
    net.last = "pooled"
    net.convolve(3, 32, 32)
    net.write().compile(*INT8)
    ops = "+".join(step["op"] for step in tfc.json("inspect", "model.plan")["steps"])
    assert "Quantize+MaxPool+Convolution" in ops


@pytest.mark.parametrize(
    ("dtype", "lowest"), [("DT_HALF", -65504), ("DT_BFLOAT16", -3.3895313892515355e38)]
)
def test_a_16_bit_max_pool_starts_from_its_own_lowest_value(tfc, dtype, lowest):
    window = {"ksize": spatial(1, 2), "strides": spatial(1, 1), "padding": 's: "VALID"'}
    found = result_of(
        tfc,
        np.float32([nan, nan, -inf, -inf, nan, 1, inf, nan]).reshape(1, 4, 2, 1),
        ("narrow", "Cast", ["x"], {"DstT": f"type: {dtype}"}),
        ("pooled", "MaxPool", ["narrow"], window),
        ("y", "Cast", ["pooled"], {"DstT": "type: DT_FLOAT"}),
    )
    check(found, [lowest, lowest, 1, inf])


def convolution(tfc, name, source, padding, op="Conv2D"):
    """Its first weight is infinite."""
    window = {"strides": spatial(1, 1), "padding": f's: "{padding}"'}
    weights = tfc.constant("weights", "float_val: [inf, 1]", 3, 3, 1, 1)
    return weights, (name, op, [source, "weights"], window)


@pytest.mark.parametrize("shape", ["1x3x3x1", "1x2..5x2..5x1"])
@pytest.mark.parametrize("op", ["Conv2D", "DepthwiseConv2dNative"])
def test_an_infinite_weight_makes_nan_of_padding(tfc, op, shape):
    x = np.ones((1, 3, 3, 1), np.float32)
    nodes = convolution(tfc, "y", "x", "SAME", op)
    found = result_of(tfc, x, *nodes, flags=[f"--input=x={shape}"])
    check(found, [[nan, nan, nan], [nan, inf, inf], [nan, inf, inf]])


def test_an_infinite_weight_makes_nan_of_a_pad(tfc):
    found = result_of(
        tfc,
        np.ones((1, 3, 3, 1), np.float32),
        integers(tfc, "margins", MARGINS, 4, 2),
        ("padded", "Pad", ["x", "margins"], {}),
        *convolution(tfc, "y", "padded", "VALID"),
    )
    check(found, [[nan, nan, nan], [nan, inf, inf], [nan, inf, inf]])


def test_an_infinite_weight_makes_nan_of_the_padding_of_space_to_batch(tfc):
    found = result_of(
        tfc,
        np.ones((1, 4, 4, 1), np.float32),
        integers(tfc, "block", [2, 2], 2),
        integers(tfc, "margins", [2, 2, 2, 2], 2, 2),
        integers(tfc, "crops", [0, 0, 0, 0], 2, 2),
        ("phases", "SpaceToBatchND", ["x", "block", "margins"], {}),
        *convolution(tfc, "convolved", "phases", "VALID"),
        ("y", "BatchToSpaceND", ["convolved", "block", "crops"], {}),
    )
    check(found, [[nan] * 4, [nan] * 4, [nan, nan, inf, inf], [nan, nan, inf, inf]])
