"""A program written against the Python package of 227c43a. It runs in the folder that it lies in.

Every later release must run it unchanged.
"""

import pickle
from pathlib import Path

import numpy as np
import tfc

TABLE = np.arange(20, dtype=np.float32).reshape(10, 2)
IDS = np.int32([[0, 1, 2], [3, 4, 9]])


def fails_with(kind, call, *arguments):
    try:
        call(*arguments)
    except tfc.Error as error:
        return isinstance(error, kind)
    return False


def look_up(plan):
    assert plan.inputs["ids"].dtype == np.int32
    assert plan.entry_for({"ids": IDS}).name == "main"
    outputs = plan.run({"ids": IDS})
    assert (outputs["y"] == TABLE[IDS]).all()
    plan.run(IDS[::-1], out=outputs, entry="main")
    assert (outputs["y"] == TABLE[IDS[::-1]]).all()
    assert fails_with(tfc.DataError, plan.run, IDS + 1)
    assert fails_with(tfc.DTypeError, plan.run, np.int64(IDS))
    assert fails_with(tfc.ShapeError, plan.run, IDS.T)

    context = tfc.Context(plan)
    context.prepare({"ids": (1, 3)})
    context.cancel()
    assert context.run([[0, 0, 4]])["y"].tolist() == [[[0, 1], [0, 1], [8, 9]]]


def add_up(plan):
    context = tfc.Context(plan)
    context.run([2])
    saved = context.read_state()
    assert saved["total"].tolist() == [[104, 105]]
    context.reset_state()
    assert context.run([0])["y"].tolist() == [[100, 101]]
    context.write_state(saved)
    assert context.run([0])["y"].tolist() == [[104, 106]]


look_up(tfc.Plan("lookup.plan", threads=1, copy=False, max_bytes=1 << 30))
look_up(pickle.loads(pickle.dumps(tfc.Plan(Path("lookup.plan").read_bytes()))))
look_up(tfc.Plan(tfc.Plan("lookup.plan").to_bytes()))
look_up(
    tfc.compile(
        "lookup.pbtxt", inputs={"ids": ("b", 3)}, dim={"b": (1, 4)}, outputs=["y"], isa="avx2"
    )
)
add_up(tfc.Plan("totals.plan"))
add_up(tfc.compile("totals", outputs=["y"], optimize=False, threads=1, progress=False))
assert fails_with(tfc.FileError, tfc.Plan, "absent.plan")
assert fails_with(tfc.CorruptPlanError, tfc.Plan, "program.py")
assert fails_with(tfc.CompileError, tfc.compile, "program.py")
assert Path(tfc.get_include(), "tfc/runtime.h").exists()
