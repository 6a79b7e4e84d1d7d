"""tfc.compile at a reduced precision."""

import math
import re

import numpy as np
import pytest
import tfc

from tests.helpers.command_line import Command
from tests.helpers.networks import Network, errors_by_row

WIDTH = 64
ROWS = np.random.default_rng(0).standard_normal((128, WIDTH), np.float32)


@pytest.fixture
def model(tmp_path):
    net = Network(Command(tmp_path), 64, WIDTH)
    net.dense(WIDTH, WIDTH, name="body")
    net.add("Relu")
    net.dense(WIDTH, WIDTH, name="head")
    return tmp_path / net.write().model


def with_note(model, **keywords):
    with pytest.warns(tfc.Note) as notes:
        plan = tfc.compile(model, precision="int8", **keywords)
    return plan, "\n".join(str(note.message) for note in notes)


def test_a_note_states_the_error(model):
    plan, note = with_note(model, calibrate=ROWS[64:])
    errors = errors_by_row(plan.run(ROWS[:64])["y"], tfc.compile(model).run(ROWS[:64])["y"])
    assert "2 of 2 products in int8" in note
    stated = float(re.search(r"nine inputs in ten.*: y ([\d.]+)", note)[1])
    assert stated == pytest.approx(np.quantile(errors, 0.9), rel=0.4)


def test_keep_takes_a_pattern_or_several(model):
    assert "in f32: 'head'" in with_note(model, calibrate=ROWS, keep="he*")[1]
    assert "no layer is in int8" in with_note(model, calibrate=ROWS, keep=["body", "head"])[1]


def test_with_no_limit_few_samples_will_do(model):
    with pytest.raises(tfc.CompileError, match=r"5 of the 20.*\n.*max_error="):
        tfc.compile(model, precision="int8", calibrate=ROWS[:5])
    assert "2 of 2" in with_note(model, calibrate=ROWS[:5], max_error=math.inf)[1]


def test_an_entry_has_its_own_samples_or_else_the_shared_ones(model):
    small = ROWS / 1000
    plan, _ = with_note(model, calibrate=ROWS, entries={"a": {"calibrate": small}, "b": {}})
    for entry, rows in (("a", small), ("b", ROWS)):
        alone, _ = with_note(model, calibrate=rows)
        assert np.array_equal(plan.run(rows[:64], entry=entry)["y"], alone.run(rows[:64])["y"])
