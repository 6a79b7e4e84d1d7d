"""What an application ships, in processes that have the system's own C++ runtime."""

import re
import shutil

import pytest

HOST = """
#include <dlfcn.h>
#include <iostream>
#include <stdexcept>

int main(int count, char** words) {
  void* plugin = dlopen(words[1], RTLD_NOW);
  if (!plugin) return std::cerr << dlerror(), 1;
  auto entry = reinterpret_cast<int (*)(int, char**)>(dlsym(plugin, "main"));
  try {
    throw std::runtime_error(std::to_string(entry(count - 1, words + 1)));
  } catch (const std::runtime_error& status) {
    return std::stoi(status.what());
  }
}
"""


def test_the_library_is_small_and_needs_only_an_old_glibc(user, package):
    library = package / "lib/libruntime.so.1"
    assert library.stat().st_size <= 4_000_000
    needed = set(re.findall(r"NEEDED.*\[(\w+)", user.shell(f"readelf -d {library}")))
    assert needed <= {"libc", "libm", "libdl", "libpthread", "ld"}
    exported = user.shell(f"nm -D --defined-only {library}").split()[2::3]
    assert all(name.startswith("tfc_") for name in exported)
    for binary in [*package.glob("bin/*"), *package.glob("lib/**/*.so*")]:
        versions = re.findall(r"GLIBC_2\.(\d+)", user.shell(f"readelf -V {binary}"))
        assert max(map(int, versions), default=0) <= 28, binary


@pytest.mark.parametrize("onednn", ["never", "always"])
def test_a_plugin_of_a_host_with_the_systems_runtime(user, package, onednn):
    shipped = user.folder / "shipped"
    shipped.mkdir()
    shutil.copy(package / "lib/libruntime.so.1", shipped)
    if onednn == "always":
        shutil.copy(package / "lib/libtfc_onednn.so.1", shipped)
        shutil.copytree(package / "lib/tfc-onednn", shipped / "tfc-onednn")
    (user.folder / "host.cpp").write_text(HOST)
    user.shell(
        f"tfc compile digits/digits.pb --onednn {onednn} --threads 2 && "
        "g++ host.cpp -o host -ldl && "
        f"gcc -shared -fPIC c/classify.c -I{package}/include shipped/libruntime.so.1 "
        "-Wl,-rpath,'$ORIGIN' -o shipped/plugin.so"
    )
    command = "./host shipped/plugin.so digits.plan"
    user.check_classifier(command)
    log = user.shell(f"ONEDNN_VERBOSE=profile_exec {command} < digits/samples.txt")
    assert ("exec,cpu,convolution" in log) == (onednn == "always")


@pytest.mark.parametrize("compiler", ["gcc", "g++ -x c++"])
def test_the_static_archive_keeps_its_runtime_to_itself(user, package, compiler):
    archive = package / "lib/libruntime.a"
    names = user.shell(f"nm --defined-only --extern-only -j {archive}").split()
    assert all(name.startswith("tfc_") for name in names)
    source = "c/classify.c" if compiler == "gcc" else "meson/classify.cpp"
    user.shell(
        f"tfc compile digits/digits.pb --header digits.hpp && {compiler} {source} -x none -I. "
        f"-I{package}/include {archive} -lm -ldl -pthread -o classify"
    )
    user.check_classifier("./classify digits.plan")
    assert "libruntime" not in user.shell("ldd classify")
    if compiler == "gcc":
        assert "not a plan" in user.shell("./classify classify", fails=True)


def test_the_static_archive_meets_new_sizes_in_real_time(user, package):
    source = user.root / "tests/package/new_sizes.c"
    plan = user.root / "tests/compatibility/format1/ranged_sequences.plan"
    archive = f"-I{package}/include {package}/lib/libruntime.a -lm -ldl -pthread"
    assert user.shell(f"gcc {source} {archive} -o sizes && ./sizes {plan}") == "0 allocations\n"


@pytest.mark.parametrize("flags", ["", "-static -Wl,--gc-sections"])
def test_the_static_archive_does_not_link_with_musl(user, package, flags):
    user.require("musl-gcc")
    command = f"musl-gcc {flags} c/classify.c -I{package}/include {package}/lib/libruntime.a"
    assert "tfc_needs_glibc_and_cannot_run_on_musl" in user.shell(command, fails=True)


@pytest.mark.parametrize(("onednn", "static"), [("never", 0), ("always", 0), ("always", 1)])
def test_cmake_installs_what_a_program_in_c_needs(user, onednn, static):
    user.shell(
        f"cmake -S c -B build -G Ninja -DMODEL_OPTIONS=--onednn={onednn} -Dtfc_STATIC={static} && "
        "cmake --build build && cmake --install build --prefix staged && mv staged moved"
    )
    libraries = {path.name for path in user.folder.glob("moved/lib*/*")}
    assert ("libruntime.so.1" in libraries) == (not static)
    assert ({"libtfc_onednn.so.1", "tfc-onednn"} <= libraries) == (onednn == "always")
    licences = {path.name for path in user.folder.glob("moved/share/licenses/tfc/**/*")}
    assert {"LICENSE", "xbyak.txt", "gcc.txt", "onednn.txt"} <= licences
    command = "moved/bin/classify moved/share/classify/digits.plan"
    user.check_classifier(command)
    log = user.shell(f"ONEDNN_VERBOSE=profile_exec LD_DEBUG=libs {command} < digits/samples.txt")
    assert ("exec,cpu,convolution" in log) == (onednn == "always")
    assert "linux-x86_64" not in log
