"""Ragged and sparse tensors: bounds, batching and bad input. See fixtures/ragged_graphs.py."""

import numpy as np
import pytest

LONG = {"dtype": "DT_INT64"}


def test_ops_within_rows_keep_a_batchs_rows_apart(tfc):
    tfc.compile_case("rows_kept_apart")
    assert tfc.json("inspect", "model.plan")["independent_rows"]


def test_the_arena_of_ragged_idioms_is_far_below_rows_times_values(tfc):
    tfc.compile_case("ragged_idioms")
    assert tfc.json("inspect", "model.plan")["arena_bytes"] < 4 * 64 * 1000 * 8


def failure_of(tfc, op, inputs, attributes):
    """The op's operands are fed in this order, or are constants if they are lists."""
    nodes = [
        tfc.constant(name, f"int64_val: {x}", len(x), **LONG)
        if isinstance(x, list)
        else tfc.placeholder(name, *x.shape, **LONG)
        for name, x in inputs.items()
    ]
    fed = {name: x for name, x in inputs.items() if not isinstance(x, list)}
    model = tfc.write_model(*nodes, ("y", op, list(inputs), attributes))
    tfc.call("compile", model, *(f"--input={name}" for name in fed), "--output=y")
    for name, x in fed.items():
        np.save(tfc.folder / f"{name}.npy", x)
    flags = [f"--input={name}={name}.npy" for name in fed]
    return tfc.refusal("run", "model.plan", *flags, "--output=y=y.npy")


def matrix(name, *indices):
    return {
        f"{name}_indices": np.int64(indices),
        f"{name}_values": np.ones(len(indices), np.int64),
        f"{name}_shape": [2, 3],
    }


def rows(*splits):
    return {"splits": np.int64(splits), "values": np.int64([1, 2, 3])}


UNION = {"set_operation": 's: "union"'}
BAD_CALLS = [
    ("RaggedTensorToSparse", rows(0, 2, 1, 3), {}, "splits must rise"),
    ("RaggedTensorToSparse", rows(0, 1, 4), {}, "splits must rise"),
    ("RaggedGather", rows(0, 1, 3) | {"rows": np.int64([2])}, {}, "index 2"),
    ("RaggedRange", {"starts": [0], "limits": [4], "steps": np.int64([0])}, {}, "a step is 0"),
    ("SparseReduceSum", matrix("a", (0, 3)) | {"axes": []}, {}, "outside"),
    ("SparseTensorDenseAdd", matrix("a", (0, 3)) | {"b": np.ones([2, 3], int)}, {}, "outside"),
    ("SparseDenseCwiseMul", matrix("a", (1, -1)) | {"b": np.ones([2, 3], int)}, {}, "outside"),
    ("SparseTensorDenseMatMul", matrix("a", (2, 0)) | {"b": np.ones([3, 1], int)}, {}, "index 2"),
    ("SparseSparseMaximum", matrix("a", (1, 0), (0, 1)) | matrix("b", (0, 0)), {}, "reorder"),
    ("SparseToSparseSetOperation", matrix("a", (2, 0)) | matrix("b", (0, 0)), UNION, "outside"),
    ("SetSize", matrix("a", (1, 0), (0, 1)), {}, "out of order"),
]


@pytest.mark.parametrize(("op", "inputs", "attributes", "cause"), BAD_CALLS)
def test_bad_indices_fail_the_run(tfc, op, inputs, attributes, cause):
    assert cause in failure_of(tfc, op, inputs, attributes)
