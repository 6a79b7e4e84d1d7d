"""The metadata and the labels in a .tflite file, and bundles of such files."""

import zipfile

from tests.helpers.tflite_cases import check_bounds, load_case, path_of, zipped

CLASSIFIER = path_of("classifier").read_bytes()
PERCEPTRON = path_of("perceptron").read_bytes()
PACKED = {"names.txt": "\ufeffcat\r\n\r\n\x1b[31mfox\r\n", "notes.txt": "No labels"}
LABELLED = zipped(PACKED, CLASSIFIER)


def write(tfc, name, content):
    (tfc.folder / name).write_bytes(content)
    return name


def test_inspect_shows_the_metadata_and_the_labels(tfc):
    model = write(tfc, "model.tflite", LABELLED)
    plain = {"description": "", "mean": [], "std": [], "files": []}
    image = {"description": "Eight pixels in a row", "mean": [127.5], "std": [64]}
    assert tfc.json("inspect", model)["metadata"] == {
        "name": "Tiny classifier",
        "description": "Tells\nthree classes apart",
        "version": "v2",
        "author": "Someone",
        "license": "Apache 2.0",
        "min_runtime_version": "2.3.0",
        "inputs": [plain | image | {"name": "image", "title": "picture"}],
        "outputs": [plain | {"name": "scores", "title": "probability", "files": ["names.txt"]}],
        "files": [
            {
                "name": "names.txt",
                "bytes": 20,
                "description": "The classes",
                "labels": ["cat", "", "\x1b[31mfox"],
            },
            {"name": "notes.txt", "bytes": 9, "description": "", "labels": None},
        ],
        "faults": [],
    }
    listing = tfc.call("inspect", model).stdout
    for words in ("Tells three classes apart", "mean 127.5 and std 64", "3 labels: cat"):
        assert words in listing
    assert "\x1b" not in listing


def test_damaged_metadata_and_labels_do_not_stop_the_model(tfc):
    damaged = zipped({"labels.txt": "cat"}, CLASSIFIER.replace(b"M001", b"????"))
    report = tfc.json("inspect", write(tfc, "model.tflite", damaged.replace(b"txtcat", b"txtcow")))
    assert report["refusal"] is None
    metadata, labels = report["metadata"]["faults"]
    assert metadata == "the metadata is damaged"
    assert "cannot unpack labels.txt" in labels


def test_a_bundle_lists_its_models_and_one_can_be_chosen(tfc):
    inner = zipped({"classifier.tflite": LABELLED, "read me": "No model"}, b"\0\0")
    files = {"NO_EXTENSION": PERCEPTRON, "inner.task": inner}
    bundle = write(tfc, "both.task", zipped(files, compression=zipfile.ZIP_DEFLATED))
    assert tfc.json("inspect", bundle) == {
        "members": ["NO_EXTENSION", "inner.task/classifier.tflite"]
    }
    flags = "\n  --member NO_EXTENSION\n  --member inner.task/classifier.tflite"
    assert flags in tfc.call("inspect", bundle).stdout
    assert flags in tfc.refusal("compile", bundle)
    assert "no model 'other'" in tfc.refusal("compile", bundle, "--member=other")
    report = tfc.json("inspect", bundle, "--member=inner.task/classifier.tflite")
    assert report["metadata"]["files"][0]["labels"][0] == "cat"
    tfc.call("compile", bundle, "--member=classifier.tflite", "-o", "model.plan")
    inputs, bounds = load_case("classifier")
    check_bounds(tfc.run(inputs, bounds), bounds)


def test_a_bundle_of_one_model_needs_no_flag(tfc):
    bundle = write(tfc, "one.task", zipped({"only.tflite": CLASSIFIER}, b"\0\0"))
    assert "scores" in tfc.call("compile", bundle).stdout


def test_only_a_bundle_has_members(tfc):
    assert "leave out --member" in tfc.refusal("compile", path_of("classifier"), "--member=a")


def test_a_bundle_that_is_cut_short_is_refused(tfc):
    bundle = write(tfc, "cut.task", zipped({"only.tflite": CLASSIFIER})[:-40])
    assert "damaged or truncated" in tfc.refusal("compile", bundle)


def test_a_bundle_beyond_the_limits_is_refused(tfc):
    deep = CLASSIFIER
    for _ in range(6):
        deep = zipped({"inner": deep})
    assert "4 levels" in tfc.refusal("compile", write(tfc, "deep.task", deep))
    swollen = zipped({"inner": zipped({"zeros": bytes(10**6)})}, compression=zipfile.ZIP_DEFLATED)
    assert "64 times its size" in tfc.refusal("compile", write(tfc, "swollen.task", swollen))
