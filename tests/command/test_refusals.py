"""Bad input gets one message with the cause and the remedy, and loses nothing."""

import numpy as np
import pytest


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "No such file"),
        (b"", "no nodes"),
        (b"\x89PNG\r\n\x1a\n" + bytes(99), "not a TensorFlow GraphDef"),
        (slice(5000), "truncated"),
    ],
)
def test_a_bad_model_leaves_the_old_plan_whole(tfc, content, words):
    tfc.call("compile", tfc.digits, "-o", "bad.plan")
    before = (tfc.folder / "bad.plan").read_bytes()
    if content is not None:
        data = tfc.digits.read_bytes()[content] if isinstance(content, slice) else content
        (tfc.folder / "bad.pb").write_bytes(data)
    message = tfc.refusal("compile", "bad.pb")
    assert words in message
    assert "bad.pb" in message
    assert (tfc.folder / "bad.plan").read_bytes() == before


def test_the_plan_never_replaces_the_model(tfc):
    model = tfc.write_model(tfc.placeholder("x", 2), ("y", "Neg", ["x"], {}))
    assert "overwrite" in tfc.refusal("compile", model, "-o", f"./{model}")


def test_an_unknown_tensor_gets_near_names(tfc):
    assert "the nearest are: scores" in tfc.refusal("compile", tfc.digits, "--output", "Score")
    assert "has no result 3" in tfc.refusal("compile", tfc.digits, "--output", "scores:3")


def test_all_unsupported_ops_are_listed_at_once(tfc):
    model = tfc.write_model(
        tfc.placeholder("x", 2, 2),
        ("first", "MatrixLogarithm", ["x"], {}),
        ("between", "Neg", ["first"], {}),
        ("second", "MatrixSquareRoot", ["between"], {}),
        ("unneeded", "Svd", ["x"], {}),
    )
    message = tfc.refusal("compile", model, "--output", "second")
    assert "MatrixLogarithm: 'first'" in message
    assert "MatrixSquareRoot: 'second'" in message
    assert "Svd" not in message
    assert tfc.json("inspect", model)["unsupported"]["Svd"] == ["unneeded"]
    tfc.call("compile", model, "--input", "first=2x2:float32", "--output", "between")


@pytest.mark.parametrize(
    ("node", "words"),
    [
        (("y", "Neg", ["x"], {"saturate": "b: true"}), "attribute 'saturate'"),
        (("y", "Neg", ["x", "x"], {}), "operands, not 2"),
        (("y", "MatMul", ["x", "x"], {}), "cannot multiply 2x3 by 2x3"),
        (("y", "Sum", ["x", "n"], {}), "known at compile time"),
        (("y", "AddV2", ["x", "n"], {}), "float32 and int32"),
        (("y", "_MklRelu", ["x"], {}), "original graph"),
        (("y", "Neg", ["y"], {}), "depends on itself"),
    ],
)
def test_a_bad_node_is_named(tfc, node, words):
    model = tfc.write_model(
        tfc.placeholder("x", 2, 3), tfc.placeholder("n", 1, dtype="DT_INT32"), node
    )
    message = tfc.refusal("compile", model, "--output", "y")
    assert "'y'" in message
    assert words in message


def test_unknown_dimensions(tfc):
    model = tfc.write_model(tfc.placeholder("x", -1, -1, 3), ("y", "Neg", ["x"], {}))
    assert "--input x=1x?x3" in tfc.refusal("compile", model)
    assert "does not fit the model's ?x?x3" in tfc.refusal("compile", model, "--input", "x=1x2x4")
    model = tfc.write_model(tfc.placeholder("x", -1, 3), ("y", "Neg", ["x"], {}))
    assert "taken as 1x3" in tfc.call("compile", model).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "compile",
        "compile m.pb --isa sse",
        "compile m.pb --isa avx2,",
        "compile m.pb --input x=1x-2",
        "compile m.pb --threads 0",
        "run p --input x",
        "frobnicate",
    ],
)
def test_wrong_usage_exits_with_2(tfc, arguments):
    assert tfc.call(*arguments.split(), status=2).stderr


def test_wrong_data_is_refused_before_anything_is_written(tfc):
    tfc.call("compile", tfc.digits)
    run = ["run", "digits.plan", "--output", "scores=y.npy"]
    assert "--input image=FILE.npy" in tfc.refusal(*run)
    for array, words in [
        (np.zeros((1, 8, 8, 1)), "float64 1x8x8x1"),
        (np.zeros((8, 8), np.float32), "float32 8x8"),
    ]:
        np.save(tfc.folder / "x.npy", array)
        assert words in tfc.refusal(*run, "--input", "image=x.npy")
    assert "it has: image" in tfc.refusal(*run, "--input", "picture=x.npy")
    (tfc.folder / "x.npy").write_bytes((tfc.folder / "x.npy").read_bytes()[:-4])
    assert "bytes of data" in tfc.refusal(*run, "--input", "image=x.npy")
    assert not (tfc.folder / "y.npy").exists()


@pytest.mark.parametrize(
    ("node", "value", "words"),
    [
        (("y", "Gather", ["x", "n"], {}), 2, "index 2 is not in [0, 2)"),
        (("y", "FloorDiv", ["n", "n"], {}), 0, "division by zero"),
        (("y", "CheckNumerics", ["x"], {"message": 's: "my check"'}), 0, "my check"),
    ],
)
def test_data_that_the_model_refuses(tfc, node, value, words):
    model = tfc.write_model(tfc.placeholder("x", 2), tfc.placeholder("n", dtype="DT_INT32"), node)
    tfc.call("compile", model, "--input", "x", "--input", "n")
    np.save(tfc.folder / "x.npy", np.float32([1, np.inf]))
    np.save(tfc.folder / "n.npy", np.int32(value))
    message = tfc.refusal("run", "model.plan", "--input", "x=x.npy", "--input", "n=n.npy")
    assert "node 'y'" in message
    assert words in message


def test_a_damaged_plan_is_refused(tfc):
    tfc.call("compile", tfc.digits)
    plan = (tfc.folder / "digits.plan").read_bytes()
    flipped = [
        plan[:at] + bytes([plan[at] ^ 1]) + plan[at + 1 :] for at in (0, 9, 60, 200, len(plan) - 1)
    ]
    for damaged in [*flipped, plan[:30], plan[:-1], plan + b"\0", tfc.digits.read_bytes()]:
        (tfc.folder / "bad.plan").write_bytes(damaged)
        assert "compile" in tfc.refusal("bench", "bad.plan")
