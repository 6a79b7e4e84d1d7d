"""The archive and the wheel for AArch64, and applications that are cross-compiled with them."""

import os
import re
import shlex
import zipfile

import numpy as np
import pytest

from scripts.dev.toolchain import CROSS, FOLDER, QEMU
from tests.helpers.emulation import beyond_the_share, cross_tool, emulate
from tests.helpers.users import unpacked, user_of

#: `./dev bench` unpacks Debian's Python for arm64 there, with NumPy.
GUEST_ROOT = FOLDER / "arm64-python"
#: A board has the C++ library of its own compiler.
EMULATOR = [*map(str, QEMU), "-E", f"LD_LIBRARY_PATH={next(CROSS.glob('lib/gcc/aarch64*/*'))}"]
RUN = shlex.join([*EMULATOR, "-cpu", "cortex-a72"])


@pytest.fixture(scope="session")
def runtime(tmp_path_factory):
    return unpacked(os.environ["TFC_CROSS_ARCHIVE"], tmp_path_factory.mktemp("runtime"))


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    return unpacked(os.environ["TFC_ARCHIVE"], tmp_path_factory.mktemp("package"))


@pytest.fixture
def user(package, tmp_path):
    """Has the package for x86 on the PATH, and a cross compiler under Debian's names."""
    made = user_of(package, tmp_path)
    folder = tmp_path / "cross"
    folder.mkdir()
    for name in ("gcc", "g++", "strip"):
        (folder / f"aarch64-linux-gnu-{name}").symlink_to(cross_tool(name))
    made.environment["PATH"] = f"{folder}:{made.environment['PATH']}"
    return made


@pytest.fixture
def wheel(tmp_path):
    with zipfile.ZipFile(os.environ["TFC_CROSS_WHEEL"]) as archive:
        archive.extractall(tmp_path / "wheel")
    return tmp_path / "wheel"


def test_the_binaries_are_small_and_suit_any_board(user, runtime, wheel):
    library = runtime / "lib/libruntime.so.1"
    assert library.stat().st_size <= 4_000_000
    exported = user.shell(f"{cross_tool('nm')} -D --defined-only -j {library}").split()
    assert all(name.startswith("tfc_") for name in exported)
    in_wheel = [wheel / "tfc/prefix/bin/tfc-run", *wheel.rglob("*.so*")]
    for binary in [library, runtime / "bin/tfc-run", *in_wheel]:
        facts = user.shell(f"{cross_tool('readelf')} -hldVW {binary}")
        assert "AArch64" in facts, binary
        needed = set(re.findall(r"NEEDED.*\[(\w+)", facts))
        assert needed <= {"libc", "libm", "libdl", "libpthread", "ld", "libruntime"}, binary
        assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", facts))) <= 28, binary
        assert set(re.findall(r"LOAD .* (\w+)\n", facts)) == {"0x10000"}, binary
        assert str(FOLDER) not in facts, binary
    assert (runtime / "share/licenses/tfc/LICENSE").exists()
    assert "cp310-abi3-manylinux_2_28_aarch64" in next(wheel.glob("*/WHEEL")).read_text()


def test_tfc_run_times_a_plan_where_it_is_unpacked(user, runtime):
    user.shell("tfc compile digits/digits.pb --isa aarch64")
    timing = user.shell(f"{RUN} {runtime}/bin/tfc-run digits.plan --bench --seconds 0 --threads 1")
    assert "on 1 threads with neon" in timing


@pytest.mark.parametrize("static", [0, 1])
def test_cmake_builds_for_a_raspberry_pi(user, runtime, static):
    emulator = shlex.quote(";".join([*EMULATOR, "-cpu", "cortex-a72"]))
    user.shell(
        "cmake -S raspberry-pi -B build -G Ninja -DCMAKE_TOOLCHAIN_FILE=toolchain.cmake "
        f"-Dtfc_DIR={runtime}/lib/cmake/tfc -Dtfc_STATIC={static} "
        f"-DCMAKE_CROSSCOMPILING_EMULATOR={emulator} && cmake --build build"
    )
    assert "100% tests passed" in user.shell("cmake --build build --target test")
    user.shell("cmake --install build --prefix staged && mv staged moved && rm -r build")
    user.check_classifier(f"{RUN} moved/bin/classify")


def test_cmake_passes_over_the_hosts_package_and_its_instruction_sets(user, runtime):
    project = user.folder / "raspberry-pi/CMakeLists.txt"
    project.write_text(project.read_text().replace("EMBED", "ISA avx2 avx512 EMBED"))
    configure = "cmake -S raspberry-pi -B build -G Ninja -DCMAKE_TOOLCHAIN_FILE=toolchain.cmake"
    assert "for x86-64" in user.shell(configure, fails=True)
    user.shell(f"{configure} -DCMAKE_PREFIX_PATH={runtime}")
    assert "--isa aarch64" in user.shell("ninja -C build -t commands")


def test_cmake_asks_for_the_hosts_tfc(user, runtime, package):
    user.environment["PATH"] = user.environment["PATH"].replace(f"{package}/bin:", "")
    configure = (
        "cmake -S raspberry-pi -B build -G Ninja -DCMAKE_TOOLCHAIN_FILE=toolchain.cmake "
        f"-Dtfc_DIR={runtime}/lib/cmake/tfc"
    )
    assert "-DTFC_EXECUTABLE" in user.shell(configure, fails=True)
    user.shell(f"{configure} -DTFC_EXECUTABLE={package}/bin/tfc")


def test_meson_builds_for_a_raspberry_pi(user, runtime):
    user.shell(
        "meson setup build meson --cross-file raspberry-pi/cross.ini "
        f"-Dpkg_config_path={runtime}/lib/pkgconfig && ninja -C build"
    )
    user.check_classifier(f"{RUN} build/classify build/digits.plan")


@beyond_the_share
@pytest.mark.skipif(not GUEST_ROOT.exists(), reason="it needs the Python of the Arm benchmark")
def test_the_wheel_runs_plans_and_says_where_to_compile(tfc, wheel):
    tfc.call("compile", tfc.digits, "--isa=x86-64,aarch64")
    image = np.loadtxt(tfc.digits.with_name("samples.txt"), np.float32)[0, 1:].reshape(1, 8, 8, 1)
    (wanted,) = tfc.run({"image": image}, ["scores"], plan="digits.plan")
    python = ("-L", GUEST_ROOT, "-E", f"PYTHONPATH={wheel}", GUEST_ROOT / "usr/bin/python3")

    def run(script, status=0):
        command = (*python, "-c", f"import numpy, tfc; {script}")
        return emulate("neoverse-n1", *command, folder=tfc.folder, status=status)

    run("numpy.savez('got', **tfc.Plan('digits.plan').run({'image': numpy.load('in0.npy')}))")
    np.testing.assert_allclose(np.load(tfc.folder / "got.npz")["scores"], wanted, atol=1e-5)
    refusal = run(f"tfc.compile('{tfc.digits}')", status=1).stderr
    assert re.search("CompileError: .* no compiler; .*--isa aarch64", refusal)
