"""Signatures, tags, entries and checkpoints."""

import numpy as np
import pytest

SHARD = "model/variables/variables.data-00000-of-00001"
INDEX = "model/variables/variables.index"


def names(ports):
    return [port["name"] for port in ports]


@pytest.mark.parametrize("path", ["model", "model/", "model/saved_model.pb"])
def test_ports_have_the_signatures_names_in_order(tfc, path):
    _, inputs, answers = tfc.unpack("resource_variables")
    tfc.call("compile", path)
    plan = tfc.json("inspect", "model.plan")
    assert names(plan["inputs"]) == sorted(inputs)
    assert names(plan["outputs"]) == sorted(answers)
    assert {"count", "total"} < set(names(plan["state"]))
    assert "weights" not in names(plan["state"])


def test_choosing_a_signature_or_tags(tfc):
    tfc.unpack("resource_variables")
    assert "project" in tfc.refusal("compile", "model", "--signature", "projection")
    tfc.call("compile", "model", "--signature", "count")
    assert tfc.run({}, ["count"])[0] == 5

    tfc.unpack("reference_variables")
    assert "--tags serve or --tags train" in tfc.refusal("compile", "model", "--tags", "gpu")
    tfc.call("compile", "model", "--tags", "train", "--signature", "other", "--output", "total")


def test_a_saved_model_with_no_signature(tfc):
    graph = (tfc.folder / tfc.write_model(tfc.placeholder("x", 2))).read_text()
    (tfc.folder / "saved_model.pbtxt").write_text(f"meta_graphs {{ graph_def {{ {graph} }} }}")
    assert "no signature" in tfc.refusal("compile", ".")


def test_entries_share_weights_and_are_picked_by_shape(tfc):
    tfc.unpack("keras3_recurrent")
    tfc.call("compile", "model", "--input", "x=4x5x3")
    alone = tfc.json("inspect", "model.plan")["weight_bytes"]
    entries = "--entry a --input x=4x5x3 --entry b --input x=4x5x3 --entry one --input x=1x5x3"
    tfc.call("compile", "model", *entries.split()[:8])
    assert tfc.json("inspect", "model.plan")["weight_bytes"] == alone

    tfc.call("compile", "model", *entries.split())
    x = np.random.default_rng(0).random((4, 5, 3), np.float32)
    four, one = (tfc.run({"x": batch}, ["output_0"])[0] for batch in (x, x[:1]))
    np.testing.assert_allclose(one, four[:1], atol=1e-6)


@pytest.mark.parametrize(
    ("file", "change", "words"),
    [
        (SHARD, lambda data: data[:2], "outside its file"),
        (SHARD, lambda data: bytes(byte ^ 1 for byte in data), "checksum"),
        (SHARD, lambda _: b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (SHARD, None, "No such file"),
        (INDEX, lambda data: data[:-1], "damaged"),
        (INDEX, lambda data: data[:30] + b"?" + data[31:], "damaged"),
        (INDEX, None, "copy the whole SavedModel folder"),
    ],
)
@pytest.mark.parametrize("signature", ["count", "project"])
def test_a_damaged_checkpoint(tfc, file, change, words, signature):
    tfc.unpack("resource_variables")
    path = tfc.folder / file
    if change:
        path.write_bytes(change(path.read_bytes()))
    else:
        path.unlink()
    assert words in tfc.refusal("compile", "model", "--signature", signature)


def test_the_depfile_names_every_file_of_the_model(tfc):
    tfc.unpack("reference_variables")
    (tfc.folder / "model").rename(tfc.folder / "my model")
    tfc.call("compile", "my model", "-o", "m.plan", "--depfile", "m.d")
    files = [path.relative_to(tfc.folder) for path in tfc.folder.glob("my model/**/*.*")]
    target, *sources = (tfc.folder / "m.d").read_text().replace("\\ ", "_").split()
    assert target == "m.plan:"
    assert sorted(sources) == sorted(str(file).replace(" ", "_") for file in files)


@pytest.mark.parametrize(
    ("change", "words"),
    [(None, "No such file"), (lambda data: data.replace(b"\n", b"\nword", 1), "line 2")],
)
def test_a_damaged_asset_is_named(tfc, change, words):
    tfc.unpack("assets_and_tables")
    tfc.call("compile", "model", "--depfile=m.d")
    (path,) = tfc.folder.glob("model/assets/*")
    assert path.name in (tfc.folder / "m.d").read_text()
    if change:
        path.write_bytes(change(path.read_bytes()))
    else:
        path.unlink()
    assert words in tfc.refusal("compile", "model")


def test_an_init_op_that_cannot_be_run_is_not_dropped(tfc):
    tfc.unpack("working_init_op")
    path = tfc.folder / "model/saved_model.pb"
    path.write_bytes(path.read_bytes().replace(b"ResourceScatterUpdate", b"ResourceScatterUnsaid"))
    assert "init op" in tfc.refusal("compile", "model")
