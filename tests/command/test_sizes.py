"""Ranges and bounds on the command line."""

import re

import numpy as np
import pytest

from tests.helpers.sanitizers import too_slow_to_sanitize

INT = {"dtype": "DT_INT32"}


def write_sum(tfc):
    inputs = [tfc.placeholder(name, -1, -1) for name in "ab"]
    return tfc.write_model(*inputs, ("y", "AddN", ["a", "b"], {}))


def write_fill(tfc):
    size, one = tfc.placeholder("size", 1, **INT), tfc.constant("one", "float_val: 1")
    return tfc.write_model(size, one, ("y", "Fill", ["size", "one"], {}))


@pytest.mark.parametrize(
    "shape", ["max_len,2..5", "max_lenx2..5", "[max_len, 2 .. 5]", "1..9x2..5", "(1..9, 2..5)"]
)
def test_spellings_of_a_range(tfc, shape):
    flags = [f"--input=a={shape}", f"--input=b={shape}", "--dim=max_len=1..9", "--dim=m=7"]
    assert "float32 1..9x2..5" in tfc.call("compile", write_sum(tfc), *flags).stdout
    port = tfc.json("inspect", "model.plan")["inputs"][0]
    assert (port["least_shape"], port["shape"]) == ([1, 2], [9, 5])


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--input=a=n,3", "--dim n=1..8"),
        ("--input=a=8..1x3", "write 1..8"),
        ("--input=a=1..x3", "is not a shape"),
        ("--dim=2n=1..4", "is not a name"),
        ("--dim=n=1-4", "is not a range"),
        ("--bound=0", "is not a positive number"),
    ],
)
def test_a_wrong_range_is_wrong_usage(tfc, flag, words):
    assert words in tfc.call("compile", write_sum(tfc), flag, status=2).stderr


@pytest.mark.parametrize(
    ("second", "rows", "words"),
    [
        ("n,3", (10, 10), ["'a'", "1..9x3", "10x3"]),
        ("n,3", (4, 5), ["'a'", "'b'"]),
        ("1..9,3", (4, 5), ["node 'y'", "differ in shape"]),
    ],
)
def test_sizes_that_do_not_fit_are_named(tfc, second, rows, words):
    tfc.call("compile", write_sum(tfc), "--dim=n=1..9", "--input=a=n,3", f"--input=b={second}")
    x = np.float32([[1, 2, 3]] * 4)
    np.testing.assert_array_equal(tfc.run({"a": x, "b": x}, ["y"])[0], 2 * x)
    for name, count in zip("ab", rows, strict=True):
        np.save(tfc.folder / f"{name}.npy", np.ones([count, 3], np.float32))
    message = tfc.refusal("run", "model.plan", "--input=a=a.npy", "--input=b=b.npy")
    assert all(word in message for word in words), message


@pytest.mark.parametrize("form", [0, 1])
def test_the_advice_to_give_a_bound_works_and_the_bound_is_enforced(tfc, form):
    model = write_fill(tfc)
    advice = re.findall(r"--bound (\S*N)", tfc.refusal("compile", model))
    tfc.call("compile", model, "--bound", advice[form].replace("N", "6"))
    for size in (0, 6):
        np.testing.assert_array_equal(tfc.run({"size": np.int32([size])}, ["y"])[0], np.ones(size))
    for size, words in ((7, "higher --bound"), (-1, "at least 0")):
        np.save(tfc.folder / "size.npy", np.int32([size]))
        message = tfc.refusal("run", "model.plan", "--input=size=size.npy")
        assert "node 'y'" in message
        assert words in message


def test_a_bound_for_a_node_that_has_no_size_gets_a_note(tfc):
    assert "no effect" in tfc.call("compile", write_fill(tfc), "--bound=4", "--bound=z=4").stderr


def test_an_op_that_needs_a_fixed_size_says_so_and_the_advice_works(tfc):
    paddings = tfc.constant("paddings", "int_val: [0, 0, 1, 1, 1, 1, 0, 0]", 4, 2, **INT)
    image = tfc.placeholder("x", -1, -1, 4, 1)
    gradient = ("y", "MirrorPadGrad", ["x", "paddings"], {"mode": 's: "REFLECT"'})
    model = tfc.write_model(image, paddings, gradient)
    message = tfc.refusal("compile", model, "--input=x=2x4..8x4x1")
    assert "'y'" in message
    assert "one size with --input" in message
    tfc.call("compile", model, "--input=x=2x8x4x1")


@pytest.mark.parametrize("case", ["ranged_images", "ranged_sequences", "detections"])
@too_slow_to_sanitize
def test_verify_and_the_reports_know_ranges(tfc, case):
    tfc.compile_case(case)
    tfc.call("verify", "model.pb", *tfc.flags)
    assert ".." in tfc.call("inspect", "model.plan").stdout
    tfc.call("inspect", "model.plan", "--html=page.html")
    page = (tfc.folder / "page.html").read_text()
    assert re.search(r"\d\.\.\d", page)


def test_bench_takes_a_shape(tfc):
    tfc.compile_case("ranged_images")
    report = tfc.json("bench", "model.plan", "--shape=x0=3x7x9x3", "--profile", "--seconds=0")
    assert any("3x7x9x16" in step["tensors"] for step in report["steps"])
    assert "1..4x6..40x6..50x3" in tfc.refusal("bench", "model.plan", "--shape=x0=5x7x9x3")


def test_ranges_keep_the_merges_and_store_the_weights_once(tfc):
    def facts(shape):
        model = tfc.root / "examples/detector/detector.pb"
        tfc.call("compile", model, f"--input=frame={shape}", "-o", "model.plan")
        plan = tfc.json("inspect", "model.plan")
        layers = [step for step in plan["steps"] if "Convolution" in step["op"]]
        assert all(step["kernel"].startswith("jit.") for step in layers)
        return "+".join(step["op"] for step in layers), plan["weight_bytes"]

    ranged, fixed = facts("8..64x8..64"), facts("48x48")
    assert ranged[0] == fixed[0]
    assert ranged[1] < 2 * fixed[1]


@pytest.mark.parametrize("precision", ["int8", "bf16"])
def test_reduced_precision_on_samples_of_several_sizes(tfc, precision):
    model, inputs, answers = tfc.unpack("ranged_images")
    (tfc.folder / "samples").mkdir()
    generator = np.random.default_rng(0)
    for number, shape in enumerate([(19, 20, 30, 3), (33, 8, 3), (2, 1, 15, 15, 3)]):
        np.save(tfc.folder / f"samples/{number}.npy", generator.uniform(-2, 2, shape))
    name, wanted = next(iter(answers.items()))
    flags = [*tfc.flags, f"--output={name}", f"--precision={precision}", "--calibrate=x0=samples"]
    tfc.call("compile", model, *flags, *(["-O0"] if precision == "bf16" else []))
    assert precision in {step["precision"] for step in tfc.json("inspect", "model.plan")["steps"]}
    got = tfc.run(inputs, [name])[0]
    assert 1e-4 < np.linalg.norm(got - wanted) / np.linalg.norm(wanted) < 0.05
