"""What `tfc compile` says about slow steps, and the size of plans with 16-bit weights."""

import numpy as np
import pytest


def model_of(tfc, op, size):
    return tfc.write_model(
        tfc.placeholder("x", size, 256),
        tfc.constant("w", "float_val: 0.5", 256, 8),
        ("product", "MatMul", ["x", "w"], {}),
        ("function", op, ["x"], {}),
    )


def test_a_slow_step_is_named(tfc):
    note = tfc.call("compile", model_of(tfc, "Lgamma", 512)).stderr
    assert "% of the time" in note
    assert "Lgamma at 'function'" in note
    assert "product" not in note


@pytest.mark.parametrize(("op", "size"), [("Sin", 512), ("Lgamma", 1)])
def test_fast_or_tiny_steps_get_no_note(tfc, op, size):
    assert tfc.call("compile", model_of(tfc, op, size)).stderr == ""


@pytest.mark.parametrize(("dtype", "one_half"), [("DT_HALF", 0x3800), ("DT_BFLOAT16", 0x3F00)])
def test_weights_stay_narrow(tfc, dtype, one_half):
    window = {"strides": "list { i: [1, 1, 1, 1] }", "padding": 's: "SAME"'}
    model = tfc.write_model(
        tfc.placeholder("x", 1, 32, 32, 64),
        ("narrow", "Cast", ["x"], {"DstT": f"type: {dtype}"}),
        tfc.constant("w", f"half_val: {one_half}", 3, 3, 64, 64, dtype=dtype),
        ("convolved", "Conv2D", ["narrow", "w"], window),
        ("y", "Cast", ["convolved"], {"DstT": "type: DT_FLOAT"}),
    )
    tfc.call("compile", model)
    plan = tfc.json("inspect", "model.plan")
    assert plan["weight_bytes"] == 3 * 3 * 64 * 64 * 2
    assert "portable" not in {step["kernel"] for step in plan["steps"]}
    [y] = tfc.run({"x": np.ones((1, 32, 32, 64), np.float32)}, ["y"])
    assert (y[0, 0, 0, 0], y[0, 0, 5, 1], y[0, 5, 5, 63]) == (128, 192, 288)
