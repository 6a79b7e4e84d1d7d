"""What an int8 plan promises: no plausible number for a NaN, and the same bits without oneDNN."""

import ctypes
import json
import os
import shutil
import subprocess

import numpy as np
import pytest

from tests.helpers.sanitizers import too_slow_to_sanitize

INT8 = ("--precision=int8", "--calibrate=x=samples.npy")
IMAGE = (1, 24, 24, 32)

unsanitized = pytest.mark.skipif(
    "TFC_SANITIZED" in os.environ, reason="the sanitizer has its own malloc, and must load first"
)


def layer(tfc, name, source, *shape):
    """The nodes of a convolution or of a matrix product, whose weights have this shape."""
    weights = np.random.default_rng(list(name.encode())).normal(0, shape[-2] ** -0.5, shape)
    values = f"float_val: {weights.round(3).ravel().tolist()}"
    window = {"strides": "list { i: [1, 1, 1, 1] }", "padding": 's: "SAME"'}
    op, attributes = ("Conv2D", window) if len(shape) == 4 else ("MatMul", {})
    return [
        tfc.constant(f"{name}/weights", values, *shape),
        (name, op, [source, f"{name}/weights"], attributes),
    ]


def compile_layers(tfc, shape, nodes, *flags, samples=None):
    """Gives an input like the samples."""
    if samples is None:
        samples = np.random.default_rng(0).uniform(0.5, 3, (20 * shape[0], *shape[1:]))
    np.save(tfc.folder / "samples.npy", np.float32(samples))
    tfc.call("compile", tfc.write_model(tfc.placeholder("x", *shape), *nodes), *INT8, *flags)
    return np.float32(samples[: shape[0]])


def two_layers(tfc, before="Identity", between="Relu"):
    return [
        ("before", before, ["x"], {}),
        *layer(tfc, "first", "before", 1, 1, 32, 96),
        ("between", between, ["first"], {}),
        *layer(tfc, "y", "between", 1, 1, 96, 96),
    ]


def with_last(x, value):
    changed = x.copy()
    changed.flat[-1] = value
    return changed


def refusal_of(tfc, x):
    np.save(tfc.folder / "x.npy", x)
    return tfc.refusal("run", "model.plan", "--input=x=x.npy")


def steps_of(tfc):
    return tfc.json("inspect", "model.plan")["steps"]


@pytest.mark.parametrize("flags", ["", "-O0", "--isa=avx2 --threads=2", "--onednn=always"])
def test_a_nan_or_an_infinity_fails_the_run_and_names_the_node(tfc, flags):
    x = compile_layers(tfc, IMAGE, two_layers(tfc), *flags.split())
    for bad in (np.nan, np.inf, -np.inf):
        message = refusal_of(tfc, with_last(x, bad))
        assert "'first'" in message
        assert "a NaN or an infinity" in message
        assert "--keep 'NODE+'" in message


def test_the_largest_float_is_clipped_like_any_outlier(tfc):
    x = compile_layers(tfc, IMAGE, two_layers(tfc))
    largest, large = (tfc.run({"x": with_last(x, value)}, ["y"])[0] for value in (3.4e38, 1e3))
    assert np.array_equal(largest, large)


@pytest.mark.parametrize(
    ("clamp", "infinity", "bound"), [("Relu", -np.inf, 0), ("Relu6", np.inf, 6)]
)
def test_a_clamp_takes_an_infinity_to_its_bound_but_hides_no_nan(tfc, clamp, infinity, bound):
    x = compile_layers(tfc, IMAGE, two_layers(tfc, before=clamp))
    got, wanted = (tfc.run({"x": with_last(x, value)}, ["y"])[0] for value in (infinity, bound))
    assert np.array_equal(got, wanted)
    assert "a NaN or an infinity" in refusal_of(tfc, with_last(x, np.nan))


def test_a_nan_that_the_model_makes_fails_the_run(tfc):
    nodes = two_layers(tfc, between="Sqrt")
    nodes[1] = tfc.constant("first/weights", "float_val: 0.5", 1, 1, 32, 96)
    samples = np.random.default_rng(0).uniform(-1, 3, (20, *IMAGE[1:]))
    x = compile_layers(tfc, IMAGE, nodes, samples=samples)
    assert "'between'" in refusal_of(tfc, -x)


@pytest.mark.parametrize("flags", ["", "-O0"])
def test_rows_that_are_quantized_at_run_time_are_checked(tfc, flags):
    samples = np.random.default_rng(0).normal(0, 1, (64 * 20, 128))
    samples[::64] *= 8
    nodes = layer(tfc, "y", "x", 128, 128)
    x = compile_layers(tfc, (64, 128), nodes, *flags.split(), samples=samples)
    assert any("Reduce" in step["op"] for step in steps_of(tfc))
    for position, bad in [((0, 0), np.nan), ((9, 50), -np.inf), ((63, 127), np.nan)]:
        spoiled = x.copy()
        spoiled[position] = bad
        assert "node 'y': a NaN or an infinity" in refusal_of(tfc, spoiled)


def test_a_ranged_plan_is_checked_at_each_size(tfc):
    samples = np.float32(np.random.default_rng(0).uniform(0.5, 3, (80, 6, 6, 32)))
    ranged = "--input=x=1..4x6x6x32"
    compile_layers(tfc, (-1, 6, 6, 32), two_layers(tfc), ranged, samples=samples)
    for rows in (1, 3):
        assert np.isfinite(tfc.run({"x": samples[:rows]}, ["y"])[0]).all()
        assert "a NaN or an infinity" in refusal_of(tfc, with_last(samples[:rows], np.nan))


def test_what_comes_from_integer_sums_needs_no_check(tfc):
    compile_layers(tfc, IMAGE, two_layers(tfc))
    ops = "+".join(step["op"] for step in steps_of(tfc)).split("+")
    assert (ops.count("Quantize"), ops.count("CheckFinite")) == (2, 1)


def test_a_models_own_quantizers_take_an_infinity_as_tensorflows_do(tfc):
    inputs, answers = tfc.compile_case("trained_for_quantization", "--precision=int8")
    infinite, large = (
        tfc.run({name: with_last(x, value) for name, x in inputs.items()}, answers)[0]
        for value in (np.inf, 1e6)
    )
    assert np.array_equal(infinite, large)


@unsanitized
@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_run_that_a_nan_fails_keeps_to_real_time(tfc, threads):
    x = compile_layers(tfc, IMAGE, two_layers(tfc))
    with_last(x, np.nan).tofile(tfc.folder / "x.bin")
    command = [tfc.build / "tests/probe", "model.plan", threads, "real-time", "x.bin"]
    counts = json.loads(subprocess.check_output(command, cwd=tfc.folder))
    assert counts == {"status": 6, "allocations": 0, "locks": 0, "faults": 0}


@unsanitized
def test_the_rounding_mode_at_loading_changes_no_weight(tfc):
    x = compile_layers(tfc, (1, 24, 24, 64), layer(tfc, "y", "x", 3, 3, 64, 64), "--isa=avx2")
    # Its weights are transformed as the plan is loaded.
    assert "winograd" in steps_of(tfc)[-1]["kernel"]
    (wanted,) = tfc.run({"x": x}, ["y"])
    runtime, libm = ctypes.CDLL(tfc.build / "runtime/libruntime.so.1"), ctypes.CDLL("libm.so.6")
    path = bytes(tfc.folder / "model.plan")
    to_nearest, downward, upward, towards_zero = 0, 0x400, 0x800, 0xC00
    for mode in (downward, upward, towards_zero):
        plan, context, got = ctypes.c_void_p(), ctypes.c_void_p(), np.empty_like(wanted)
        libm.fesetround(mode)
        status = runtime.tfc_plan_load(path, None, ctypes.byref(plan))
        libm.fesetround(to_nearest)
        assert status == runtime.tfc_context_create(plan, None, ctypes.byref(context)) == 0
        first, count = ctypes.c_size_t(0), ctypes.c_size_t(x.size)
        assert runtime.tfc_context_bind_input(context, first, x.ctypes, 0, count) == 0
        assert runtime.tfc_context_bind_output(context, first, got.ctypes, 0, count) == 0
        assert runtime.tfc_context_run(context) == 0
        runtime.tfc_context_destroy(context)
        runtime.tfc_plan_destroy(plan)
        assert np.array_equal(got, wanted)


@pytest.mark.parametrize("activation", ["Relu", "Relu6", "LeakyRelu", "Tanh", "Sigmoid", "Elu"])
@too_slow_to_sanitize
def test_the_bits_are_the_same_without_onednn(tfc, activation, monkeypatch):
    nodes = two_layers(tfc, before=activation, between=activation)
    x = compile_layers(tfc, (8, *IMAGE[1:]), nodes, "--onednn=always")
    assert any(step["kernel"].startswith("onednn.") for step in steps_of(tfc))
    (with_onednn,) = tfc.run({"x": x}, ["y"])

    (tfc.folder / "tools").mkdir()
    shutil.copy(tfc.build / "tools/tfc", tfc.folder / "tools")
    monkeypatch.setattr("tests.helpers.command_line.BUILD", tfc.folder)
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    assert "did not load" in tfc.call("run", "model.plan", "--input=x=in0.npy").stderr
    assert np.array_equal(tfc.run({"x": x}, ["y"])[0], with_onednn)
