"""tfc gives TensorFlow's answers on the fixtures, under each kind of plan."""

import re
from pathlib import Path

import numpy as np
import pytest

CASES = sorted((Path(__file__).parents[1] / "fixtures/cases").glob("*.npz"))
FLAGS = [
    "",
    "-O0",
    "--isa avx2 --threads 3",
    "--layout blocked",
    "--layout blocked --isa avx2",
    "--tune",
]


def unpack(case, tfc):
    arrays = dict(np.load(case))
    (tfc.folder / "model.pb").write_bytes(arrays.pop("model").tobytes())
    return [
        {name.split()[1]: array for name, array in arrays.items() if name.startswith(kind)}
        for kind in ("input", "output")
    ]


def compile_case(case, tfc, *flags):
    inputs, expected = unpack(case, tfc)
    cut = [*(f"--input={name}" for name in inputs), *(f"--output={name}" for name in expected)]
    tfc.call("compile", "model.pb", *cut, *flags)
    return inputs, expected


@pytest.mark.parametrize("flags", FLAGS)
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_gives_tensorflows_answers(tfc, case, flags):
    inputs, expected = compile_case(case, tfc, *flags.split())
    for (name, wanted), got in zip(expected.items(), tfc.run(inputs, expected), strict=True):
        if wanted.dtype.kind == "f":
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1e-3)
            np.testing.assert_allclose(
                got, wanted, rtol=0, atol=2e-5 * scale, err_msg=name, strict=True
            )
        else:
            np.testing.assert_array_equal(got, wanted, err_msg=name, strict=True)


def test_every_supported_op_is_in_a_fixture(tfc):
    ops = {
        op
        for line in tfc.call("ops").stdout.splitlines()
        for op in re.findall(r"`(\w+)`", line.split("|")[2])
    }
    assert len(ops) > 200
    for case in CASES:
        unpack(case, tfc)
        ops -= tfc.json("inspect", "model.pb")["ops"].keys()
    assert not ops


def test_the_documented_ops_are_the_importers(tfc):
    documented = (tfc.root / "docs/ops.md").read_text()
    assert tfc.call("ops").stdout in documented, "replace the table in docs/ops.md by `tfc ops`"


@pytest.mark.parametrize("name", ["residual_network", "channels_first", "transformer"])
def test_networks_run_on_fast_kernels_without_reorders(tfc, name):
    compile_case(CASES[0].with_stem(name), tfc)
    plan = tfc.json("inspect", "model.plan")
    assert plan["reorders"] == 0
    assert {step["op"] for step in plan["steps"] if step["kernel"] == "portable"} <= {
        "Gather",
        "Concat",
        "Slice",
    }


def test_a_transformer_layer_is_merged(tfc):
    compile_case(CASES[0].with_stem("transformer"), tfc)
    steps = [step["op"] for step in tfc.json("inspect", "model.plan")["steps"]]
    assert steps[:3] == ["Gather", "Normalize+Mul+Add", "MatMul+Add"]
    assert steps[-3:] == ["MatMul+Add", "Normalize+Mul+Add", "MatMul+Add+GeluTanh"]
    assert "+".join(steps[3:-3]) == "MatMul+Mul+Add+Softmax+MatMul"


def test_filter_and_bias_gradients_share_a_step(tfc):
    compile_case(CASES[0].with_stem("convolution_gradients"), tfc)
    steps = [step["op"] for step in tfc.json("inspect", "model.plan")["steps"]]
    assert steps.count("ConvolutionFilterGradient+ReduceSum") == 1
