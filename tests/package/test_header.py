"""The class that `tfc compile --header` generates."""

import json

import pytest

from tests.helpers.tflite_cases import path_of

NAMES = [
    "a/b",
    "a_b",
    "a.b",
    "class",
    "1st",
    'say "hi"\\',
    "*/ #error",
    "gr\u00f6\u00dfe",
    "??/",
    "NULL",
]


def write_sum(user, names, size=2):
    shape = f'attr {{ key: "shape" value {{ shape {{ dim {{ size: {size} }} }} }} }}'
    quoted = [json.dumps(name, ensure_ascii=False) for name in names]
    nodes = [f'node {{ name: {name} op: "Placeholder" {shape} }}' for name in quoted]
    nodes.append(f'node {{ name: "y" op: "AddN" input: [{", ".join(quoted)}] }}')
    (user.folder / "net.pbtxt").write_text("\n".join(nodes))


def build(user, body, fails=False, ending="std::cout << net.output_y()(1);"):
    (user.folder / "app.cpp").write_text(
        f"""#include <iostream>
        #include "net.hpp"
        int main() try {{
          Net net{{tfc::Plan("net.plan")}};
          {body}
          net.run();
          {ending}
        }} catch (const tfc::Error& error) {{ std::cout << error.what(); }}"""
    )
    flags = "-std=c++17 -Wall -Wextra -Werror $(pkg-config --cflags --libs tfc-runtime)"
    return user.shell(f"g++ app.cpp -o app {flags}", fails=fails)


def test_any_name_gives_harmless_code(user):
    write_sum(user, NAMES)
    user.shell("tfc compile net.pbtxt --header net.hpp")
    header = (user.folder / "net.hpp").read_text()
    accessors = [line.split()[2] for line in header.splitlines() if "() { return" in line]
    build(user, "".join(f"net.{call}.fill({1 << n});" for n, call in enumerate(accessors)))
    assert user.shell("./app") == str((1 << len(NAMES)) - 1)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ("net.input_z();", "input_z"),
        ("net.input_x() = std::array<float, 3>{};", "operator="),
        ("net.input_x()(0, 0) = 1;", "no match for call"),
    ],
)
def test_a_wrong_name_or_size_does_not_compile(user, mistake, words):
    write_sum(user, ["x"])
    user.shell("tfc compile net.pbtxt --header net.hpp")
    assert words in build(user, mistake, fails=True)


def test_any_plan_with_the_same_ports_fits(user):
    write_sum(user, ["x"])
    user.shell("tfc compile net.pbtxt --header net.hpp")
    build(user, "net.input_x()(1) = 3;")
    assert user.shell("./app") == "3"
    user.shell("sed -i s/AddN/Square/ net.pbtxt && tfc compile net.pbtxt")
    assert user.shell("./app") == "9"
    write_sum(user, ["x"], size=3)
    assert "'x' has another dtype or shape" in user.shell("tfc compile net.pbtxt && ./app")


def test_a_quantized_port_tells_its_scale_and_zero_point(user):
    user.shell(f"tfc compile '{path_of('classifier')}' -o net.plan --header net.hpp")
    body = """
        std::cout << net.scale_of_input_image() << ' ' << net.zero_point_of_input_image() << ' '
                  << net.scale_of_output_scores() << ' ' << net.zero_point_of_output_scores();"""
    build(user, body, ending="")
    assert user.shell("./app") == "0.015625 128 0.00390625 -128"
