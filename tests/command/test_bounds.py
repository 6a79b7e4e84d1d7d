"""Sizes are bounded by what a run can need. The graphs are in fixtures/bound_graphs.py."""

import re

import numpy as np
import pytest

from tests.helpers.sanitizers import too_slow_to_sanitize

INT = {"dtype": "DT_INT32"}


def compiled(tfc, case, *flags):
    tfc.compile_case(case, *flags)
    return tfc.json("inspect", "model.plan")


@pytest.mark.parametrize(
    ("case", "largest_input"),
    [("shifted_windows", 2 * 256 * 256 * 4 * 4), ("letterboxes", 1080 * 1920 * 3 * 4)],
)
@too_slow_to_sanitize
def test_the_arena_is_a_few_times_the_largest_input(tfc, case, largest_input):
    assert compiled(tfc, case)["arena_bytes"] < 6 * largest_input


@pytest.mark.parametrize(
    ("case", "op"),
    [("long_filters", "Convolution"), ("long_filters", "Pool"), ("filtered_resizes", "Resize")],
)
def test_ranged_steps_keep_their_generated_kernels(tfc, case, op):
    kernels = {step["kernel"] for step in compiled(tfc, case)["steps"] if op in step["op"]}
    assert kernels
    assert all(kernel.startswith("jit.") for kernel in kernels), kernels


def write_moving_slice(tfc, *readers):
    """The node "slice" is x[i:i + 4]."""
    return tfc.write_model(
        tfc.placeholder("x", 6),
        tfc.placeholder("i", 1, **INT),
        tfc.constant("one", "int_val: 1", 1, **INT),
        tfc.constant("four", "int_val: 4", 1, **INT),
        ("end", "AddV2", ["i", "four"], {}),
        ("slice", "StridedSlice", ["x", "i", "end", "one"], {}),
        *readers,
    )


def slice_from(start):
    return {"x": np.arange(6, dtype=np.float32), "i": np.int32([start])}


def test_a_moving_slice_is_shortened_at_the_edge(tfc):
    summary = tfc.call("compile", write_moving_slice(tfc), "--output=slice").stdout
    assert "float32 0..4" in summary
    for start in range(-8, 8):
        (got,) = tfc.run(slice_from(start), ["slice"])
        assert got.tolist() == list(range(6))[start : start + 4]


def test_a_moving_slice_stays_fixed_where_a_shorter_one_would_fail(tfc):
    model = write_moving_slice(tfc, ("y", "Reshape", ["slice", "four"], {}))
    assert ".." not in tfc.call("compile", model, "--output=y", "--output=slice").stdout
    assert tfc.run(slice_from(1), ["y"])[0].tolist() == [1, 2, 3, 4]


def test_a_moving_slice_stays_fixed_in_a_loop_that_keeps_it_inside(tfc):
    steps = compiled(tfc, "steps_through_a_sequence")["steps"]
    assert not any("Measure" in step["op"] for step in steps)


def test_a_moving_slice_stays_fixed_with_a_note_where_an_op_needs_that(tfc):
    model = write_moving_slice(tfc, ("y", "Squeeze", ["slice"], {}))
    assert "'slice' keeps its length" in tfc.call("compile", model, "--output=y").stderr
    assert tfc.run(slice_from(2), ["y"])[0].tolist() == [2, 3, 4, 5]


def test_a_huge_arena_comes_with_a_bound_that_shrinks_it(tfc):
    model = tfc.write_model(
        tfc.placeholder("x", 16_000, dtype="DT_BOOL"),
        ("places", "Where", ["x"], {}),
        ("floats", "Cast", ["places"], {"DstT": "type: DT_FLOAT"}),
        ("pairs", "MatMul", ["floats", "floats"], {"transpose_b": "b: true"}),
        tfc.constant("axes", "int_val: [0, 1]", 2, **INT),
        ("y", "Sum", ["pairs", "axes"], {}),
    )
    note = tfc.call("compile", model).stderr
    assert "node 'places' may reach 16000" in note
    before = tfc.json("inspect", "model.plan")["arena_bytes"]
    (advised,) = re.findall(r"--bound (\S+)", note)
    assert "arena" not in tfc.call("compile", model, f"--bound={advised}").stderr
    assert tfc.json("inspect", "model.plan")["arena_bytes"] < before / 50
    assert tfc.run({"x": np.arange(16_000) < 3}, ["y"])[0] == 9


def test_a_refusal_names_the_sizes_that_do_not_fit(tfc):
    model = tfc.write_model(
        tfc.placeholder("a", -1), tfc.placeholder("b", -1), ("y", "AddV2", ["a", "b"], {})
    )
    tfc.call("compile", model, "--dim=n=1..4", "--input=a=n", "--input=b=1..4")
    np.save(tfc.folder / "a.npy", np.ones(2, np.float32))
    np.save(tfc.folder / "b.npy", np.ones(3, np.float32))
    refusal = tfc.refusal("run", "model.plan", "--input=a=a.npy", "--input=b=b.npy")
    assert "cannot broadcast [n = 1..4] to [" in refusal
    assert "b[0]" in refusal


@pytest.mark.parametrize("rows", ["1..800", "0..800"])
def test_an_output_too_large_to_hold_is_refused_and_a_bound_helps(tfc, rows):
    model = tfc.write_model(
        tfc.placeholder("x", -1, 4),
        tfc.placeholder("shape", 4, **INT),
        ("y", "Reshape", ["x", "shape"], {}),
    )
    refusal = tfc.refusal("compile", model, f"--input=x={rows}x4")
    assert "'y'" in refusal
    assert "--bound N" in refusal
    tfc.call("compile", model, f"--input=x={rows}x4", "--bound=8")
    inputs = {"x": np.ones((6, 4), np.float32), "shape": np.int32([2, -1, 3, 1])}
    assert tfc.run(inputs, ["y"])[0].shape == (2, 4, 3, 1)
