"""The package reads Keras's files with its own libhdf5."""

from tests.helpers.command_line import Command

PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(app CXX)
find_package(tfc REQUIRED)
add_library(models OBJECT empty.cpp)
tfc_add_model(models MODEL model.json WEIGHTS_FILE model.h5 ISA avx2)
"""


def test_cmake_compiles_an_architecture_with_its_weights(user):
    folder = user.folder / "keras"
    folder.mkdir()
    Command(folder).unpack("keras/all_forms")
    (folder / "CMakeLists.txt").write_text(PROJECT)
    (folder / "empty.cpp").write_text("")
    user.shell("cmake -S keras -B keras/build -G Ninja && cmake --build keras/build")
    assert "float32 1x2" in user.shell("tfc inspect keras/build/models.models/model.plan")


def test_the_reader_of_hdf5_loads_nothing_for_the_network(user, package):
    libraries = user.shell(f"ldd {package}/lib/tfc/tfc-read-hdf5")
    assert f"{package}/lib/tfc/libhdf5.so" in libraries
    assert not any(name in libraries for name in ("not found", "aws", "curl", "crypto", "ssl"))
