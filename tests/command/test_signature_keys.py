"""A signature's keys may end in ":0", as TensorFlow 1's do where they are tensors' names."""

import numpy as np

X = np.float32([[1, 2], [3, 4]])


def write_keyed(tfc, **outputs):
    """`outputs` gives the key of each tensor. The input's key is "image:0"."""
    nodes = [
        tfc.placeholder("x", -1, 2),
        tfc.constant("weights", "float_val: [2, 0, 0, 2]", 2, 2),
        ("doubled", "MatMul", ["x", "weights"], {}),
        ("negated", "Neg", ["x"], {}),
    ]
    graph = (tfc.folder / tfc.write_model(*nodes)).read_text()
    ports = 'inputs { key: "image:0" value { name: "x:0" } }'
    for tensor, key in outputs.items():
        ports += f' outputs {{ key: "{key}" value {{ name: "{tensor}:0" }} }}'
    signature = f'signature_def {{ key: "serving_default" value {{ {ports} }} }}'
    model = "saved_model.pbtxt"
    (tfc.folder / model).write_text(f"meta_graphs {{ graph_def {{ {graph} }} {signature} }}")
    return model


def test_such_keys_bind_and_pick_an_entry(tfc):
    model = write_keyed(tfc, doubled="scores:0")
    entries = [f"--entry=of{rows} --input=image:0={rows}x2 --output=scores:0" for rows in (1, 2)]
    tfc.call("compile", model, "-o", "model.plan", *" ".join(entries).split())
    np.testing.assert_array_equal(tfc.run({"image:0": X}, ["scores:0"])[0], 2 * X)


def test_a_key_differs_from_the_same_without_the_ending(tfc):
    model = write_keyed(tfc, doubled="y:0", negated="y")
    tfc.call("compile", model, "-o", "model.plan", "--input=image:0=2x2")
    np.testing.assert_array_equal(tfc.run({"image:0": X}, ["y:0", "y"]), [2 * X, -X])


def test_such_keys_name_samples_and_data(tfc):
    model = write_keyed(tfc, doubled="scores:0")
    np.save(tfc.folder / "samples.npy", np.random.default_rng(0).random((200, 2), np.float32))
    tfc.call("compile", model, "--precision=int8", "--calibrate=image:0=samples.npy")
    np.save(tfc.folder / "x.npy", X[:1])
    tfc.call("verify", model, "--data=image:0=x.npy")
