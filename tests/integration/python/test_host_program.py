"""What the program around tfc may do: exit beside daemon threads, and take over SIGCHLD."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest
import tfc

from tests.helpers import models
from tests.helpers.command_line import Command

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


@pytest.fixture
def lost_exit_status():
    before = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    yield
    signal.signal(signal.SIGCHLD, before)


@pytest.mark.usefixtures("lost_exit_status")
def test_with_sigchld_ignored_a_refusal_is_raised(compiled, tmp_path):
    path = tmp_path / "model.plan"
    assert compiled(models.negated(1), path).run([1])["y"] == -1
    with pytest.raises(tfc.CompileError, match="absent"):
        tfc.compile(Command.digits, path, outputs=["absent"])
    with pytest.raises(tfc.ArgumentError, match="sse"):
        tfc.compile(Command.digits, path, isa="sse")
    # These samples have no name, so the model is inspected first.
    with pytest.raises(tfc.CompileError, match="absent"):
        tfc.compile(tmp_path / "absent.pb", path, precision="int8", calibrate=np.ones((9, 1)))


@pytest.mark.usefixtures("lost_exit_status")
def test_with_sigchld_ignored_a_killed_compiler_is_noticed(write, tmp_path, monkeypatch):
    path = tmp_path / "model.plan"
    tfc.compile(write(models.negated(1)), path)
    # It is killed while it waits for its model.
    os.mkfifo(model := tmp_path / "pipe.pb")

    class Killed(subprocess.Popen):
        def __enter__(self):
            self.kill()
            return self

    monkeypatch.setattr(subprocess, "Popen", Killed)
    with pytest.raises(tfc.CompileError, match="ended before it had finished"):
        tfc.compile(model, path)
