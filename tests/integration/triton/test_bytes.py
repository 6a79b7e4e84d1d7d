"""Inputs and outputs of BYTES."""

import json
import struct
import urllib.request

import grpc
import numpy as np
import pytest
from tritonclient.grpc import service_pb2
from tritonclient.utils import InferenceServerException

from tests.helpers import models, string_models
from tests.helpers.clients import Client
from tests.helpers.local_triton import FULL_BATCHES
from tests.helpers.string_models import LABELS, ODD_STRINGS, example


def column(strings):
    return np.array(strings, object).reshape(-1, 1)


def framed(string):
    return struct.pack("<I", len(string)) + string


@pytest.fixture
def echo(plan_of):
    return plan_of(string_models.echoed(-1), inputs={"x": ["1..8"]}, string_bytes=16)


def test_any_bytes_come_back(serve, echo, client, control):
    model = serve(echo)
    assert client.y(model, {"x": column(ODD_STRINGS)}).ravel().tolist() == ODD_STRINGS
    [port] = control.get_model_config(model)["input"]
    assert (port["data_type"], port["dims"]) == ("TYPE_STRING", [1])


def test_json_holds_text(serve, echo, server):
    body = {"inputs": [{"name": "x", "datatype": "BYTES", "shape": [2, 1], "data": ["\u00e9", ""]}]}
    address = f"http://{server.http}/v2/models/{serve(echo)}/infer"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(address, json.dumps(body).encode()) as response:
        assert json.load(response)["outputs"][0]["data"] == ["\u00e9", ""]


def test_a_configuration_must_agree(serve, echo, http):
    model = serve(echo, 'input { name: "x" data_type: TYPE_STRING dims: -1 }')
    assert http.y(model, {"x": np.array([b"a", b"bc"], object)}).tolist() == [b"a", b"bc"]
    with pytest.raises(InferenceServerException, match=r"TYPE_UINT8 in the .* but TYPE_STRING"):
        serve(echo, 'input { name: "x" data_type: TYPE_UINT8 dims: -1 }')


def test_requests_share_one_run_and_each_gets_its_own_strings(serve, echo, at_once, statistics):
    model = serve(echo, FULL_BATCHES)
    parts = np.split(column([*ODD_STRINGS, b"1", b"22", b"", b"4444"]), [1, 4, 6])
    answers = at_once(model, [{"x": part} for part in parts])
    assert [y.tolist() for y in answers] == [part.tolist() for part in parts]
    assert statistics(model)["execution_count"] == 1


def test_a_long_string_fails_alone_and_the_rest_share_a_run(serve, echo, at_once, statistics):
    model = serve(echo, FULL_BATCHES)
    requests = [column([b"a" * length, b"b"]) for length in (1, 17, 16, 0)]
    answers = at_once(model, [{"x": x} for x in requests])
    assert "'x': string 0 has 17 bytes" in str(answers[1])
    assert "--string-bytes" in str(answers.pop(1))
    assert [y.tolist() for y in answers] == [requests[number].tolist() for number in (0, 2, 3)]
    assert statistics(model)["execution_count"] == 1


def test_a_bad_example_fails_alone_by_its_own_number(serve, plan_of, at_once):
    plan = plan_of(string_models.negated_age(), inputs={"examples": ["1..8"]})
    seconds = [example(0), b"\x0a\x7f", example(), example(3)]
    requests = [{"examples": column([example(1), second])} for second in seconds]
    first, malformed, lacking, last = at_once(serve(plan, FULL_BATCHES), requests)
    assert (first.tolist(), last.tolist()) == ([[-1], [0]], [[-1], [-3]])
    assert "example 1 is malformed" in str(malformed)
    assert "example 1 lacks feature 'age'" in str(lacking)


def test_damaged_frames_are_refused(serve, echo, server):
    model, client = serve(echo), Client("grpc", server.grpc)
    whole = framed(b"ab") + framed(b"cde")
    damaged = [whole[:length] for length in range(len(whole))]
    damaged += [whole + b"\0", whole + framed(b""), b"\xff" * 4 + whole[4:]]
    messages = []
    for content in damaged:
        request = service_pb2.ModelInferRequest(model_name=model, raw_input_contents=[content])
        request.inputs.add(name="x", datatype="BYTES", shape=[2, 1])
        with pytest.raises(grpc.RpcError, match="input 'x'") as raised:
            client.connection._client_stub.ModelInfer(request)
        messages.append(raised.value.details())
    # Triton finds the other kinds itself.
    assert "string 1 of input 'x' has a length of 3, but only 2 bytes follow" in messages
    assert client.y(model, {"x": column([b"ab"])}).tolist() == [[b"ab"]]


def test_a_sequence_may_give_labels(serve, plan_of, http):
    labels = string_models.labelled()[1]
    nodes = (
        *models.streaming(),
        labels,
        ("ids", "Cast", ["y"], {"DstT": "type: DT_INT32"}),
        ("label", "Gather", ["labels", "ids"], {}),
    )
    model = serve(plan_of(nodes, inputs={"x": [1]}, outputs=["label"]))
    for step, (x, label) in enumerate([(0, 0), (1, 2), (0, 1)]):
        inputs = {"x": np.float32([x])}
        result = http.result(model, inputs, sequence_id=7, sequence_start=step == 0)
        assert result.as_numpy("label").tolist() == [LABELS[label]]
