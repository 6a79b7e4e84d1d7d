"""Someone who has unpacked the archive, and works outside the checkout."""

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.helpers.command_line import ROOT

SYSTEM_PATH = "/usr/bin:/bin"


class User:
    """A folder with a copy of the examples, and an environment with little more than a PATH."""

    root = ROOT

    def __init__(self, folder, examples, environment):
        self.folder = shutil.copytree(examples, folder / "examples")
        self.environment = environment

    def shell(self, command, *, fails=False):
        done = subprocess.run(
            command,
            shell=True,
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        assert bool(done.returncode) == fails, done.stdout
        return done.stdout

    def check_classifier(self, command):
        lines = self.shell(f"env -i {command} < digits/samples.txt").splitlines()
        assert lines == [f"label {digit}, predicted {digit}" for digit in self.labels()]

    def labels(self):
        samples = (self.folder / "digits/samples.txt").read_text().splitlines()
        return [sample.split()[0] for sample in samples]

    def require(self, program):
        if not shutil.which(program, path=self.environment["PATH"]):
            pytest.skip(f"the system has no {program}")


def unpacked(archive, folder):
    with tarfile.open(archive) as members:
        members.extractall(folder, filter="data")
    return next(folder.glob("tfc-*"))


def user_of(package, folder):
    # Build tools that the system lacks are the toolchain's.
    tools = folder / "tools"
    tools.mkdir()
    for name in ("cmake", "meson", "ninja", "pkg-config"):
        (tools / name).symlink_to(Path(sys.prefix, "bin", name))
    environment = {
        "PATH": f"{package / 'bin'}:{SYSTEM_PATH}:{tools}",
        "PKG_CONFIG_PATH": str(package / "lib/pkgconfig"),
    }
    return User(folder, package / "share/tfc/examples", environment)
