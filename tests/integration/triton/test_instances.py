"""Instance groups, on a host that has GPUs and in a model that is loaded."""

import os
import re
import shlex
import subprocess

import numpy as np
import tfc

from tests.helpers import models
from tests.helpers.clients import Client
from tests.helpers.command_line import ROOT
from tests.helpers.local_triton import LocalTriton, add_model

X = {"x": np.float32([1, 2])}
#: Preloaded in place of these functions of CUDA 12's, it makes Triton believe in two GPUs.
TWO_GPUS = """
int cudaGetDeviceCount(int* count) { *count = 2; return 0; }
int cudaGetDevice(int* device) { *device = 0; return 0; }
int cudaSetDevice(int device) { return 0; }
int cudaMemGetInfo(long* unused, long* total) { *unused = *total = 1 << 30; return 0; }

struct Properties { char others[360]; int major, minor; };
int cudaGetDeviceProperties_v2(struct Properties* properties, int device) {
  properties->major = 8;
  properties->minor = 0;
  return 0;
}
"""


def test_on_a_host_with_gpus_any_group_runs_on_the_cpu(plan_of, tmp_path, monkeypatch):
    source, library = tmp_path / "two_gpus.c", tmp_path / "two_gpus.so"
    source.write_text(TWO_GPUS)
    compiler = shlex.split(os.environ.get("CC", "cc"))
    subprocess.run([*compiler, "-shared", "-fPIC", source, "-o", library], check=True)
    manuals = re.search(r"^instance_group .*", (ROOT / "docs/triton.md").read_text(), re.MULTILINE)
    groups = {"none": "", "manuals": manuals[0], "no_kind": "instance_group { count: 2 }"}
    plan = plan_of(models.negated(2))
    for name, group in groups.items():
        add_model(tmp_path / "models", name, plan, group)
    monkeypatch.setenv("LD_PRELOAD", str(library))
    with LocalTriton(tmp_path / "models") as server:
        client = Client("http", server.http)
        for name in groups:
            assert client.y(name, X).tolist() == [-1, -2]
        assert client.connection.get_model_config("no_kind")["instance_group"][0]["gpus"] == [0, 1]
        assert re.findall(r"'(\w+)': tfc runs on the CPU", server.log()) == ["no_kind"]


def test_instances_that_are_added_with_too_many_threads_are_in_the_log(
    serve, plan_of, server, control, http
):
    plan = plan_of(models.negated(2), threads=2)
    model = serve(plan)
    config = 'backend: "tfc" instance_group { count: 2 kind: KIND_CPU }'
    (server.repository / model / "config.pbtxt").write_text(config)
    control.load_model(model)
    assert http.y(model, X).tolist() == [-1, -2]
    has_two_cores = tfc.Plan(plan).threads == 2
    assert (f"'{model}': each instance has 2 threads" in server.log()) == has_two_cores
