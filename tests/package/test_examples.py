"""The examples, built against the unpacked package."""

import re
import sys
import wave

import numpy as np
import pytest

WARNINGS = "-Wall -Wextra -Wpedantic -Werror"


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cmake(user, compiler):
    user.require(compiler)
    user.shell(f"CXX={compiler} CXXFLAGS='{WARNINGS}' cmake -S cmake -B build -G Ninja")
    user.shell("cmake --build build")
    assert "avx2" in user.shell("tfc inspect build/classify.models/digits.plan --json")
    assert "no work to do" in user.shell("cmake --build build")

    rebuilt = user.shell("touch digits/digits.pb && cmake --build build")
    assert "Compiling the model" in rebuilt
    assert "classify.cpp" not in rebuilt
    user.shell("mv build/classify . && rm -r build")
    user.check_classifier("./classify")


@pytest.mark.parametrize(
    ("version", "is_found"),
    [("0.1", True), ("0.2", True), ("0.2...99", True), ("0.1...<0.2", False), ("99", False)],
)
def test_cmake_knows_the_version(user, version, is_found):
    (user.folder / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(app C)\n"
        f"find_package(tfc {version} REQUIRED)"
    )
    user.shell("cmake -S . -B build -G Ninja", fails=not is_found)


def test_cmake_calibrates_again_when_the_samples_change(user):
    images = np.loadtxt(user.folder / "digits/samples.txt", np.float32)[:, 1:].reshape(-1, 8, 8, 1)
    np.save(user.folder / "cmake/images.npy", np.concatenate([images, 0.9 * images]))
    project = user.folder / "cmake/CMakeLists.txt"
    options = "PRECISION int8 CALIBRATE image=images.npy MAX_ERROR 0.1 EMBED"
    project.write_text(project.read_text().replace("EMBED", options))
    user.shell("cmake -S cmake -B build -G Ninja && cmake --build build")
    assert '"int8"' in user.shell("tfc inspect build/classify.models/digits.plan --json")
    user.check_classifier("build/classify")
    assert "no work to do" in user.shell("cmake --build build")
    assert "Compiling the model" in user.shell("touch cmake/images.npy && cmake --build build")


def test_the_detector_finds_boxes_in_frames_of_any_size(user):
    user.shell(f"CXXFLAGS='{WARNINGS}' cmake -S detector -B build -G Ninja && cmake --build build")
    blank = "echo P2 8 9 1; yes 0 | head -72"
    found = user.shell(f"(cat detector/small.pgm detector/wide.pgm; {blank}) | build/detect")
    frames = [sorted(frame.splitlines()) for frame in found.split("frame ")[1:]]
    assert frames == [
        ["  digit 0 from 9,3 to 17,11", "24x20"],
        [
            "  digit 1 from 4,2 to 12,10",
            "  digit 2 from 27,19 to 35,27",
            "  digit 3 from 52,9 to 60,17",
            "64x30",
        ],
        ["8x9"],
    ]
    refusal = user.shell("echo P2 641 9 1 | build/detect", fails=True)
    assert "'frame' takes the shapes 8..480x8..640, not 9x641" in refusal


def test_the_decoder_continues_a_text(user):
    user.shell(f"CXXFLAGS='{WARNINGS}' cmake -S generate -B build -G Ninja && cmake --build build")
    assert "narrow-products" in user.shell("tfc inspect build/generate.models/story.plan --json")
    text = user.shell("build/generate 'The keeper'")
    assert text.startswith("The keeper of the lighthouse climbed the stairs")
    assert text.endswith("and every ship came safely home.\n")
    # A prompt of several pieces.
    assert user.shell(f"build/generate '{text[:150]}'") == text
    assert "is not in [0, 128)" in user.shell("build/generate 'é'", fails=True)


def test_the_gate_takes_the_hiss_out_of_a_wav_file(user):
    user.shell(f"CXXFLAGS='{WARNINGS}' cmake -S stream -B build -G Ninja && cmake --build build")
    time = np.arange(9001)
    tones = 0.3 * np.sin(time[:, None] * [0.1, 0.7]) * np.hanning(len(time))[:, None]
    hiss = np.random.default_rng(0).normal(0, 0.01, tones.shape)
    with wave.open(str(user.folder / "noisy.wav"), "wb") as file:
        file.setparams((2, 2, 16000, 0, "NONE", ""))
        file.writeframes(np.int16((tones + hiss) * 32768).tobytes())

    assert "with a delay of 320" in user.shell("build/denoise noisy.wav clean.wav")
    with wave.open(str(user.folder / "clean.wav")) as file:
        assert file.getparams()[:4] == (2, 2, 16000, len(time))
        clean = np.frombuffer(file.readframes(len(time)), np.int16).reshape(-1, 2) / 32768
    assert np.std(clean - tones) < np.std(hiss) / 3
    assert "no readable WAV file" in user.shell("build/denoise stream/gate.pb x.wav", fails=True)


def test_meson(user):
    user.shell("meson setup build meson && ninja -C build")
    user.check_classifier("build/classify build/digits.plan")
    assert "digits.plan" in user.shell("touch digits/digits.pb && ninja -C build -v")


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_c(user, compiler):
    user.require(compiler)
    user.require("make")
    user.shell(f"make -C c CC={compiler} CFLAGS='-std=c11 {WARNINGS}'")
    user.check_classifier("c/classify c/digits.plan")


def test_a_server_swaps_its_plan_while_serving(user):
    user.shell("cmake -S server -B build -G Ninja && cmake --build build")
    plans = "build/server.models/digits.plan build/server.models/simple.plan"
    report = user.shell(f"env -i build/server {plans} < digits/samples.txt")
    served = re.findall(r"plan (\w+): (\d+) requests, 0 wrong", report)
    assert len({plan for plan, count in served if int(count) > 0}) == 2


def test_the_package_loads_nothing_from_the_toolchain(user, package):
    loaded = user.shell(f"ldd {package}/bin/* {package}/lib/libruntime.so")
    assert sys.prefix not in loaded
    assert "not found" not in loaded
    user.shell(f"grep -rlF {sys.prefix} {package}/lib/pkgconfig {package}/lib/cmake", fails=True)
    assert (package / "share/licenses/tfc/LICENSE").exists()
