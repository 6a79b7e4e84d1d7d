"""Runs the tfc of the build that meson names in TFC_BUILD."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

from tests.helpers import tolerances

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TFC_BUILD", ROOT / "build"))


def with_shapes(flags, inputs):
    """The flags, and the shape of each input that they give none."""
    return [*flags] + [
        f"--input={name}={list(x.shape) or 'scalar'}"
        for name, x in inputs.items()
        if not any(flag.startswith(f"--input={name}=") for flag in flags)
    ]


class Command:
    """tfc, run in a folder of the test's own."""

    root = ROOT
    build = BUILD
    digits = ROOT / "examples/digits/digits.pb"

    def __init__(self, folder):
        self.folder = folder
        self.case = None
        self.flags = []

    def call(self, *arguments, status=0, preexec_fn=None, **environment):
        done = subprocess.run(
            [BUILD / "tools/tfc", *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            check=False,
            preexec_fn=preexec_fn,
        )
        assert done.returncode == status, done.stderr
        return done

    def refusal(self, *arguments, **environment):
        return self.call(*arguments, status=1, **environment).stderr

    def json(self, *arguments):
        return json.loads(self.call(*arguments, "--json").stdout)

    def run(self, inputs, outputs, *flags, plan="model.plan"):
        arguments = []
        for number, (name, array) in enumerate(inputs.items()):
            np.save(self.folder / f"in{number}.npy", array)
            arguments += ["--input", f"{name}=in{number}.npy"]
        for number, name in enumerate(outputs):
            arguments += ["--output", f"{name}=out{number}.npy"]
        self.call("run", plan, *arguments, *flags)
        return [np.load(self.folder / f"out{number}.npy") for number in range(len(outputs))]

    def unpack(self, case):
        """Writes a fixture's files. Gives the model's path, its inputs and TensorFlow's answers."""
        self.case = case
        groups = {"file": {}, "input": {}, "output": {}, "flag": {}}
        for key, array in np.load(ROOT / f"tests/fixtures/cases/{case}.npz").items():
            kind, name = key.split(" ", 1)
            groups[kind][name] = array
        for name, content in groups["file"].items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content.tobytes())
        self.flags = [str(flag) for flag in groups["flag"].values()]
        model = "model.pb" if "model.pb" in groups["file"] else "model"
        return model, groups["input"], groups["output"]

    def compile_case(self, case, *flags):
        model, inputs, answers = self.unpack(case)
        outputs = [f"--output={name}" for name in answers]
        self.call("compile", model, *with_shapes(self.flags, inputs), *outputs, *flags)
        return inputs, answers

    def check_answers(self, inputs, answers, *flags, plan="model.plan"):
        """The answers are those of a third run, so that state shows."""
        results = self.run(inputs, answers, "--repeat", 3, *flags, plan=plan)
        # A kept plan is named after its fixture.
        case = self.case or Path(plan).stem
        for (name, wanted), got in zip(answers.items(), results, strict=True):
            op = tolerances.op_of(case, name)
            tolerance = tolerances.tolerance_of(name, wanted)
            error = tolerances.error_of(got, wanted, op)
            assert error <= tolerance, f"{name}: {tolerances.difference(got, wanted, op)}"

    def write_model(self, *nodes, functions=""):
        """Nodes are (name, op, inputs, attributes), with the attributes' values in text form."""
        text = ""
        for name, op, inputs, attributes in nodes:
            fields = [f'input: "{source}"' for source in inputs]
            fields += [
                f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attributes.items()
            ]
            text += f'node {{ name: "{name}" op: "{op}" {" ".join(fields)} }}\n'
        text += f"library {{ {functions} }}\nversions {{ producer: 1000 }}\n"
        (self.folder / "model.pbtxt").write_text(text)
        return "model.pbtxt"

    @staticmethod
    def placeholder(name, *shape, dtype="DT_FLOAT"):
        dims = " ".join(f"dim {{ size: {extent} }}" for extent in shape)
        return name, "Placeholder", [], {"dtype": f"type: {dtype}", "shape": f"shape {{ {dims} }}"}

    @staticmethod
    def constant(name, values, *shape, dtype="DT_FLOAT"):
        dims = " ".join(f"dim {{ size: {extent} }}" for extent in shape)
        tensor = f"tensor {{ dtype: {dtype} tensor_shape {{ {dims} }} {values} }}"
        return name, "Const", [], {"value": tensor}
