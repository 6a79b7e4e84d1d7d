"""The samples of int8: outliers and missing data in them, their entries, and sequences."""

import numpy as np
import pytest

from tests.helpers import models
from tests.helpers.networks import (
    CHANNELS,
    INT8,
    SIDE,
    Network,
    block,
    errors_by_row,
    product_precisions,
    relative_rms,
    reported_error,
)

WIDTH = 64


@pytest.mark.parametrize("outlier", [-9999, 300, 1e20])
def test_an_outlier_does_not_widen_the_ranges(tfc, outlier):
    net = block(tfc)
    samples = net.more_samples(40)
    samples[[0, 1, 2], 3, 4, 5] = outlier
    summary, error = net.write(samples).error_with(net.more_samples(2), *INT8)
    assert error < 0.035
    assert "outliers, which the ranges leave out, at 'first'" in summary
    assert "keeps" not in summary


@pytest.mark.parametrize("first", range(5))
def test_strays_under_a_tenth_keep_no_layer_in_float32_wherever_they_lie(tfc, first):
    net = Network(tfc, 1, 6, 6, CHANNELS)
    net.convolve(3, CHANNELS, 128)
    samples = net.more_samples(20)
    samples[[first, first + 5]] *= 255
    summary = net.write(samples).compile(*INT8)
    assert product_precisions(tfc) == ["int8"]
    assert reported_error(summary) < 0.035


def test_silent_samples_stay_silent_and_keep_no_layer_in_float32(tfc):
    net = Network(tfc, 40, WIDTH)
    net.dense(WIDTH, WIDTH)
    net.add("Relu")
    net.dense(WIDTH, WIDTH)
    samples = abs(net.more_samples(40))
    samples[::4] = 0
    net.write(samples).compile(*INT8)
    assert product_precisions(tfc) == ["int8", "int8"]
    assert not tfc.run({"x": samples}, ["y"])[0][::4].any()


def test_a_sample_that_the_model_makes_nan_of_is_named(tfc):
    net = Network(tfc, 1, 6, 6, CHANNELS)
    net.add("Log")
    net.convolve(3, CHANNELS, 128, name="first")
    samples = np.exp(net.more_samples(30))
    samples[7] = 0
    summary = net.write(samples).compile(*INT8)
    assert "NaN or an infinity keeps 1 product in f32: 'first'" in summary
    assert "from sample 7; leave out such samples" in summary
    np.save(tfc.folder / "samples.npy", np.delete(samples, 7, axis=0))
    assert "1 of 1 product in int8" in net.compile(*INT8)


def test_an_outlier_spoils_no_other_row_of_its_batch(tfc):
    net = Network(tfc, 64, 4, 4, CHANNELS)
    net.convolve(3, CHANNELS, 64)
    samples = net.more_samples(64)
    samples[[1, 2], 0, 0, 0] = 9999
    _, error = net.write(samples).error_with(net.more_samples(64), *INT8, "--no-winograd")
    assert 0.003 < error < 0.035


def test_a_row_that_reaches_beyond_a_few_samples_is_not_clipped(tfc):
    net = Network(tfc, 256, WIDTH)
    net.dense(WIDTH, WIDTH)
    rows = np.float32(net.generator.laplace(size=(100 + 256, WIDTH)))
    rows[-1] *= 3
    net.write(rows[:100]).compile()
    (exact,) = tfc.run({"x": rows[100:]}, ["y"])
    net.compile(*INT8)
    assert 0.003 < errors_by_row(tfc.run({"x": rows[100:]}, ["y"])[0], exact).max() < 0.035


@pytest.mark.parametrize("flags", [[], ["--max-error=inf"]])
def test_no_data_values_in_every_sample_do_not_drown_the_data(tfc, flags):
    net = Network(tfc, 1, SIDE, SIDE, CHANNELS)
    net.convolve(3, CHANNELS, 128)
    samples = net.more_samples(30)
    samples[:, 0, 0] = -9999
    x = samples[:1]
    net.write(samples).compile()
    (exact,) = tfc.run({"x": x}, ["y"])
    net.compile(*INT8, *flags)
    (got,) = tfc.run({"x": x}, ["y"])
    assert relative_rms(got[:, 4:], exact[:, 4:]) < 0.035


@pytest.mark.parametrize("mark", [-9999, np.nan, -np.inf])
def test_no_data_values_that_the_model_masks_do_no_harm(tfc, mark):
    net = Network(tfc, 1, SIDE, SIDE, CHANNELS)
    net.add("Greater", net.constant(-1000.0))
    net.add("SelectV2", "x", net.constant(0.0))
    net.convolve(3, CHANNELS, 128)
    samples = net.more_samples(30)
    samples[:, 0, 0] = mark
    _, error = net.write(samples).error_with(samples[:2], *INT8)
    assert 0.003 < error < 0.035


@pytest.mark.parametrize(("sample", "value"), [(0, np.nan), (6, np.nan), (39, -np.inf)])
def test_a_sample_that_brings_nan_to_a_layer_is_named(tfc, sample, value):
    net = block(tfc)
    samples = net.more_samples(40)
    samples[sample, 5, 6, 7] = value
    refusal = tfc.refusal("compile", net.write(samples).model, *INT8)
    assert f"sample {sample} holds NaN or an infinity, which reaches node 'first'" in refusal


def two_entries(tfc):
    """Their inputs have one name and one shape, and small.npy is a thousandth of samples.npy."""
    net = Network(tfc, 64, WIDTH)
    net.dense(WIDTH, WIDTH)
    net.write(net.more_samples(128))
    np.save(tfc.folder / "small.npy", net.samples / 1000)
    return net


@pytest.mark.parametrize(
    "flags",
    [
        "--entry=a --calibrate=x=samples.npy --entry=b --calibrate=x=small.npy",
        "--calibrate=x=samples.npy --entry=a --entry=b --calibrate=x=small.npy",
    ],
)
def test_samples_belong_to_their_entry(tfc, flags):
    net = two_entries(tfc)
    x = net.more_samples(64)
    wanted = {}
    for entry, file, scale in (("a", "samples.npy", 1), ("b", "small.npy", 1000)):
        net.compile("--precision=int8", f"--calibrate=x={file}")
        (wanted[entry],) = tfc.run({"x": x / scale}, ["y"])
    net.compile("--precision=int8", *flags.split())
    for entry, scale in (("a", 1), ("b", 1000)):
        assert np.array_equal(tfc.run({"x": x / scale}, ["y"], "--entry", entry)[0], wanted[entry])


def test_one_set_of_samples_serves_every_entry(tfc):
    net = two_entries(tfc)
    net.compile(*INT8, "--entry=a", "--entry=b")
    plan = (tfc.folder / "model.plan").read_bytes()
    done = tfc.call("compile", net.model, "--entry=a", "--entry=b", *INT8)
    assert (tfc.folder / "model.plan").read_bytes() == plan
    assert "entry 'b': its samples serve the other entries too" in done.stderr


def test_an_entry_with_no_samples_takes_none_of_two_others(tfc):
    flags = "--entry=a --calibrate=x=samples.npy --entry=b --calibrate=x=small.npy --entry=c"
    refusal = tfc.refusal("compile", two_entries(tfc).model, "--precision=int8", *flags.split())
    assert "entry 'c': input 'x' has no samples" in refusal


def test_each_file_of_a_model_with_state_is_a_sequence(tfc):
    """The state is the sum of the inputs, so one long sequence would give it a far wider range."""
    steps = 4
    net = Network(tfc, 1, SIDE, SIDE, CHANNELS)
    declared = tfc.placeholder("total", *net.shape)[3]
    net.nodes += [
        tfc.constant("start", "float_val: 0", *net.shape),
        ("total", "VariableV2", [], declared),
        ("init", "Assign", ["total", "start"], {}),
        ("sum", "AddV2", ["total", "x"], {}),
        ("assigned", "Assign", ["total", "sum"], {}),
    ]
    net.last = "assigned"
    net.convolve(3, CHANNELS, 128)
    net.write()
    net.model = models.write(tfc.folder, net.nodes)
    (tfc.folder / "sequences").mkdir()
    for number in range(30):
        sequence = np.stack([net.more_samples(1)] * steps)
        np.save(tfc.folder / f"sequences/{number:02}.npy", sequence)

    x = net.more_samples(1)
    results = []
    for flags in ([], ["--precision=int8", "--calibrate=x=sequences"]):
        summary = net.compile("--output=y", "-o", "model.plan", *flags)
        results.append([tfc.run({"x": x}, ["y"], "--repeat", n + 1)[0] for n in range(steps)])
    assert "24 samples set aside from the other 96" in summary
    assert product_precisions(tfc) == ["int8"]
    errors = errors_by_row(results[1], results[0])
    assert errors.max() <= reported_error(summary) < 0.1
