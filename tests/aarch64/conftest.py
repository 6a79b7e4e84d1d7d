"""`./dev check aarch64` builds and packages what these tests run."""

import subprocess
from pathlib import Path

import pytest

from tests.helpers.emulation import Board, cross_tool

#: The fixtures that the C++ tests load, by the names of their plans.
PLANS = {
    "int8_trained": ("trained_for_quantization", "--precision=int8"),
    "residual_network_onednn": ("residual_network",),
    **{
        name: (name,)
        for name in (
            "convolution_gradients",
            "images",
            "integer_convolution",
            "large_layers",
            "random_signals",
            "ranged_sequences",
            "unary_functions",
        )
    },
}


def pytest_addoption(parser):
    parser.addoption("--share", action="store_true", help="only the tests that CI runs")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--share"):
        items[:] = [item for item in items if not item.get_closest_marker("beyond_the_share")]


@pytest.fixture(scope="session")
def plans(tmp_path_factory):
    """The folder in which the C++ tests find their plans."""
    board = Board(tmp_path_factory.mktemp("plans"), None)
    board.call("compile", board.digits)
    for name, (case, *flags) in PLANS.items():
        board.compile_case(case, *flags, "--threads=2", "-o", f"{name}.plan")
    model, _, _ = board.unpack("resource_variables")
    entries = ("--entry=main", "--entry=count", "--signature=count")
    board.call("compile", model, *entries, "-o", "resource_variables.plan")
    return board.folder


@pytest.fixture(params=[16 << 10, 64 << 10], ids=["16kB", "64kB"])
def large_pages(request, tmp_path):
    """The flags with which qemu's guest sees such pages."""
    library, source = tmp_path / "large_pages.so", Path(__file__).with_name("large_pages.c")
    flags = ["-shared", "-fPIC", f"-DPAGE_BYTES={request.param}"]
    subprocess.run([cross_tool("gcc"), *flags, source, "-o", library], check=True)
    return "-E", f"LD_PRELOAD={library}"
