"""The tests of the command run the build that meson names in TFC_BUILD."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TFC_BUILD", ROOT / "build"))


class Command:
    """tfc, run in a folder of the test's own."""

    root = ROOT
    build = BUILD
    digits = ROOT / "examples/digits/digits.pb"

    def __init__(self, folder):
        self.folder = folder

    def call(self, *arguments, status=0, **environment):
        done = subprocess.run(
            [BUILD / "tools/tfc", *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
            text=True,
            check=False,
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

    def write_model(self, *nodes):
        """Nodes are (name, op, inputs, attributes), with the attributes' values in text form."""
        text = ""
        for name, op, inputs, attributes in nodes:
            fields = [f'input: "{source}"' for source in inputs]
            fields += [
                f'attr {{ key: "{key}" value {{ {value} }} }}' for key, value in attributes.items()
            ]
            text += f'node {{ name: "{name}" op: "{op}" {" ".join(fields)} }}\n'
        (self.folder / "model.pbtxt").write_text(text + "versions { producer: 1000 }\n")
        return "model.pbtxt"

    @staticmethod
    def placeholder(name, *shape, dtype="DT_FLOAT"):
        dims = " ".join(f"dim {{ size: {extent} }}" for extent in shape)
        return name, "Placeholder", [], {"dtype": f"type: {dtype}", "shape": f"shape {{ {dims} }}"}


@pytest.fixture
def tfc(tmp_path):
    return Command(tmp_path)
