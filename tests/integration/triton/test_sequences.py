"""The state of sequences: after failures, at their ends, and in a warm-up."""

import itertools
import uuid

import numpy as np
import pytest
import tritonclient.utils.shared_memory as shared_memory
from numpy.testing import assert_array_equal
from tritonclient.utils import InferenceServerException

from tests.helpers import models


@pytest.fixture
def region(control):
    """The name of eight bytes of memory that the server shares."""
    name = f"tfc{uuid.uuid4().hex}"
    handle = shared_memory.create_shared_memory_region(name, f"/{name}", 8)
    control.register_system_shared_memory(name, f"/{name}", 8)
    yield name
    control.unregister_system_shared_memory(name)
    shared_memory.destroy_shared_memory_region(handle)


@pytest.mark.parametrize("length", [2, "1..4", "1..2"])
def test_an_answer_that_does_not_fit_leaves_the_state_as_it_was(
    serve, plan_of, client, region, length
):
    model = serve(plan_of(models.streaming(), inputs={"x": (length,)}, outputs=["y"]))
    inputs = {"x": np.float32([1, 2])}

    def into_shared_memory(size, **flags):
        output = client.library.InferRequestedOutput("y")
        output.set_shared_memory(region, size)
        client.connection.infer(model, client.tensors(inputs), outputs=[output], **flags)

    for is_first in (True, False):
        with pytest.raises(InferenceServerException, match="shared memory size"):
            into_shared_memory(4, sequence_id=1, sequence_start=is_first)
        into_shared_memory(8, sequence_id=1)
    assert client.y(model, inputs, sequence_id=1, sequence_end=True).tolist() == [10, 11]


@pytest.mark.parametrize("length", [2, "1..2"])
def test_sequences_that_take_turns_keep_their_own_states(serve, plan_of, http, length):
    model = serve(plan_of(models.streaming(), inputs={"x": (length,)}, outputs=["y"]))
    random = np.random.default_rng(0)
    totals: dict[int, int] = {}
    for sequence, x, event in random.integers(1, [5, 9, 9], (100, 3)).tolist():
        starts, ends = sequence not in totals or event == 1, event == 2
        totals[sequence] = 2 * x + (0 if starts else totals[sequence])
        flags = {"sequence_id": sequence, "sequence_start": starts, "sequence_end": ends}
        y = http.y(model, {"x": np.float32([x, x])}, **flags)
        assert y.tolist() == [x + totals[sequence]] * 2
        if ends:
            del totals[sequence]


def test_the_data_may_decide_an_outputs_size_in_a_sequence(serve, plan_of, client):
    nodes = (*models.streaming(), ("found", "Where", ["y"], {}))
    model = serve(plan_of(nodes, inputs={"x": ["1..4"]}, outputs=["found"]))
    for x, found in (([1, -1, 0], [[0], [1]]), ([0, 0], []), ([5], [[0]])):
        flags = {"sequence_start": len(x) == 3, "sequence_end": len(x) == 1}
        result = client.result(model, {"x": np.float32(x)}, sequence_id=1, **flags)
        assert result.as_numpy("found").tolist() == found


@pytest.mark.parametrize(
    "config", ["", "sequence_batching { max_sequence_idle_microseconds: 60000000 }"]
)
def test_a_stream_takes_pieces_of_any_length(serve, plan_of, client, config):
    model = serve(plan_of(models.streaming(), inputs={"x": ["1..4"]}, outputs=["y"]), config)
    total = 0
    for length in (3, 1, 4):
        x = np.arange(1, length + 1, dtype=np.float32)
        total += x.sum()
        flags = {"sequence_start": length == 3, "sequence_end": length == 4}
        assert_array_equal(client.y(model, {"x": x}, sequence_id=1, **flags), x + total)


@pytest.mark.parametrize("frame", [4, "2..4"])
def test_a_sequence_is_a_signal_whose_last_response_has_the_tail(serve, plan_of, client, frame):
    model = serve(plan_of(models.smoothed(), inputs={"x": (2, frame, 1, 1)}, stream={"x": 1}))
    signals = np.random.default_rng(0).integers(0, 9, (2, 2, 12, 1, 1)).astype(np.float32)
    results = [[], []]
    for start in (0, 4, 8):
        flags = {"sequence_start": start == 0, "sequence_end": start == 8}
        for number, signal in enumerate(signals):
            x = {"x": signal[:, start : start + 4].copy()}
            results[number].append(client.y(model, x, sequence_id=number + 1, **flags))
    for frames, signal in zip(results, signals, strict=True):
        assert_array_equal(np.concatenate(frames, 1)[:, 1:], models.smooth(signal))


@pytest.mark.parametrize("is_busy", [False, True])
def test_the_memory_of_idle_sequences_is_given_back(serve, plan_of, server, http, is_busy):
    slots = "oldest { max_candidate_sequences: 32 }"
    config = f"sequence_batching {{ max_sequence_idle_microseconds: 300000 {slots} }}"
    model = serve(plan_of(models.accumulating(copies=1_000_000), outputs=["y"]), config)
    ids, sequences = {"ids": np.int32([1])}, itertools.count(1)

    def start(**flags):
        http.y(model, ids, sequence_id=next(sequences), sequence_start=True, **flags)

    def has_shrunk():
        if is_busy:
            start(sequence_end=True)
        return server.resident_megabytes() < before + 4 * 8

    start(sequence_end=True)
    before = server.resident_megabytes()
    for _ in range(20):
        start()
    server.wait_until(has_shrunk, "gave the states' memory back")


def test_a_warm_up_runs_and_leaves_no_state(serve, plan_of, control, http):
    sample = 'key: "ids" value { data_type: TYPE_INT32 dims: [1] zero_data: true }'
    config = f"model_warmup {{ batch_size: 1 count: 2 inputs {{ {sample} }} }}"
    model = serve(plan_of(models.accumulating(), outputs=["y"]), config)
    assert control.get_inference_statistics(model)["model_stats"][0]["execution_count"] == 2
    flags = {"sequence_id": 1, "sequence_start": True, "sequence_end": True}
    assert http.y(model, {"ids": np.int32([1])}, **flags).tolist() == [[102, 103]]
