"""Files and flags as people save and type them."""

import numpy as np
import pytest


def negation(tfc, *shape):
    return tfc.write_model(tfc.placeholder("x", *shape), ("y", "Neg", ["x"], {}))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: "# caf\u00e9\n".encode() + text.replace(b"\n", b" # node { }\n"),
        lambda text: text + b'newer_field { value: 1 } node { name: "z" op: "Newer" }',
    ],
)
def test_a_text_graph_gives_the_plan_of_a_clean_one(tfc, change):
    path = tfc.folder / negation(tfc, 2, 3)
    tfc.call("compile", path, "--output", "y", "-o", "clean.plan")
    path.write_bytes(change(path.read_bytes()))
    tfc.call("compile", path, "--output", "y")
    assert (tfc.folder / "model.plan").read_bytes() == (tfc.folder / "clean.plan").read_bytes()


@pytest.mark.parametrize("shape", ["2x3", "2,3", "[2, 3]", "(2, 3)", "2X3", "2 x 3", "2\u00d73"])
def test_shapes(tfc, shape):
    tfc.call("compile", negation(tfc, -1, -1), "--input", f"x={shape}")
    assert tfc.json("inspect", "model.plan")["inputs"][0]["shape"] == [2, 3]


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_arrays_as_numpy_writes_them(tfc, version):
    tfc.call("compile", negation(tfc, 2, 3))
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    for saved in (x, np.asfortranarray(x), x.astype(">f4"), np.asfortranarray(x.astype(">f4"))):
        with (tfc.folder / "x.npy").open("wb") as file:
            np.lib.format.write_array(file, saved, version)
        tfc.call("run", "model.plan", "--input", "x=x.npy", "--output", "y=y.npy")
        np.testing.assert_array_equal(np.load(tfc.folder / "y.npy"), -x, strict=True)


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("m.keras", b"PK\3\4" + bytes(40), "model.export"),
        ("m.h5", b"\x89HDF\r\n\x1a\n" + bytes(40), "model.export"),
        ("m.tflite", b"\x1c\0\0\0TFL3" + bytes(40), "TensorFlow Lite"),
        ("m.onnx", b"\x08\x07\x12\x07tf2onnx", "ONNX"),
        ("m.ckpt.index", bytes(60), "checkpoint"),
        ("m.tar.gz", b"\x1f\x8b" + bytes(40), "unpack"),
        ("m.pb", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
        ("m.pbtxt", "node {}".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_foreign_file_is_named_with_the_remedy(tfc, name, content, words):
    (tfc.folder / name).write_bytes(content)
    assert words in tfc.refusal("compile", name)


def test_a_graph_that_is_not_frozen(tfc):
    variable = {"dtype": "type: DT_FLOAT", "shape": "shape { dim { size: 2 } }"}
    model = tfc.write_model(("w", "VariableV2", [], variable), ("y", "Neg", ["w"], {}))
    message = tfc.refusal("compile", model)
    assert "'w'" in message
    assert "SavedModel" in message
