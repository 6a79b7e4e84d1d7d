"""tfc gives TensorFlow's answers on the fixtures, under each kind of plan."""

import re
from pathlib import Path

import numpy as np
import pytest

from tests.helpers.sanitizers import pairs

CASES = sorted(path.stem for path in Path(__file__).parents[1].glob("fixtures/cases/*.npz"))
FLAGS = [
    "",
    "-O0",
    "--isa avx2 --threads 3",
    "--layout blocked --isa native",
    "--layout blocked --isa avx2",
    "--tune --isa native",
    "--onednn always --isa native",
]


@pytest.mark.parametrize(("case", "flags"), pairs(CASES, FLAGS))
def test_gives_tensorflows_answers(tfc, case, flags):
    arrays = tfc.compile_case(case, *flags.split())
    tfc.check_answers(*arrays)
    if not flags:
        tfc.check_answers(*arrays, "--max-isa=avx2")


def test_an_update_of_an_empty_slice_changes_nothing_whatever_its_value(tfc):
    bounds = {"begin": 2, "end": 1, "strides": 1}
    model = tfc.write_model(
        tfc.placeholder("x", 3),
        *(tfc.constant(name, f"int_val: {at}", 1, dtype="DT_INT32") for name, at in bounds.items()),
        tfc.constant("value", "float_val: [7, 8]", 2),
        ("y", "TensorStridedSliceUpdate", ["x", *bounds, "value"], {}),
    )
    tfc.call("compile", model)
    assert tfc.run({"x": np.float32([1, 2, 3])}, ["y"])[0].tolist() == [1, 2, 3]


def test_every_supported_op_is_in_a_fixture(tfc):
    ops = {
        op
        for line in tfc.call("ops").stdout.splitlines()
        for op in re.findall(r"`(\w+)`", line.split("|")[2])
    }
    assert len(ops) > 200
    for case in CASES:
        model, _, _ = tfc.unpack(case)
        data = (tfc.folder / ("model/saved_model.pb" if model == "model" else model)).read_bytes()
        # A node's op is its field 2.
        ops = {op for op in ops if bytes([2 << 3 | 2, len(op)]) + op.encode() not in data}
    assert not ops


def test_the_documented_ops_are_the_importers(tfc):
    documented = (tfc.root / "docs/ops.md").read_text()
    assert tfc.call("ops").stdout in documented, "replace the table in docs/ops.md by `tfc ops`"


@pytest.mark.parametrize("name", ["residual_network", "channels_first", "transformer"])
def test_networks_run_on_fast_kernels_without_reorders(tfc, name):
    tfc.compile_case(name)
    plan = tfc.json("inspect", "model.plan")
    assert plan["reorders"] == 0
    assert {step["op"] for step in plan["steps"] if step["kernel"] == "portable"} <= {
        "Gather",
        "Concat",
        "Slice",
    }


def test_a_transformer_layer_is_merged(tfc):
    tfc.compile_case("transformer")
    steps = [step["op"] for step in tfc.json("inspect", "model.plan")["steps"]]
    assert steps[:3] == ["Gather", "Normalize+Mul+Add", "MatMul+Add"]
    assert steps[-3:] == ["MatMul+Add", "Normalize+Mul+Add", "MatMul+Add+GeluTanh"]
    assert "+".join(steps[3:-3]) == "MatMul+Mul+Add+Softmax+MatMul"


def test_an_application_runs_on_fast_kernels_with_its_cache_in_place(tfc):
    tfc.compile_case("application")
    steps = tfc.json("inspect", "model.plan")["steps"]
    assert {"jit.resize", "jit.group_norm", "jit.reduce_rows"} <= {step["kernel"] for step in steps}
    # The position is all the state that is copied.
    assert [step["op"] for step in steps].count("Copy") == 1


def test_filter_and_bias_gradients_share_a_step(tfc):
    tfc.compile_case("convolution_gradients")
    steps = [step["op"] for step in tfc.json("inspect", "model.plan")["steps"]]
    assert steps.count("ConvolutionFilterGradient+ReduceSum") == 1
