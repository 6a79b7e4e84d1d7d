"""Streams, frame by frame."""

import numpy as np
import pytest
import tfc
from numpy.testing import assert_allclose

from tests.helpers import models

X = np.arange(1, 11, dtype=np.float32).reshape(1, 10, 1, 1)


@pytest.fixture
def smoothing(compiled):
    return compiled(models.smoothed(), inputs={"x": (1, 4, 1, 1)}, stream={"x": 1})


def test_a_signal_is_fed_ended_and_flushed(smoothing):
    context = tfc.Context(smoothing)
    x, y = context.entry.inputs["x"], context.entry.outputs["y"]
    assert (x.time_axis, x.rate, x.window) == (1, 2, 0)
    assert (y.time_axis, y.rate, y.delay, y.tail) == (1, 1, 1, 1)
    last = np.concatenate([X[:, 8:], np.full((1, 2, 1, 1), 99, np.float32)], 1)
    for _ in range(2):
        context.reset_state()
        results = [context.run(X[:, start : start + 4])["y"] for start in (0, 4)]
        assert context.end_signal(2) == 4
        while context.end_signal() > 0:
            results.append(context.run(last)["y"])
        assert_allclose(np.concatenate(results, 1).ravel(), [0, *models.smooth(X).ravel()])
    assert not context.run(last)["y"].any()


def test_an_end_must_fit_the_strides_of_a_stream(smoothing, counter):
    with pytest.raises(tfc.Error, match="give a multiple of 2"):
        tfc.Context(smoothing).end_signal(3)
    with pytest.raises(tfc.Error, match="is no stream"):
        tfc.Context(counter).end_signal()


def test_a_window_gives_the_answer_on_the_latest_items(compiled):
    keywords = {"inputs": {"x": (1, 2, 1, 1)}, "stream": {"x": 1}, "window": {"x": 8}}
    with pytest.warns(tfc.Note, match="what padding reaches is computed anew"):
        plan = compiled(models.smoothed(), **keywords)
    context = tfc.Context(plan)
    assert context.entry.outputs["y"].time_axis is None
    results = [context.run(X[:, start : start + 2])["y"] for start in range(0, 10, 2)]
    assert_allclose(results[-1], models.smooth(X[:, 2:]))
