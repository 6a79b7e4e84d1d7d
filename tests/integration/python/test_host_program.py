"""What the program around tfc may do: exit beside daemon threads, and take over SIGCHLD."""

import subprocess
import sys

import pytest
from integration import models

#: Daemon threads repeat a call while the interpreter exits. It ends one only when that asks for
#: the GIL, so a finalizer hands the GIL over in the last moments.
EXITING = """
import itertools, os, sys, threading, time
import numpy as np, tfc

plan = tfc.Plan("model.plan")
image, sizes = np.ones((1, 8, 8, 64), "f"), itertools.cycle(range(3, 9))
under_way = threading.Semaphore(0)

def repeat():
    context = tfc.Context(plan, max_iterations=2**40)
    while True:
        under_way.release()
        try:
            {call}
        except tfc.DataError:
            pass

class Slow:
    def __del__(self, sleep=time.sleep):
        sleep(0.1)

for _ in range(2):
    threading.Thread(target=repeat, daemon=True).start()
    under_way.acquire()
sys.modules["slow"] = Slow()
{last}
"""
FIXED = {"inputs": {"x": (1, 8, 8, 64)}}
RANGED = {"inputs": {"x": (1, "3..8", 8, 64)}}


def exit_beside(folder, call, last=""):
    command = [sys.executable, "-W", "ignore", "-c", EXITING.format(call=call, last=last)]
    done = subprocess.run(command, cwd=folder, capture_output=True, timeout=120, check=False)
    return done.returncode, done.stderr


@pytest.mark.parametrize(
    ("nodes", "keywords", "call"),
    [
        (models.convolved(), FIXED, "plan.run(image)"),
        (models.convolved(), FIXED | {"onednn": "always"}, "plan.run(image)"),
        (models.convolved(), FIXED | {"onednn": "always"}, "tfc.Plan('model.plan')"),
        (models.convolved(), FIXED, "tfc.Plan(plan.to_bytes())"),
        (models.convolved(), RANGED, "context.prepare({'x': (1, next(sizes), 8, 64)})"),
        (models.lookup(), {"inputs": {"ids": (1, 3)}}, "plan.run([[0, 1, 10]])"),
        (models.counting(), {}, "context.run(2**31 - 1)"),
    ],
)
def test_the_interpreter_exits_beside_daemon_threads(compiled, tmp_path, nodes, keywords, call):
    compiled(nodes, tmp_path / "model.plan", **keywords)
    assert exit_beside(tmp_path, call) == (0, b"")


def test_a_forked_child_does_not_wait_for_its_parents_runs(compiled, tmp_path):
    compiled(models.counting(), tmp_path / "model.plan")
    last = "time.sleep(0.1)\nif os.fork(): sys.exit(os.wait()[1])"
    assert exit_beside(tmp_path, "context.run(2**31 - 1)", last) == (0, b"")
