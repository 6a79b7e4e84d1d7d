"""The command on plans that take or give strings."""

import re
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.helpers import string_models
from tests.helpers.string_models import ODD_STRINGS, STRING, example, with_sizes

TEXT = np.array([["", "a\0b", "\u00e9"], ["\u20ac", "\U0001f600", "plain"]])
WORDS = np.array([f"word{number}" for number in range(200)])


def compile_nodes(tfc, nodes, *flags):
    return tfc.call("compile", tfc.write_model(*nodes), *flags)


def refusal_of(tfc, array, name="x"):
    np.save(tfc.folder / "x.npy", array)
    return tfc.refusal("run", "model.plan", f"--input={name}=x.npy")


@pytest.mark.parametrize(
    "array",
    [
        TEXT,
        TEXT.astype(">U7"),
        np.asfortranarray(TEXT),
        np.char.encode(TEXT),
        TEXT[:0],
        np.array([[b"\xff", b"", b""]]),
    ],
)
def test_files_of_text_and_of_bytes_are_strings(tfc, array):
    compile_nodes(tfc, string_models.echoed(-1, 3), "--input=x=0..2x3")
    [y] = tfc.run({"x": array}, ["y"])
    assert (y.dtype.kind, y.shape) == ("S", array.shape)
    assert y.ravel().tolist() == [x.encode() if isinstance(x, str) else x for x in array.flat]


def test_a_scalar_runs_and_is_printed_with_escapes(tfc):
    compile_nodes(tfc, string_models.echoed())
    assert tfc.run({"x": np.array("\x1b[0m")}, ["y"])[0].tolist() == b"\x1b[0m"
    command = [tfc.build / "tools/tfc-run", "model.plan", "--input=x=in0.npy"]
    printed = subprocess.check_output(command, cwd=tfc.folder, text=True)
    assert printed.split() == ["y", "string", "scalar", r'"\u{1b}[0m"']


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.array([b"a"], object), r"pickle; convert bytes with astype\('S'\)"),
        (np.array(["\ud800"]), r"U\+D800, which UTF-8 cannot"),
        (np.float32([1]), r"'x' is string 1.*astype\('S'\)"),
        (np.array([(b"ab", 3)], [("bytes", "S2"), ("size", "i8")]), "size 3.*only 2"),
    ],
)
def test_other_files_are_refused_with_a_remedy(tfc, array, words):
    compile_nodes(tfc, string_models.echoed(1))
    assert re.search(words, refusal_of(tfc, array))


def test_an_example_that_ends_in_zeros_needs_its_size(tfc):
    compile_nodes(tfc, string_models.negated_age(), "--input=examples=2")
    examples = [example(age=2), example(age=0)]
    advice = re.search(r"save (numpy\.array.*)", refusal_of(tfc, examples, "examples"))[1]
    array = eval(advice, {"numpy": np, "examples": examples})
    assert tfc.run({"examples": array}, ["y"])[0].tolist() == [[-2], [0]]


def test_zeros_that_an_output_loses_get_a_note(tfc):
    compile_nodes(tfc, string_models.echoed(4))
    np.save(tfc.folder / "x.npy", with_sizes(ODD_STRINGS))
    done = tfc.call("run", "model.plan", "--input=x=x.npy", "--output=y=y.npy")
    assert "output 'y' has strings that end in zero bytes" in done.stderr


@pytest.mark.parametrize(
    ("flags", "limit"),
    [("", 4096), ("--string-bytes=5", 5), ("--string-bytes=x:0=9 --string-bytes=5", 9)],
)
def test_a_string_over_its_limit_fails_the_run(tfc, flags, limit):
    compile_nodes(tfc, string_models.echoed(1), *flags.split())
    assert tfc.run({"x": [b"a" * limit]}, ["y"])[0].tolist() == [b"a" * limit]
    assert re.search(f"'x'.*{limit}.*--string-bytes", refusal_of(tfc, [b"a" * (limit + 1)]))


def test_limits_are_per_entry_and_are_reported(tfc):
    flags = "--entry=a --string-bytes=x=7 --entry=b --string-bytes=20"
    summary = compile_nodes(tfc, string_models.greeted(), *flags.split()).stdout
    assert re.findall(r"at most (\d+) bytes", summary) == ["4096", "7", "20", "20"]
    assert "heap of strings" in tfc.call("inspect", "model.plan").stdout
    plan = tfc.json("inspect", "model.plan", "--entry=b")
    assert [port["string_bytes"] for port in plan["inputs"]] == [20, 20]
    assert plan["heap_bytes"] == 80
    assert "string_bytes" not in plan["outputs"][0]
    tfc.call("inspect", "model.plan", "--html=page.html", "--profile", "--entry=a")
    assert "string 1, at most 7 bytes each" in (tfc.folder / "page.html").read_text()
    assert tfc.json("inspect", "model.pbtxt")["inputs"][0]["dtype"] == "string"


@pytest.mark.parametrize(
    ("value", "status", "words"),
    [
        ("0", 2, "not from 1 to"),
        ("134217728", 2, "not from 1 to"),
        ("ids=4k", 2, "not a whole number"),
        ("ids=5", 1, "no input holds strings"),
        ("y=5", 1, "names 'y'"),
    ],
)
def test_a_wrong_limit_is_refused(tfc, value, status, words):
    model = tfc.write_model(*string_models.labelled())
    assert words in tfc.call("compile", model, "--string-bytes", value, status=status).stderr


def test_a_string_is_pinned_as_it_stands(tfc):
    compile_nodes(tfc, string_models.greeted(), "--set=greeting=Hi, [You] = ")
    assert tfc.run({"x": ["Al"]}, ["y"])[0].tolist() == [b"Hi, [You] = Al"]
    np.save(tfc.folder / "names.npy", ["", "\u00e9"])
    compile_nodes(tfc, string_models.greeted(), "--set=x=names.npy")
    assert tfc.run({"greeting": "o"}, ["y"])[0].tolist() == [b"o", b"o\xc3\xa9"]
    np.save(tfc.folder / "names.npy", np.int64([1]))
    assert "file holds int64" in tfc.refusal("compile", "model.pbtxt", "--set=x=names.npy")


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("bench model.plan --seconds=0.01", "--input"),
        ("verify model.pbtxt --input=words=1..200", "--data"),
    ],
)
def test_strings_that_no_file_gives_are_empty_with_a_note(tfc, command, flag):
    compile_nodes(tfc, string_models.scored(), "--input=words=1..200")
    assert f"add {flag} words=FILE.npy" in tfc.call(*command.split()).stderr
    np.save(tfc.folder / "words.npy", WORDS)
    assert tfc.call(*command.split(), flag, "words=words.npy").stderr == ""


@pytest.mark.parametrize("flag", ["--precision=int8", "--weights=int8"])
@pytest.mark.parametrize("shape", ["8", "1..8"])
def test_strings_serve_as_samples(tfc, flag, shape):
    flags = [f"--input=words={shape}", "--output=scores", "--output=label"]
    compile_nodes(tfc, string_models.scored(), *flags)
    scores, labels = tfc.run({"words": WORDS[:8]}, ["scores", "label"])
    np.save(tfc.folder / "words.npy", WORDS)
    tfc.call("compile", "model.pbtxt", *flags, flag, "--calibrate=words=words.npy")
    rounded_scores, rounded_labels = tfc.run({"words": WORDS[:8]}, ["scores", "label"])
    assert 0 < abs(rounded_scores - scores).max() < 0.05 * abs(scores).max()
    assert_array_equal(rounded_labels, labels)


@pytest.mark.parametrize("op", ["Neg", "Lgamma"])
def test_only_real_slow_paths_beside_strings_get_a_note(tfc, op):
    nodes = (
        tfc.placeholder("words", 20000, **STRING),
        ("buckets", "StringToHashBucketFast", ["words"], {"num_buckets": "i: 9"}),
        ("indices", "Square", ["buckets"], {}),
        tfc.placeholder("x", 512, 256),
        ("y", op, ["x"], {}),
    )
    note = compile_nodes(tfc, nodes).stderr
    assert re.findall(r"at '(\w+)'", note) == (["y"] if op == "Lgamma" else [])
