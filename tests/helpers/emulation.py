"""Runs the programs of the build for AArch64 under qemu, on plans from the host's tfc."""

import os
import subprocess

import pytest

from scripts.dev.toolchain import CROSS, CROSS_BUILD, CROSS_TRIPLE, QEMU
from tests.helpers.command_line import Command

#: qemu's CPUs, and the best instruction set of each.
CPUS = {"cortex-a72": "neon", "neoverse-n1": "neon-dotprod", "neoverse-v1": "neon-i8mm"}
PROGRAMS = CROSS_BUILD / "tests/aarch64"

#: CI's share of the tests leaves these out.
beyond_the_share = pytest.mark.beyond_the_share


def on_cpus(cases, share=()):
    """Each case with each CPU. Those in `share` have one of the CPUs in CI's share, by turns."""
    turns = {case: list(CPUS)[number % len(CPUS)] for number, case in enumerate(share)}
    assert set(turns) <= set(cases)
    return [
        pytest.param(case, cpu, marks=() if turns.get(case) == cpu else beyond_the_share)
        for case in cases
        for cpu in CPUS
    ]


def cross_tool(name):
    return CROSS / f"bin/{CROSS_TRIPLE}-{name}"


def emulate(cpu, *command, folder, status=0):
    """qemu's own flags may come first in the command."""
    done = subprocess.run(
        [*QEMU, "-cpu", cpu, *map(str, command)],
        cwd=folder,
        env=os.environ | {"TFC_EMULATED": "1"},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


class Board(Command):
    """Compiles for AArch64 on the host, and runs with tfc-run on an emulated CPU."""

    def __init__(self, folder, cpu, *qemu_flags):
        super().__init__(folder)
        self.emulator = (cpu, *qemu_flags)

    def call(self, subcommand, *arguments, status=0):
        if subcommand == "run":
            command = (*self.emulator, CROSS_BUILD / "tools/tfc-run", *arguments)
            return emulate(*command, folder=self.folder, status=status)
        isa = ["--isa=aarch64"] if subcommand == "compile" else []
        return super().call(subcommand, *isa, *arguments, status=status)
