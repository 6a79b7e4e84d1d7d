"""--stream, for each kind of model file, and with all that it combines with."""

import numpy as np
import pytest

from tests.helpers import models
from tests.helpers.networks import relative_rms
from tests.helpers.streams import check_close, compile_stream


@pytest.mark.parametrize("case", ["speech", "keras_layers", "keras_window"])
def test_a_stream_gives_tensorflows_answers(tfc, case):
    model, inputs, answers = compile_stream(tfc, case)
    check_close(tfc.run(inputs, answers, "--repeat=2"), answers)
    assert tfc.call("verify", model, *tfc.flags).stdout.count("differs by") == len(answers)


def test_a_quantized_model_streams_in_integers_from_its_zero_point(tfc):
    _, inputs, answers = compile_stream(tfc, "quantized_window")
    [y] = tfc.run(inputs, answers)
    assert np.abs(y.astype(int) - answers["y"]).max() <= 2
    plan = tfc.json("inspect", "model.plan")
    products = [step for step in plan["steps"] if "Convolution" in step["op"]]
    assert {step["precision"] for step in products} == {"int8"}
    assert {variable["dtype"] for variable in plan["state"]} <= {"int8", "uint8", "int64"}


def test_int8_is_calibrated_on_whole_signals(tfc):
    signals = np.random.default_rng(1).normal(size=(6, 83, 8, 1)).astype(np.float32)
    np.save(tfc.folder / "signals.npy", signals)
    flags = ["--precision=int8", "--calibrate=x=signals.npy"]
    _, inputs, answers = compile_stream(tfc, "keras_window", *flags)
    assert "int8" in tfc.json("inspect", "model.plan")["features"]
    assert 1e-4 < relative_rms(tfc.run(inputs, answers)[0], answers["y"]) < 0.1


def test_an_input_that_is_no_stream_has_one_sample_for_each_signal(tfc):
    _, inputs, _ = tfc.unpack("streams/speech")
    flags = ["--weights=f16"]
    for name, array in inputs.items():
        np.save(tfc.folder / f"{name}.npy", array)
        flags.append(f"--calibrate={name}={name}.npy")
    _, inputs, answers = compile_stream(tfc, "speech", *flags)
    for got, wanted in zip(tfc.run(inputs, answers), answers.values(), strict=True):
        assert relative_rms(got, wanted) < 0.01


def test_reports_give_each_ports_timing(tfc):
    model = tfc.write_model(*models.smoothed())
    flags = ["--input=x=1x8x1x1", "--stream=x=1", "--header=net.hpp"]
    summary = tfc.call("compile", model, *flags).stdout
    assert "time on axis 1, in multiples of 2" in summary
    assert "time on axis 1, rate 1 for 2 of 'x', delay 1, tail 1" in summary
    assert "2 more items flush it" in summary
    [y] = tfc.json("inspect", "model.plan")["outputs"]
    assert [y[key] for key in ("time_axis", "rate", "delay", "tail")] == [1, 1, 1, 1]
    header = (tfc.folder / "net.hpp").read_text()
    assert "delay_of_output_y" in header
    assert "read_state" not in header


def test_a_signal_may_end_within_a_frame(tfc):
    tfc.call("compile", tfc.write_model(*models.smoothed()), "--input=x=1x8x1x1", "--stream=x=-3")
    for length in (2, 10, 16):
        x = np.arange(length, dtype=np.float32).reshape(1, -1, 1, 1)
        np.testing.assert_allclose(tfc.run({"x": x}, ["y"])[0], models.smooth(x), rtol=1e-6)
    np.save(tfc.folder / "odd.npy", np.zeros((1, 9, 1, 1), np.float32))
    assert "9 items along axis 1, but the plan takes a multiple of 2" in tfc.refusal(
        "run", "model.plan", "--input=x=odd.npy"
    )


def test_entries_may_be_streams_of_different_frames_beside_a_whole_one(tfc):
    model = tfc.write_model(*models.smoothed())
    entries = ["--entry=whole", "--input=x=1x6x1x1"]
    for frame in (2, 8):
        entries += [f"--entry=of{frame}", f"--input=x=1x{frame}x1x1", "--stream=x=1"]
    tfc.call("compile", model, *entries)
    x = np.arange(12, dtype=np.float32).reshape(1, -1, 1, 1)
    for flags in ([], ["--entry=of8"]):
        np.testing.assert_allclose(tfc.run({"x": x}, ["y"], *flags)[0], models.smooth(x), rtol=1e-6)
    assert tfc.call("verify", model, *entries).stdout.count("differs by") == 3


def test_a_norm_over_time_is_refused_and_runs_on_a_window(tfc):
    model = tfc.write_model(*models.centred())
    flags = ["--input=x=3x2", "--stream=x=0"]
    refusal = tfc.refusal("compile", model, *flags)
    assert "node 'y' cannot stream: at each step it needs what node 'mean' makes" in refusal
    assert "--window x=N" in refusal
    assert not (tfc.folder / "model.plan").exists()

    notes = tfc.call("compile", model, *flags, "--window=x=12").stderr
    assert "from node 'mean' on the model runs on the stored window" in notes
    x = np.arange(30, dtype=np.float32).reshape(15, 2)
    [y] = tfc.run({"x": x}, ["y"])
    first = np.pad(x[:3], [(9, 0), (0, 0)])
    np.testing.assert_allclose(
        y[[0, -1]], [first - first.mean(0), x[3:] - x[3:].mean(0)], atol=1e-5
    )


def test_a_window_may_be_that_of_a_model_with_state(tfc):
    model = models.write(tfc.folder, models.streaming())
    flags = ["--input=x=1", "--stream=x=0", "--window=x=30", "--output=y"]
    assert "differs by" in tfc.call("verify", model, *flags).stdout


def test_labels_for_each_step_are_refused_and_their_numbers_stream(tfc):
    model = tfc.write_model(
        tfc.placeholder("x", -1, dtype="DT_INT32"),
        tfc.constant("labels", 'string_val: ["no", "yes"]', 2, dtype="DT_STRING"),
        ("ids", "Abs", ["x"], {}),
        ("y", "Gather", ["labels", "ids"], {}),
    )
    flags = ["--input=x=2", "--stream=x=0"]
    assert "output 'y': it has strings" in tfc.refusal("compile", model, *flags)
    tfc.call("compile", model, *flags, "--output=ids")
    assert tfc.run({"x": np.int32([0, -1, 1])}, ["ids"])[0].tolist() == [0, 1, 1]


def test_a_model_that_needs_one_length_says_how_to_give_it(tfc):
    model = tfc.write_model(
        tfc.placeholder("x", -1),
        tfc.constant("ramp", "float_val: [1, 2, 3, 4]", 4),
        ("y", "Mul", ["x", "ramp"], {}),
    )
    flags = ["--input=x=2", "--stream=x=0"]
    assert "give that with --window x=N" in tfc.refusal("compile", model, *flags)
    tfc.call("compile", model, *flags, "--window=x=4")
    [y] = tfc.run({"x": np.float32([1, 1, 2, 2])}, ["y"])
    assert y.tolist() == [[0, 0, 3, 4], [1, 2, 6, 8]]


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--stream=x=1"], 2, "give that of one frame"),
        (["--input=x=1x8x1x1", "--stream=x=4"], 2, "has 4 axes"),
        (["--input=x=1x0x1x1", "--stream=x=1"], 2, "at least 1 item"),
        (["--input=x=1x8x1x1", "--window=x=16"], 2, "add --stream x=AXIS"),
        (["--input=x=1x7x1x1", "--stream=x=1"], 1, "a multiple of 2 along axis 1, such as 6 or 8"),
        (["--input=x=1..2x8x1x1", "--stream=x=1"], 1, "only its frame may be a range"),
        (["--input=x=1x99999999x1x1", "--stream=x=1"], 1, "items in a frame"),
    ],
)
def test_wrong_flags_are_refused(tfc, flags, status, words):
    model = tfc.write_model(*models.smoothed())
    assert words in tfc.call("compile", model, *flags, status=status).stderr
