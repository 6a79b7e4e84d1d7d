"""The error of a reduced precision: its default limit, how it is judged, and how it is met."""

import re

import numpy as np
import pytest

from tests.helpers.networks import (
    CHANNELS,
    INT8,
    Network,
    block,
    errors_by_row,
    product_precisions,
    reported_error,
)
from tests.helpers.sanitizers import too_slow_to_sanitize

WIDTH = 64
NO_LIMIT = "--max-error=inf"


def add_fragile_layer(net, offset=3000.0):
    """It takes small differences of large inputs."""
    net.add("Tanh")
    net.add("AddV2", net.constant(offset))
    net.add("Abs")
    weights = net.generator.normal(0, 0.2, (WIDTH, WIDTH))
    net.add("MatMul", net.constant(weights - weights.mean(0)), name="fragile")


def perceptron(tfc, batch, *, fragile=False):
    net = Network(tfc, batch, WIDTH)
    net.dense(WIDTH, WIDTH, name="body/one/MatMul")
    net.add("Relu")
    net.dense(WIDTH, WIDTH, name="body/two/MatMul")
    if fragile:
        add_fragile_layer(net)
    net.add("Relu")
    net.dense(WIDTH, WIDTH, name="head/MatMul")
    return net


def row_errors(net, rows, *flags, shape=()):
    """The summary, and the error of each of `rows` as measured here."""
    net.compile(*shape)
    (exact,) = net.tfc.run({"x": rows}, ["y"])
    summary = net.compile(*shape, *flags)
    return summary, errors_by_row(net.tfc.run({"x": rows}, ["y"])[0], exact)


@pytest.mark.parametrize("precision", ["int8", "bf16"])
def test_samples_limit_the_error_to_a_tenth(tfc, precision):
    net = perceptron(tfc, 64, fragile=True).write()
    flags = (f"--precision={precision}", "--calibrate=x=samples.npy", "-O0")
    assert reported_error(net.compile(*flags, NO_LIMIT)) > 0.5
    summary, errors = row_errors(net, net.more_samples(64), *flags)
    assert np.quantile(errors, 0.9) <= reported_error(summary) <= 0.1
    assert "--max-error keeps 1 product in f32: 'fragile'" in summary
    assert f"3 of 4 products in {precision}" in summary


def test_the_summary_says_when_little_or_nothing_is_reduced(tfc):
    net = perceptron(tfc, 64).write()
    assert "little gain" not in net.compile(*INT8)
    assert "only 33% of the multiply-adds are in int8" in net.compile(*INT8, "--keep=body")
    assert "no layer is in int8" in net.compile(*INT8, "--max-error=0")
    assert "error against f32 is not measured" in net.compile("--precision=bf16", "-O0")


def test_a_limit_that_a_models_own_quantization_exceeds_is_refused(tfc):
    model, inputs, _ = tfc.unpack("trained_for_quantization")
    flags = ["--precision=int8"]
    for number, (name, x) in enumerate(inputs.items()):
        shape = (20, *x.shape)
        np.save(tfc.folder / f"{number}.npy", np.random.default_rng(0).normal(0, x.std(), shape))
        flags.append(f"--calibrate={name}={number}.npy")
    refusal = tfc.refusal("compile", model, *flags, "--max-error=1e-9")
    assert "over --max-error 1e-09" in refusal
    assert "layers that the model has quantized itself" in refusal
    assert not (tfc.folder / "model.plan").exists()
    tfc.call("compile", model, *flags)
    assert "int8" in product_precisions(tfc)
    tfc.call("compile", model, *flags, "--max-error=1e-9", "--keep=*")
    assert set(product_precisions(tfc)) == {"f32"}


def test_loud_samples_do_not_hide_the_error_of_quiet_ones(tfc):
    net = Network(tfc, 1, 6, 6, CHANNELS)
    net.add(
        "Conv2D",
        net.weights(3, 3, CHANNELS, 128, fan_in=9 * CHANNELS),
        strides="list { i: [1, 1, 1, 1] }",
        padding='s: "SAME"',
    )
    samples = net.more_samples(60)
    samples[::3] /= 100
    net.write(samples)
    assert reported_error(net.compile(*INT8, NO_LIMIT)) > 0.3
    assert net.error_with(samples[:1], *INT8)[1] < 0.1


@pytest.mark.parametrize("batch", ["1..128", "16..128", "32", "128"])
@too_slow_to_sanitize
def test_rows_are_set_aside_whatever_the_batch(tfc, batch):
    net = perceptron(tfc, -1, fragile=True)
    net.write(net.more_samples(100))
    rows = net.more_samples(int(batch.split(".")[-1]))
    summary, errors = row_errors(net, rows, *INT8, shape=[f"--input=x={batch}x{WIDTH}"])
    assert "20 samples set aside from the other 80" in summary
    assert "int8" in product_precisions(tfc)
    assert np.quantile(errors, 0.9) <= reported_error(summary) <= 0.1


def test_rows_of_a_fixed_batch_may_differ_in_size(tfc):
    net = Network(tfc, 4, -1, -1, CHANNELS)
    net.convolve(3, CHANNELS, 128)
    net.write(np.empty(0))
    (tfc.folder / "sizes").mkdir()
    for side in range(8, 14):
        np.save(tfc.folder / f"sizes/{side}.npy", net.generator.normal(size=(4, side, 9, CHANNELS)))
    x = np.float32(net.generator.normal(size=(4, 16, 16, CHANNELS)))
    flags = ("--precision=int8", "--calibrate=x=sizes", "--no-winograd")
    summary, errors = row_errors(net, x, *flags, shape=[f"--input=x=4x4..16x4..16x{CHANNELS}"])
    assert "10 samples set aside from the other 14" in summary
    assert 0.003 < errors.max() < 0.035


def test_rows_that_see_each_other_are_one_sample(tfc):
    net = perceptron(tfc, 32)
    net.add("Cumsum", net.constant(0, "DT_INT32"))
    net.write(net.more_samples(32 * 3))
    refusal = tfc.refusal("compile", net.model, *INT8)
    assert "3 of the 20 that are needed" in refusal
    assert "a sample is a whole input; stack those" in refusal
    assert "on the 3 samples, too few" in net.compile(*INT8, NO_LIMIT)
    np.save(tfc.folder / "samples.npy", net.more_samples(32 * 20).reshape(20, 32, WIDTH))
    assert "10 samples set aside from the other 10" in net.compile(*INT8)


def test_the_samples_set_aside_share_no_period_with_the_data(tfc):
    net = block(tfc)
    samples = net.more_samples(50)
    samples[4::5] *= 3
    net.write(samples)
    assert net.error_with(3 * net.more_samples(2), *INT8, NO_LIMIT)[1] < 0.05


@too_slow_to_sanitize
def test_the_search_makes_few_trials_for_many_layers(tfc):
    net = Network(tfc, 64, WIDTH)
    for depth in range(96):
        start = net.last
        net.dense(WIDTH, WIDTH) if depth != 40 else add_fragile_layer(net)
        net.add("Tanh")
        net.add("Mul", net.constant(0.1))
        net.add("AddV2", start)
    done = tfc.call("compile", net.write().model, *INT8, "--max-error=0.03", "--progress")
    assert "keeps 1 product in f32: 'fragile'" in done.stdout
    assert 0 < done.stderr.count("Tracing the error") <= 42
    assert 0 < done.stderr.count("Meeting the error") <= 7


@pytest.mark.parametrize(
    ("patterns", "kept"),
    [
        (["head/MatMul"], ["head"]),
        (["two"], ["body/two"]),
        (["body"], ["body/one", "body/two"]),
        (["b*/o*", "head"], ["body/one", "head"]),
        (["two+"], ["body/two", "head"]),
        (["Relu*+"], ["body/two", "head"]),
    ],
)
def test_keep_leaves_the_named_products_in_float32(tfc, patterns, kept):
    net = perceptron(tfc, 64).write()
    summary = net.compile(*INT8, *(f"--keep={pattern}" for pattern in patterns))
    steps = tfc.json("inspect", "model.plan")["steps"]
    reduced = {node for step in steps if step["precision"] == "int8" for node in step["nodes"]}
    assert [x for x in ("body/one", "body/two", "head") if f"{x}/MatMul" not in reduced] == kept
    assert re.search(f"--keep keeps {len(kept)} products? in f32", summary)


@pytest.mark.parametrize("pattern", ["tail", "hea", "Relu*", "tail+"])
def test_a_pattern_that_keeps_no_product_is_refused(tfc, pattern):
    net = perceptron(tfc, 64).write()
    refusal = tfc.refusal("compile", net.model, *INT8, "--keep=head", f"--keep={pattern}")
    assert f"--keep '{pattern}' matches no" in refusal
    assert "'body/one/MatMul'" in refusal
