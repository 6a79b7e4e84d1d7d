"""Strings in tfc.Plan and in tfc.compile."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
import tfc

from tests.helpers import string_models
from tests.helpers.models import placeholder
from tests.helpers.string_models import LABELS, ODD_STRINGS, example

TEXT = [["a", "\u00e9"], ["", "\U0001f600"]]
ENCODED = [[each.encode() for each in row] for row in TEXT]


@pytest.fixture
def echo(compiled):
    return compiled(string_models.echoed(-1, -1), inputs={"x": ("0..4", "0..4")}, string_bytes=16)


def test_any_form_of_strings_gives_objects_of_bytes(echo):
    forms = [TEXT, ENCODED, [TEXT[0], ENCODED[1]], np.array(TEXT), np.array(ENCODED)]
    forms += [np.array(TEXT, ">U3"), np.array(TEXT, object), np.array(TEXT, object, order="F")]
    forms += [np.array(TEXT, np.dtypes.StringDType()), [list(row) for row in np.array(TEXT)]]
    for x in forms:
        y = echo.run(x)["y"]
        assert (y.dtype, y.tolist()) == (object, ENCODED)
    assert echo.run([ODD_STRINGS])["y"].tolist() == [ODD_STRINGS]
    assert echo.run([[]])["y"].shape == (1, 0)


def test_a_port_tells_of_its_strings(echo):
    port = echo.inputs["x"]
    assert (port.dtype, port.holds_strings, port.string_bytes) == (object, True, 16)
    assert repr(port) == "<Port 'x': string (0..4, 0..4)>"


@pytest.mark.parametrize("x", ["zero\0", b"zero\0"])
def test_a_scalar_is_a_string_alone(compiled, x):
    y = compiled(string_models.echoed()).run(x)["y"]
    assert (y.shape, y.item()) == ((), b"zero\0")


@pytest.mark.parametrize(
    ("x", "error", "words"),
    [
        ([["a", 1]], tfc.DTypeError, "'x' takes str or bytes, not int"),
        (np.array([["a", None]]), tfc.DTypeError, "not NoneType"),
        (np.zeros((1, 1)), tfc.DTypeError, "not float"),
        ([["a"], ["b", "c"]], tfc.ShapeError, "'x' is not an array"),
        (["a"], tfc.ShapeError, "'x' takes the shape"),
        ([["\ud800"]], tfc.ArgumentError, "'x' has a str that UTF-8 cannot encode"),
        ([["\u00e9" * 9]], tfc.LimitError, "'x'.*18 bytes.*--string-bytes"),
    ],
)
def test_other_values_are_refused(echo, x, error, words):
    with pytest.raises(error, match=words):
        echo.run(x)
    assert echo.run(TEXT)["y"].tolist() == ENCODED


def test_outputs_outlive_their_run_and_may_be_the_callers(compiled):
    plan = compiled(string_models.labelled(), inputs={"ids": ["1..8"]})
    first = plan.run([0, 1, 2])["y"]
    out = np.full(8, "kept", object)
    assert plan.run([2, 0], out=out)["y"].base is out
    assert out.tolist() == [LABELS[2], LABELS[0], *["kept"] * 6]
    assert first.tolist() == LABELS


def test_a_run_keeps_no_reference(echo):
    string = bytes(range(10))
    x, out = np.full((2, 2), None), np.full((2, 2), None)
    x.fill(string)
    count = sys.getrefcount(string)
    out.fill(string)
    echo.run(x, out=out)
    assert sys.getrefcount(string) == count
    made, usual = out[0, 0], bytes(range(10))
    out.fill(None)
    assert sys.getrefcount(made) == sys.getrefcount(usual)


def test_keywords_limit_and_rename_each_entrys_ports(compiled):
    entry = {"inputs": {"x": [1]}, "dtypes": {"x": str}}
    entries = {
        "a": entry | {"string_bytes": {"x": 5, None: 6}},
        "b": entry | {"rename": {"x": "name"}},
    }
    plan = compiled(string_models.greeted(), entries=entries)
    limits = [{n: p.string_bytes for n, p in e.inputs.items()} for e in plan.entries.values()]
    assert limits == [{"x": 5, "greeting": 6}, {"name": 4096, "greeting": 4096}]
    assert plan.run({"greeting": "Hi ", "name": ["Al"]})["y"].tolist() == [b"Hi Al"]


@pytest.mark.parametrize("greeting", ["Hi, [You]", "", b"A\xff\0"])
def test_strings_can_be_pinned(compiled, greeting):
    plan = compiled(string_models.greeted(), set={"greeting": greeting, "x": ["B", "\0"]})
    start = greeting.encode() if isinstance(greeting, str) else greeting
    assert plan.run({})["y"].tolist() == [start + b"B", start + b"\0"]


def test_examples_serve_as_samples(compiled):
    weights = np.random.default_rng(0).standard_normal(4096, np.float32)
    nodes = (
        *string_models.parsing(),
        string_models.constant("weights", f"float_val: {weights.tolist()}", 1, len(weights)),
        ("y", "MatMul", ["parse:3", "weights"], {}),
    )
    examples = [example(age) for age in range(50)]
    keywords = {"inputs": {"examples": ["1..8"]}, "rename": {"examples": "x"}, "weights": "f16"}
    for samples in (examples, np.array(examples, object), [examples[:25], examples[25:]]):
        with pytest.warns(tfc.Note):
            plan = compiled(nodes, calibrate=samples, **keywords)
        np.testing.assert_allclose(plan.run(examples[1:2])["y"][0], weights, atol=0.01)


def test_the_unused_room_of_an_output_takes_no_memory(compiled):
    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    nodes = (
        placeholder("x", 1, dtype="DT_STRING"),
        placeholder("times", 1, dtype="DT_INT32"),
        ("y", "Tile", ["x", "times"], {}),
    )
    with pytest.warns(tfc.Note):
        plan = compiled(nodes, bound=100_000_000)
    before = resident_bytes()
    context = tfc.Context(plan)
    assert context.run({"x": ["ab"], "times": np.int32([3])})["y"].tolist() == [b"ab"] * 3
    assert resident_bytes() - before < 100 << 20
