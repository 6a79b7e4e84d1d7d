"""Programs of released manuals, which every later wheel must run unchanged."""

import subprocess
import sys

import pytest

from tests.helpers.command_line import ROOT

PROGRAMS = sorted(ROOT.glob("tests/compatibility/format*/programs/program.py"))


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda path: path.parents[1].name)
def test_a_released_program_runs(program):
    subprocess.run([sys.executable, program], cwd=program.parent, check=True)
