"""Maxima and minima of values that are not finite. The answers are TensorFlow 2.22's."""

import numpy as np
import pytest
from numpy import inf, nan

LARGEST = np.finfo(np.float32).max
PAIRS = np.float32([[-inf, -inf], [inf, inf], [nan, 1], [1, nan], [nan, nan], [inf, -inf]])
IDS = [0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 6, 6]


def integers(tfc, name, values, *shape):
    return tfc.constant(name, f"int_val: {values}", *shape, dtype="DT_INT32")


def check(tfc, x, wanted, *nodes):
    tfc.call("compile", tfc.write_model(tfc.placeholder("x", *x.shape), *nodes), "--output=y")
    np.testing.assert_array_equal(tfc.run({"x": x}, ["y"])[0].ravel(), np.float32(wanted))


@pytest.mark.parametrize(
    ("op", "wanted"),
    [
        ("SegmentMax", [-inf, inf, nan, nan, nan, 0, inf]),
        ("SegmentMin", [-inf, inf, nan, nan, nan, 0, -inf]),
        ("UnsortedSegmentMax", [-LARGEST, inf, nan, nan, nan, -LARGEST, inf]),
        ("UnsortedSegmentMin", [-inf, LARGEST, nan, nan, nan, LARGEST, -inf]),
    ],
)
def test_segments(tfc, op, wanted):
    inputs = ["x", "ids", "count"] if op.startswith("Unsorted") else ["x", "ids"]
    constants = integers(tfc, "ids", IDS, len(IDS)), integers(tfc, "count", 7)
    check(tfc, PAIRS.ravel(), wanted, *constants, ("y", op, inputs, {}))


@pytest.mark.parametrize(
    ("op", "wanted"),
    [
        ("TensorScatterMax", [0, inf, 1, 1, 0, 0, nan]),
        ("TensorScatterMin", [-inf, 0, 0, 0, 0, 0, nan]),
    ],
)
def test_a_scatter_passes_over_nan_in_its_updates_and_keeps_its_own(tfc, op, wanted):
    table = tfc.constant("table", "float_val: [0, 0, 0, 0, 0, 0, nan]", 7)
    ids = integers(tfc, "ids", IDS, len(IDS), 1)
    check(tfc, PAIRS.ravel(), wanted, table, ids, ("y", op, ["table", "ids", "x"], {}))


def test_a_dilation_passes_over_nan(tfc):
    ones = "list { i: [1, 1, 1, 1] }"
    window = {"strides": ones, "rates": ones, "padding": 's: "VALID"'}
    check(
        tfc,
        PAIRS.reshape(-1, 1, 2, 1),
        [-LARGEST, inf, 1, 1, -LARGEST, inf],
        tfc.constant("filter", "float_val: 0", 1, 2, 1),
        ("y", "Dilation2D", ["x", "filter"], window),
    )
