"""Models and clients of released manuals, which every later back end must serve unchanged."""

import subprocess
import sys

import pytest

from tests.helpers.command_line import ROOT
from tests.helpers.local_triton import LocalTriton, add_model

CLIENTS = sorted(ROOT.glob("tests/compatibility/format*/programs/triton_client.py"))


@pytest.mark.parametrize("program", CLIENTS, ids=lambda path: path.parents[1].name)
def test_a_released_client_is_served(program, tmp_path):
    repository = tmp_path / "models"
    for plan in program.parent.glob("*.plan"):
        add_model(repository, plan.stem, plan.read_bytes())
        config = plan.with_suffix(".config.pbtxt").read_text()
        (repository / plan.stem / "config.pbtxt").write_text(config)
    with LocalTriton(repository) as server:
        subprocess.run([sys.executable, program, server.http], check=True)
