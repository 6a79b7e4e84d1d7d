"""These tests act as a user: outside the checkout, with the system's compilers."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from command_line import BUILD, ROOT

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


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    """Where the archive is unpacked."""
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    libdir = next(option["value"] for option in options if option["name"] == "libdir")
    if not Path(sys.prefix, "conda-meta").exists() or libdir != "lib":
        pytest.skip("the package is made from the build of ./dev")
    folder = tmp_path_factory.mktemp("package")
    command = [sys.executable, ROOT / "scripts/package.py", sys.prefix, BUILD, folder / "dist"]
    with tarfile.open(subprocess.check_output(command, text=True).strip()) as archive:
        archive.extractall(folder, filter="data")
    return next(folder.glob("tfc-*"))


@pytest.fixture
def user(package, tmp_path):
    # Build tools that the system lacks are the toolchain's.
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("cmake", "meson", "ninja", "pkg-config"):
        (tools / name).symlink_to(Path(sys.prefix, "bin", name))
    environment = {
        "PATH": f"{package / 'bin'}:{SYSTEM_PATH}:{tools}",
        "PKG_CONFIG_PATH": str(package / "lib/pkgconfig"),
    }
    made = User(tmp_path, package / "share/tfc/examples", environment)
    made.require("g++")
    return made


@pytest.fixture
def developer(tmp_path):
    """A user who has the dependencies of environment.yml, and no package."""
    return User(tmp_path / "developer", ROOT / "examples", dict(os.environ))
