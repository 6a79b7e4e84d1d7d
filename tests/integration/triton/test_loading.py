"""Configurations, and plans that cannot be served."""

import contextlib
import shutil
from pathlib import Path

import numpy as np
import pytest
import tfc
from numpy.testing import assert_array_equal
from tritonclient.utils import InferenceServerException

from tests.helpers import models
from tests.helpers.clients import Client
from tests.helpers.local_triton import LocalTriton, add_model

X = np.float32([[1, 2, 3, 4], [5, 6, 7, 8]])


def parameter(key, value):
    return f'parameters {{ key: "{key}" value {{ string_value: "{value}" }} }}'


def port(kind, name, fields):
    return f'{kind} {{ name: "{name}" {fields} }}'


@pytest.fixture
def batched(plan_of):
    return plan_of(models.scaled(2), inputs={"x": ("1..8", 4)}, outputs=["y", "z"])


def ports_of(config, kind):
    return [(each["name"], each["data_type"], each["dims"]) for each in config[kind]]


def test_one_line_is_enough(serve, batched, control, client):
    model = serve(batched)
    config = control.get_model_config(model)
    assert (config["max_batch_size"], "dynamic_batching" in config) == (8, True)
    assert ports_of(config, "input") == [("x", "TYPE_FP32", [4])]
    assert ports_of(config, "output") == [("y", "TYPE_FP32", [4]), ("z", "TYPE_FP32", [1])]
    result = client.result(model, {"x": X})
    assert_array_equal(result.as_numpy("y"), 2 * X, strict=True)
    assert_array_equal(result.as_numpy("z"), np.float32([[20], [52]]), strict=True)
    assert client.result(model, {"x": X}, ["z"]).as_numpy("y") is None


@pytest.mark.parametrize(("shape", "dims"), [((2, 4), [2, 4]), (("2..3", "1..4"), [-1, -1])])
def test_a_plan_that_cannot_take_one_row_has_no_batch(serve, plan_of, control, client, shape, dims):
    model = serve(plan_of(models.scaled(2), inputs={"x": shape}, outputs=["y"]))
    config = control.get_model_config(model)
    assert (config["max_batch_size"], config["input"][0]["dims"]) == (0, dims)
    assert_array_equal(client.y(model, {"x": X}), 2 * X, strict=True)


@pytest.mark.parametrize(
    ("config", "greatest"),
    [
        ("max_batch_size: 4", 4),
        (port("input", "x", "data_type: TYPE_FP32 dims: [4]"), 8),
        (port("input", "x", "data_type: TYPE_FP32 dims: [-1, 4]"), 0),
        (port("input", "x", "dims: [2, 2] reshape { shape: [4] }"), 8),
        (port("output", "y", ""), 8),
        ("max_batch_size: 8\n" + port("output", "y", "data_type: TYPE_FP32 dims: [-1]"), 8),
    ],
)
def test_a_configuration_that_agrees_is_kept(serve, batched, control, server, config, greatest):
    model = serve(batched, config)
    assert control.get_model_config(model)["max_batch_size"] == greatest
    x = X.reshape(2, 2, 2) if "reshape" in config else X
    assert_array_equal(Client("http", server.http).y(model, {"x": x}), 2 * X, strict=True)


def test_the_names_and_reshapes_of_a_frozen_graphs_configuration(serve, batched, client):
    ports = port("input", "x:0", ""), port("output", "z:0", "dims: [1] reshape { shape: [] }")
    result = client.result(serve(batched, "\n".join(ports)), {"x:0": X})
    assert result.as_numpy("z:0").tolist() == [[20], [52]]


@pytest.mark.parametrize(
    ("config", "reason"),
    [
        ("max_batch_size: 9", r"max_batch_size is 9, but input 'x' takes \[1..8, 4\]"),
        (port("input", "w", ""), "has the input 'w', but the plan's inputs are: x"),
        (port("output", "w", ""), "has the output 'w', but the plan's outputs are: y, z"),
        (port("input", "x", "data_type: TYPE_FP64"), "'x' is TYPE_FP64 .* but TYPE_FP32"),
        (port("input", "x", "dims: [5]"), r"'x' has the shape \[-1,5\] .* but \[1..8, 4\]"),
        (port("output", "y", "dims: [-1, 4, 1]"), "output 'y' has the shape"),
        (port("input", "x", "optional: true"), "'x' cannot be optional"),
        (port("input", "x", "") + port("input", "x:0", ""), "input 'x' twice"),
        (parameter("threads", "two"), "'threads' is 'two'"),
        (parameter("threads", "0"), "'threads' is '0'"),
        (parameter("max_isa", "sse"), "max_isa is 'sse'"),
        (parameter("independent_rows", "yes"), "write true or false"),
        (parameter("entry", "other"), "no entry 'other'"),
        ('default_model_filename: "other.plan"', "other.plan"),
    ],
)
def test_a_contradiction_fails_to_load_with_the_reason(serve, batched, config, reason):
    with pytest.raises(InferenceServerException, match=reason):
        serve(batched, config)


def test_what_triton_cannot_express_is_refused(serve, plan_of):
    with pytest.raises(InferenceServerException, match="input 'x' is complex"):
        serve(plan_of(models.identity("DT_COMPLEX64")))
    with pytest.raises(InferenceServerException, match=r"'y' .* does not begin with the batch"):
        serve(plan_of(models.nonzero(), inputs={"x": ["1..8"]}), "max_batch_size: 8")
    with pytest.raises(InferenceServerException, match="has state, which all clients would share"):
        serve(plan_of(models.accumulating(), outputs=["y"]), "dynamic_batching {}")


def test_parameters_choose_the_entry_and_the_limits(serve, plan_of, server, client):
    entries = {"one": {"inputs": {"x": (1, 4)}}, "two": {"inputs": {"x": (2, 4)}}}
    plan = plan_of(models.negated(-1, 4), entries=entries)
    model = serve(plan, parameter("entry", "two") + parameter("thread", 1))
    assert_array_equal(client.y(model, {"x": X}), -X)
    server.wait_for_log(f"'{model}': tfc ignores the parameter 'thread'")

    model = serve(plan_of(models.counting()), parameter("max_iterations", 5))
    assert client.y(model, {"n": np.int32([5])}).tolist() == [5]
    with pytest.raises(InferenceServerException, match="5 iterations"):
        client.y(model, {"n": np.int32([6])})


def test_a_parameter_limits_the_instruction_set(serve, plan_of, http, tmp_path):
    limit = parameter("max_isa", "avx2")
    assert_array_equal(http.y(serve(plan_of(models.negated(2, 4)), limit), {"x": X}), -X)
    wider = tmp_path / "wider.plan"
    # A CPU without AVX-512 writes this plan, and then cannot load it.
    with contextlib.suppress(tfc.HostError):
        plan_of(models.negated(2, 4), path=wider, isa="avx512")
    with pytest.raises(InferenceServerException, match="needs avx512, and the limit is avx2"):
        serve(wider.read_bytes(), limit)


def test_instances_share_the_weights_and_have_the_threads_asked_for(plan_of, tmp_path):
    image = np.ones((1, 6, 6, 1536), np.float32)
    plan = plan_of(models.convolved(1536), inputs={"x": image.shape}, no_winograd=True, threads=3)
    assert len(plan) > 80e6
    usage = {}
    for instances, threads in ((1, 1), (4, 1), (4, 3)):
        repository = tmp_path / f"models{instances}{threads}"
        config = f"instance_group {{ count: {instances} }}" + parameter("threads", threads)
        add_model(repository, "m", plan, config)
        with LocalTriton(repository) as server:
            client = Client("http", server.http)
            assert all(np.all(client.y("m", {"x": image}) == 9 * 1536) for _ in range(8))
            tasks = len(list(Path(f"/proc/{server.process.pid}/task").iterdir()))
            usage[instances, threads] = server.resident_megabytes(), tasks
    assert usage[4, 1][0] - usage[1, 1][0] < 40
    assert usage[4, 3][1] - usage[4, 1][1] in range(4 * 2 - 2, 4 * 2 + 3)


def test_a_damaged_version_fails_while_the_old_one_serves(
    serve, batched, plan_of, server, control, client
):
    model = serve(batched)
    tripling = plan_of(models.scaled(3), inputs={"x": ("1..8", 4)}, outputs=["y", "z"])
    add_model(server.repository, model, tripling[:-1] + bytes([tripling[-1] ^ 1]), version=2)
    with pytest.raises(InferenceServerException, match=r"2/model.plan.*damaged"):
        control.load_model(model)
    assert_array_equal(client.y(model, {"x": X}), 2 * X)

    (server.repository / model / "1/model.plan").write_bytes(b"")
    assert_array_equal(client.y(model, {"x": X}), 2 * X)
    add_model(server.repository, model, tripling, version=3)
    control.load_model(model)
    assert_array_equal(client.y(model, {"x": X}), 3 * X)


def test_without_auto_completion_the_configuration_must_be_whole(plan_of, tmp_path):
    plan = plan_of(models.added(), inputs={"a": (1, 2), "b": (1, 2)})
    a, b, y = (
        port(kind, name, "data_type: TYPE_FP32 dims: [2]")
        for kind, name in [("input", "a"), ("input", "b"), ("output", "y")]
    )
    add_model(tmp_path / "models", "whole", plan, f"max_batch_size: 1 {a} {b} {y}")
    add_model(tmp_path / "models", "partial", plan, f"max_batch_size: 1 {a} {y}")
    flags = "--disable-auto-complete-config", "--exit-on-error=false"
    with LocalTriton(tmp_path / "models", *flags) as server:
        row = np.float32([[1, 2]])
        assert Client("grpc", server.grpc).y("whole", {"a": row, "b": row}).tolist() == [[2, 4]]
        assert "lacks input 'b', which is TYPE_FP32 [1, 2]" in server.log()


@pytest.mark.parametrize("is_copied_alone", [False, True])
def test_onednn_is_used_where_it_is_found_and_else_the_log_says_so(
    plan_of, tmp_path, is_copied_alone
):
    image = np.ones((1, 8, 8, 64), np.float32)
    add_model(
        tmp_path / "models",
        "m",
        plan_of(models.convolved(), inputs={"x": image.shape}, onednn="always"),
    )
    if is_copied_alone:
        # Triton looks in a model's folder first.
        shutil.copy(Path(tfc.get_triton_dir(), "tfc/libtriton_tfc.so"), tmp_path / "models/m")
    with LocalTriton(tmp_path / "models") as server:
        np.testing.assert_allclose(Client("http", server.http).y("m", {"x": image}), 9 * 64, 1e-5)
        assert ("other kernels" in server.log()) == is_copied_alone
