"""Batches, sizes, sequences and statistics."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from tritonclient.utils import InferenceServerException

from tests.helpers import models
from tests.helpers.clients import Client
from tests.helpers.local_triton import FULL_BATCHES

INDEPENDENT = 'parameters { key: "independent_rows" value { string_value: "true" } }'


def test_requests_share_one_run_and_each_gets_its_own_rows(serve, plan_of, at_once, statistics):
    model = serve(plan_of(models.added(), inputs=dict.fromkeys("ab", ("1..8", 2))), FULL_BATCHES)
    parts = np.split(np.arange(16, dtype=np.float32).reshape(8, 2), [1, 4, 6])
    answers = at_once(model, [{"a": part, "b": 10 * part} for part in parts])
    for part, y in zip(parts, answers, strict=True):
        assert_array_equal(y, 11 * part, strict=True)
    counted = statistics(model)
    assert (counted["inference_count"], counted["execution_count"]) == (8, 1)
    assert counted["inference_stats"]["success"]["count"] == 4
    assert counted["inference_stats"]["compute_infer"]["ns"] > 0
    assert [each["batch_size"] for each in counted["batch_stats"]] == [8]


def test_a_bad_request_fails_alone(serve, plan_of, at_once, statistics):
    model = serve(plan_of(models.lookup(), inputs={"ids": ("1..8", 3)}), FULL_BATCHES)
    requests = [np.int32([[row, 0, 9]]) for row in (0, 1, 2, 10, 4, 5, 6, 7)]
    answers = at_once(model, [{"ids": ids} for ids in requests])
    assert "node 'y'" in str(answers.pop(3))
    for ids, y in zip(requests[:3] + requests[4:], answers, strict=True):
        assert_array_equal(y, models.TABLE[ids])
    assert statistics(model)["inference_stats"]["success"]["count"] == 7


def test_only_requests_of_one_length_share_a_run(serve, plan_of, at_once):
    plan = plan_of(models.scaled(2), inputs={"x": ("1..8", "1..5")}, outputs=["y"])
    model = serve(plan, FULL_BATCHES + ' input { name: "x" allow_ragged_batch: true }')
    requests = [
        np.full((1, length), row, np.float32) for row, length in enumerate([2, 2, 3, 6, 5, 5, 1, 2])
    ]
    answers = at_once(model, [{"x": x} for x in requests])
    assert "input 'x' takes [1..8, 1..5], but not [1, 6]" in str(answers.pop(3))
    for x, y in zip(requests[:3] + requests[4:], answers, strict=True):
        assert_array_equal(y, 2 * x, strict=True)


def test_rows_that_affect_each_other_are_never_joined_unasked(
    serve, plan_of, at_once, server, statistics
):
    plan = plan_of(models.centred(), inputs={"x": ("1..8", 2)})
    parts = np.split(np.arange(16, dtype=np.float32).reshape(8, 2), 4)
    model = serve(plan, FULL_BATCHES)
    for y in at_once(model, [{"x": part} for part in parts]):
        assert y.tolist() == [[-1, -1], [1, 1]]
    server.wait_for_log(f"'{model}': each request runs alone.*independent_rows")

    model = serve(plan, FULL_BATCHES + INDEPENDENT)
    at_once(model, [{"x": part} for part in parts])
    assert statistics(model)["execution_count"] == 1


@pytest.mark.parametrize("is_released", [False, True])
def test_no_request_passes_an_assertion_by_anothers_rows(serve, plan_of, at_once, is_released):
    # Release 0.1.0 wrote that file from the same model, and called its rows independent.
    plan = (
        Path(__file__).with_name("asserting_any.plan").read_bytes()
        if is_released
        else plan_of(models.asserting("Any"), inputs={"x": ("1..8", 2)}, outputs=["y"])
    )
    x = np.ones((4, 2), np.float32)
    passed, failed = at_once(serve(plan, FULL_BATCHES), [{"x": x}, {"x": -x}])
    assert_array_equal(passed, -x)
    assert "the assertion failed" in str(failed)


@pytest.mark.parametrize(("op", "rows"), [("AddV2", 1), ("MatMul", 5)])
def test_inputs_may_differ_in_their_first_dimensions(serve, plan_of, client, op, rows):
    model = serve(plan_of(models.paired(op), inputs=dict.fromkeys("ab", ("1..8", 2))))
    a, b = np.ones((3, 2), np.float32), np.ones((rows, 2), np.float32)
    wanted = a + b if op == "AddV2" else a @ b.T
    assert_array_equal(client.y(model, {"a": a, "b": b}), wanted, strict=True)


@pytest.mark.parametrize(
    ("firsts", "config", "greatest"),
    [("nnnn", "", 8), ("nnmm", "", 0), ("nnnm", "", 0), ("nnmm", "max_batch_size: 8", 8)],
)
def test_several_inputs_have_a_batch_if_they_share_its_name(
    serve, plan_of, control, server, firsts, config, greatest
):
    names = ["a", "b", "c", "d"]
    nodes = (*(models.placeholder(name, -1, 2) for name in names), ("y", "AddN", names, {}))
    inputs = {name: (first, 2) for name, first in zip(names, firsts, strict=True)}
    model = serve(plan_of(nodes, inputs=inputs, dim=dict.fromkeys(firsts, "1..8")), config)
    completed = control.get_model_config(model)
    assert completed["max_batch_size"] == greatest
    assert ("dynamic_batching" in completed) == (greatest > 0)
    assert (f"'{model}': each request runs alone" in server.log()) == (greatest == 0)


def test_the_data_may_decide_an_outputs_size(serve, plan_of, client):
    model = serve(plan_of(models.nonzero(), inputs={"x": ["1..8"]}, bound={"y": 4}))
    for x in ([0, 1, 0], [0] * 8, [1, 0, 1, 1, 0, 1]):
        assert_array_equal(client.y(model, {"x": np.float32(x)}), np.argwhere(x), strict=True)
    with pytest.raises(InferenceServerException, match="over its bound of 4"):
        client.y(model, {"x": np.ones(5, np.float32)})


@pytest.mark.parametrize(("name", "dtype"), models.DTYPES)
def test_each_dtype(serve, plan_of, server, name, dtype):
    x = np.array([0, 1, 100]).astype(dtype)
    y = Client("http", server.http).y(serve(plan_of(models.identity(name))), {"x": x})
    assert_array_equal(y, x, strict=True)


def test_a_large_input_arrives_in_pieces(serve, plan_of, client):
    x = np.arange(3_000_000, dtype=np.float32)
    assert_array_equal(client.y(serve(plan_of(models.negated(x.size))), {"x": x}), -x)


@pytest.fixture
def step(client):
    def add(model, sequence, row, **flags):
        ids = np.int32([row])
        return client.y(model, {"ids": ids}, sequence_id=sequence, **flags).flat[0]

    return add


@pytest.mark.parametrize(
    "config",
    [
        "",
        "sequence_batching { direct {} } instance_group { count: 3 }",
        "instance_group { count: 2 }",
    ],
)
def test_each_sequence_has_its_own_state(serve, plan_of, step, config):
    model = serve(plan_of(models.accumulating(), outputs=["y"]), config)
    rows = {7: 1, "7": 2, 8: 3}
    for turn in range(1, 5):
        for sequence, row in rows.items():
            flags = {"sequence_start": turn == 1, "sequence_end": turn == 4}
            assert step(model, sequence, row, **flags) == 100 + turn * 2 * row
    assert step(model, 7, 4, sequence_start=True) == 108
    assert step(model, 7, 1, sequence_start=True, sequence_end=True) == 102


def test_a_refused_request_leaves_its_sequence_as_it_was(serve, plan_of, step):
    model = serve(plan_of(models.accumulating(), outputs=["y"]))
    assert step(model, 1, 1, sequence_start=True) == 102
    for sequence, is_first in ((2, True), (1, False)):
        with pytest.raises(InferenceServerException, match="node 'rows'"):
            step(model, sequence, 10, sequence_start=is_first)
    assert step(model, 2, 2, sequence_end=True) == 104
    assert step(model, 1, 2, sequence_end=True) == 106


def test_the_unused_slots_of_a_direct_batch_touch_no_state(serve, plan_of, step):
    config = (
        "max_batch_size: 3 sequence_batching { max_sequence_idle_microseconds: 60000000 direct {} }"
    )
    model = serve(
        plan_of(models.accumulating(-1), inputs={"ids": ("1..3", 1)}, outputs=["y"]), config
    )
    for turn in range(1, 4):
        for sequence in (1, 2, 3):
            flags = {"sequence_start": turn == 1, "sequence_end": turn == 3}
            assert step(model, sequence, [sequence], **flags) == 100 + turn * 2 * sequence


def test_abandoned_sequences_are_forgotten(plan_of, serve, server, step):
    slots = "oldest { max_candidate_sequences: 2 }"
    config = f"sequence_batching {{ max_sequence_idle_microseconds: 20000 {slots} }}"
    model = serve(plan_of(models.accumulating(copies=1_000_000), outputs=["y"]), config)
    for sequence in range(1, 41):
        if sequence == 10:
            before = server.resident_megabytes()
        step(model, sequence, 1, sequence_start=True)
    assert server.resident_megabytes() - before < 10 * 8
