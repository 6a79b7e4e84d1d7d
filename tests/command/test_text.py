"""The ops on single strings: the runs that they fail, their refusals, and their room."""

import base64

import numpy as np
import pytest

LONGEST = 48


def quoted(**attributes):
    return {key: f's: "{value}"' for key, value in attributes.items()}


def model_of(tfc, op, attributes, *operands, shape=(2,), dtype="DT_STRING"):
    names = ["x", *(operand[0] for operand in operands)]
    x = tfc.placeholder("x", *shape, dtype=dtype)
    return tfc.write_model(x, *operands, ("y", op, names, attributes))


def integers(tfc, values):
    return [tfc.constant(f"n{i}", f"int_val: {n}", dtype="DT_INT32") for i, n in enumerate(values)]


def decoding(**attributes):
    return quoted(**{"input_encoding": "UTF-8", **attributes})


def replacing(pattern, rewrite=""):
    return quoted(pattern=pattern, rewrite=rewrite)


@pytest.mark.parametrize(
    ("op", "attributes", "numbers", "bad", "words"),
    [
        ("StringToNumber", {}, [], b"1,5", "'1,5' is not a number"),
        ("StringToNumber", {}, [], b"", "'' is not a number"),
        ("StringToNumber", {}, [], b"+-1", "not a number"),
        ("StringToNumber", {}, [], b"0x1p+-3", "not a number"),
        ("StringToNumber", {"out_type": "type: DT_INT32"}, [], b"2147483648", "in the range"),
        ("StringToNumber", {"out_type": "type: DT_UINT64"}, [], b"-0", "not an integer"),
        ("Substr", {}, [3, 1], b"ab", "position 3 is out of range for the string 'ab'"),
        ("Substr", quoted(unit="UTF8_CHAR"), [-3, 1], "éé".encode(), "position -3"),
        ("DecodeBase64", {}, [], b"ab+/", "'ab+/' is not base64"),
        ("DecodeBase64", {}, [], b"abcde", "not base64"),
        ("UnicodeDecode", decoding(errors="strict"), [], b"ab\xff", "not valid at byte 2"),
        ("DecodeRaw", {"out_type": "type: DT_INT16"}, [], b"12", "must all have one length"),
    ],
)
def test_a_bad_string_fails_its_run(tfc, op, attributes, numbers, bad, words):
    tfc.call("compile", model_of(tfc, op, attributes, *integers(tfc, numbers)), "--output=y")
    tfc.run({"x": np.array([b"1234", b"5678"])}, ["y"])
    np.save(tfc.folder / "bad.npy", np.array([b"1234", bad]))
    message = tfc.refusal("run", "model.plan", "--input=x=bad.npy")
    assert words in message
    assert "'y'" in message


def test_a_strict_encoding_fails_on_a_surrogate(tfc):
    splits = tfc.constant("splits", "int64_val: [0, 2]", 2, dtype="DT_INT64")
    attributes = quoted(output_encoding="UTF-8", errors="strict")
    tfc.call("compile", model_of(tfc, "UnicodeEncode", attributes, splits, dtype="DT_INT32"))
    np.save(tfc.folder / "bad.npy", np.array([65, 0xD800], np.int32))
    assert "code point 55296" in tfc.refusal("run", "model.plan", "--input=x=bad.npy")


@pytest.mark.parametrize(
    ("op", "attributes", "words"),
    [
        ("StaticRegexReplace", replacing("(a"), "missing )"),
        ("StaticRegexReplace", replacing("(?=a)"), "invalid perl operator"),
        ("StaticRegexReplace", replacing("(" * 200 + ")" * 200), "nested more than 100 deep"),
        ("StaticRegexReplace", replacing("(a*|b)*"), "as (a+|b)* does"),
        ("UnicodeDecode", decoding(input_encoding="Shift_JIS"), "'Shift_JIS' is not supported"),
        ("UnicodeDecode", decoding(input_encoding="UTF-16"), "UTF-16-LE"),
    ],
)
def test_a_refusal_names_its_cause(tfc, op, attributes, words):
    assert words in tfc.refusal("compile", model_of(tfc, op, attributes), "--output=y")


def test_a_pattern_that_is_an_input_can_be_pinned(tfc):
    model = model_of(tfc, "RegexFullMatch", {}, tfc.placeholder("pattern", dtype="DT_STRING"))
    assert "--set pattern=VALUE" in tfc.refusal("compile", model)
    tfc.call("compile", model, "--set=pattern=a+")
    assert tfc.run({"x": np.array([b"aa", b"ab"])}, ["y"])[0].tolist() == [True, False]


@pytest.mark.parametrize(
    ("op", "attributes", "given", "wanted"),
    [
        ("StaticRegexReplace", replacing("", "--"), b"a" * LONGEST, b"--a" * LONGEST + b"--"),
        ("StaticRegexReplace", replacing("(a)", r"\\0-\\1"), b"a" * LONGEST, b"a-a" * LONGEST),
        ("StaticRegexReplace", replacing("aa|bbb", "123"), b"a" * LONGEST, b"123" * (LONGEST // 2)),
        ("StaticRegexReplace", replacing("(a+|b)*c"), b"c" + b"a" * 47, b"a" * 47),
        ("StringUpper", quoted(encoding="utf-8"), b"\xff" * LONGEST, "\ufffd".encode() * LONGEST),
        ("EncodeBase64", {}, b"a" * LONGEST, base64.b64encode(b"a" * LONGEST)),
        (
            "UnicodeTranscode",
            decoding(output_encoding="UTF-32-BE"),
            b"a" * LONGEST,
            b"\0\0\0a" * LONGEST,
        ),
    ],
    ids=range(7),
)
def test_the_strings_that_grow_most_find_room(tfc, op, attributes, given, wanted):
    tfc.call("compile", model_of(tfc, op, attributes), f"--string-bytes={LONGEST}")
    assert tfc.run({"x": np.array([given] * 2)}, ["y"])[0].tolist() == [wanted] * 2


@pytest.mark.parametrize(
    ("dtype", "value", "attributes", "form"),
    [
        ("DT_DOUBLE", np.finfo(np.float64).min, {"precision": "i: 40"}, "{:.40f}"),
        ("DT_DOUBLE", np.finfo(np.float64).min, {"scientific": "b: true"}, "{:e}"),
        ("DT_FLOAT", np.finfo(np.float32).min, {}, "{:f}"),
        ("DT_INT64", np.int64(-(2**63)), {}, "{}"),
        ("DT_INT8", np.int8(-128), {"width": "i: 99"}, "{:99}"),
    ],
)
def test_the_longest_numbers_find_room(tfc, dtype, value, attributes, form):
    tfc.call("compile", model_of(tfc, "AsString", attributes, dtype=dtype))
    (texts,) = tfc.run({"x": np.full(2, value)}, ["y"])
    assert texts.tolist() == [form.format(value.item()).encode()] * 2


@pytest.mark.parametrize(
    ("op", "attributes", "numbers"),
    [
        ("StaticRegexReplace", replacing("a"), []),
        ("StringLower", quoted(encoding="utf-8"), []),
        ("Substr", {}, [0, 2]),
        ("UnicodeTranscode", decoding(output_encoding="UTF-8"), []),
        ("DecodePaddedRaw", {"out_type": "type: DT_INT16"}, [4]),
        ("StringToNumber", {}, []),
    ],
)
def test_rows_stay_apart(tfc, op, attributes, numbers):
    model = model_of(tfc, op, attributes, *integers(tfc, numbers), shape=(-1, 1))
    tfc.call("compile", model, "--input=x=1..8,1")
    assert tfc.json("inspect", "model.plan")["independent_rows"]
