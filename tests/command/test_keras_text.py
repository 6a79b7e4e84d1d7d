"""Keras's layers on strings, and the files that their vocabularies come from."""

import json

import numpy as np
import pytest

from tests.helpers.command_line import with_shapes

ASSET = "unzipped/assets/layers/string_lookup/vocabulary.txt"


@pytest.mark.parametrize("case", ["text_2", "text_3", "feature_space"])
def test_layers_on_strings_give_the_answers_of_keras(tfc, case):
    model, inputs, answers = tfc.unpack(f"keras/{case}")
    flags = with_shapes(["--isa=native", "--string-bytes=64"], inputs)
    tfc.call("compile", model, "-o", "model.plan", *flags)
    assert {port["name"] for port in tfc.json("inspect", "model.plan")["outputs"]} == set(answers)
    tfc.check_answers(inputs, answers)


def changed_lookup(tfc, release="3.16.0", asset=None, **changes):
    """A model of a TextVectorization `tokens` and an adapted StringLookup `ids`, both of `x`."""
    tfc.unpack("keras/vocabularies")
    path = tfc.folder / "unzipped/config.json"
    model = json.loads(path.read_text())
    for layer in model["config"]["layers"]:
        layer["config"] |= changes.get(layer["name"], {})
    path.write_text(json.dumps(model))
    (tfc.folder / "unzipped/metadata.json").write_text(json.dumps({"keras_version": release}))
    if asset is not None:
        (tfc.folder / ASSET).write_bytes(asset)
    return "compile", "unzipped", "-o", "model.plan", "--input=x=1..8x1"


def ids_of(tfc, *words):
    return tfc.run({"x": np.array(words)[:, None]}, ["ids"])[0].ravel().tolist()


@pytest.mark.parametrize(
    ("release", "content", "ids"),
    [
        ("3.16.0", "[UNK]\na\né", [1, 2, 0]),
        ("3.16.0", "[UNK]\r\na\r\né\r\n", [1, 2, 0]),
        ("3.16.0", "[UNK]\n\na\né", [2, 3, 1]),
        ("3.16.0", "[UNK]\nb\u2028c\na\né\n", [3, 4, 0]),
        ("3.13.0", "[UNK]\nb\u2028c\na\né\n", [2, 3, 4]),
    ],
)
def test_an_asset_has_the_lines_that_its_release_reads(tfc, release, content, ids):
    tfc.call(*changed_lookup(tfc, release, content.encode()))
    assert ids_of(tfc, "a", "é", "") == ids


def test_a_named_file_is_read_only_beside_the_model(tfc):
    (tfc.folder / "elsewhere").mkdir()
    original = tfc.folder / "elsewhere/words.txt"
    original.write_bytes("é\r\na\r\n".encode())
    command = changed_lookup(tfc, ids={"vocabulary": str(original), "vocabulary_size": 3})
    assert "put that beside the model, as 'words.txt'" in tfc.refusal(*command)
    beside = original.rename(tfc.folder / "words.txt")
    tfc.call(*command, "--depfile=model.d")
    assert ids_of(tfc, "a", "é", "b") == [2, 1, 0]
    assert "words.txt" in (tfc.folder / "model.d").read_text()
    beside.write_text("a\n")
    assert "has 1 lines, but had 2 when the model was saved" in tfc.refusal(*command)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"asset": "[UNK]\né".encode("cp1252")}, "not in UTF-8"),
        ({"asset": b"[UNK]\na\n\n\nb"}, 'has "" twice'),
        ({"asset": b"[UNK]\na", "ids": {"output_mode": "count"}}, "has 2 tokens, but had 3"),
        ({"tokens": {"standardize": {"class_name": "function"}}}, 'model.export("folder")'),
        ({"tokens": {"split": {"class_name": "function"}}}, "its 'split' is a function"),
    ],
)
def test_what_the_file_lacks_is_refused(tfc, changes, words):
    assert words in tfc.refusal(*changed_lookup(tfc, **changes))


def test_a_word_outside_a_strict_vocabulary_fails_the_run(tfc):
    tfc.call(*changed_lookup(tfc, asset=b"a\nb", ids={"num_oov_indices": 0}))
    assert ids_of(tfc, "b", "a") == [1, 0]
    np.save(tfc.folder / "x.npy", [["c"]])
    assert "not in the vocabulary" in tfc.refusal("run", "model.plan", "--input=x=x.npy")


@pytest.mark.parametrize(
    ("config", "are_independent"),
    [
        ({"output_sequence_length": 4, "ngrams": 2}, True),
        ({"output_mode": "count", "vocabulary_size": None, "split": "character"}, True),
        ({}, False),
    ],
)
def test_rows_are_independent_unless_the_longest_sets_the_width(tfc, config, are_independent):
    tfc.call(*changed_lookup(tfc, tokens=config))
    assert tfc.json("inspect", "model.plan")["independent_rows"] == are_independent


def test_a_large_vocabulary_is_looked_up(tfc):
    count = 200_000
    command = changed_lookup(tfc, asset="\n".join(f"w{n}" for n in range(count)).encode())
    tfc.call(*command, "--output=ids")
    assert ids_of(tfc, "w0", f"w{count - 1}", f"w{count}") == [1, count, 0]
