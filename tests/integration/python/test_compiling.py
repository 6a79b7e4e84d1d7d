"""tfc.compile on paths. tests/frameworks has Keras models and functions."""

import inspect
import os
import pickle
import re
import signal
import subprocess
import sys

import numpy as np
import pytest
import tfc

from tests.helpers import models
from tests.helpers.command_line import Command
from tests.helpers.tflite_cases import check_bounds, load_case, path_of, zipped

DIGITS = np.loadtxt(Command.digits.with_name("samples.txt"), np.float32)[:, 1:].reshape(-1, 8, 8, 1)
IMAGES = np.concatenate([DIGITS, DIGITS * np.float32(0.9)])


def by_command(folder, model, *flags):
    subprocess.check_output(
        [sys.executable, "-m", "tfc", "compile", model, "-o", "it.plan", *flags], cwd=folder
    )
    return (folder / "it.plan").read_bytes()


def test_every_flag_has_a_keyword():
    usage = subprocess.check_output([sys.executable, "-m", "tfc", "compile", "--help"], text=True)
    flags = set(re.findall(r"^\s+(?:-\w,\s+)?--([a-z-]+)", usage, re.MULTILINE))
    flags -= {"help", "messages"}
    renamed = {"input": "inputs", "output": "outputs", "entry": "entries", "class": "class_name"}
    keywords = {renamed.get(flag, flag.replace("-", "_")) for flag in flags}
    assert len(keywords) > 20
    assert keywords <= inspect.signature(tfc.compile).parameters.keys()


@pytest.mark.parametrize(
    ("keywords", "flags"),
    [
        ({"threads": 3, "isa": "avx2"}, ["--threads=3", "--isa=avx2"]),
        ({"layout": "blocked", "onednn": "always"}, ["--layout=blocked", "--onednn=always"]),
        ({"no_winograd": True}, ["--no-winograd"]),
        ({"optimize": False}, ["-O0"]),
        ({"outputs": "image"}, ["--output=image"]),
        ({"entries": ["a", "b"]}, ["--entry=a", "--entry=b"]),
    ],
)
def test_keywords_give_the_plan_that_flags_give(tmp_path, keywords, flags):
    wanted = by_command(tmp_path, Command.digits, *flags)
    assert tfc.compile(Command.digits, **keywords).to_bytes() == wanted


@pytest.mark.parametrize(
    "shape", ["1..4x3", ("1..4", 3), ((1, 4), np.int64(3)), [range(1, 5), 3], ("n", 3)]
)
def test_spellings_of_a_range(compiled, shape):
    x = compiled(models.negated(-1, -1), inputs={"x": shape}, dim={"n": range(1, 5)}).inputs["x"]
    assert (x.least_shape, x.shape) == ((1, 3), (4, 3))


@pytest.mark.parametrize("b", [[[1, 2]], np.float32([[1, 2]]), "[[1, 2]]"])
def test_an_input_is_pinned(compiled, b):
    nodes = (*[models.placeholder(name, 1, 2) for name in "ab"], ("y", "AddV2", ["a", "b"], {}))
    assert compiled(nodes, set={"b": b}).run([[10, 10]])["y"].tolist() == [[11, 12]]


def test_a_cut_takes_a_dtype(compiled):
    nodes = (("x", "Decode", [], {}), ("y", "Neg", ["x"], {}))
    plan = compiled(nodes, inputs={"x": ()}, dtypes={"x": np.int64})
    assert plan.run(2**40)["y"] == -(2**40)


def test_files_for_a_build_and_dumps(tmp_path, capsys):
    files = {name: tmp_path / name for name in ("header", "embed", "depfile")}
    tfc.compile(Command.digits, tmp_path / "p", class_name="Net", dump_after="import", **files)
    assert "class Net" in files["header"].read_text()
    assert "digits.pb" in files["depfile"].read_text()
    assert files["embed"].exists()
    assert "# after import" in capsys.readouterr().out


def test_a_saved_model_by_its_tags_and_signature(tmp_path):
    model, inputs, answers = Command(tmp_path).unpack("hub_module")
    shapes = {name: x.shape for name, x in inputs.items()}
    outputs = tfc.compile(tmp_path / model, tags=[], signature="default", inputs=shapes).run(inputs)
    for name, wanted in answers.items():
        np.testing.assert_allclose(outputs[name], wanted, rtol=1e-5)


def test_a_path_that_looks_like_a_flag(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(models.negated(1)).rename("--help.pbtxt")
    assert tfc.compile("--help.pbtxt", "-o").run([1])["y"] == -1
    assert (tmp_path / "-o").exists()


@pytest.mark.parametrize(
    "calibration",
    [
        lambda path: {"image": IMAGES},
        lambda path: {"image": path},
        lambda path: {"image": iter(IMAGES)},
        lambda path: IMAGES,
        lambda path: list(IMAGES),
        lambda path: ([image[None]] for image in IMAGES),
        lambda path: ({"image": batch} for batch in np.array_split(IMAGES, 3)),
    ],
)
def test_each_form_of_samples_gives_the_same_plan(tmp_path, calibration):
    np.save(path := tmp_path / "samples.npy", IMAGES)
    wanted = by_command(tmp_path, Command.digits, "--precision=int8", f"--calibrate=image={path}")
    with pytest.warns(tfc.Note, match="error against f32"):
        plan = tfc.compile(Command.digits, precision="int8", calibrate=calibration(path))
    assert plan.to_bytes() == wanted


@pytest.mark.parametrize(
    ("keywords", "error", "words"),
    [
        ({"isa": "sse"}, tfc.ArgumentError, "sse not in"),
        ({"inputs": {"image": (None, 8, 8, 1)}}, tfc.ArgumentError, "'image'.*'1..8'"),
        ({"entries": {"a": {"input": {}}}}, tfc.ArgumentError, "no 'input'"),
        ({"outputs": ["absent"]}, tfc.CompileError, "absent"),
        ({"precision": "int8"}, tfc.CompileError, r"--calibrate is calibrate=\{NAME: SAMPLES\}"),
        ({"precision": "int8", "calibrate": iter([])}, tfc.ArgumentError, "no samples"),
        ({"precision": "int8", "calibrate": [(IMAGES[0], 7)]}, tfc.ArgumentError, "labels"),
    ],
)
def test_a_refusal_keeps_the_old_plan(tmp_path, keywords, error, words):
    (path := tmp_path / "model.plan").write_text("old")
    with pytest.raises(error, match=words):
        tfc.compile(Command.digits, path, **keywords)
    assert path.read_text() == "old"


def test_without_tensorflow_a_model_is_a_path():
    with pytest.raises(tfc.ArgumentError, match="install tensorflow"):
        tfc.compile(lambda x: x)
    with pytest.raises(tfc.ArgumentError, match="not int"):
        tfc.compile(3)


def test_a_refusal_has_its_node_cause_and_remedy(write):
    model = write([models.placeholder("x", 2), ("y", "Relu", ["x"], {"odd": "i: 1"})])
    with pytest.raises(tfc.CompileError) as raised:
        tfc.compile(model)
    error = pickle.loads(pickle.dumps(raised.value))
    assert str(error) == f"node '{error.node}' (Relu): {error.cause}; {error.remedy}"


def test_a_note_is_a_warning_at_the_callers_line(write):
    with pytest.warns(tfc.Note, match="batch") as notes:
        tfc.compile(write(models.negated(-1, 3)))
    assert notes[0].filename == __file__


def test_it_prints_only_what_is_asked_for(capfd):
    tfc.compile(Command.digits)
    assert capfd.readouterr() == ("", "")
    tfc.compile(Command.digits, progress=True, verbose=True)
    out, err = capfd.readouterr()
    assert "entry main" in out
    assert re.search(r"\rtfc: Merging \d+%", err)


def test_progress_goes_to_a_function():
    steps = []
    tfc.compile(Command.digits, progress=lambda stage, done: steps.append((stage, done)))
    assert len({stage for stage, _ in steps}) > 2
    assert all(0 <= done <= 1 for _, done in steps)


def test_ctrl_c_stops_the_compiler_and_leaves_nothing(write, tmp_path):
    chain = [(f"x{i + 1}", "Sin", [f"x{i}"], {}) for i in range(50_000)]
    model = write((models.placeholder("x0", 3), *chain))
    (scratch := tmp_path / "scratch").mkdir()
    script = f"import tfc; tfc.compile('{model}', 'model.plan', progress=print)"
    with subprocess.Popen(
        [sys.executable, "-u", "-c", script],
        cwd=scratch,
        env=os.environ | {"TMPDIR": str(scratch)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background job ignores the signal, and so would Python.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as python:
        assert any(line.startswith("Rewriting") for line in python.stdout)
        # Only to Python, as a notebook sends it.
        python.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in python.stderr.read()
    with pytest.raises(ProcessLookupError):
        os.killpg(python.pid, 0)
    assert not list(scratch.iterdir())


def test_a_quantized_model_out_of_a_bundle(tmp_path):
    files = {case: path_of(case).read_bytes() for case in ("classifier", "perceptron")}
    (tmp_path / "both.task").write_bytes(zipped(files))
    plan = tfc.compile(tmp_path / "both.task", member="classifier")
    image, scores = plan.inputs["image"], plan.outputs["scores"]
    assert (scores.scale, scores.zero_point) == (1 / 256, -128)
    assert repr(image) == "<Port 'image': uint8 (1, 8), scale 0.015625, zero point 128>"
    inputs, bounds = load_case("classifier")
    check_bounds(plan.run(inputs).values(), bounds)


@pytest.mark.parametrize(
    ("model", "weights"), [("model.h5", None), ("model.keras", None), ("model.json", "model.h5")]
)
def test_keras_files_compile_without_keras(tmp_path, model, weights):
    _, inputs, answers = Command(tmp_path).unpack("keras/all_forms")
    weights_file = weights and tmp_path / weights
    plan = tfc.compile(tmp_path / model, inputs={"x": (2, 4)}, weights_file=weights_file)
    np.testing.assert_allclose(plan.run(inputs)["y"], answers["y"], atol=1e-5)
