"""Plans and schemas of released formats. The files in format*/ never change."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
PLANS = sorted(HERE.glob("format*/*.plan"))
HAS_AVX512 = "avx512vl" in Path("/proc/cpuinfo").read_text()


@pytest.mark.parametrize("threads", [1, 2, 8])
@pytest.mark.parametrize("plan", PLANS, ids=lambda plan: f"{plan.parent.name}/{plan.stem}")
def test_a_released_plan_gives_tensorflows_answers(tfc, plan, threads):
    if tfc.json("inspect", plan)["isa"] == "avx512" and not HAS_AVX512:
        pytest.skip("needs AVX-512")
    arrays = np.load(plan.with_suffix(".npz"))
    inputs, answers = (
        {key.removeprefix(kind): arrays[key] for key in arrays if key.startswith(kind)}
        for kind in ("input ", "output ")
    )
    tfc.check_answers(inputs, answers, "--threads", threads, plan=plan)


def test_a_cpu_without_the_plans_isa_gets_the_remedy(tfc):
    plan = HERE / "format1/residual_network_avx512.plan"
    assert "--isa avx2" in tfc.refusal("bench", plan, ONEDNN_MAX_CPU_ISA="AVX2")
    tfc.call("bench", plan.with_stem("residual_network"), "--seconds=0", ONEDNN_MAX_CPU_ISA="AVX2")


@pytest.mark.parametrize("released", sorted(HERE.glob("format*/plan.fbs")))
def test_the_schema_only_grows(tfc, released):
    includes = ["--conform-includes", released.parent]
    schema = tfc.root / "schema/plan.fbs"
    subprocess.run(["flatc", "--conform", released, *includes, schema], cwd=tfc.folder, check=True)
