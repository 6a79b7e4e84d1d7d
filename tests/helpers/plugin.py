import pytest
from command_line import Command


@pytest.fixture
def tfc(tmp_path):
    return Command(tmp_path)
