"""Keras's files: Keras's answers, each form of a model, and what is refused."""

import json
import shutil
import zipfile

import numpy as np
import pytest

from tests.helpers.command_line import with_shapes
from tests.helpers.tolerances import error_of

FAMILIES = ("vectors", "images", "sequences", "structures", "preprocessing", "operations")


def check(tfc, model, inputs, answers, *flags):
    tfc.call("compile", model, "-o", "model.plan", "--isa=native", *with_shapes(flags, inputs))
    tfc.check_answers(inputs, answers)


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("family", FAMILIES)
def test_layers_give_the_answers_of_keras(tfc, family, version):
    check(tfc, *tfc.unpack(f"keras/{family}_{version}"))


@pytest.mark.parametrize("case", ["old_sequence", "old_op_layers"])
def test_older_releases_are_read(tfc, case):
    check(tfc, *tfc.unpack(f"keras/{case}"))


@pytest.mark.parametrize(
    "arguments",
    [
        ["unzipped"],
        ["unzipped/config.json"],
        ["model.json", "--weights-file=model.h5"],
        ["model.json", "--weights-file=model.keras"],
        ["model.json", "--weights-file=shards.weights.json"],
        ["model.json", "--weights-file=gzip.h5"],
        ["model.h5", "--input=x=1..3x4"],
    ],
)
def test_each_form_gives_the_same(tfc, arguments):
    _, inputs, answers = tfc.unpack("keras/all_forms")
    check(tfc, arguments[0], inputs, answers, *arguments[1:])


def test_weights_beside_an_architecture_must_be_unambiguous(tfc):
    _, inputs, answers = tfc.unpack("keras/all_forms")
    assert "model.h5 or model.weights.h5" in tfc.refusal("compile", "model.json")
    shutil.copy(tfc.folder / "model.json", tfc.folder / "other.json")
    assert "put it beside this one as other.h5" in tfc.refusal("compile", "other.json")
    shutil.copy(tfc.folder / "model.weights.h5", tfc.folder / "other.h5")
    check(tfc, "other.json", inputs, answers, "--depfile=model.d")
    assert "other.h5" in (tfc.folder / "model.d").read_text()
    assert "--weights-file" in tfc.refusal("compile", "other.h5")


def test_inspect_and_verify_take_a_keras_file(tfc):
    tfc.unpack("keras/all_forms")
    described = tfc.json("inspect", "model.keras")
    assert described["inputs"] == [{"name": "x", "dtype": "float32", "shape": [-1, 4]}]
    assert [port["name"] for port in described["outputs"]] == ["y"]
    assert described["ops"]["Dense"] == 2
    tfc.call("verify", "model.json", "--weights-file=model.h5", "--isa=native")


@pytest.mark.parametrize(
    ("model", "kind"), [("lambda.h5", "Lambda layer"), ("custom.keras", "Doubling layer")]
)
def test_a_layer_with_code_is_refused_with_cuts_that_work(tfc, model, kind):
    _, inputs, answers = tfc.unpack("keras/with_code")
    message = tfc.refusal("compile", model)
    assert f"{kind}: 'twice'" in message
    assert "--output hidden" in message
    assert "--input twice=SHAPE:DTYPE" in message
    assert 'model.export("folder")' in message
    tfc.call("compile", model, "-o", "model.plan", "--input=x=2x4", "--output=hidden")
    [hidden] = tfc.run(inputs, ["hidden"])
    check(tfc, model, {"twice": 2 * hidden}, answers, "--input=twice=2x3:float32")


def test_an_input_can_be_pinned(tfc):
    _, inputs, answers = tfc.unpack("keras/all_forms")
    np.save(tfc.folder / "x.npy", inputs["x"])
    tfc.call("compile", "model.h5", "-o", "model.plan", "--set=x=x.npy")
    assert error_of(tfc.run({}, ["y"])[0], answers["y"]) < 1e-5


@pytest.mark.parametrize(
    ("weights", "words"),
    [
        ("external_link", "'layers/dense/vars/0' is a link"),
        ("soft_link", "is a link"),
        ("external_data", "lies in another file"),
        ("virtual", "lies in another file"),
        ("lzf", "a filter other than gzip"),
        ("huge", "over 16 times its size"),
    ],
)
def test_only_the_file_itself_is_read(tfc, weights, words):
    tfc.unpack("keras/all_forms")
    assert words in tfc.refusal("compile", "model.json", f"--weights-file={weights}.h5")


def hidden_layer(model):
    return model["config"]["layers"][1]


def with_config(**changes):
    return lambda model: hidden_layer(model)["config"].update(changes)


def reading_itself(model):
    hidden_layer(model)["inbound_nodes"][0]["args"][0]["config"]["keras_history"][0] = "y"


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (with_config(novelty=1), "'hidden' (Dense): 'novelty' in its config is not supported"),
        (with_config(activation="mine"), "activation 'mine' is not one of Keras's own"),
        (with_config(units=5), "has shape 4x3, but its config and its input need 4x5"),
        (with_config(use_bias=False), "2 weights for it, but it takes 1"),
        (with_config(dtype="int8_from_float32"), "Keras has quantized it"),
        (lambda model: hidden_layer(model).update(module="mine"), "custom Dense layer: 'hidden'"),
        (lambda model: model.update(class_name="Mine"), "of the class Mine"),
        (lambda model: model.update(keras_version="1.2.2"), "Keras 1.2.2 wrote this file"),
        (lambda model: model.update(deep=json.loads("[" * 200 + "]" * 200)), "more than 128 deep"),
        (reading_itself, "depends on its own result"),
    ],
)
def test_a_config_is_consumed_or_refused(tfc, change, words):
    tfc.unpack("keras/all_forms")
    model = json.loads((tfc.folder / "model.json").read_text())
    change(model)
    (tfc.folder / "model.json").write_text(json.dumps(model))
    assert words in tfc.refusal("compile", "model.json", "--weights-file=model.weights.h5")


def test_damaged_files_are_refused(tfc):
    tfc.unpack("keras/all_forms")
    hdf5 = (tfc.folder / "model.h5").read_bytes()
    archive = (tfc.folder / "model.keras").read_bytes()
    member = zipfile.ZipFile(tfc.folder / "model.keras").getinfo("model.weights.h5")
    middle = member.header_offset + member.compress_size // 2
    for name, content, words in [
        ("short.h5", hdf5[: len(hdf5) // 2], "damaged or cut short"),
        ("heap.h5", hdf5.replace(b"HEAP", b"PAEH"), "damaged"),
        ("short.keras", archive[:-30], "damaged or cut short"),
        ("changed.keras", archive[:middle] + b"changed" + archive[middle + 7 :], "cannot unpack"),
        ("short.json", (tfc.folder / "model.json").read_bytes()[:-9], "damaged or cut short"),
    ]:
        (tfc.folder / name).write_bytes(content)
        assert words in tfc.refusal("compile", name)


def test_the_manual_lists_the_layers(tfc):
    assert tfc.call("ops", "--keras").stdout in (tfc.root / "docs/keras.md").read_text()


def test_the_release_that_wrote_a_file_decides_what_its_layers_do(tfc):
    _, inputs, _ = tfc.unpack("keras/all_forms")
    model = json.loads((tfc.folder / "model.json").read_text())
    results = {}
    for release, activation in [
        ("3.16.0", "linear"),
        ("3.16.0", "hard_sigmoid"),
        ("2.15.0", "hard_sigmoid"),
    ]:
        with_config(activation=activation)(model)
        (tfc.folder / "model.json").write_text(json.dumps(model | {"keras_version": release}))
        flags = ("--weights-file=model.weights.h5", "--input=x=2x4", "--output=hidden")
        tfc.call("compile", "model.json", "-o", "model.plan", *flags)
        [results[release[0], activation]] = tfc.run(inputs, ["hidden"])
    sums = results["3", "linear"]
    assert error_of(results["3", "hard_sigmoid"], np.clip(sums / 6 + 0.5, 0, 1)) < 1e-6
    assert error_of(results["2", "hard_sigmoid"], np.clip(sums / 5 + 0.5, 0, 1)) < 1e-6
