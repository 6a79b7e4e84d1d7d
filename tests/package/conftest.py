"""These tests act as a user: outside the checkout, with the system's compilers."""

import os

import pytest

from tests.helpers.command_line import ROOT
from tests.helpers.users import User, unpacked, user_of


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    """Where the archive is unpacked."""
    if "TFC_ARCHIVE" not in os.environ:
        pytest.skip("./dev test makes the archive, and names it in TFC_ARCHIVE")
    return unpacked(os.environ["TFC_ARCHIVE"], tmp_path_factory.mktemp("package"))


@pytest.fixture
def user(package, tmp_path):
    made = user_of(package, tmp_path)
    made.require("g++")
    return made


@pytest.fixture
def developer(tmp_path):
    """A user who has the dependencies of environment.yml, and no package."""
    return User(tmp_path / "developer", ROOT / "examples", dict(os.environ))
