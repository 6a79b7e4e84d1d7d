"""No product is reduced where its noise could take a logarithm, a root or a divisor to zero."""

import numpy as np
import pytest

from tests.helpers.networks import INT8, Network
from tests.helpers.sanitizers import too_slow_to_sanitize

WIDTH = 64


def stays_in_float32(tfc, ops):
    """Whether a product does that `ops` follow. The error has no limit, so only the rule acts."""
    net = Network(tfc, 64, WIDTH)
    net.dense(WIDTH, WIDTH, name="earlier")
    net.add("Tanh")
    net.dense(WIDTH, WIDTH, name="it")
    for op, *others in (step if isinstance(step, tuple) else (step,) for step in ops):
        operands = [other(net) if callable(other) else other for other in others]
        operands = [x if isinstance(x, str) else net.constant(x) for x in operands]
        if op == "Divide":
            net.last, operands, op = operands[0], [net.last], "RealDiv"
        reduces = {"keep_dims": "b: true"} if op in ("Sum", "Mean", "Max") else {}
        net.add(op, *operands, **reduces)
    summary = net.write().compile(*INT8, "--max-error=inf")
    steps = tfc.json("inspect", "model.plan")["steps"]

    def is_reduced(node):
        return any(node in step["nodes"] and step["precision"] == "int8" for step in steps)

    assert is_reduced("earlier")
    assert is_reduced("it") != ("a logarithm, a root or a divisor keeps" in summary)
    return not is_reduced("it")


def last_axis(net):
    return net.constant([1], "DT_INT32")


def filter_bank(net):
    return net.constant(np.eye(WIDTH) + np.eye(WIDTH, k=1))


def squared_mean(net):
    """The mean of the product, squared."""
    net.nodes += [
        ("mean", "Mean", ["it", last_axis(net)], {"keep_dims": "b: true"}),
        ("squared", "Square", ["mean"], {}),
    ]
    return "squared"


@pytest.mark.parametrize(
    "ops",
    [
        ["Log"],
        ["Log1p"],
        ["Relu", ("AddV2", 1e-6), "Log"],
        [("Maximum", 1e-10), "Log"],
        ["Abs", "Sqrt"],
        ["Abs", ("Pow", 0.3)],
        ["Square", ("AddV2", 1e-8), "Rsqrt"],
        ["Square", ("MatMul", filter_bank), ("AddV2", 1e-6), "Log"],
        ["Reciprocal"],
        [("Divide", "x")],
        [("Sum", last_axis), ("Divide", "x")],
    ],
    ids=lambda ops: "-".join(op if isinstance(op, str) else op[0] for op in ops),
)
def test_a_product_before_a_singularity_stays_in_float32(tfc, ops):
    assert stays_in_float32(tfc, ops)


@pytest.mark.parametrize(
    "ops",
    [
        ["Square", ("Mean", last_axis), ("AddV2", 1e-6), "Rsqrt", ("Mul", "it")],
        ["Square", ("Mean", last_axis), ("Sub", squared_mean), ("AddV2", 1e-6), "Rsqrt"],
        ["Square", ("Sum", last_axis), ("Maximum", 1e-12), "Sqrt", ("Divide", "it")],
        ["Abs", ("Max", last_axis), ("Divide", "it")],
        ["Exp", ("Sum", last_axis), ("Divide", "it")],
        ["Softmax", "Log"],
        ["Sigmoid", "Log"],
        ["Relu", "Log1p"],
        ["Abs", ("AddV2", 1.0), ("Divide", "it")],
        [("Pow", 3.0)],
        [("RealDiv", "x")],
    ],
    ids=lambda ops: "-".join(op if isinstance(op, str) else op[0] for op in ops),
)
@too_slow_to_sanitize
def test_norms_and_floors_do_not_keep_a_product_in_float32(tfc, ops):
    assert not stays_in_float32(tfc, ops)
