"""Files and flags as people save and type them."""

import subprocess
import tempfile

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
        ("m.keras", b"PK\3\4" + bytes(40), "archive is damaged"),
        ("m.h5", b"\x89HDF\r\n\x1a\n" + bytes(40), "damaged or cut short"),
        ("m.tflite", b"\x1c\0\0\0TFL3" + bytes(40), "convert the model again"),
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


@pytest.mark.parametrize("is_dangling", [False, True])
def test_every_output_is_written_through_its_links(tfc, is_dangling):
    names = ["m.plan", "m.hpp", "m.c", "m.d", "y.npy", "m.html", "trace.json"]
    links, store = tfc.folder / "links", tfc.folder / "store"
    links.mkdir()
    store.mkdir()
    for name in names:
        (tfc.folder / name).symlink_to(links / name)
        (links / name).symlink_to(f"../store/{name}")
        if not is_dangling:
            (store / name).write_text("old")
    np.save(tfc.folder / "x.npy", np.float32([1, 2]))

    build_files = ["--header", "m.hpp", "--embed", "m.c", "--depfile", "m.d"]
    tfc.call("compile", negation(tfc, 2), "-o", "m.plan", *build_files)
    tfc.call("run", "m.plan", "--input", "x=x.npy", "--output", "y=y.npy")
    tfc.call("inspect", "m.plan", "--html", "m.html")
    tfc.call("bench", "m.plan", "--seconds", 0, "--trace", "trace.json")

    assert all((folder / name).is_symlink() for folder in (tfc.folder, links) for name in names)
    assert {file.name for file in store.iterdir() if file.read_bytes() != b"old"} == set(names)
    assert np.load(store / "y.npy").tolist() == [-1, -2]


def test_a_reader_of_a_linked_plan_keeps_the_old_one(tfc):
    (tfc.folder / "real.plan").write_text("old")
    (tfc.folder / "model.plan").symlink_to("real.plan")
    with (tfc.folder / "real.plan").open() as reader:
        tfc.call("compile", negation(tfc, 2))
        assert reader.read() == "old"
    assert tfc.json("inspect", "real.plan")["inputs"][0]["shape"] == [2]


def test_an_open_file_without_a_name_is_written(tfc):
    model = negation(tfc, 2)
    with tempfile.TemporaryFile(dir=tfc.folder) as file:
        command = [tfc.build / "tools/tfc", "compile", model, "-o", f"/dev/fd/{file.fileno()}"]
        subprocess.run(command, cwd=tfc.folder, pass_fds=[file.fileno()], check=True)
        tfc.call("compile", model)
        assert file.read() == (tfc.folder / "model.plan").read_bytes()


@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("link", "symbolic links"),
        ("missing/m.plan", "cannot write 'link'"),
        ("model.pbtxt", "a file that is read"),
        ("m.hpp", "written twice"),
    ],
)
def test_a_link_that_leads_somewhere_wrong(tfc, target, words):
    (tfc.folder / "link").symlink_to(target)
    assert words in tfc.refusal("compile", negation(tfc, 2), "-o", "link", "--header", "m.hpp")
    assert (tfc.folder / "link").is_symlink()
