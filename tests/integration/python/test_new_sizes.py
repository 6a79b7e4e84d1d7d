"""The module's own allocations, which a new size must not add to."""

import os
import subprocess
import sys
from pathlib import Path

from tests.helpers import counted_malloc, models

PROGRAM = """
import sys, threading
import numpy as np, tfc

count = np.memmap(sys.argv[2], np.int64)
context = tfc.Context(tfc.Plan(sys.argv[1], threads=1))

def allocations_at(side: int) -> int:
    before = int(count[0])
    context.run(np.ones((1, side, side, 64), np.float32))
    return int(count[0]) - before

allocations_at(3)
# A thread's first use of a thread_local would allocate too.
thread = threading.Thread(target=lambda: print(*map(allocations_at, range(4, 20))))
thread.start()
thread.join()
print(allocations_at(3))
"""


def test_a_new_size_allocates_no_more_than_an_old_one(compiled, tmp_path: Path) -> None:
    plan = compiled(models.convolved(), inputs={"x": (1, "3..20", "3..20", 64)})
    (path := tmp_path / "model.plan").write_bytes(plan.to_bytes())
    shim, counter = counted_malloc.preload(tmp_path, "tfc/_native")
    command = [sys.executable, "-c", PROGRAM, str(path), str(counter)]
    output = subprocess.check_output(command, env=os.environ | {"LD_PRELOAD": str(shim)})
    *new, old = map(int, output.split())
    assert old > 0
    assert new == [old] * 16
