"""These tests serve with the real server, which ./dev check integration has installed."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
import tfc
from tritonclient.utils import InferenceServerException

from tests.helpers import models
from tests.helpers.clients import PROTOCOLS, Client
from tests.helpers.local_triton import LocalTriton, add_model


@pytest.fixture
def plan_of(tmp_path):
    def compiled(nodes, **keywords):
        return tfc.compile(models.write(tmp_path, nodes), **keywords).to_bytes()

    return compiled


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    repository = tmp_path_factory.mktemp("triton") / "models"
    # As it stops, it waits this long for the connections that the tests have left open.
    with LocalTriton(
        repository, "--model-control-mode=explicit", "--exit-timeout-secs=3"
    ) as running:
        yield running
        running.process.terminate()
        assert running.process.wait(60) == 0, running.log()


@pytest.fixture
def http(server):
    return Client("http", server.http)


@pytest.fixture
def control(http):
    return http.connection


@pytest.fixture(params=PROTOCOLS)
def client(server, request):
    return Client(request.param, getattr(server, request.param))


NUMBERS = itertools.count()


@pytest.fixture
def serve(server, control):
    """Loads a plan as a new model, and gives its name."""
    names = []

    def load(plan, config=""):
        names.append(f"model{next(NUMBERS)}")
        add_model(server.repository, names[-1], plan, config)
        control.load_model(names[-1])
        return names[-1]

    yield load
    for name in names:
        control.unload_model(name)


@pytest.fixture
def at_once(server):
    """Sends each request from a thread of its own, and gives its y or its error."""

    def send(model, inputs):
        try:
            return Client("grpc", server.grpc).y(model, inputs)
        except InferenceServerException as error:
            return error

    with ThreadPoolExecutor(8) as pool:
        yield lambda model, requests: list(pool.map(send, [model] * len(requests), requests))


@pytest.fixture
def statistics(control):
    return lambda model: control.get_inference_statistics(model)["model_stats"][0]
