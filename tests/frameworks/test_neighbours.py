"""Each of these libraries brings its own oneDNN, OpenMP or Protocol Buffers into the process."""

import itertools
import subprocess
import sys

import pytest

from tests.helpers import models

SUMS = {
    "tfc": "tfc.compile(sys.argv[1], inputs={'x': (1, 32, 32, 64)}, onednn='always', threads=2)"
    ".run([[[[1] * 64] * 32] * 32])['y']",
    "tensorflow": "tensorflow.nn.conv2d(tensorflow.ones([1, 32, 32, 64]), "
    "tensorflow.ones([3, 3, 64, 64]), 1, 'VALID').numpy()",
    "torch": "torch.conv2d(torch.ones(1, 64, 32, 32), torch.ones(64, 64, 3, 3)).numpy()",
}


@pytest.mark.parametrize("order", list(itertools.permutations(SUMS)), ids="-".join)
def test_they_load_and_run_in_any_order(tmp_path, order):
    steps = [f"import {name}; assert abs({SUMS[name]} - 576).max() < 0.01" for name in order]
    script = "\n".join(
        [
            "import sys, warnings",
            "warnings.filterwarnings('error', '.*oneDNN|.*kernels')",
            *steps,
            *steps,
        ]
    )
    subprocess.run(
        [sys.executable, "-c", script, models.write(tmp_path, models.convolved())], check=True
    )
