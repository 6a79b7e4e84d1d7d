"""Requests that a gRPC client cancels while they run."""

import numpy as np
import pytest
from tritonclient.utils import InferenceServerException

from tests.helpers import models
from tests.helpers.clients import Client

NO_LIMIT = 'parameters { key: "max_iterations" value { string_value: "1000000000000" } }'
ENDLESS, SHORT = {"n": np.int32([2**31 - 1])}, {"n": np.int32([3])}


@pytest.fixture
def grpc(server):
    return Client("grpc", server.grpc)


@pytest.fixture
def cancel_in_its_run(server, grpc):
    def send(model, inputs, **flags):
        busy = server.cpu_seconds() + 0.2
        call = grpc.connection.async_infer(
            model, grpc.tensors(inputs), lambda result, error: None, **flags
        )
        server.wait_until(lambda: server.cpu_seconds() > busy, "began the run")
        call.cancel()

    return send


def test_a_cancelled_run_stops(serve, plan_of, control, grpc, cancel_in_its_run):
    model = serve(plan_of(models.counting()), NO_LIMIT)
    cancel_in_its_run(model, ENDLESS)
    assert grpc.y(model, SHORT).tolist() == [3]
    counted = control.get_inference_statistics(model)["model_stats"][0]
    assert (counted["execution_count"], counted["inference_stats"]["fail"]["count"]) == (1, 1)


def test_a_cancelled_request_ends_its_sequence_and_no_other(
    serve, plan_of, grpc, cancel_in_its_run
):
    nodes = (*models.streaming(), *models.counting("counted"))
    model = serve(plan_of(nodes, inputs={"x": (1,), "n": ()}, outputs=["y", "counted"]), NO_LIMIT)
    x = {"x": np.float32([1])}
    for sequence in (1, 2):
        assert grpc.y(model, x | SHORT, sequence_id=sequence, sequence_start=True) == 2
    cancel_in_its_run(model, x | ENDLESS, sequence_id=1)
    with pytest.raises(InferenceServerException, match=r"cancelled.*start it again"):
        grpc.y(model, x | SHORT, sequence_id=1, sequence_end=True)
    assert grpc.y(model, x | SHORT, sequence_id=2, sequence_end=True) == 3
