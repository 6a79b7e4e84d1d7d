"""libruntime takes only a oneDNN back end that agrees with it on all that crosses between them."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


def handshake_of(tfc, source, build="one"):
    script = tfc.root / "scripts/write_handshake.py"
    flags = [f"--include={source}", f"--include={tfc.build}", f"--build={build}"]
    command = [sys.executable, script, *flags, "--output=name.hpp", "--depfile=name.d"]
    subprocess.run(command, cwd=tfc.folder, check=True)
    return (tfc.folder / "name.hpp").read_text()


@pytest.mark.parametrize(
    ("file", "crosses"),
    [
        ("kernels/onednn/library.hpp", True),
        ("kernels/contract/step.hpp", True),
        ("schema/layout.hpp", True),
        ("kernels/jit/kernels.hpp", False),
    ],
)
def test_the_handshake_follows_what_crosses(tfc, file, crosses):
    source = tfc.folder / "source"
    for folder in ("kernels", "schema", "support"):
        shutil.copytree(tfc.root / folder, source / folder)
    before = handshake_of(tfc, source)
    assert handshake_of(tfc, source, build="another") != before
    with (source / file).open("a") as header:
        header.write("struct Added {};\n")
    assert (handshake_of(tfc, source) != before) == crosses


def test_a_back_end_with_another_handshake_is_not_used(tfc, monkeypatch):
    tfc.call("compile", tfc.digits, "--onednn=always")
    (tfc.folder / "runtime").symlink_to(tfc.build / "runtime")
    (tfc.folder / "tools").mkdir()
    command = Path(shutil.copy(tfc.build / "tools/tfc", tfc.folder / "tools"))
    monkeypatch.setattr("tests.helpers.command_line.BUILD", tfc.folder)
    assert not tfc.call("bench", "digits.plan", "--seconds=0").stderr

    command.write_bytes(re.sub(rb"(?<=tfc-handshake-)\w{16}", b"0" * 16, command.read_bytes()))
    assert "another build of tfc" in tfc.call("bench", "digits.plan", "--seconds=0").stderr
