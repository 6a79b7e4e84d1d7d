"""`--weights`: what is stored narrow, the error that the summary states, and the limit on it."""

import re

import numpy as np
import pytest

from tests.helpers.cpus import HOST_ISAS
from tests.helpers.networks import INT8, Network, errors_by_row, relative_rms, reported_error
from tests.helpers.sanitizers import too_slow_to_sanitize

WIDTH = 128
#: Each format's bits for a weight, and the error that it stays within on random weights.
FORMATS = {"f16": (16, 0.0005), "bf16": (16, 0.004), "int8": (8, 0.012), "int4": (4.5, 0.15)}
SAMPLES = "--calibrate=x=samples.npy"


def weight_bytes(tfc):
    return tfc.json("inspect", "model.plan")["weight_bytes"]


def two_layers(tfc, rows=1):
    net = Network(tfc, rows, WIDTH)
    net.dense(WIDTH, WIDTH, name="first")
    net.add("Tanh")
    net.dense(WIDTH, WIDTH, name="second")
    return net


def embedding(tfc, width=64, *, has_product=False):
    net = Network(tfc, 6, dtype="DT_INT32")
    table = net.weights(400, width, fan_in=2)
    net.nodes.append(("table/rows", "Gather", [table, "x"], {}))
    net.last = "table/rows"
    if has_product:
        net.dense(width, WIDTH)
    return net.write(net.generator.integers(0, 400, 240, np.int32))


@pytest.mark.parametrize("rows", [1, 24])
@pytest.mark.parametrize("weights", FORMATS)
@too_slow_to_sanitize
def test_weights_shrink_and_the_summary_tells_the_error(tfc, weights, rows):
    bits, bound = FORMATS[weights]
    net = two_layers(tfc, rows).write()
    inputs = net.generator.normal(size=(24, WIDTH)).astype(np.float32)[: 4 * rows]
    summary, error = net.error_with(inputs, f"--weights={weights}")
    assert bound / 4 < error < reported_error(summary) < 1.5 * bound
    assert "random inputs" in summary
    assert re.search(rf"2 tensors in {weights}: .* in place of 131.1 kB, which saves", summary)
    assert weight_bytes(tfc) <= 2 * WIDTH * (WIDTH * bits / 8 + 4)
    for isa in HOST_ISAS:
        facts = tfc.json("inspect", "model.plan", f"--max-isa={isa}")
        assert {step["kernel"] for step in facts["steps"]} == {"jit.narrow_matmul"}
        assert {variant["bytes_packed_at_load"] for variant in facts["variants"]} == {0}


@pytest.mark.parametrize("weights", FORMATS)
def test_each_kind_of_product_and_table(tfc, weights):
    inputs, answers = tfc.compile_case("narrow_weights", f"--weights={weights}")
    optimized = tfc.run(inputs, answers)
    for got, wanted in zip(optimized, answers.values(), strict=True):
        assert relative_rms(got, wanted) < FORMATS[weights][1]
    assert weight_bytes(tfc) < 0.6 * 4 * 55_000
    assert "portable" not in {
        s["kernel"] for s in tfc.json("inspect", "model.plan")["steps"] if "Conv" in s["op"]
    }
    tfc.compile_case("narrow_weights", f"--weights={weights}", "-O0")
    for got, wanted in zip(tfc.run(inputs, answers), answers.values(), strict=True):
        assert relative_rms(got, wanted) < FORMATS[weights][1]


def test_a_filter_that_winograd_takes_is_narrow_in_the_file_alone(tfc):
    net = Network(tfc, 1, 16, 16, 64)
    net.convolve(3, 64, 64)
    net.write()
    for flags, kernel in (([], "jit.winograd"), (["--no-winograd"], "jit.window")):
        summary, error = net.error_with(net.samples[:1], "--weights=int4", *flags)
        assert error < FORMATS["int8"][1]
        assert "1 tensor in int8" in summary
        assert ("1 filter is narrow only in the file" in summary) == (not flags)
        assert tfc.json("inspect", "model.plan")["steps"][0]["kernel"].startswith(kernel)
        assert weight_bytes(tfc) < 9 * 64 * 64 + 1024


def test_small_tensors_and_depthwise_filters_stay(tfc):
    net = Network(tfc, 1, 6, 6, 512)
    net.convolve(3, 512, 1, "DepthwiseConv2dNative")
    net.convolve(1, 512, 4)
    summary, error = net.write().error_with(net.samples[:1], "--weights=int4")
    assert error == 0
    assert "--weights int4 changes nothing" in summary


@pytest.mark.parametrize("width", [20, 64, 75])
@pytest.mark.parametrize("weights", FORMATS)
def test_tables(tfc, weights, width):
    net = embedding(tfc, width)
    summary, error = net.error_with(net.samples[:12], f"--weights={weights}")
    stored = "int8" if weights == "int4" and width < 32 else weights
    bits, bound = FORMATS[stored]
    assert bound / 4 < error < bound
    assert f"1 tensor in {stored}" in summary
    assert weight_bytes(tfc) < 400 * ((width + 21) * bits / 8 + 5)
    np.save(tfc.folder / "beyond.npy", np.full(6, 400, np.int32))
    assert "index 400 is not in [0, 400)" in tfc.refusal(
        "run", "model.plan", "--input=x=beyond.npy"
    )


@pytest.mark.parametrize(("flags", "table"), [(INT8, "int8"), (["--precision=bf16"], "bf16")])
def test_a_reduced_precision_narrows_tables_too(tfc, flags, table):
    net = embedding(tfc, has_product=True)
    summary, error = net.error_with(net.samples[:12], *flags)
    assert f"1 tensor in {table}" in summary
    assert error < reported_error(summary) < 0.03
    assert weight_bytes(tfc) < (400 * 64 + 64 * WIDTH) * FORMATS[table][0] / 8 + 4096
    assert "--keep keeps 1 tensor wider: 'table/rows'" in net.compile(*flags, "--keep=table")


def test_the_narrower_of_weights_and_precision_takes_a_matrix(tfc):
    net = two_layers(tfc, 24).write()
    assert "2 tensors in int4" in net.compile(*INT8, "--weights=int4", "--max-error=inf")
    assert "2 of 2 products in int8" in net.compile(*INT8, "--weights=f16")


def test_products_in_loops_and_branches_and_on_the_left(tfc):
    net = Network(tfc, 1, WIDTH)
    looped, branched, left = (net.weights(WIDTH, WIDTH, fan_in=WIDTH) for _ in range(3))
    frame = {"frame_name": 's: "loop"'}
    invariant = frame | {"is_constant": "b: true"}
    net.nodes += [
        tfc.constant("zero", "float_val: 0"),
        tfc.constant("limit", "float_val: 100"),
        tfc.constant("axes", "int_val: [0, 1]", 2, dtype="DT_INT32"),
        ("start", "Enter", ["x"], frame),
        *((f"{name}_in", "Enter", [name], invariant) for name in (looped, "limit", "axes")),
        ("value", "Merge", ["start", "next"], {}),
        ("largest", "Max", ["value", "axes_in"], {}),
        ("is_less", "Less", ["largest", "limit_in"], {}),
        ("goes_on", "LoopCond", ["is_less"], {}),
        ("switch", "Switch", ["value", "goes_on"], {}),
        ("grown", "MatMul", ["switch:1", f"{looped}_in"], {}),
        ("next", "NextIteration", ["grown"], {}),
        ("done", "Exit", ["switch"], {}),
        ("total", "Sum", ["x", "axes"], {}),
        ("is_positive", "Greater", ["total", "zero"], {}),
        ("branch", "Switch", ["done", "is_positive"], {}),
        ("taken", "MatMul", ["branch:1", branched], {}),
        ("joined", "Merge", ["branch", "taken"], {}),
        ("column", "MatMul", [left, "joined"], {"transpose_b": "b: true"}),
    ]
    net.last = "column"
    summary, error = net.write().error_with(net.samples[:1], "--weights=f16", "--output=y")
    assert "3 tensors in f16" in summary
    assert 0 < error < 0.003
    assert "2 tensors in int8" in net.compile("--weights=int8", "--keep=grown", "--output=y")


def test_weights_that_come_in_16_bits_stay_so_in_memory(tfc):
    net = Network(tfc, 1, WIDTH)
    values = np.float16(net.generator.normal(size=(WIDTH, WIDTH)))
    bits = f"half_val: {values.view(np.uint16).ravel().tolist()}"
    net.nodes += [
        tfc.constant("halves", bits, WIDTH, WIDTH, dtype="DT_HALF"),
        ("floats", "Cast", ["halves"], {"DstT": "type: DT_FLOAT"}),
    ]
    net.add("MatMul", "floats")
    assert "error" not in net.write().compile()
    facts = tfc.json("inspect", "model.plan")
    assert [step["kernel"] for step in facts["steps"]] == ["jit.narrow_matmul"]
    assert "narrow-weights" not in facts["features"]
    assert facts["weight_bytes"] == values.nbytes
    x = net.samples[:1]
    assert relative_rms(net.answers(x)[0], x @ np.float32(values)) < 1e-6


def test_samples_weigh_the_error_by_the_activations(tfc):
    net = Network(tfc, 16, WIDTH)
    net.dense(WIDTH, WIDTH)
    loudness = np.where(np.arange(WIDTH) % 16 == 3, 30, 1).astype(np.float32)
    net.write(net.more_samples(64) * loudness)
    others = net.more_samples(16) * loudness
    blind = net.error_with(others, "--weights=int4")[1]
    assert net.error_with(others, "--weights=int4", SAMPLES)[1] < 0.7 * blind


def test_the_limit_keeps_the_most_harmful_tensor_wider(tfc):
    net = Network(tfc, 16, WIDTH)
    net.dense(WIDTH, WIDTH, name="loud")
    net.last = "x"
    net.add("MatMul", net.weights(WIDTH, WIDTH, fan_in=400 * WIDTH), name="quiet")
    net.add("AddV2", "loud")
    net.write().compile()
    others = net.more_samples(16)
    exact = net.answers(others)[0]
    for limit, formats in ((0.02, "1 tensor in int4 and 1 in int8"), (0.002, "1 tensor in int8")):
        summary = net.compile("--weights=int4", SAMPLES, f"--max-error={limit}")
        assert formats in summary
        assert re.search(r"--max-error keeps \d tensors? wider: .*'loud'", summary)
        assert np.quantile(errors_by_row(net.answers(others)[0], exact), 0.9) <= limit
        assert reported_error(summary) <= limit


def test_a_channel_of_tiny_weights_is_not_rounded_away(tfc):
    net = Network(tfc, 4, WIDTH)
    sizes = np.float32(10.0 ** (np.arange(WIDTH) % 7))
    net.add("MatMul", net.constant(net.generator.normal(size=(WIDTH, WIDTH)) / sizes[:, None]))
    net.write()
    assert net.error_with(net.samples[:4] * sizes, "--weights=int8")[1] < 0.03


@pytest.mark.parametrize(("weights", "value"), [("f16", 1e6), ("int8", np.inf), ("int4", np.nan)])
def test_a_weight_that_the_format_cannot_hold_keeps_its_tensor(tfc, weights, value):
    net = Network(tfc, 1, WIDTH)
    matrix = net.generator.normal(size=(WIDTH, WIDTH))
    matrix[5, 7] = value
    net.add("MatMul", net.constant(matrix), name="wild")
    summary = net.write().compile(f"--weights={weights}")
    assert "a value beyond the format's range keeps 1 tensor wider: 'wild'" in summary
    assert weight_bytes(tfc) == 4 * WIDTH * WIDTH


def test_a_product_before_a_logarithm_stays(tfc):
    net = Network(tfc, 1, WIDTH)
    net.dense(WIDTH, WIDTH, name="spectrum")
    net.add("Square")
    net.add("Log")
    summary = net.write().compile("--weights=int8")
    assert "a logarithm, a root or a divisor keeps 1 tensor wider: 'spectrum'" in summary


def test_a_model_that_refuses_random_inputs(tfc):
    net = two_layers(tfc)
    net.nodes += [
        tfc.constant("least", "float_val: 50"),
        tfc.constant("axes", "int_val: [0, 1]", 2, dtype="DT_INT32"),
        ("largest", "Max", ["x", "axes"], {}),
        ("is_loud", "Greater", ["largest", "least"], {}),
        ("check", "Assert", ["is_loud", "x"], {}),
    ]
    net.add("Identity", "^check")
    summary = net.write(100 * net.more_samples(20)).compile("--weights=int8")
    assert "random inputs cannot tell the error of the outputs" in summary
    assert "node 'check'" in summary
    assert "their own error is 0.00" in summary
    assert reported_error(net.compile("--weights=int8", SAMPLES)) < 0.1


def test_verify_shows_the_error(tfc):
    report = tfc.call("verify", two_layers(tfc).write().model, "--weights=int8").stdout
    assert "2 tensors in int8" in report
    assert 0 < reported_error(report) < 0.02
