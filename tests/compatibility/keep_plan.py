"""Keep a fixture's plan for good.

    ./dev within python -m tests.compatibility.keep_plan FOLDER/NAME FIXTURE [FLAG...]

It writes NAME.plan, and NAME.npz with the inputs and TensorFlow's answers. It replaces neither.
With `--weights` the answers are the plan's own, once they have been found near TensorFlow's.
So are those of a FIXTURE that ends in .tflite, once they have been found near LiteRT's.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.helpers.command_line import Command
from tests.helpers.networks import relative_rms
from tests.helpers.tflite_cases import check_bounds, load_case, path_of

PORTABLE = ("--isa=avx2", "--threads=2")


def compile_graph(tfc, case, flags):
    inputs, answers = tfc.compile_case(case, *PORTABLE, *flags)
    if not any(flag.startswith("--weights") for flag in flags):
        return inputs, answers
    own = dict(zip(answers, tfc.run(inputs, answers), strict=True))
    assert all(relative_rms(own[name], answers[name]) < 0.1 for name in answers)
    return inputs, own


def compile_tflite(tfc, case, flags):
    name = case.removesuffix(".tflite")
    inputs, bounds = load_case(name)
    tfc.call("compile", path_of(name), "-o", "model.plan", *PORTABLE, *flags)
    own = tfc.run(inputs, bounds)
    check_bounds(own, bounds)
    return inputs, dict(zip(bounds, own, strict=True))


def main():
    stem, case, *flags = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        tfc = Command(Path(folder))
        compile_case = compile_tflite if case.endswith(".tflite") else compile_graph
        inputs, answers = compile_case(tfc, case, flags)
        tfc.check_answers(inputs, answers)
        with Path(f"{stem}.plan").open("xb") as plan:
            plan.write((tfc.folder / "model.plan").read_bytes())
    groups = {"input": inputs, "output": answers}
    arrays = {f"{kind} {name}": x for kind, group in groups.items() for name, x in group.items()}
    np.savez_compressed(f"{stem}.npz", **arrays)


if __name__ == "__main__":
    main()
