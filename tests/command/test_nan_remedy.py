"""The remedy for a NaN at a quantizer: with it, the plan takes the NaN where float32 does."""

import re

import numpy as np
import pytest

from tests.helpers.networks import CHANNELS, INT8, Network, product_precisions
from tests.helpers.sanitizers import too_slow_to_sanitize

WIDTH = 128
IMAGE = (1, 12, 12, CHANNELS)


def two_readers(net, source):
    left = net.convolve(1, CHANNELS, 96, name="left")
    net.last = source
    net.convolve(1, CHANNELS, 96, name="right")
    net.add("Mul", left)
    net.convolve(1, 96, 96, name="last")


def an_input(tfc):
    net = Network(tfc, *IMAGE)
    two_readers(net, "x")
    return net.write(), []


def a_stored_result_of_a_float_layer(tfc):
    net = Network(tfc, *IMAGE)
    two_readers(net, net.convolve(1, CHANNELS, CHANNELS, name="first"))
    return net.write(), ["--keep=first"]


def rows_with_their_own_ranges(tfc):
    net = Network(tfc, 64, WIDTH)
    net.dense(WIDTH, WIDTH)
    net.add("Relu")
    net.dense(WIDTH, WIDTH)
    samples = net.more_samples(128)
    samples[::32] *= 50
    return net.write(samples), []


def advised_flags(tfc, x):
    np.save(tfc.folder / "x.npy", x)
    nodes, advice = tfc.refusal("run", "model.plan", "--input=x=x.npy").split(": a NaN")
    pattern = re.search("--keep '(.+)' for each node", advice)[1]
    return [f"--keep={pattern.replace('NODE', node)}" for node in re.findall("'(.+?)'", nodes)]


@pytest.mark.parametrize("level", [[], ["-O0"]])
@pytest.mark.parametrize(
    "build", [an_input, a_stored_result_of_a_float_layer, rows_with_their_own_ranges]
)
@too_slow_to_sanitize
def test_the_advice_lets_a_nan_through(tfc, build, level):
    net, flags = build(tfc)
    x = net.more_samples(net.shape[0])
    x.flat[100] = np.nan
    net.compile(*level)
    (wanted,) = tfc.run({"x": x}, ["y"])
    assert 0 < np.isnan(wanted).mean() < 0.1

    net.compile(*INT8, *level, *flags)
    net.compile(*INT8, *level, *flags, *advised_flags(tfc, x))
    np.testing.assert_allclose(tfc.run({"x": x}, ["y"])[0], wanted, atol=1e-3)


def test_the_advice_leaves_other_branches_in_int8(tfc):
    net = Network(tfc, 64, WIDTH)
    net.add("Tanh")
    other = net.dense(WIDTH, WIDTH, name="other")
    net.last = "x"
    net.dense(WIDTH, WIDTH, name="first")
    net.dense(WIDTH, WIDTH, name="second")
    net.add("AddV2", other)
    x = net.more_samples(64)
    x[0, 0] = np.inf
    net.write().compile(*INT8)
    summary = net.compile(*INT8, *advised_flags(tfc, x))
    assert "--keep keeps 2 products in f32: 'first', 'second'" in summary
    assert "int8" in product_precisions(tfc)
    assert np.isfinite(tfc.run({"x": x}, ["y"])[0]).all(1).tolist() == [False] + [True] * 63
