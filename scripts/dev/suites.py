"""What `./dev bench`, `./dev check` and `./dev renew` offer. A docstring is a line of the help."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from scripts.dev import builds, lock_files, toolchain
from scripts.dev.builds import TFC, build, build_cross, build_sanitized, package
from scripts.dev.toolchain import (
    BUILD,
    FUZZED,
    ROOT,
    TRIPLE,
    phase,
    python_with,
    run,
    run_in_toolchain,
    run_rattler,
)

TRITON = "nvidia-pytriton==0.7.0"
RECORDER = "bench/arm/librecorder.so"

Command = Callable[[list[str]], None]


def parse(
    program: str, commands: Sequence[Command], words: list[str], description: str | None = None
) -> tuple[Command, list[str]]:
    """The command that the first word names, and the other words."""
    by_name = {command.__name__: command for command in commands}
    parser = argparse.ArgumentParser(
        program,
        usage="%(prog)s NAME [ARGUMENT...]",
        description=description,
        epilog="\n".join(f"  {name:12} {command.__doc__}" for name, command in by_name.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("NAME", choices=by_name, metavar="NAME", help="one of those below")
    return by_name[parser.parse_args(words[:1]).NAME], words[1:]


def choose(program: str, commands: Sequence[Command], words: list[str]) -> None:
    command, arguments = parse(program, commands, words)
    command(arguments)


def peers_python() -> Path:
    """A Python that has TensorFlow and the other engines."""
    return python_with(ROOT / "bench/peers/requirements.txt", "peers")


def run_beside_peers(module: str, *arguments: str | Path) -> None:
    build("tools/tfc", "runtime/libruntime.so.1")
    run(peers_python(), "-m", module, *arguments)


def with_wheel(python: Path) -> Path:
    """That Python, with Triton's server, and with the wheel that `package` last wrote."""
    install = (python, "-m", "pip", "install", "--quiet", "--no-deps")
    # The package that holds the server asks for an old NumPy, which the server itself never uses.
    run(*install, TRITON)
    run(*install, "--force-reinstall", builds.newest(builds.WHEEL))
    return python


def test_wheel(arguments: list[str]) -> None:
    with phase("installing the wheel and Triton"):
        python = with_wheel(python_with(lock_files.CLIENTS, "clients"))
    with phase("tests of the wheel and Triton"):
        pytest = (python, "-m", "pytest", "--quiet", "--numprocesses=logical", "--dist=worksteal")
        run_in_toolchain(*pytest, "tests/integration", *arguments)


def peers(arguments: list[str]) -> None:
    """Time tfc against OpenVINO, ONNX Runtime, LiteRT and TensorFlow."""
    run_beside_peers("bench.peers.compare", *arguments)


def versus(arguments: list[str]) -> None:
    """Time a model of your own against OpenVINO or TensorFlow."""
    run_beside_peers("bench.peers.versus", *arguments)


def litert(arguments: list[str]) -> None:
    """Time .tflite files against LiteRT with XNNPACK: FILE_OR_FOLDER..."""
    run_beside_peers("bench.peers.litert", *arguments)


def accuracy(arguments: list[str]) -> None:
    """Compare the error of int8 with NNCF's, on trained weights."""
    run_beside_peers("bench.peers.accuracy", *arguments)


def sizes(arguments: list[str]) -> None:
    """Time ranged plans against static ones, and against other engines' dynamic shapes."""
    run_beside_peers("bench.peers.sizes", *arguments)


def scaling(_: list[str]) -> None:
    """Time the compiler on very long, very wide and very heavy models."""
    run_beside_peers("bench.scaling", TFC)


def decoder(arguments: list[str]) -> None:
    """Time a language model with each format of weights, against the bandwidth: [FORMAT...]."""
    build("bench/decoding")
    run_beside_peers("bench.decoder", *arguments)


def streams(_: list[str]) -> None:
    """Time streams against their models unstreamed, and against histories written by hand."""
    build("tools/tfc", "bench/framing")
    run_beside_peers("bench.streams")


def serving(arguments: list[str]) -> None:
    """Time a call from Python, and models on Triton against the same in one process."""
    package()
    run(with_wheel(peers_python()), "-m", "bench.serving", *arguments)


def ranker(_: list[str]) -> None:
    """Time a ranker that parses serialized examples against TensorFlow."""
    package()
    run(with_wheel(peers_python()), "-m", "bench.ranker")


def kernels(arguments: list[str]) -> None:
    """Time each kernel beside those that it competes with; arguments go to Google Benchmark."""
    build("bench/microbenchmarks")
    run(BUILD / "bench/microbenchmarks", *arguments)


def cores(arguments: list[str]) -> None:
    """Model the speed-up on 8, 32 and 64 cores from each thread's real work: [MODEL...]."""
    build("bench/many_cores")
    run_beside_peers("bench.many_cores", *arguments)


def arm(arguments: list[str]) -> None:
    """Model the cycles of tfc, LiteRT and ONNX Runtime on Neoverse N1 and V2: [MODEL...]."""
    flags = {word.partition("=")[0] for word in arguments}
    toolchain.create_cross()
    build(RECORDER, *([] if "--tfc" in flags else ["tools/tfc"]))
    if "--libruntime" not in flags:
        build_cross("runtime/libruntime.so.1")
    run(peers_python(), "-m", "bench.arm.compare", *arguments)


AGAINST_PEERS = (peers, versus, litert, arm, accuracy, sizes, ranker)
BENCHMARKS = (*AGAINST_PEERS, scaling, cores, decoder, streams, serving, kernels)


def integration(arguments: list[str]) -> None:
    """Test the installed wheel, and the back end in Triton's server; arguments go to pytest."""
    package()
    test_wheel(arguments)


def frameworks(arguments: list[str]) -> None:
    """Test the wheel beside TensorFlow, Keras and PyTorch; arguments go to pytest."""
    package()
    python = with_wheel(python_with(ROOT / "tests/frameworks/requirements.txt", "frameworks"))
    run(python, "-m", "pytest", "--quiet", "tests/frameworks", *arguments)


def conformance(arguments: list[str]) -> None:
    """Compare with TensorFlow: [ops|graphs|applications|sequences|pretrained|tflite|keras ...]."""
    run_beside_peers("tests.conformance.conformance", *arguments)


def fuzz(arguments: list[str]) -> None:
    """Run the fuzzers: [TARGET...] [--seconds N]."""
    build("tools/tfc")
    build_sanitized(FUZZED, "-Dfuzz_coverage=true", "-Dtests=disabled")
    run_in_toolchain("python", "fuzz/campaign.py", TFC, FUZZED, *arguments)


def damage(arguments: list[str]) -> None:
    """Cut and change plans or models at random, and count the refusals: FILE... [--trials N]."""
    build("tools/tfc")
    run_in_toolchain("python", "fuzz/damage.py", TFC, *arguments)


def rattler(_: list[str]) -> None:
    """Install the toolchain into a temporary folder, as a machine with no conda does."""
    with phase("the toolchain without conda"), tempfile.TemporaryDirectory() as folder:
        run_rattler("install", toolchain.LOCK, folder)
        for program in (f"{TRIPLE}-g++", "meson"):
            run(Path(folder, "bin", program), "--version")


def races(arguments: list[str]) -> None:
    """Run the team, and each kernel on many threads, under ThreadSanitizer."""
    with phase("ThreadSanitizer's build and tests"):
        run_in_toolchain(builds.build_races(), *arguments, TSAN_OPTIONS="halt_on_error=1")


def aarch64(arguments: list[str]) -> None:
    """Test the AArch64 runtime and its packages under qemu: [--share] [pytest's arguments]."""
    with phase("build for AArch64"):
        builds.build_cross_tests(only_the_share="--share" in arguments)
    build(RECORDER)
    # CI's share comes after `./dev test`, and takes its packages for x86.
    if "--share" not in arguments or not any(builds.DIST.glob(builds.WHEEL)):
        package()
    builds.package_cross()
    with phase("tests under qemu"):
        run_in_toolchain(
            *("pytest", "--quiet", "--numprocesses=logical", "--dist=worksteal"),
            *("tests/aarch64", "bench/arm", *arguments),
            TFC_ARCHIVE=str(builds.newest(builds.ARCHIVE)),
            TFC_CROSS_ARCHIVE=str(builds.newest(builds.CROSS_ARCHIVE)),
            TFC_CROSS_WHEEL=str(builds.newest(builds.CROSS_WHEEL)),
        )


def compiles(_: list[str]) -> None:
    """Build for `sanitize` and `check races`, as CI does in spare time, and run nothing."""
    builds.build_sanitized(toolchain.SANITIZED)
    builds.build_races()


CHECKS = (integration, aarch64, frameworks, conformance, fuzz, damage, races, compiles, rattler)


def locks(_: list[str]) -> None:
    """Lock the newest packages that environment*.yml and the wheel's tests allow."""
    for lock in (toolchain.LOCK, toolchain.CROSS_LOCK):
        run_rattler("lock", lock)
    toolchain.create()
    lock_files.renew_clients()


def fixtures(arguments: list[str]) -> None:
    """Write the test fixtures again, with TensorFlow's answers: [NAME...]."""
    run(peers_python(), "-m", "tests.fixtures.make_fixtures", *arguments)


def unicode(arguments: list[str]) -> None:
    """Write the tables of cases and scripts again, with TensorFlow's version of Unicode."""
    run(peers_python(), "-m", "scripts.write_unicode_tables", *arguments)


RENEWALS = (locks, fixtures, unicode)
