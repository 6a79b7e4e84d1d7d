"""Many clients, while things go wrong. TFC_REQUESTS says how many requests they make in all."""

import collections
import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from tritonclient.utils import InferenceServerException

from tests.helpers import models
from tests.helpers.clients import Client
from tests.helpers.local_triton import LocalTriton, add_model
from tests.helpers.nginx import example_nginx

REQUESTS = int(os.environ.get("TFC_REQUESTS", 8000))
CLIENTS = 8
#: Each with the words of its refusal.
MALFORMED = [
    ({"ids": np.int32([[0, 10, 0]])}, "node 'y'"),
    ({"ids": np.int32([[1, 2, 3], [-1, 0, 0]])}, "node 'y'"),
    ({"ids": np.float32([[0, 1, 2]])}, "data-type"),
    ({"ids": np.int32([[0, 1]])}, "unexpected shape"),
    ({"ids": np.zeros((17, 3), np.int32)}, "batch-size"),
    ({"other": np.int32([[0, 1, 2]])}, "'other'"),
]


@pytest.fixture
def version(plan_of):
    """Version v multiplies by v."""
    return lambda number: plan_of(models.lookup(number), inputs={"ids": ("1..16", 3)}, threads=1)


def check_request(client, generator):
    """Gives the version that answered."""
    ids = generator.integers(0, 10, (generator.integers(1, 5), 3), np.int32)
    result = client.result("net", {"ids": ids})
    number = client.version_of(result)
    assert_array_equal(result.as_numpy("y"), number * models.TABLE[ids], strict=True)
    return number


def run_clients(make_client, request, events):
    """Counts the outcomes. The client that reaches an event's number first makes it happen."""
    numbers = itertools.count()

    def work(seed):
        client, generator = make_client(seed), np.random.default_rng(seed)
        outcomes = collections.Counter()
        while (number := next(numbers)) < REQUESTS:
            if number in events:
                events[number]()
            outcomes[request(client, generator)] += 1
        return outcomes

    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(work, range(CLIENTS)), collections.Counter())


def test_no_answer_is_wrong_or_lost_and_memory_is_flat(version, tmp_path):
    def request(client, generator):
        if generator.random() > 0.05:
            return check_request(client, generator)
        inputs, words = MALFORMED[generator.integers(len(MALFORMED))]
        with pytest.raises(InferenceServerException, match=words):
            client.result("net", inputs)
        return "refused"

    def make_client(number):
        return Client("http", server.http) if number % 2 else Client("grpc", server.grpc)

    def swap():
        add_model(server.repository, "net", second, config, version=2)
        Client("http", server.http).connection.load_model("net")

    config, second, megabytes = "instance_group { count: 2 }", version(2), []
    add_model(tmp_path / "models", "net", version(1), config)
    flags = "--model-control-mode=explicit", "--load-model=net"
    with LocalTriton(tmp_path / "models", *flags) as server:
        events = {
            REQUESTS * tenths // 10 - 1: lambda: megabytes.append(server.resident_megabytes())
            for tenths in range(1, 11)
        }
        outcomes = run_clients(make_client, request, events | {REQUESTS // 4: swap})
    print(dict(outcomes), "MB at each tenth:", *(f"{each:.1f}" for each in megabytes))
    assert outcomes.total() == REQUESTS
    assert outcomes.keys() == {1, 2, "refused"}
    assert megabytes[-1] - megabytes[4] < 3


def test_behind_nginx_a_killed_server_loses_no_request(version, tmp_path):
    """The clients need not even retry, since the example's nginx does for this model."""
    add_model(tmp_path / "models", "net", version(1))
    served = []

    def kill():
        statistics = Client("http", first.http).connection.get_inference_statistics("net")
        served.append(statistics["model_stats"][0]["inference_count"])
        first.kill()

    with (
        LocalTriton(tmp_path / "models") as first,
        LocalTriton(tmp_path / "models") as second,
        example_nginx(tmp_path, first.http, second.http) as address,
    ):
        outcomes = run_clients(
            lambda _: Client("http", address), check_request, {REQUESTS // 2: kill}
        )
    assert outcomes == {1: REQUESTS}
    assert served[0] > REQUESTS / 10
