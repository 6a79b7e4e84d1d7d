"""Make, Ninja and CMake compile a model again when it changes, and only then."""

import os
import shutil
import subprocess

import pytest

from tests.helpers.tflite_cases import path_of, zipped

GENERATORS = {"Ninja": "ninja", "Unix Makefiles": "make"}


def run(folder, *command):
    if not shutil.which(command[0]):
        pytest.skip(f"the system has no {command[0]}")
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_rebuilds(folder, model, *command):
    def compiles():
        return "wrote " in run(folder, *command)

    assert compiles()
    assert not compiles()
    later = max(file.stat().st_mtime for file in folder.rglob("*.plan")) + 1
    os.utime(model, (later, later))
    assert compiles()


def write_script(tfc, model, plan):
    shutil.copy(tfc.digits, tfc.folder / model)
    command = f"'{tfc.build}/tools/tfc' compile '{model}' -o '{plan}' --depfile rule.d"
    (tfc.folder / "compile.sh").write_text(command)


@pytest.mark.parametrize("character", " #$:%;|")
def test_make_reads_the_depfile(tfc, character):
    model, plan = f"a{character}b.pb", f"c{character}d.plan"
    write_script(tfc, model, plan)
    (tfc.folder / "Makefile").write_text("%.plan:\n\tsh compile.sh\n-include rule.d\n")
    check_rebuilds(tfc.folder, tfc.folder / model, "make", plan)


@pytest.mark.parametrize("character", " #$:%")
def test_ninja_reads_the_depfile(tfc, character):
    model, plan = f"a{character}b.pb", f"c{character}d.plan"
    write_script(tfc, model, plan)
    target = plan.replace(character, f"${character}") if character in " $:" else plan
    (tfc.folder / "build.ninja").write_text(
        f"rule tfc\n command = sh compile.sh\n depfile = rule.d\n deps = gcc\nbuild {target}: tfc\n"
    )
    check_rebuilds(tfc.folder, tfc.folder / model, "ninja")


def configure(tfc, generator, build, body):
    run(tfc.folder, GENERATORS[generator], "--version")
    (tfc.folder / "app.c").write_text("int app;")
    (tfc.folder / "CMakeLists.txt").write_text(
        f"""cmake_minimum_required(VERSION 3.20)
        project(app C)
        add_executable(tfc::tfc IMPORTED)
        set_target_properties(tfc::tfc PROPERTIES IMPORTED_LOCATION "{tfc.build}/tools/tfc")
        add_library(tfc::runtime INTERFACE IMPORTED)
        include("{tfc.root}/packaging/tfc-add-model.cmake")
        add_library(app OBJECT app.c)
        {body}"""
    )
    run(tfc.folder, "cmake", "-S", ".", "-B", build, "-G", generator)


@pytest.mark.parametrize(("generator", "name"), [("Ninja", "a b%c:d"), ("Unix Makefiles", "a b%c")])
def test_cmake_reads_the_depfile(tfc, generator, name):
    model = shutil.copy(tfc.digits, tfc.folder / f"{name}.pb")
    configure(tfc, generator, "x%2Fy", f'tfc_add_model(app MODEL "{name}.pb" NAME digits)')
    check_rebuilds(tfc.folder, model, "cmake", "--build", "x%2Fy")


@pytest.mark.parametrize("generator", GENERATORS)
@pytest.mark.parametrize("case", ["residual_network", "reference_variables"])
def test_cmake_generates_a_model_first(tfc, generator, case):
    model, _, _ = tfc.unpack(case)
    file = model if model.endswith(".pb") else f"{model}/saved_model.pb"
    configure(
        tfc,
        generator,
        "build",
        f"""tfc_add_model(app MODEL "${{CMAKE_BINARY_DIR}}/{model}")
        add_custom_command(OUTPUT {file} DEPENDS "{tfc.folder / file}"
                           COMMAND cp -r "{tfc.folder / model}" .)""",
    )
    check_rebuilds(tfc.folder, tfc.folder / file, "cmake", "--build", "build")


def test_cmake_takes_a_model_out_of_a_bundle(tfc):
    files = {f"{case}.tflite": path_of(case).read_bytes() for case in ("classifier", "perceptron")}
    (tfc.folder / "both.task").write_bytes(zipped(files))
    configure(tfc, "Ninja", "build", "tfc_add_model(app MODEL both.task MEMBER classifier.tflite)")
    run(tfc.folder, "cmake", "--build", "build")
    assert "scale_of_input_image" in (tfc.folder / "build/app.models/classifier.hpp").read_text()
