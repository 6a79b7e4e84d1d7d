"""Small models whose answers a test can work out for itself."""

import numpy as np

from tests.helpers.command_line import Command

constant, placeholder = Command.constant, Command.placeholder
INT = {"dtype": "DT_INT32"}
TABLE = np.arange(20, dtype=np.float32).reshape(10, 2)
#: TensorFlow's and NumPy's names of those that NumPy and Triton both have.
DTYPES = [
    *[
        (f"DT_{kind}{bits}".upper(), f"{kind}{bits}")
        for kind in ("int", "uint")
        for bits in (8, 16, 32, 64)
    ],
    ("DT_HALF", "float16"),
    ("DT_DOUBLE", "float64"),
    ("DT_BOOL", "bool"),
]


def write(folder, nodes):
    """Gives the model's path. Variables need a SavedModel, whose init op is the node `init`."""
    graph = folder / Command(folder).write_model(*nodes)
    if not any(name == "init" for name, *_ in nodes):
        return graph
    init = 'collection_def { key: "legacy_init_op" value { node_list { value: "init" } } }'
    (saved := folder / "saved").mkdir(exist_ok=True)
    (saved / "saved_model.pbtxt").write_text(
        f"meta_graphs {{ graph_def {{ {graph.read_text()} }} {init} }}"
    )
    return saved


def scaled(factor):
    """y = factor * x, and z is the sum of each of its rows."""
    return (
        placeholder("x", -1, -1),
        constant("factor", f"float_val: {factor}"),
        constant("axis", "int_val: 1", **INT),
        ("y", "Mul", ["x", "factor"], {}),
        ("z", "Sum", ["y", "axis"], {}),
    )


def lookup(factor=1):
    """y = factor * TABLE[ids]."""
    values = f"float_val: {(factor * TABLE).ravel().tolist()}"
    return (
        placeholder("ids", -1, 3, **INT),
        constant("table", values, *TABLE.shape),
        ("y", "Gather", ["table", "ids"], {}),
    )


def added(dtype="DT_FLOAT"):
    """y = a + b."""
    inputs = [placeholder(name, -1, 2, dtype=dtype) for name in "ab"]
    return *inputs, ("y", "AddV2", ["a", "b"], {})


def negated(*shape, dtype="DT_FLOAT"):
    """y = -x."""
    return placeholder("x", *shape, dtype=dtype), ("y", "Neg", ["x"], {})


def identity(dtype):
    return placeholder("x", 3, dtype=dtype), ("y", "Identity", ["x"], {})


def centred():
    """y = x - x.mean(axis=0), so each row depends on the others."""
    return (
        placeholder("x", -1, 2),
        constant("axis", "int_val: 0", **INT),
        ("mean", "Mean", ["x", "axis"], {}),
        ("y", "Sub", ["x", "mean"], {}),
    )


def asserting(reduction):
    """y = -x, after an assertion that "Any" or "All" of x is positive."""
    return (
        placeholder("x", -1, 2),
        constant("zero", "float_val: 0"),
        constant("axes", "int_val: [0, 1]", 2, **INT),
        ("is_positive", "Greater", ["x", "zero"], {}),
        ("holds", reduction, ["is_positive", "axes"], {}),
        ("assertion", "Assert", ["holds", "x"], {}),
        ("y", "Neg", ["x", "^assertion"], {}),
    )


def paired(op):
    """y = a + b with "AddV2", and y = a @ b.T with "MatMul"."""
    attributes = {"transpose_b": "b: true"} if op == "MatMul" else {}
    return *(placeholder(name, -1, 2) for name in "ab"), ("y", op, ["a", "b"], attributes)


def streaming():
    """y = x + total, where the state `total` is the sum of all x so far."""
    return (
        placeholder("x", -1),
        constant("nothing", "float_val: 0"),
        constant("axis", "int_val: 0", **INT),
        ("total", "VariableV2", [], {"dtype": "type: DT_FLOAT", "shape": "shape {}"}),
        ("init", "Assign", ["total", "nothing"], {}),
        ("piece", "Sum", ["x", "axis"], {}),
        ("sum", "AddV2", ["total", "piece"], {}),
        ("assigned", "Assign", ["total", "sum"], {}),
        ("y", "AddV2", ["x", "assigned"], {}),
    )


def smoothed():
    """y = smooth(x), for a signal [batch, time, 1, 1] of any length."""
    return (
        placeholder("x", -1, -1, 1, 1),
        constant("taps", "float_val: [1, 2, 3, 4, 5]", 5, 1, 1, 1),
        (
            "y",
            "Conv2D",
            ["x", "taps"],
            {"strides": "list { i: [1, 2, 1, 1] }", "padding": 's: "SAME"'},
        ),
    )


def smooth(x):
    """A centred filter of five taps, with a stride of 2."""
    padded = np.pad(x, [(0, 0), (1, 2), (0, 0), (0, 0)])
    return sum((tap + 1) * padded[:, tap : tap + x.shape[1] - 1 : 2] for tap in range(5))


def nonzero():
    """y = argwhere(x)."""
    return placeholder("x", -1), ("y", "Where", ["x"], {})


def convolved(channels=64):
    """Each channel of y is the sum of x over all channels and a window of 3x3."""
    strides = {"strides": "list { i: [1, 1, 1, 1] }", "padding": 's: "VALID"'}
    return (
        placeholder("x", -1, -1, -1, channels),
        constant("filter", "float_val: 1", 3, 3, channels, channels),
        ("y", "Conv2D", ["x", "filter"], strides),
    )


def counting(output="y"):
    """y = n, by a loop that counts up to it."""
    frame = {"frame_name": 's: "loop"'}
    return (
        placeholder("n", **INT),
        constant("zero", "int_val: 0", **INT),
        constant("one", "int_val: 1", **INT),
        ("start", "Enter", ["zero"], frame),
        ("limit", "Enter", ["n"], frame | {"is_constant": "b: true"}),
        ("step", "Enter", ["one"], frame | {"is_constant": "b: true"}),
        ("count", "Merge", ["start", "next"], {}),
        ("is_less", "Less", ["count", "limit"], {}),
        ("goes_on", "LoopCond", ["is_less"], {}),
        ("switch", "Switch", ["count", "goes_on"], {}),
        ("more", "AddV2", ["switch:1", "step"], {}),
        ("next", "NextIteration", ["more"], {}),
        (output, "Exit", ["switch"], {}),
    )


def accumulating(*batch, copies=1):
    """The state `total` starts at 100, and each run adds TABLE[ids] to each of its rows.

    y is its first row, once for each id.
    """
    shape = f"shape {{ dim {{ size: {copies} }} dim {{ size: 2 }} }}"
    return (
        placeholder("ids", *batch, 1, **INT),
        constant("table", f"float_val: {TABLE.ravel().tolist()}", *TABLE.shape),
        constant("start", "float_val: 100", copies, 2),
        constant("row_shape", "int_val: [1, 2]", 2, **INT),
        ("total", "VariableV2", [], {"dtype": "type: DT_FLOAT", "shape": shape}),
        ("init", "Assign", ["total", "start"], {}),
        ("rows", "Gather", ["table", "ids"], {}),
        ("row", "Reshape", ["rows", "row_shape"], {}),
        ("sum", "AddV2", ["total", "row"], {}),
        ("assigned", "Assign", ["total", "sum"], {}),
        ("zeros", "ZerosLike", ["ids"], {}),
        ("y", "Gather", ["assigned", "zeros"], {}),
    )
