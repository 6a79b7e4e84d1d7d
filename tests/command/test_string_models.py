"""Models of strings and of serialized examples: their rows, their limits and their refusals."""

import numpy as np
import pytest

from tests.helpers.sanitizers import too_slow_to_sanitize

APART = ["cut", "lengths", "sum", "max", "bag", "weighted", "cross", "selected"]
APART += ["indicator", "masked", "joined", "nested", "checked"]
MIXED = ["padded", "with_padding", "padded_grams", "reversed", "numbered", "first_entries"]
MIXED += ["if_none_found", "if_small"]
TRAILER = b"\x78\x01"


def has_independent_rows(tfc, model, name, *flags):
    tfc.call("compile", model, f"--input={name}=1..8", "--isa=avx2", *flags)
    return tfc.json("inspect", "model.plan")["independent_rows"]


def test_token_rows_are_proved_apart_and_give_alone_what_they_give_together(tfc):
    model, inputs, answers = tfc.unpack("token_rows")
    names = [f"apart_{name}" for name in APART]
    flags = ["--string-bytes=40", *(f"--output={name}" for name in names)]
    assert has_independent_rows(tfc, model, "lines", *flags)
    for rows in (slice(0, 1), slice(1, 2), slice(2, 5)):
        wanted = {name: answers[name][rows] for name in names}
        tfc.check_answers({"lines": inputs["lines"][rows]}, wanted)


@pytest.mark.parametrize("output", MIXED)
def test_rows_that_see_each_other_are_not_proved_apart(tfc, output):
    model, _, _ = tfc.unpack("token_rows")
    assert not has_independent_rows(tfc, model, "lines", "--string-bytes=40", f"--output={output}")


def test_a_ranker_needs_no_flags_but_its_batch_and_keeps_its_rows_apart(tfc):
    model, inputs, answers = tfc.unpack("ranker")
    done = tfc.call("compile", model, "--input=examples=1..256")
    assert "note" not in done.stderr
    assert tfc.json("inspect", "model.plan")["independent_rows"]
    tfc.check_answers(
        {"examples": inputs["examples"][3:4]}, {k: y[3:4] for k, y in answers.items()}
    )


def delimited(number, *parts):
    content = b"".join(parts)
    return bytes([number << 3 | 2, len(content)]) + content


def example(*entries):
    fields = (delimited(1, delimited(1, key), delimited(2, value)) for key, value in entries)
    return delimited(1, *fields) + TRAILER


def integers(*numbers):
    return delimited(3, delimited(1, bytes(numbers)))


HOUR = b"hour", integers(7)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (example(HOUR)[:-4], "example 1 is malformed"),
        (b"plain text", "example 1 is malformed"),
        (b"\x8a\x00" + example(HOUR)[1:], "example 1 is malformed"),
        (delimited(1, delimited(1, delimited(1, b"hour"))), "example 1 is malformed"),
        (example(), "example 1 lacks feature 'hour'"),
        (example((b"hour", integers(1, 2))), "feature 'hour' has 2 values"),
        (example(HOUR, (b"price", integers(1))), "feature 'price' of example 1 must be a float"),
        (
            example(HOUR, (b"history", integers(0x80))),
            "feature 'history' of example 1 is malformed",
        ),
        (example(HOUR, (b"hour", b"")), "example 1 has feature 'hour' twice"),
    ],
    ids=range(9),
)
def test_a_malformed_example_fails_with_its_number_and_its_fault(tfc, bad, message):
    model, _, _ = tfc.unpack("ranker")
    tfc.call("compile", model, "--input=examples=2", "--isa=avx2")
    np.save(tfc.folder / "x.npy", np.array([example(HOUR), bad]))
    assert message in tfc.refusal("run", "model.plan", "--input=examples=x.npy")


def test_numbers_may_be_unpacked_and_a_key_may_follow_its_value(tfc):
    model, _, _ = tfc.unpack("ranker")
    tfc.call("compile", model, "--input=examples=2", "--isa=avx2")
    unpacked = delimited(2, delimited(3, b"\x08\x05\x08\x09"))
    spelled = delimited(1, delimited(1, unpacked, delimited(1, b"history"))) + example(HOUR)
    examples = np.array([example(HOUR, (b"history", integers(5, 9))), spelled])
    (scores,) = tfc.run({"examples": examples}, ["scores"])
    np.testing.assert_allclose(scores[0], scores[1], rtol=1e-6)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (b"", "does not have its 3 fields"),
        (b"1,a", "does not have its 3 fields"),
        (b"1,a,2,", "does not have its 3 fields"),
        (b"?,a,2", "lacks column 0, which has no default"),
        (b"1,a,tall", "'tall' is not a number"),
        (b'1,a"b,2', "record 1 has a quote"),
        (b'1,"a"b,2', "record 1 has a quote"),
        (b'1,a,"2""', "record 1 has a quote"),
        (b"1,a,2\n", "record 1 has a quote or a line's end"),
    ],
    ids=range(9),
)
def test_a_malformed_record_fails_its_run(tfc, bad, message):
    model, _, _ = tfc.unpack("csv_records")
    tfc.call("compile", model, "--input=records=2", "--isa=avx2", "--output=age", "--output=height")
    np.save(tfc.folder / "x.npy", np.array([b"1,a,2", bad]))
    assert message in tfc.refusal("run", "model.plan", "--input=records=x.npy")


@pytest.mark.parametrize(("case", "name"), [("csv_records", "records"), ("dense_tables", "words")])
def test_records_and_lookups_keep_their_rows_apart(tfc, case, name):
    model, _, answers = tfc.unpack(case)
    outputs = [f"--output={key}" for key, answer in answers.items() if answer.ndim > 0]
    assert has_independent_rows(tfc, model, name, *outputs)


@pytest.mark.parametrize("marker", [b"<empty>", b"<deleted>"])
def test_a_dense_table_fails_a_run_that_seeks_one_of_its_markers(tfc, marker):
    model, _, _ = tfc.unpack("dense_tables")
    tfc.call("compile", model, "--input=words=2", "--isa=avx2")
    np.save(tfc.folder / "x.npy", np.array([b"cat", marker]))
    assert "empty_key" in tfc.refusal("run", "model.plan", "--input=words=x.npy")


def test_the_most_tokens_that_fit_in_the_limit_fit_in_the_plan(tfc):
    model, _, _ = tfc.unpack("token_rows")
    tfc.call("compile", model, "--input=lines=3", "--string-bytes=41", "--isa=avx2")
    lines = np.array([b"a " * 20 + b"a", b"," * 41, b"b " * 20 + b"b"])
    assert tfc.run({"lines": lines}, ["apart_lengths"])[0].tolist() == [21, 1, 21]


def test_a_bound_lowers_the_room_for_tokens_and_fails_a_run_beyond_it(tfc):
    model, inputs, _ = tfc.unpack("token_rows")
    flags = ["--input=lines=5", "--output=apart_lengths"]
    np.save(tfc.folder / "x.npy", inputs["lines"])
    tfc.call("compile", model, *flags, "--bound=9")
    assert "--bound" in tfc.refusal("run", "model.plan", "--input=lines=x.npy")
    tfc.call("compile", model, *flags, "--bound=10")
    assert tfc.run(inputs, ["apart_lengths"])[0].sum() == 10


@too_slow_to_sanitize
def test_the_unused_room_of_an_output_takes_no_memory(tfc, monkeypatch):
    # meson sets it, and it makes malloc fill every block.
    monkeypatch.delenv("MALLOC_PERTURB_", raising=False)
    model = tfc.write_model(
        tfc.placeholder("x", 1, dtype="DT_STRING"),
        tfc.placeholder("times", 1, dtype="DT_INT32"),
        ("y", "Tile", ["x", "times"], {}),
    )
    tfc.call("compile", model, "--bound=100000000")
    inputs = {"x": np.array([b"ab"]), "times": np.int32([3])}
    assert tfc.run(inputs, ["y"])[0].tolist() == [b"ab"] * 3
    flags = ["--input=x=in0.npy", "--input=times=in1.npy"]
    assert tfc.json("bench", "model.plan", *flags)["rss_mb"] < 100


def test_strings_that_outgrow_their_room_in_a_loop_fail_with_a_remedy_that_works(tfc):
    model, _, _ = tfc.unpack("string_flow")
    inputs = {"lines": np.array([b"ab", b"c"]), "times": np.int32(200)}
    for name, array in inputs.items():
        np.save(tfc.folder / f"{name}.npy", array)
    flags = ["--input=lines=2", "--output=grown"]
    tfc.call("compile", model, *flags, "--string-bytes=2")
    files = [f"--input={name}={name}.npy" for name in inputs]
    assert "higher --string-bytes" in tfc.refusal("run", "model.plan", *files)
    tfc.call("compile", model, *flags)
    assert tfc.run(inputs, ["grown"])[0][1] == b"|".join([b"c"] * 201)


def test_state_of_strings_is_refused_with_its_remedy(tfc):
    string = {"dtype": "type: DT_STRING"}
    model = tfc.write_model(
        tfc.placeholder("x", dtype="DT_STRING"),
        tfc.constant("start", 'string_val: "a"', dtype="DT_STRING"),
        ("last", "VarHandleOp", ["start"], string),
        ("set", "AssignVariableOp", ["last", "x"], string),
        ("y", "ReadVariableOp", ["last", "^set"], string),
    )
    assert "state holds only numbers" in tfc.refusal("compile", model, "--output=y")
