"""A command that fails ends ./dev, and never without a word."""

import pytest

from scripts.dev import toolchain


def test_a_command_keeps_its_status():
    with pytest.raises(SystemExit) as ended:
        toolchain.run("sh", "-c", "exit 3")
    assert ended.value.code == 3


def test_a_signal_is_named_with_the_command_that_it_ended():
    with pytest.raises(SystemExit, match=r"^sh -c 'kill -KILL \$\$': Killed$"):
        toolchain.run("sh", "-c", "kill -KILL $$")
