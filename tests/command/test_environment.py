"""Variables that are set for other libraries, and tfc's own."""

import os
import subprocess
import sys

import pytest

ONEDNN_LIMITS = ["ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA"]

# It prints how many CPUs its thread may use: at first, after loading a plan, and after running it.
COUNT_CPUS = """
import ctypes, os, sys
library = ctypes.CDLL(sys.argv[1])
plan, context = ctypes.c_void_p(), ctypes.c_void_p()
print(len(os.sched_getaffinity(0)))
options = (ctypes.c_size_t * 2)(16, int(sys.argv[2]))
assert library.tfc_plan_load(b"digits.plan", options, ctypes.byref(plan)) == 0
assert "libtfc_onednn" in open("/proc/self/maps").read()
print(len(os.sched_getaffinity(0)))
image, first, count = (ctypes.c_float * 64)(), ctypes.c_size_t(0), ctypes.c_size_t(64)
assert library.tfc_context_create(plan, None, ctypes.byref(context)) == 0
assert library.tfc_context_bind_input(context, first, image, 0, count) == 0
assert library.tfc_context_run(context) == 0
print(len(os.sched_getaffinity(0)))
"""


@pytest.mark.skipif("TFC_SANITIZED" in os.environ, reason="Python cannot load a sanitized library")
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.parametrize("threads", ["1", "2"])
@pytest.mark.parametrize("variable", ["OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"])
def test_openmps_binding_leaves_the_caller_its_cpus(tfc, variable, threads):
    cpus = [str(cpu) for cpu in os.sched_getaffinity(0)]
    values = {"OMP_PROC_BIND": "true", "OMP_PLACES": "threads", "GOMP_CPU_AFFINITY": " ".join(cpus)}
    tfc.call("compile", tfc.digits, "--onednn=always")
    counts = subprocess.check_output(
        [sys.executable, "-c", COUNT_CPUS, tfc.build / "runtime/libruntime.so.1", threads],
        cwd=tfc.folder,
        env=os.environ | {variable: values[variable]},
        text=True,
    )
    assert counts.split() == [str(len(cpus))] * 3


@pytest.mark.parametrize("variable", ONEDNN_LIMITS)
@pytest.mark.parametrize("onednn", ["never", "always"])
def test_a_limit_on_onednn_changes_no_plan(tfc, variable, onednn):
    arguments = ("compile", tfc.digits, "--onednn", onednn)
    tfc.call(*arguments)
    tfc.call(*arguments, "-o", "limited.plan", **{variable: "SSE41"})
    assert (tfc.folder / "limited.plan").read_bytes() == (tfc.folder / "digits.plan").read_bytes()
    note = tfc.call("bench", "digits.plan", "--seconds=0", **{variable: "SSE41"}).stderr
    assert ("oneDNN is held below the plan's" in note) == (onednn == "always")
    assert "oneDNN" not in tfc.call("bench", "digits.plan", "--seconds=0").stderr


@pytest.mark.parametrize(
    ("case", "flag"),
    [
        ("residual_network", "--layout=blocked"),
        ("trained_for_quantization", "--precision=int8"),
        ("integer_convolution", "--threads=2"),
    ],
)
def test_a_limited_onednn_gives_right_answers(tfc, case, flag, monkeypatch):
    arrays = tfc.compile_case(case, "--onednn=always", flag)
    for limit in ("SSE41", "AVX", "AVX2", "AVX512_CORE"):
        monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", limit)
        tfc.check_answers(*arrays)


def test_tfcs_own_limit_must_be_one_of_its_names(tfc):
    tfc.call("compile", tfc.digits)
    message = tfc.refusal("bench", "digits.plan", TFC_MAX_ISA="AVX512_CORE")
    assert "TFC_MAX_ISA is 'AVX512_CORE'" in message
    assert "avx2, avx2-vnni, avx512" in message
