"""A plan runs on other machines than the one that compiled it, and is never left half written."""

import mmap
import resource
import signal

import pytest


@pytest.mark.parametrize("case", ["residual_network", "convolution_gradients", "transformer"])
@pytest.mark.parametrize("compiled_for", ["--threads 1 --isa avx2", "--threads 8"])
def test_any_thread_count(tfc, case, compiled_for):
    inputs, answers = tfc.compile_case(case, *compiled_for.split())
    for threads in (1, 2, 8):
        tfc.check_answers(inputs, answers, "--threads", threads)


@pytest.mark.parametrize(
    ("on_excess", "status"), [(signal.SIG_DFL, -signal.SIGXFSZ), (signal.SIG_IGN, 1)]
)
def test_a_compile_that_is_killed_or_runs_out_of_space_loses_nothing(tfc, on_excess, status):
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, on_excess)
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))

    tfc.call("compile", tfc.digits)
    plan = tfc.folder / "digits.plan"
    before = plan.read_bytes()
    tfc.call("compile", tfc.digits, "-O0", status=status, preexec_fn=limit_file_size)
    assert plan.read_bytes() == before


def test_a_mapped_plan_outlives_its_replacement(tfc):
    tfc.call("compile", tfc.digits)
    plan = tfc.folder / "digits.plan"
    before = plan.read_bytes()
    with plan.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as mapping:
        tfc.call("compile", tfc.digits, "-O0")
        assert mapping[:] == before != plan.read_bytes()
