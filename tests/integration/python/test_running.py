"""Plans and contexts on NumPy's arrays."""

import resource
import sys
import tracemalloc

import numpy as np
import pytest
import tfc
from numpy.testing import assert_array_equal

from tests.helpers import models, tolerances
from tests.helpers.command_line import ROOT, Command

X = np.arange(8, dtype=np.float32).reshape(2, 4)


@pytest.fixture
def doubling(compiled):
    return compiled(models.scaled(2), inputs={"x": (2, 4)}, outputs=["y", "z"])


@pytest.fixture
def ranged(compiled):
    return compiled(models.scaled(2), inputs={"x": ("0..5", 4)}, outputs=["y", "z"])


@pytest.mark.parametrize(
    "case",
    ["application", "detections", "ranged_sequences", "resource_variables", "transformer_onednn"],
)
def test_a_kept_plan_gives_tensorflows_answers(case, tmp_path):
    _, inputs, answers = Command(tmp_path).unpack(case.removesuffix("_onednn"))
    context = tfc.Context(tfc.Plan(ROOT / f"tests/compatibility/format1/{case}.plan"))
    for _ in range(3):
        outputs = context.run(inputs)
    for name, wanted in answers.items():
        got = outputs[name.removesuffix(":0")]
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        assert tolerances.error_of(got, wanted, None) <= tolerances.tolerance_of(name, wanted)


def test_a_plan_describes_itself(ranged):
    x = ranged.inputs["x"]
    assert (x.dtype, x.least_shape, x.shape, x.is_ranged) == (np.float32, (0, 4), (5, 4), True)
    assert list(ranged.outputs) == ["y", "z"]
    assert ranged.entries["main"].has_independent_rows
    assert ranged.compiler_version == tfc.__version__
    assert "'x': float32 (0..5, 4)" in repr(ranged)


class Tensor:
    dtype = "float32"

    def __array__(self, dtype=None, copy=None):
        return X


@pytest.mark.parametrize(
    "inputs",
    [
        {"x": X},
        {"x:0": X},
        X,
        X.tolist(),
        X.astype(int).tolist(),
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        X.astype(">f4"),
        np.frombuffer(b"." + X.tobytes(), np.float32, offset=1).reshape(2, 4),
        np.frombuffer(X.tobytes(), np.float32).reshape(2, 4),
        Tensor(),
    ],
)
def test_each_way_to_hold_the_same_numbers_gives_one_answer(doubling, inputs):
    outputs = doubling.run(inputs)
    assert_array_equal(outputs["y"], 2 * X, strict=True)
    assert_array_equal(outputs["z"], np.float32([12, 44]), strict=True)


@pytest.mark.parametrize(("name", "dtype"), [*models.DTYPES, ("DT_COMPLEX64", "complex64")])
def test_each_dtype(compiled, name, dtype):
    x = np.array([0, 1, 100]).astype(dtype)
    assert_array_equal(compiled(models.identity(name)).run(x)["y"], x, strict=True)


def test_bfloat16_is_never_taken_for_integers(compiled):
    plan = compiled(models.negated(2, dtype="DT_BFLOAT16"))
    bits = np.uint16([0x3F80, 0xC000])
    assert plan.run(bits.view(plan.inputs["x"].dtype))["y"].view(np.uint16).tolist() == [
        0xBF80,
        0x4000,
    ]
    with pytest.raises(tfc.DTypeError, match="'x'"):
        plan.run(bits)


def test_a_scalar_may_be_a_number(compiled):
    plan = compiled(models.counting())
    for n in (3, np.int32(3), np.array(3, np.int32)):
        assert_array_equal(plan.run({"n": n})["y"], np.array(3, np.int32), strict=True)


@pytest.mark.parametrize(
    ("inputs", "error", "words"),
    [
        (X.astype(np.float64), tfc.DTypeError, "input 'x' takes float32, not float64"),
        (X.T, tfc.ShapeError, r"input 'x' takes the shape \(2, 4\), not \(4, 2\)"),
        (X.ravel(), tfc.ShapeError, r"input 'x'.*not \(8,\)"),
        ([[1, 2], [3]], tfc.ShapeError, "input 'x' is not an array"),
        ([["a"] * 4] * 2, tfc.DTypeError, "input 'x'"),
        (None, tfc.DTypeError, "input 'x'"),
        ({}, tfc.ArgumentError, "input 'x' is missing"),
        ({"x": X, "w": X}, tfc.ArgumentError, "no input 'w'; it has: x"),
        ({"x": X, "x:0": X}, tfc.ArgumentError, "'x' is given twice"),
    ],
)
def test_a_wrong_input_is_named_and_the_plan_runs_again(doubling, inputs, error, words):
    with pytest.raises(error, match=words):
        doubling.run(inputs)
    assert_array_equal(doubling.run(X)["y"], 2 * X)


@pytest.mark.parametrize("ids", [[[0.5, 1, 2]], [[2**40, 1, 2]], [[2**70, 1, 2]]])
def test_a_list_is_never_rounded_or_wrapped(compiled, ids):
    with pytest.raises(tfc.DTypeError, match="'ids' takes int32"):
        compiled(models.lookup(), inputs={"ids": (1, 3)}).run(ids)


def test_data_that_the_model_refuses_names_the_node(compiled):
    with pytest.raises(tfc.DataError, match="node 'y'"):
        compiled(models.lookup(), inputs={"ids": (1, 3)}).run([[1, 2, 10]])


@pytest.mark.parametrize("by_name", [True, False])
def test_a_run_with_out_copies_nothing(compiled, by_name):
    x, y = np.ones((2, 1 << 20), np.float32)
    plan = compiled(models.negated(x.size))
    plan.run(x)
    tracemalloc.start()
    outputs = plan.run({"x": x}, out={"y": y}) if by_name else plan.run(x, out=y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert outputs["y"] is y
    assert peak < 10_000
    assert_array_equal(y, -x)


def test_out_may_name_some_outputs_and_results_are_never_reused(doubling):
    z = np.zeros(2, np.float32)
    first = doubling.run(X, out={"z": z})
    doubling.run(X + 1)
    assert first["z"] is z
    assert_array_equal(z, [12, 44])
    assert_array_equal(first["y"], 2 * X)


@pytest.mark.parametrize(
    ("out", "error", "words"),
    [
        ({"y": np.zeros((2, 4))}, tfc.DTypeError, "output 'y' takes float32"),
        ({"y": np.zeros((4, 2), np.float32)}, tfc.ShapeError, "output 'y'"),
        ({"y": np.zeros((4, 2), np.float32).T}, tfc.ArgumentError, "'y' needs a writable"),
        ({"z": np.frombuffer(bytes(8), np.float32)}, tfc.ArgumentError, "'z' needs a writable"),
        ({"z": [0, 0]}, tfc.ArgumentError, "'z' needs a writable"),
        ({"w": X.copy()}, tfc.ArgumentError, "no output 'w'"),
        (X.copy(), tfc.ArgumentError, "by their names: y, z"),
        ({"y": X}, tfc.ArgumentError, "output 'y' overlaps input 'x'"),
    ],
)
def test_a_wrong_out_is_named(doubling, out, error, words):
    with pytest.raises(error, match=words):
        doubling.run({"x": X}, out=out)


def test_ranges_follow_the_arrays(ranged):
    context = tfc.Context(ranged)
    context.prepare({"x": (3, 4)})
    room = np.zeros((5, 4), np.float32)
    for rows in (3, 5, 0, 1):
        x = np.arange(rows * 4, dtype=np.float32).reshape(rows, 4)
        assert_array_equal(context.run(x)["y"], 2 * x, strict=True)
        assert_array_equal(context.run(x, out={"y": room})["y"], 2 * x, strict=True)
        assert_array_equal(room[:rows], 2 * x)
    with pytest.raises(tfc.ShapeError, match=r"'x' takes the shape \(0..5, 4\), not \(6, 4\)"):
        context.run(np.zeros((6, 4), np.float32))
    with pytest.raises(tfc.ShapeError, match="'x'"):
        context.prepare({"x": (6, 4)})
    with pytest.raises(tfc.ArgumentError, match="output 'y'"):
        context.run(X, out={"y": room[:1]})


def test_sizes_that_contradict_each_other_name_both_inputs(compiled):
    plan = compiled(models.added(), dim={"n": (1, 4)}, inputs={"a": ("n", 2), "b": ("n", 2)})
    with pytest.raises(tfc.ShapeError, match=r"input 'a'.*input 'b'"):
        plan.run({"a": [[1, 2]], "b": [[1, 2], [3, 4]]})
    assert plan.run({"a": [[1, 2]], "b": [[3, 4]]})["y"].tolist() == [[4, 6]]


def test_the_data_may_decide_an_outputs_size(compiled):
    plan = compiled(models.nonzero(), inputs={"x": (6,)}, bound={"y": 4})
    for x in ([0, 1, 0, 0, 0, 0], [0] * 6, [1, 0, 1, 1, 0, 1]):
        assert_array_equal(plan.run(x)["y"], np.argwhere(x), strict=True)
    with pytest.raises(tfc.LimitError, match="'y'"):
        plan.run([1] * 6)


def test_the_entry_follows_the_inputs(compiled):
    entries = {name: {"inputs": {"x": (size,)}} for name, size in (("one", 1), ("three", 3))}
    plan = compiled(models.negated(-1), entries=entries)
    assert plan.run([1, 2, 3])["y"].tolist() == [-1, -2, -3]
    assert plan.run([1], entry="one")["y"].tolist() == [-1]
    assert tfc.Context(plan, "three").entry.inputs["x"].shape == (3,)
    with pytest.raises(tfc.ShapeError, match=r"(?s)no entry.*one: input 'x'.*three: input 'x'"):
        plan.run([1, 2])
    with pytest.raises(tfc.ArgumentError, match="no entry 'two'; it has: one, three"):
        plan.run([1], entry="two")


def test_a_plan_with_state_runs_only_in_a_context(counter):
    with pytest.raises(tfc.ArgumentError, match=r"has state \(total\).*tfc\.Context\(plan\)"):
        counter.run([1])
    context = tfc.Context(counter)
    context.run([1])
    with pytest.raises(tfc.DataError):
        context.run([10])
    assert context.run([1])["y"].tolist() == [[104, 106]]
    saved = context.read_state()
    assert tfc.Context(counter, shares_state_with=context).run([0])["y"].tolist() == [[104, 107]]
    context.reset_state()
    assert context.read_state()["total"].tolist() == [[100, 100]]
    context.write_state(saved)
    assert context.run([0])["y"].tolist() == [[104, 107]]
    with pytest.raises(tfc.ShapeError, match="state variable 'total'"):
        context.write_state({"total": [1, 2]})


def test_the_limit_on_iterations(compiled):
    context = tfc.Context(compiled(models.counting()), max_iterations=5)
    assert context.run(5)["y"] == 5
    with pytest.raises(tfc.LimitError, match="5 iterations"):
        context.run(6)


def test_runs_and_failures_leak_nothing(ranged):
    def cycle(times):
        for _ in range(times):
            ranged.run({"x": X}, out={"y": room})
            ranged.run(X.tolist())
            with pytest.raises(tfc.Error):
                ranged.run(X, out={"y": room[:1]})
        references = map(sys.getrefcount, (X, room, X.dtype))
        return [*references], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

    room = np.zeros((5, 4), np.float32)
    references, kilobytes = cycle(1000)
    blocks = sys.getallocatedblocks()
    later_references, later_kilobytes = cycle(20_000)
    assert later_references == references
    assert later_kilobytes - kilobytes < 500
    assert sys.getallocatedblocks() - blocks < 5000
