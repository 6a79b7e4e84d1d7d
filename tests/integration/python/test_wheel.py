"""What else the wheel installs."""

import importlib.metadata
import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import tfc

from tests.helpers.command_line import ROOT

COMMAND = Path(sys.executable).with_name("tfc")
PACKAGE = Path(tfc.__file__).parent
NATIVE = PACKAGE / "_native.abi3.so"


def output_of(*command, **options):
    return subprocess.check_output(command, text=True, **options)


def test_it_needs_only_numpy_and_an_old_glibc():
    wheel = importlib.metadata.distribution("tfc-aot")
    assert "Tag: cp310-abi3-manylinux_2_28_x86_64" in wheel.read_text("WHEEL")
    assert wheel.requires == ["numpy>=1.23"]
    binaries = [PACKAGE / "prefix/bin/tfc", *PACKAGE.rglob("*.so*")]
    assert len(binaries) > 5
    for binary in binaries:
        versions = re.findall(r"GLIBC_2\.(\d+)", output_of("readelf", "-V", binary))
        assert max(map(int, versions), default=0) <= 28, binary
        for library in re.findall(r"=> (.+) \(0x", output_of("ldd", binary)):
            is_the_systems = re.match(r"lib(c|m|dl|rt|pthread|gcc_s)\.so", Path(library).name)
            assert is_the_systems or Path(library).is_relative_to(PACKAGE), (binary, library)


def test_the_module_accepts_the_oldest_numpy_that_the_wheel_does():
    # NumPy's headers write the oldest into the message with which they refuse older ones.
    oldest = re.findall(rb"C-API version \S+ \(NumPy ([\d.]+)\)", NATIVE.read_bytes())
    assert importlib.metadata.requires("tfc-aot") == [f"numpy>={each.decode()}" for each in oldest]


def test_the_module_shows_nothing_of_its_own():
    names = output_of("nm", "-D", "--defined-only", "-j", NATIVE)
    assert names.split() == ["PyInit__native"]


def test_all_that_is_public_has_docstrings_and_types(tmp_path):
    for name in tfc.__all__:
        public = getattr(tfc, name)
        methods = [m for n, m in vars(public).items() if inspect.isfunction(m) and n[0] != "_"]
        assert all(each.__doc__ for each in (public, *methods)), name
    (tmp_path / "user.py").write_text("import tfc\nwrong: int = tfc.compile('m').run([1])\n")
    command = ["mypy", "--python-executable", sys.executable, "user.py"]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert 'expression has type "dict[str, ndarray' in checked.stdout


def test_the_command_and_the_module_name_the_same_folders():
    assert output_of(COMMAND, "--version") == f"tfc {tfc.__version__}\n"
    assert output_of(COMMAND.with_name("tfc-run"), "--version") == f"tfc-run {tfc.__version__}\n"
    folders = {
        "include": (tfc.get_include(), "tfc/runtime.h"),
        "lib": (tfc.get_library_dir(), "libruntime.so.1"),
        "cmake": (tfc.get_cmake_dir(), "tfc-config.cmake"),
        "pkgconfig": (f"{tfc.get_library_dir()}/pkgconfig", "tfc-runtime.pc"),
        "triton": (tfc.get_triton_dir(), "tfc/libtriton_tfc.so"),
    }
    for part, (folder, file) in folders.items():
        assert output_of(COMMAND, "where", part) == f"{folder}\n"
        assert Path(folder, file).exists()


def test_a_program_in_c_builds_against_it(tmp_path):
    examples = shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = (
        'cmake -S c -B build -Dtfc_DIR="$(tfc where cmake)" && cmake --build build && '
        "cmake --install build --prefix out && "
        "out/bin/classify out/share/classify/digits.plan < digits/samples.txt"
    )
    path = [COMMAND.parent, "/usr/bin", "/bin", Path(shutil.which("cmake")).parent]
    printed = output_of(
        "sh", "-c", script, cwd=examples, env={"PATH": os.pathsep.join(map(str, path))}
    )
    assert "label 7, predicted 7" in printed
