"""What tfc says about a process that lacks what a plan needs."""

import ctypes
import struct

import pytest


def forbid_executable_memory():
    """As systemd's MemoryDenyWriteExecute does: mprotect fails if it asks for PROT_EXEC."""
    load, is_equal, has_bits, give = 0x20, 0x15, 0x45, 0x06
    mprotect, prot_exec, eperm, allow = 10, 4, 0x50001, 0x7FFF0000
    steps = [
        (load, 0, 0, 0),
        (is_equal, 0, 3, mprotect),
        (load, 0, 0, 32),
        (has_bits, 0, 1, prot_exec),
        (give, 0, 0, eperm),
        (give, 0, 0, allow),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    no_new_privileges, set_seccomp, as_filter = 38, 22, 2
    prctl = ctypes.CDLL(None).prctl
    assert prctl(no_new_privileges, 1, 0, 0, 0) == 0
    assert prctl(set_seccomp, as_filter, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0


@pytest.mark.parametrize("onednn", ["never", "always"])
def test_where_executable_memory_is_forbidden_the_remedy_works(tfc, onednn):
    tfc.call("compile", tfc.digits, "--onednn", onednn)
    message = tfc.refusal("bench", "digits.plan", preexec_fn=forbid_executable_memory)
    assert "may not make memory executable" in message
    assert "compile with -O0" in message
    tfc.call("compile", tfc.digits, "-O0", preexec_fn=forbid_executable_memory)
    tfc.call("bench", "digits.plan", "--seconds=0", preexec_fn=forbid_executable_memory)


def kernels_of(tfc):
    return {step["kernel"].split(".")[0] for step in tfc.json("inspect", "model.plan")["steps"]}


def test_onednn_is_taken_only_where_it_is_needed_or_asked_for(tfc):
    tfc.compile_case("residual_network")
    assert "onednn" not in kernels_of(tfc)
    assert "ship it with libruntime.so.1 alone" in tfc.call("inspect", "model.plan").stdout

    tfc.check_answers(*tfc.compile_case("residual_network", "--onednn=always"))
    plan = tfc.json("inspect", "model.plan")
    assert plan["reorders"] == 0
    lacked_by_onednn = ("Concat", "Slice", "Maximum")
    for step in plan["steps"]:
        assert step["kernel"].startswith("onednn.") or step["op"] in lacked_by_onednn, step

    tfc.compile_case("convolution_gradients")
    assert "onednn" in kernels_of(tfc)
    assert "libtfc_onednn.so.1" in tfc.call("inspect", "model.plan").stdout
    tfc.check_answers(*tfc.compile_case("convolution_gradients", "--onednn=never"))
    assert "onednn" not in kernels_of(tfc)


def test_inspect_shows_scratch_and_conversions(tfc):
    model = tfc.write_model(
        tfc.placeholder("a", 8, 40),
        tfc.placeholder("b", 40, 100),
        ("y", "MatMul", ["a", "b"], {}),
    )
    tfc.call("compile", model, "--onednn=never")
    plan = tfc.json("inspect", "model.plan")
    assert [step["converted_bytes"] for step in plan["steps"]] == [40 * 100 * 4]
    assert plan["scratch_bytes"] == plan["steps"][0]["scratch_bytes"] >= 40 * 100 * 4
    assert "16.0 kB" in tfc.call("inspect", "model.plan").stdout


def test_bench_reports_the_tail(tfc):
    tfc.call("compile", tfc.digits)
    times = tfc.json("bench", "digits.plan", "--seconds=0.02")
    assert times["min_ms"] <= times["median_ms"] <= times["p99_ms"] <= times["max_ms"]
    assert times["min_ms"] < times["max_ms"]
