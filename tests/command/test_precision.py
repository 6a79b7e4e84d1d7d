"""Reduced precision: what it computes, what it reports, and the samples that it takes."""

import re

import numpy as np
import pytest

from tests.helpers.networks import (
    CHANNELS,
    INT8,
    SIDE,
    Network,
    block,
    product_precisions,
    reported_error,
)
from tests.helpers.sanitizers import too_slow_to_sanitize


@pytest.mark.parametrize(
    "flags", ["", "-O0", "--isa=avx2 --threads=3", "--no-winograd", "--onednn=always"]
)
@too_slow_to_sanitize
def test_int8_has_the_error_that_it_reports(tfc, flags):
    net = block(tfc).write()
    summary, error = net.error_with(net.more_samples(8), *INT8, *flags.split())
    assert "10 samples set aside from the other 30" in summary
    assert 0.003 < error < 0.035
    assert error < reported_error(summary) < 2 * error
    assert "int8" in product_precisions(tfc)
    features = set(tfc.json("inspect", "model.plan")["features"])
    assert features - {"multiply-add"} == {"check-finite", "int8"}
    assert ("multiply-add" in features) == (flags not in ("-O0", "--onednn=always"))


def test_int8_keeps_bytes_between_layers_in_a_quarter_of_the_size(tfc):
    net = block(tfc).write()
    net.compile("--no-winograd")
    whole = tfc.json("inspect", "model.plan")["weight_bytes"]
    net.compile(*INT8)
    plan = tfc.json("inspect", "model.plan")
    assert plan["weight_bytes"] < 0.35 * whole
    assert "portable" not in {step["kernel"] for step in plan["steps"]}
    assert all(step["op"].endswith(("Quantize", "Pool")) for step in plan["steps"][:-1])


def test_int8_gives_the_same_bits_on_any_threads(tfc):
    net = block(tfc).write()
    net.compile(*INT8)
    results = [tfc.run({"x": net.samples[:1]}, ["y"], "--threads", count)[0] for count in (1, 3)]
    assert np.array_equal(*results)


@pytest.mark.parametrize("flags", ["-O0", ""])
def test_bf16_needs_no_samples(tfc, flags):
    net = block(tfc).write()
    _, error = net.error_with(net.samples[:2], "--precision=bf16", "--no-winograd", *flags.split())
    assert 0.001 < error < 0.008
    assert "bf16" in product_precisions(tfc)
    assert tfc.json("inspect", "model.plan")["features"] == ["bf16"]


def test_an_image_of_bytes_goes_straight_into_the_first_layer(tfc):
    net = Network(tfc, 1, 32, 32, 3, dtype="DT_UINT8")
    net.add("Cast", DstT="type: DT_FLOAT")
    net.add("Sub", net.constant([123.7, 116.3, 103.5]))
    net.add("Mul", net.constant(1 / 58))
    net.convolve(5, 3, CHANNELS)
    net.write(net.generator.integers(256, size=(20, 32, 32, 3), dtype=np.uint8))
    # With AVX-512 but no VNNI, a layer of three channels gains nothing and stays in float32.
    _, error = net.error_with(net.samples[:2], *INT8, "--isa=avx2")
    assert error < 0.012
    (step,) = tfc.json("inspect", "model.plan")["steps"]
    assert step["precision"] == "int8"


def test_channels_of_unlike_sizes_are_equalised(tfc):
    sizes = np.geomspace(1, 30, CHANNELS)
    net = Network(tfc, 1, SIDE, SIDE, CHANNELS)
    net.add("Tanh")
    net.add("Mul", net.constant(sizes))
    net.add("Abs")
    net.add("RealDiv", net.constant(sizes))
    net.convolve(1, CHANNELS, 128)
    net.write()
    _, error = net.error_with(net.samples[:4], *INT8)
    assert error < 0.015


def test_a_channel_that_is_quiet_in_the_samples_may_be_loud_later(tfc):
    net = Network(tfc, 1, SIDE, SIDE, CHANNELS)
    net.convolve(3, CHANNELS, 128)
    samples = np.float32(net.generator.normal(0, 1, (20, SIDE, SIDE, CHANNELS)))
    net.write(np.float32(samples * np.tile([1, 0.1], CHANNELS // 2)))
    _, error = net.error_with(samples[:4], *INT8)
    assert error < 0.02


def test_rows_of_unlike_sizes_take_their_ranges_at_run_time(tfc):
    net = Network(tfc, 64, 128)
    net.dense(128, 128)
    samples = net.generator.normal(0, 1, (64 * 10, 128))
    samples[::64] *= 8
    net.write(np.float32(samples))
    _, error = net.error_with(net.samples[:64] * 5, *INT8)
    assert error < 0.02
    assert product_precisions(tfc) == ["int8"]


def with_a_fragile_layer(tfc):
    """The last layer takes small differences of large inputs."""
    net = block(tfc)
    net.add("Tanh")
    net.add("AddV2", net.constant(90.0))
    net.add("Abs")
    weights = net.generator.normal(0, 0.2, (1, 1, CHANNELS, 64))
    net.add(
        "Conv2D",
        net.constant(weights - weights.mean(2, keepdims=True)),
        name="fragile",
        strides="list { i: [1, 1, 1, 1] }",
        padding='s: "SAME"',
    )
    return net.write()


def test_max_error_takes_back_the_harmful_layer(tfc):
    net = with_a_fragile_layer(tfc)
    assert reported_error(net.compile(*INT8, "--max-error=inf")) > 0.06
    summary, error = net.error_with(net.more_samples(8), *INT8, "--max-error=0.05")
    assert error <= 0.05
    assert re.search(r"keeps \d products? in f32: 'fragile'", summary)
    assert "int8" in product_precisions(tfc)
    assert net.error_with(net.samples[:1], *INT8, "--max-error=1e-5")[1] < 1e-5


def test_verify_shows_where_the_error_arises(tfc):
    net = with_a_fragile_layer(tfc)
    table = tfc.call("verify", net.model, *INT8, "--max-error=inf").stdout
    effects = re.findall(r"int8 +[\d.]+ +([\d.]+) +(.*)", table)
    assert "fragile" in max(effects, key=lambda effect: float(effect[0]))[1]


@pytest.mark.parametrize(
    ("last", "output", "are_scores"),
    [
        ("Softmax", "y", True),
        ("LogSoftmax", "y", True),
        ("Identity", "logits", True),
        ("Identity", "y", False),
        ("Sigmoid", "y", False),
    ],
)
def test_only_class_scores_get_their_agreement(tfc, last, output, are_scores):
    net = block(tfc)
    net.add("Mean", net.constant([1, 2], "DT_INT32"))
    net.dense(CHANNELS, 10)
    net.add(last, name="logits")
    summary = net.write().compile(*INT8, f"--output={output}")
    assert bool(re.search(r"the best class agrees in \d+%", summary)) == are_scores


def test_samples_may_be_a_folder_or_float64(tfc):
    net = block(tfc).write()
    net.compile(*INT8)
    plan = (tfc.folder / "model.plan").read_bytes()
    (tfc.folder / "each").mkdir()
    for number, sample in enumerate(net.samples):
        np.save(tfc.folder / f"each/{number:02}.npy", np.asfortranarray(sample, np.float64))
    net.compile("--precision=int8", "--calibrate=x:0=each", "--depfile=model.d")
    assert (tfc.folder / "model.plan").read_bytes() == plan
    assert "each/39.npy" in (tfc.folder / "model.d").read_text()


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda x: x[:, 1:], "stack samples of that shape"),
        (lambda x: x[:0], "has no samples"),
        (np.ones_like, "all equal"),
        (lambda x: np.where(x > 3, np.nan, x), "NaN or an infinity"),
        (lambda x: x[:19], "19 of the 20 that are needed; give --calibrate more"),
        (lambda x: x.astype(np.uint8), "astype('float32')"),
    ],
)
def test_useless_samples_are_refused(tfc, spoil, words):
    net = block(tfc).write()
    np.save(tfc.folder / "samples.npy", spoil(net.samples))
    assert words in tfc.refusal("compile", net.model, *INT8)
    assert not (tfc.folder / "model.plan").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--precision=int8", "add --calibrate x=FILE.npy"),
        ("--precision=int8 --calibrate=x=absent.npy", "absent.npy"),
        ("--precision=int8 --calibrate=image=samples.npy", "the inputs are: x"),
        ("--calibrate=x=samples.npy", "add --precision int8"),
        ("--precision=int8 --max-error=0.1", "add --calibrate"),
        ("--keep=first", "add --precision int8"),
    ],
)
def test_incomplete_flags_get_the_remedy(tfc, flags, words):
    assert words in tfc.refusal("compile", block(tfc).write().model, *flags.split())


@pytest.mark.parametrize("flags", ["", "-O0", "--isa=avx2"])
def test_a_model_trained_for_bytes_runs_in_integers(tfc, flags):
    tfc.check_answers(
        *tfc.compile_case("trained_for_quantization", "--precision=int8", *flags.split())
    )
    assert set(product_precisions(tfc)) == {"int8"}


def test_a_model_trained_for_bytes_is_told_of_int8(tfc):
    model, _, _ = tfc.unpack("trained_for_quantization")
    assert "--precision int8 runs those layers in integers" in tfc.call("compile", model).stderr


@pytest.mark.parametrize(
    "case", ["integer_dense", "integer_convolution", "quantized_products", "quantized_fusions"]
)
def test_a_models_own_integer_products_run_on_generated_kernels(tfc, case):
    tfc.compile_case(case)
    steps = tfc.json("inspect", "model.plan")["steps"]
    products = [step for step in steps if "Convolution" in step["op"] or "MatMul" in step["op"]]
    assert {(step["precision"], step["kernel"][:4]) for step in products} == {("int8", "jit.")}
