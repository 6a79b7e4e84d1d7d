""".tflite files give LiteRT's stored answers, and take the flags that other models do."""

import re

import numpy as np
import pytest

from tests.helpers.tflite_cases import check_bounds, load_case, path_of

OP_CASES = ("floats", "hybrids", "integers", "strings", "converted")


def compile_case(tfc, case, *flags):
    return tfc.call("compile", path_of(case), "-o", "model.plan", *flags)


def check_case(tfc, case, *flags):
    """The answers are those of a third run, so that state shows."""
    inputs, bounds = load_case(case)
    compile_case(tfc, case, *flags)
    check_bounds(tfc.run(inputs, bounds, "--repeat=3"), bounds)


@pytest.mark.parametrize("case", OP_CASES)
def test_each_op_gives_what_litert_does(tfc, case):
    check_case(tfc, case, "--isa=native")


def test_flex_ops_on_strings_give_what_tensorflow_does(tfc):
    check_case(tfc, "flex_text", "--input=x=1..8x1", "--isa=native")


def test_strings_that_lie_past_their_buffer_are_refused(tfc):
    whole = path_of("flex_text").read_bytes()
    # The constant with one empty string, at which the sentences are split.
    intact, damaged = (np.int32([1, 12, end]).tobytes() for end in (12, 1000))
    assert intact in whole
    (tfc.folder / "model.tflite").write_bytes(whole.replace(intact, damaged))
    assert "its strings are cut short" in tfc.refusal("compile", "model.tflite")


def test_each_op_is_documented_and_has_a_stored_answer(tfc):
    table = tfc.call("ops", "--tflite").stdout
    documented = (tfc.root / "docs/tflite.md").read_text()
    assert table in documented, "replace the table in docs/tflite.md by `tfc ops --tflite`"
    stored = {op for case in OP_CASES for op in np.load(path_of(case).with_suffix(".npz"))["ops"]}
    assert set(re.findall(r"`(\w+)`", table)) <= stored


def test_quantized_ports_tell_their_scales(tfc):
    summary = compile_case(tfc, "classifier").stdout
    assert re.search(r"image +uint8 1x8 +scale 0.015625, zero point 128", summary)
    assert re.search(r"scores +int8 1x3 +scale 0.00390625, zero point -128", summary)
    for path in (path_of("classifier"), "model.plan"):
        report = tfc.json("inspect", path)
        ports = [*report["inputs"], *report["outputs"]]
        assert [(p["scale"], p["zero_point"]) for p in ports] == [(1 / 64, 128), (1 / 256, -128)]
        assert "scale 0.015625, zero point 128" in tfc.call("inspect", path).stdout
    inputs, bounds = load_case("classifier")
    check_bounds(tfc.run(inputs, bounds), bounds)


def test_a_cut_keeps_its_scale_and_the_halves_give_the_whole(tfc):
    inputs, bounds = load_case("classifier")
    said = r"hidden +int8 1x12 +scale 0.0078125, zero point -128"
    assert re.search(said, compile_case(tfc, "classifier", "--output=hidden").stdout)
    (hidden,) = tfc.run(inputs, ["hidden"])
    cut = ("--input=hidden", "--output=scores")
    assert re.search(said, compile_case(tfc, "classifier", *cut).stdout)
    check_bounds(tfc.run({"hidden": hidden}, bounds), bounds)


def test_a_pinned_input_is_no_port(tfc):
    inputs, bounds = load_case("perceptron")
    summary = compile_case(tfc, "perceptron", f"--set=gain={inputs.pop('gain')}").stdout
    assert "gain" not in summary
    assert "scale" not in summary
    check_bounds(tfc.run(inputs, bounds), bounds)


@pytest.mark.parametrize("flags", [["--weights=int8"], ["--precision=int8", "--calibrate=x=x.npy"]])
def test_a_float_file_can_be_reduced(tfc, flags):
    inputs, bounds = load_case("perceptron")
    samples = np.random.default_rng(0).uniform(-1.5, 1.5, [40, 64])
    np.save(tfc.folder / "x.npy", np.float32(samples))
    compile_case(tfc, "perceptron", f"--set=gain={inputs.pop('gain')}", *flags)
    (got,), wanted = tfc.run(inputs, bounds), bounds["y"][0]
    assert 1e-4 < np.linalg.norm(got - wanted) / np.linalg.norm(wanted) < 0.03


def test_a_quantized_file_takes_no_other_precision(tfc):
    refusal = tfc.refusal("compile", path_of("classifier"), "--precision=bf16")
    assert "quantized already" in refusal


def test_verify_takes_a_quantized_file(tfc):
    assert "scores" in tfc.call("verify", path_of("classifier")).stdout


def test_signatures_are_entries_and_open_extents_are_ranges(tfc):
    assert "--signature decode" in tfc.refusal("compile", path_of("signatures"))
    inputs, bounds = load_case("signatures")
    compile_case(tfc, "signatures", "--entry=encode", "--entry=decode", "--input=rows=1..5x6")
    check_bounds(tfc.run(inputs, bounds, "--entry=decode"), bounds)
    report = tfc.json("inspect", "model.plan", "--entry=encode")
    assert report["inputs"] == [{"name": "rows", "dtype": "float32", "shape": [1, 6]}]


def test_a_custom_op_is_refused_by_name_with_cuts_that_work(tfc):
    inputs, values = load_case("custom_op")
    refusal = tfc.refusal("compile", path_of("custom_op"))
    assert "custom op Mystery" in refusal
    assert "'secret'" in refusal
    cuts = re.findall(r"them with (--.*)$", refusal, re.MULTILINE)
    assert len(cuts) == 2
    given = inputs | {name: x[0] for name, x in values.items()}
    for cut in cuts:
        compile_case(tfc, "custom_op", *cut.split())
        report = tfc.json("inspect", "model.plan")
        bounds = {port["name"]: values[port["name"]] for port in report["outputs"]}
        check_bounds(
            tfc.run({p["name"]: given[p["name"]] for p in report["inputs"]}, bounds), bounds
        )
    compile_case(tfc, "custom_op", "--output=plain")
    check_bounds(tfc.run(inputs, ["plain"]), {"plain": values["plain"]})


def test_random_values_and_soft_suppression_can_be_cut_off(tfc):
    refusal = tfc.refusal("compile", path_of("refused_ops"))
    assert "RANDOM_STANDARD_NORMAL" in refusal
    assert "--input noise=2" in refusal
    refusal = tfc.refusal("compile", path_of("refused_ops"), "--input=noise=2")
    assert "soft suppression is not supported; give the boxes and the scores as --output" in refusal
    compile_case(tfc, "refused_ops", "--input=noise=2", "--output=noisy")
    (noisy,) = tfc.run({"x": np.float32([1, 2]), "noise": np.float32([4, 8])}, ["noisy"])
    assert noisy.tolist() == [5, 10]


@pytest.mark.parametrize("damage", ["cut short", "root", "header only"])
def test_a_damaged_file_is_refused(tfc, damage):
    whole = path_of("perceptron").read_bytes()
    damaged = {"cut short": whole[:-100], "root": b"\xff" * 4 + whole[4:], "header only": whole[:8]}
    (tfc.folder / "model.tflite").write_bytes(damaged[damage])
    assert "model.tflite: the file is damaged or truncated" in tfc.refusal(
        "compile", "model.tflite"
    )


def test_buffers_after_the_flatbuffer_must_be_there(tfc):
    (tfc.folder / "model.tflite").write_bytes(path_of("hybrids").read_bytes()[:-2])
    assert "a buffer lies past its end" in tfc.refusal("compile", "model.tflite")
