"""The fixtures that every test may take. pyproject.toml has pytest load them."""

import pytest

from tests.helpers.command_line import Command


@pytest.fixture
def tfc(tmp_path):
    return Command(tmp_path)
