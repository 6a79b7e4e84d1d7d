"""Where the example's nginx sends a request, and when it sends it again."""

import contextlib
import http.client
import http.server
import threading

import pytest

from tests.helpers.local_triton import HOST
from tests.helpers.nginx import example_nginx


class Replica(http.server.BaseHTTPRequestHandler):
    """Notes each request. For the body "die" it gives no answer, like a server that is killed."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.arrivals.append(self.server.server_port)
        if body != b"die":
            self.send_response(200)
            self.end_headers()


@pytest.fixture
def replicas_reached_by(tmp_path):
    """Sends a request through nginx, and gives the ports of the replicas that got it."""
    arrivals, addresses = [], []

    def post(model, body="", **headers):
        arrivals.clear()
        with contextlib.closing(http.client.HTTPConnection(address)) as connection:
            headers = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request("POST", f"/v2/models/{model}/infer", body, headers)
            assert connection.getresponse().status == (502 if body == "die" else 200)
        return tuple(arrivals)

    with contextlib.ExitStack() as stack:
        for _ in range(2):
            server = stack.enter_context(http.server.HTTPServer((HOST, 0), Replica))
            server.arrivals = arrivals
            threading.Thread(target=server.serve_forever, args=[0.02]).start()
            stack.callback(server.shutdown)
            addresses.append(f"{HOST}:{server.server_port}")
        address = stack.enter_context(example_nginx(tmp_path, *addresses))
        yield post


@pytest.mark.parametrize(
    ("model", "headers", "times"),
    [("other", {}, 1), ("other", {"sequence_id": 7}, 1), ("network", {}, 1), ("net", {}, 2)],
)
def test_only_a_model_that_is_listed_as_stateless_gets_a_request_again(
    replicas_reached_by, model, headers, times
):
    assert len(replicas_reached_by(model, "die", **headers)) == times


def test_a_sequence_stays_on_one_replica(replicas_reached_by):
    homes = [{replicas_reached_by("other", sequence_id=n) for _ in range(3)} for n in range(1, 41)]
    assert all(len(home) == 1 for home in homes)
    assert len(set.union(*homes)) == 2
