"""A ranker of twenty features, served on serialized examples with dynamic batching."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tfc
from tritonclient.utils import InferenceServerException

from tests.helpers.clients import Client
from tests.helpers.command_line import Command
from tests.helpers.local_triton import FULL_BATCHES


@pytest.fixture
def ranker(tmp_path, serve):
    """Its name on the server, eight examples, and TensorFlow's answers."""
    model, inputs, answers = Command(tmp_path).unpack("ranker")
    plan = tfc.compile(tmp_path / model, inputs={"examples": ["1..8"]})
    return serve(plan.to_bytes(), FULL_BATCHES), inputs["examples"].astype(object)[:, None], answers


def results_of(server, model, requests):
    def send(examples):
        try:
            return Client("grpc", server.grpc).result(model, {"examples": examples})
        except InferenceServerException as error:
            return error

    with ThreadPoolExecutor(len(requests)) as pool:
        return list(pool.map(send, requests))


def check_rows(result, answers, rows):
    np.testing.assert_allclose(result.as_numpy("scores"), answers["scores"][rows], atol=1e-5)
    assert result.as_numpy("label").ravel().tolist() == answers["label"][rows].tolist()


def test_requests_share_one_run_and_get_tensorflows_answers(server, ranker, statistics):
    model, examples, answers = ranker
    parts = np.split(np.arange(8), [1, 4, 6])
    results = results_of(server, model, [examples[rows] for rows in parts])
    for rows, result in zip(parts, results, strict=True):
        check_rows(result, answers, rows)
    assert statistics(model)["execution_count"] == 1


def test_a_malformed_request_fails_alone(server, ranker):
    model, examples, answers = ranker
    examples[5, 0] = examples[5, 0][:-3]
    parts = np.split(np.arange(8), [1, 4, 6])
    results = results_of(server, model, [examples[rows] for rows in parts])
    assert "example 1 is malformed" in str(results.pop(2))
    for rows, result in zip([*parts[:2], parts[3]], results, strict=True):
        check_rows(result, answers, rows)
