"""Plans and schemas of released formats. The files in format*/ never change."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from tests.helpers.cpus import HOST_ISAS
from tests.helpers.sanitizers import pairs, too_slow_to_sanitize

HERE = Path(__file__).parent
PLANS = sorted(HERE.glob("format*/*.plan"))
ONEDNN_PLANS = [plan for plan in PLANS if b"onednn." in plan.read_bytes()]
OPENMP_LIMITS = [
    "OMP_THREAD_LIMIT=1",
    "OMP_THREAD_LIMIT=3",
    "OMP_DYNAMIC=true",
    "OMP_MAX_ACTIVE_LEVELS=0",
]

unsanitized = pytest.mark.skipif(
    "TFC_SANITIZED" in os.environ, reason="the sanitizer has its own malloc, pages and frames"
)


def label_of(value):
    return f"{value.parent.name}/{value.stem}" if isinstance(value, Path) else None


def each_of(plans):
    return pytest.mark.parametrize("plan", plans, ids=label_of)


def kept_arrays(tfc, plan):
    """The plan's inputs, in its order, and TensorFlow's answers or, if calibrated, its own."""
    facts = tfc.json("inspect", plan)
    if facts["isa"] not in HOST_ISAS:
        pytest.skip(f"needs {facts['isa']}")
    arrays = np.load(plan.with_suffix(".npz"))
    inputs, answers = (
        {
            key.removeprefix(kind).removesuffix(":0"): arrays[key]
            for key in arrays
            if key.startswith(kind)
        }
        for kind in ("input ", "output ")
    )
    return {port["name"]: inputs[port["name"]] for port in facts["inputs"]}, answers


def probe(tfc, plan, threads, mode, inputs):
    files = [tfc.folder / f"{number}.bin" for number in range(len(inputs))]
    for file, array in zip(files, inputs.values(), strict=True):
        array.tofile(file)
        np.int64(array.shape).tofile(f"{file}.shape")
    command = [tfc.build / "tests/probe", plan, str(threads), mode, *files]
    return json.loads(subprocess.check_output(command))


@pytest.mark.parametrize(("plan", "threads"), pairs(PLANS, [1, 2, 8]), ids=label_of)
def test_a_released_plan_gives_tensorflows_answers(tfc, plan, threads):
    tfc.check_answers(*kept_arrays(tfc, plan), "--threads", threads, plan=plan)


def test_a_released_plan_keeps_the_scales_of_its_ports(tfc):
    facts = tfc.json("inspect", HERE / "format1/quantized_ports.plan")
    ports = [*facts["inputs"], *facts["outputs"]]
    assert [(p["scale"], p["zero_point"]) for p in ports] == [(1 / 64, 128), (1 / 256, -128)]


@each_of([plan for plan in PLANS if "variants" in plan.stem])
def test_each_variant_of_a_released_plan_gives_them(tfc, plan):
    assert len(tfc.json("inspect", plan)["variants"]) > 1
    for isa in HOST_ISAS:
        tfc.check_answers(*kept_arrays(tfc, plan), f"--max-isa={isa}", plan=plan)


@too_slow_to_sanitize
@each_of([plan for plan in PLANS if plan not in ONEDNN_PLANS])
def test_a_released_plan_needs_no_repacking(tfc, plan):
    inputs, answers = kept_arrays(tfc, plan)
    tfc.run(inputs, answers, plan=plan)
    files = [f"--input={name}=in{number}.npy" for number, name in enumerate(inputs)]
    assert "repacked" not in tfc.call("run", plan, *files).stderr


@pytest.mark.parametrize(("plan", "setting"), pairs(ONEDNN_PLANS, OPENMP_LIMITS), ids=label_of)
def test_when_openmp_grants_fewer_threads(tfc, plan, setting, monkeypatch):
    monkeypatch.setenv(*setting.split("="))
    tfc.check_answers(*kept_arrays(tfc, plan), "--threads", 8, plan=plan)


@each_of(ONEDNN_PLANS)
def test_without_the_onednn_back_end(tfc, plan, monkeypatch):
    (tfc.folder / "tools").mkdir()
    shutil.copy(tfc.build / "tools/tfc", tfc.folder / "tools")
    monkeypatch.setattr("tests.helpers.command_line.BUILD", tfc.folder)
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    tfc.check_answers(*kept_arrays(tfc, plan), plan=plan)
    inputs = [
        f"--input={name}=in{number}.npy" for number, name in enumerate(kept_arrays(tfc, plan)[0])
    ]
    note = tfc.call("run", plan, *inputs).stderr
    assert "put libtfc_onednn.so.1 beside libruntime" in note


@unsanitized
@pytest.mark.parametrize("threads", [1, 2])
@each_of(PLANS)
def test_real_time(tfc, plan, threads):
    counts = probe(tfc, plan, threads, "real-time", kept_arrays(tfc, plan)[0])
    assert counts == {"status": 0, "allocations": 0, "locks": 0, "faults": 0}


@unsanitized
def test_real_time_when_the_model_refuses_its_data(tfc):
    plan = HERE / "format1/resource_variables.plan"
    inputs = kept_arrays(tfc, plan)[0]
    counts = probe(tfc, plan, 1, "real-time", inputs | {"rows": inputs["rows"] + 99})
    assert counts == {"status": 6, "allocations": 0, "locks": 0, "faults": 0}


@unsanitized
@pytest.mark.parametrize("threads", [1, 2])
@each_of(PLANS)
def test_a_stack_of_32_kilobytes(tfc, plan, threads):
    counts = probe(tfc, plan, threads, "small-stack", kept_arrays(tfc, plan)[0])
    assert counts["status"] == 0
    assert (counts["allocations"] > 0) == (plan in ONEDNN_PLANS)


@unsanitized
def test_the_probe_sees_what_real_time_rules_out(tfc):
    plan = HERE / "format1/large_layers.plan"
    counts = probe(tfc, plan, 1, "small-stack", kept_arrays(tfc, plan)[0])
    assert min(counts["allocations"], counts["faults"]) > 0


def test_a_cpu_without_the_plans_isa_gets_the_remedy(tfc):
    plan = HERE / "format1/residual_network_avx512.plan"
    assert "--isa avx2" in tfc.refusal("bench", plan, TFC_MAX_ISA="avx2")
    tfc.call("bench", plan.with_stem("residual_network"), "--seconds=0", TFC_MAX_ISA="avx2")


@pytest.mark.parametrize("released", sorted(HERE.glob("format*/plan.fbs")))
def test_the_schema_only_grows(tfc, released):
    includes = ["--conform-includes", released.parent]
    schema = tfc.root / "schema/plan.fbs"
    subprocess.run(["flatc", "--conform", released, *includes, schema], cwd=tfc.folder, check=True)
