"""Models that no exporter writes get an error, and those over a limit get it in little memory."""

import os
import resource

import pytest

from tests.helpers.command_line import Command

X = Command.placeholder("x", 1, 4, 4, 1)
WINDOW = {"ksize": "list { i: [1, 2, 2, 1] }", "padding": 's: "SAME"'}


def cap_resources():
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    # AddressSanitizer reserves terabytes.
    if "TFC_SANITIZED" not in os.environ:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def refusal(tfc, *nodes, functions=""):
    model = tfc.write_model(*nodes, functions=functions)
    return tfc.refusal("compile", model, "--output=y", "--threads=1", preexec_fn=cap_resources)


def function(name, *callees):
    """It passes its argument through each callee in turn."""
    nodes, value = "", "a"
    for number, callee in enumerate(callees):
        nodes += f'node_def {{ name: "n{number}" op: "{callee}" input: "{value}" }} '
        value = f"n{number}:{'y' if callee == 'Neg' else 'r'}:0"
    ports = 'input_arg { name: "a" type: DT_FLOAT } output_arg { name: "r" type: DT_FLOAT }'
    result = f'ret {{ key: "r" value: "{value}" }}'
    return f'function {{ signature {{ name: "{name}" {ports} }} {nodes} {result} }}'


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([("a", "Neg", ["y"], {}), ("y", "Neg", ["a"], {})], "depends on itself"),
        ([("y", "Neg", ["gone"], {})], "'gone', which does not exist"),
        ([X, X, ("y", "Neg", ["x"], {})], "two nodes are named 'x'"),
        ([Command.constant("y", "", -2)], "dimension"),
        ([Command.placeholder("y", 1 << 40, 1 << 40)], "too large"),
        ([Command.placeholder("y", *[1] * 17)], "16"),
        ([Command.constant("y", 'tensor_content: "abc"', 2)], "3 bytes, but its shape needs 8"),
        ([Command.constant("y", "float_val: 1", 1 << 32)], "over the limit"),
        ([X, ("y", "MaxPool", ["x"], WINDOW | {"strides": "list { i: [1, 0, 0, 1] }"})], "stride"),
        (
            [
                Command.placeholder("x", 1 << 37, 2),
                ("a", "Softmax", ["x"], {}),
                ("y", "Softmax", ["a"], {}),
            ],
            "arena",
        ),
    ],
)
def test_a_malformed_graph(tfc, nodes, words):
    assert words in refusal(tfc, *nodes)


@pytest.mark.parametrize(
    ("functions", "words"),
    [
        ([function("f0", "f1"), function("f1", "f0")], "calls itself"),
        ([*(function(f"f{n}", f"f{n + 1}") for n in range(99)), function("f99", "Neg")], "64"),
        (
            [*(function(f"f{n}", *[f"f{n + 1}"] * 2) for n in range(40)), function("f40", "Neg")],
            "limit of 1000000 nodes",
        ),
    ],
)
def test_functions_that_expand_too_far(tfc, functions, words):
    assert words in refusal(tfc, X, ("y", "f0", ["x"], {}), functions="".join(functions))


def test_a_long_chain_needs_no_deep_stack(tfc):
    def small_stack():
        resource.setrlimit(resource.RLIMIT_STACK, (1 << 18, 1 << 18))

    chain = [(f"n{n + 1}", ("Tanh", "Softmax")[n % 2], [f"n{n}"], {}) for n in range(5000)]
    model = tfc.write_model(tfc.placeholder("n0", 4), *chain)
    assert "n5000" in tfc.call("compile", model, preexec_fn=small_stack).stdout


def test_a_product_of_floats_with_narrower_weights_is_refused(tfc):
    model = tfc.write_model(
        tfc.placeholder("x", 1, 2, 2, 1),
        tfc.constant("w", "int_val: 3", 1, 1, 1, 1, dtype="DT_INT8"),
        (
            "y",
            "Conv2D",
            ["x", "w"],
            {"strides": "list { i: [1, 1, 1, 1] }", "padding": 's: "SAME"'},
        ),
    )
    assert "node 'y' multiplies float32 by int8" in tfc.refusal("compile", model)
