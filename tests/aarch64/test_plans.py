"""Plans that are compiled on x86 give the framework's answers on AArch64."""

import json
import re

import numpy as np
import pytest

from tests.compatibility.test_released_plans import kept_arrays
from tests.helpers.command_line import ROOT, Command
from tests.helpers.emulation import CPUS, PROGRAMS, Board, emulate, on_cpus
from tests.helpers.networks import INT8, block
from tests.helpers.streams import check_close, compile_stream
from tests.helpers.tflite_cases import check_bounds, load_case, path_of

CASES = sorted(path.stem for path in ROOT.glob("tests/fixtures/cases/*.npz"))
KEPT_PLANS = sorted(ROOT.glob("tests/compatibility/format*/aarch64_*.plan"))
TFLITE_CASES = ["floats", "hybrids", "integers", "converted"]
STREAMS = ["speech", "keras_layers", "keras_window"]


@pytest.mark.parametrize(("case", "cpu"), on_cpus(CASES, CASES))
def test_gives_tensorflows_answers(tmp_path, case, cpu):
    board = Board(tmp_path, cpu)
    board.check_answers(*board.compile_case(case))


@pytest.mark.parametrize(("case", "cpu"), on_cpus(TFLITE_CASES, TFLITE_CASES))
def test_gives_literts_answers(tmp_path, case, cpu):
    board = Board(tmp_path, cpu)
    inputs, bounds = load_case(case)
    board.call("compile", path_of(case), "-o", "model.plan")
    check_bounds(board.run(inputs, bounds, "--repeat=3"), bounds)


@pytest.mark.parametrize(("case", "cpu"), on_cpus(STREAMS, STREAMS))
def test_a_stream_gives_tensorflows_answers(tmp_path, case, cpu):
    board = Board(tmp_path, cpu)
    _, inputs, answers = compile_stream(board, case)
    check_close(board.run(inputs, answers), answers)


@pytest.mark.parametrize("cpu", CPUS)
def test_int8_takes_the_cpus_variant_and_gives_the_results_of_x86(tfc, cpu):
    net = block(tfc).write()
    net.compile(*INT8, "--isa=x86-64,aarch64")
    board, inputs = Board(tfc.folder, cpu), {"x": net.samples[:1]}
    np.testing.assert_array_equal(board.run(inputs, ["y"]), tfc.run(inputs, ["y"]))
    timing = board.call("run", "model.plan", "--bench", "--seconds=0", "--json").stdout
    assert json.loads(timing)["variant"] == CPUS[cpu]


@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("plan", KEPT_PLANS, ids=lambda plan: plan.stem)
def test_a_released_plan_gives_its_answers(tmp_path, plan, cpu):
    board = Board(tmp_path, cpu)
    board.check_answers(*kept_arrays(board, plan), plan=plan)


@pytest.mark.parametrize("flags", [[], ["-O0"]])
def test_floats_that_no_integer_holds_are_cast_as_on_x86(tfc, flags):
    x = np.float32([np.nan, np.inf, -np.inf, 3e9, -3e9, 1e19, 3e19, -1.5, 300.5, 70000, -0.0])
    dtypes = [f"{sign}INT{bits}" for sign in ("", "U") for bits in (8, 16, 32, 64)]
    casts = [
        (name, "Cast", ["x"], {"SrcT": "type: DT_FLOAT", "DstT": f"type: DT_{name}"})
        for name in dtypes
    ]
    model = tfc.write_model(tfc.placeholder("x", len(x)), *casts)
    tfc.call("compile", model, "--isa=x86-64,aarch64", *flags)
    results = Board(tfc.folder, "cortex-a72").run({"x": x}, dtypes)
    for name, got, wanted in zip(dtypes, results, tfc.run({"x": x}, dtypes), strict=True):
        np.testing.assert_array_equal(got, wanted, name)


@pytest.mark.parametrize("flags", [[], ["-O0"]])
def test_denormals_are_flushed_on_every_thread(tmp_path, flags):
    board, count = Board(tmp_path, "cortex-a72"), 1 << 18
    model = board.write_model(board.placeholder("x", count), ("y", "AddV2", ["x", "x"], {}))
    board.call("compile", model, "--threads=2", *flags)
    x = np.resize(np.float32([1e-40, 1]), count)
    np.testing.assert_array_equal(board.run({"x": x}, ["y"])[0], np.resize([0, 2], count))


@pytest.mark.parametrize("case", ["ranged_sequences", "residual_network", "resource_variables"])
def test_real_time_makes_no_allocation_takes_no_lock_and_calls_no_system(tmp_path, case):
    board = Board(tmp_path, "neoverse-n1")
    inputs = {name.removesuffix(":0"): x for name, x in board.compile_case(case)[0].items()}
    files = []
    for port in board.json("inspect", "model.plan")["inputs"]:
        files.append(tmp_path / f"{len(files)}.bin")
        inputs[port["name"]].tofile(files[-1])
        np.int64(inputs[port["name"]].shape).tofile(f"{files[-1]}.shape")
    probe = ("-strace", PROGRAMS / "probe", "model.plan", 1, "traced", *files)
    done = emulate("neoverse-n1", *probe, folder=tmp_path)
    # The page faults are not counted, since most are qemu's own.
    assert json.loads(done.stdout).items() >= {"status": 0, "allocations": 0, "locks": 0}.items()
    first, second = (n for n, line in enumerate(done.stderr.splitlines()) if "getrusage(" in line)
    assert second == first + 1, done.stderr


def test_generated_code_lies_in_whole_large_pages(tmp_path, large_pages):
    board = Board(tmp_path, "neoverse-n1", *large_pages)
    board.check_answers(*board.compile_case("residual_network"))
    traced = Board(tmp_path, "neoverse-n1", "-strace", *large_pages)
    trace = traced.call("run", "model.plan", "--bench", "--seconds=0").stderr
    lengths = re.findall(r"mprotect\(\w+,(\d+),PROT_EXEC\|PROT_READ\)", trace)
    assert lengths
    assert all(int(length) % (16 << 10) == 0 for length in lengths)


def test_a_plan_for_the_other_architecture_is_refused_with_the_flag(tmp_path):
    host, board = Command(tmp_path), Board(tmp_path, "cortex-a72")
    host.call("compile", host.digits)
    assert "--isa aarch64" in board.call("run", "digits.plan", "--bench", status=1).stderr
    board.call("compile", host.digits)
    board.call("run", "digits.plan", "--bench", "--seconds=0")
    assert "--isa x86-64" in host.refusal("bench", "digits.plan")
