"""Keep a fixture's plan for good.

    ./dev within python -m tests.compatibility.keep_plan FOLDER/NAME FIXTURE [FLAG...]

It writes NAME.plan, and NAME.npz with the inputs and TensorFlow's answers. It replaces neither.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.helpers.command_line import Command


def main():
    stem, case, *flags = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        tfc = Command(Path(folder))
        inputs, answers = tfc.compile_case(case, "--isa=avx2", "--threads=2", *flags)
        tfc.check_answers(inputs, answers)
        with Path(f"{stem}.plan").open("xb") as plan:
            plan.write((tfc.folder / "model.plan").read_bytes())
    groups = {"input": inputs, "output": answers}
    arrays = {f"{kind} {name}": x for kind, group in groups.items() for name, x in group.items()}
    np.savez_compressed(f"{stem}.npz", **arrays)


if __name__ == "__main__":
    main()
