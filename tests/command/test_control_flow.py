"""Training leftovers, assertions and the limit on loops."""

import numpy as np


def training_graph(tfc, flag):
    return tfc.write_model(
        tfc.placeholder("x", 2),
        *flag,
        ("switch", "Switch", ["x", "training"], {}),
        ("shape", "Shape", ["switch:1"], {}),
        ("noise", "RandomUniform", ["shape"], {"dtype": "type: DT_FLOAT"}),
        ("noisy", "Mul", ["switch:1", "noise"], {}),
        ("y", "Merge", ["switch", "noisy"], {}),
    )


def test_a_live_random_op_names_the_input_that_switches_it_off(tfc):
    model = training_graph(tfc, [tfc.placeholder("training", dtype="DT_BOOL")])
    message = tfc.refusal("compile", model)
    assert "'noise'" in message
    assert "--set training=false" in message
    tfc.call("compile", model, "--set", "training=false")
    assert tfc.run({"x": np.float32([1, 2])}, ["y"])[0].tolist() == [1, 2]


def test_a_default_is_taken_with_a_note(tfc):
    attributes = {"dtype": "type: DT_BOOL", "shape": "shape {}"}
    flag = [
        tfc.constant("no", "bool_val: false", dtype="DT_BOOL"),
        ("training", "PlaceholderWithDefault", ["no"], attributes),
    ]
    assert "'training'" in tfc.call("compile", training_graph(tfc, flag)).stderr
    assert [port["name"] for port in tfc.json("inspect", "model.plan")["inputs"]] == ["x"]


def test_an_assert_fails_the_run_with_its_message(tfc):
    model = tfc.write_model(
        tfc.placeholder("is_fine", dtype="DT_BOOL"),
        tfc.constant("message", 'string_val: "all is not fine"', dtype="DT_STRING"),
        ("assertion", "Assert", ["is_fine", "message"], {}),
        ("y", "Identity", ["is_fine", "^assertion"], {}),
    )
    tfc.call("compile", model)
    assert tfc.run({"is_fine": np.array(True)}, ["y"])[0]
    np.save(tfc.folder / "no.npy", False)
    message = tfc.refusal("run", "model.plan", "--input", "is_fine=no.npy")
    assert "'assertion'" in message
    assert "all is not fine" in message


def test_a_loop_stops_at_the_callers_limit(tfc):
    frame = {"frame_name": 's: "loop"'}
    model = tfc.write_model(
        tfc.placeholder("x"),
        ("enter", "Enter", ["x"], frame),
        ("merge", "Merge", ["enter", "next"], {}),
        ("is_finite", "IsFinite", ["merge"], {}),
        ("goes_on", "LoopCond", ["is_finite"], {}),
        ("switch", "Switch", ["merge", "goes_on"], {}),
        ("square", "Square", ["switch:1"], {}),
        ("next", "NextIteration", ["square"], {}),
        ("y", "Exit", ["switch"], {}),
    )
    tfc.call("compile", model)
    # Seven squarings take 2 to infinity, and none takes 1 there.
    assert tfc.run({"x": np.float32(2)}, ["y"], "--max-iterations", 7)[0] == np.inf
    run = ["run", "model.plan", "--input", "x=in0.npy"]
    assert "6 iterations" in tfc.refusal(*run, "--max-iterations", 6)
    np.save(tfc.folder / "in0.npy", np.float32(1))
    assert "1000000 iterations" in tfc.refusal(*run)


def test_a_recurrent_layer_projects_its_input_outside_the_loop(tfc):
    tfc.compile_case("keras3_recurrent")
    rows = tfc.call("inspect", "model.plan").stdout.splitlines()
    assert sum(row.startswith("loop") for row in rows) == 3
    assert sum(row.startswith("  MatMul") for row in rows) == 3
