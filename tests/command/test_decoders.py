"""What a decoder's plan is made of, and that it gives what an unoptimized one does."""

import numpy as np
import pytest

from tests.helpers.command_line import ROOT
from tests.helpers.sanitizers import too_slow_to_sanitize

STORY = ROOT / "examples/generate/story"
ENTRIES = (
    "--bound=256",
    "--entry=prefill",
    "--input=tokens=1..64",
    "--entry=decode",
    "-omodel.plan",
)
#: Of the example's weights in float32, with its table once.
WEIGHT_BYTES = 4 * (128 * 64 + 2 * 36864 + 5 * 64)


def steps_of(tfc, *flags):
    return tfc.json("inspect", "model.plan", *flags)["steps"]


def test_a_token_copies_no_cache_and_has_no_step_that_varies(tfc):
    tfc.call("compile", STORY, *ENTRIES)
    steps = steps_of(tfc, "--entry=decode")
    ops = [step["op"] for step in steps]
    assert ops.count("Attend") == 2
    # From one attention to the next: a whole layer.
    assert ops[ops.index("Attend") + 1 :].index("Attend") + 1 <= 12
    assert not any(".." in str(step["inputs"] + step["outputs"]) for step in steps)
    assert "Sizes" not in ops
    assert [step["kernel"] for step in steps_of(tfc, "--entry=prefill")].count("jit.attention") == 2


@pytest.mark.parametrize(("weights", "share"), [("f32", 1), ("f16", 1 / 2), ("int8", 1 / 4)])
@too_slow_to_sanitize
def test_each_weight_is_stored_once_and_an_empty_cache_not_at_all(tfc, weights, share):
    tfc.call("compile", STORY, *ENTRIES, f"--weights={weights}")
    stored = tfc.json("inspect", "model.plan")["weight_bytes"]
    assert share * WEIGHT_BYTES < stored < share * WEIGHT_BYTES + 12_000


def test_the_entries_give_what_they_do_unoptimized(tfc):
    def logits(entry, count, start):
        inputs = {"tokens": np.arange(count, dtype=np.int32) + 65, "start": np.int32(start)}
        return tfc.run(inputs, ["logits"], f"--entry={entry}")

    runs = [("decode", 1), ("prefill", 1), ("prefill", 37)]
    results = []
    for level in ("-O0", "-O1"):
        tfc.call("compile", STORY, *ENTRIES, level)
        results.append([logits(*run, start) for run in runs for start in (0, 200)])
    np.testing.assert_allclose(results[1], results[0], atol=2e-4)


def test_a_position_beyond_the_cache_fails_the_run(tfc):
    tfc.call("compile", STORY, *ENTRIES)
    np.save(tfc.folder / "tokens.npy", np.int32([65]))
    files = ("--input=tokens=tokens.npy", "--input=start=start.npy")
    for start, cause in ((256, "over its bound of 256"), (-3, "node '")):
        np.save(tfc.folder / "start.npy", np.int32(start))
        assert cause in tfc.refusal("run", "model.plan", "--entry=decode", *files)


def test_each_spelling_of_attention_reads_its_cache_in_place(tfc):
    tfc.compile_case("cached_attention")
    steps = steps_of(tfc)
    assert [step["kernel"] for step in steps].count("jit.attend") == 3
    assert not any(".." in str(step["inputs"] + step["outputs"]) for step in steps)
    assert not any(step.get("reorder_reason") for step in steps)


def test_attention_at_any_length(tfc):
    results = [[], []]
    for level, outputs in zip(("-O0", "-O1"), results, strict=True):
        inputs, answers = tfc.compile_case("cached_attention", level)
        for end in (0, 1, 2, 129, 300):
            outputs += tfc.run(inputs | {"x0:0": np.int32(end)}, answers)
    for got, wanted in zip(*results, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-5)


def test_a_slice_and_a_range_of_one_length_stay_apart_if_the_slice_is_shorter(tfc):
    one = tfc.constant("one", "int_val: 1", 1, dtype="DT_INT32")
    model = tfc.write_model(
        tfc.placeholder("x", 4),
        tfc.placeholder("end", dtype="DT_INT32"),
        one,
        *(
            tfc.constant(name, f"int_val: {n}", dtype="DT_INT32")
            for name, n in (("n0", 0), ("n1", 1))
        ),
        ("ends", "Reshape", ["end", "one"], {}),
        ("first", "StridedSlice", ["x", "one", "ends", "one"], {"begin_mask": "i: 1"}),
        ("places", "Range", ["n0", "end", "n1"], {}),
    )
    for bound, end in ((4, 3), (9, 3), (9, 7)):
        tfc.call("compile", model, f"--bound={bound}")
        x = np.float32([5, 6, 7, 8])
        first, places = tfc.run({"x": x, "end": np.int32(end)}, ["first", "places"])
        assert (first.tolist(), places.tolist()) == (x[:end].tolist(), list(range(end)))
