"""Command lines as people type them, and the help that they get."""

import re
import shlex
import shutil

import numpy as np
import pytest

from tests.helpers.sanitizers import too_slow_to_sanitize


@pytest.mark.parametrize("threads", ["010", "10", "+10", " 10 "])
def test_a_count_is_decimal(tfc, threads):
    tfc.call("compile", tfc.digits)
    assert tfc.json("bench", "digits.plan", "--seconds=0", "--threads", threads)["threads"] == 10


@pytest.mark.parametrize(
    "line",
    [
        "compile m --max-error 0,001",
        "compile m --max-error 5%",
        "compile m --max-error nan",
        "compile m --max-error -0.1",
        "compile m --threads 0x10",
        "compile m --threads 0",
        "compile m --threads 2.5",
        "compile m -O 2",
        "run p --repeat 1,000",
        "run p --max-iterations 1_000",
        "run p --max-iterations 99999999999999999999",
        "bench p --seconds 0,5",
        "verify m --tolerance 0,001",
    ],
)
def test_any_other_spelling_of_a_number_is_refused(tfc, line):
    *_, flag, value = line.split()
    refusal = tfc.call(*line.split(), status=2).stderr
    assert re.match(f"{flag}: '?{re.escape(value)}'? is not", refusal)


@pytest.mark.parametrize(
    ("word", "advice"),
    [
        ("compiel", "did you mean 'compile'?"),
        ("Inspect", "did you mean 'inspect'?"),
        ("benchmark", "did you mean 'bench'?"),
        ("rn", "did you mean 'run'?"),
        ("model.pbtxt", "did you mean 'tfc compile model.pbtxt'?"),
        ("translate", "use one of: compile, run"),
    ],
)
def test_a_mistyped_subcommand_gets_a_suggestion(tfc, word, advice):
    tfc.write_model()
    assert advice in tfc.call(word, "x", status=2).stderr


@too_slow_to_sanitize
def test_the_examples_in_the_help_work(tfc):
    shutil.copy(tfc.digits, tfc.folder)
    shutil.copy(tfc.root / "examples/detector/detector.pb", tfc.folder)
    images = np.loadtxt(tfc.root / "examples/digits/samples.txt", np.float32)[:, 1:]
    np.save(tfc.folder / "seven.npy", images[7].reshape(1, 8, 8, 1))
    np.save(tfc.folder / "samples.npy", np.tile(images, [10, 1]).reshape(-1, 8, 8, 1))
    assert "tfc compile digits.pb" in tfc.call("--help").stdout
    for subcommand in ("compile", "inspect", "run", "bench", "verify", "ops"):
        examples = re.findall(r"^  tfc (.+)", tfc.call(subcommand, "--help").stdout, re.MULTILINE)
        assert examples
        for example in examples:
            tfc.call(*shlex.split(example))
