"""The C++ tests, cross-compiled."""

import re

import pytest

from tests.helpers.emulation import CPUS, PROGRAMS, beyond_the_share, emulate

SHARDS = 8
#: CI's share: short tests, with the CPU that each needs most. The fixtures reach the other kernels.
SHARE = {
    "Formulas.StayWithinTheirBounds": "cortex-a72",
    "Team.*:WorkQueue.*": "neoverse-n1",
    "FastKernels.Elementwise": "cortex-a72",
    "FastKernels.NarrowPanelsWithTapsSideBySide": "cortex-a72",
    "ReducedKernels.BytesSaturateWithAndWithoutAPromisedBound": "cortex-a72",
    "ReducedKernels.DepthwiseRowsOfSeveralTapsInOneProduct": "neoverse-n1",
    "NarrowProducts.RoundEachRowByItself": "neoverse-n1",
    "ReducedKernels.DepthFirst": "neoverse-v1",
}


def passes(folder, cpu, program, *arguments, qemu_flags=()):
    command = (*qemu_flags, PROGRAMS / program, "--gtest_brief=1", *arguments)
    printed = emulate(cpu, *command, folder=folder).stdout
    return int(re.search(r"PASSED  \] (\d+) test", printed)[1]) > 0


@beyond_the_share
@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("shard", range(SHARDS))
@pytest.mark.parametrize("program", ["kernel_tests", "compiler_tests"])
def test_kernels_and_compiler(tmp_path, program, shard, cpu, monkeypatch):
    monkeypatch.setenv("GTEST_TOTAL_SHARDS", str(SHARDS))
    monkeypatch.setenv("GTEST_SHARD_INDEX", str(shard))
    monkeypatch.setenv("TFC_RANDOM_GRAPHS", "50")
    assert passes(tmp_path, cpu, program)


@pytest.mark.parametrize(("name", "cpu"), SHARE.items())
def test_a_share_of_the_kernels(tmp_path, name, cpu):
    assert passes(tmp_path, cpu, "kernel_tests", f"--gtest_filter={name}")


def test_a_share_of_the_api(plans):
    assert passes(plans, "cortex-a72", "api_tests", "--gtest_filter=-Sizes.ACacheThatOverflows*")


@beyond_the_share
@pytest.mark.parametrize("cpu", CPUS)
@pytest.mark.parametrize("program", ["api_tests", "runtime_tests"])
def test_runtime(plans, program, cpu):
    assert passes(plans, cpu, program)


def test_sizes_threads_and_files_with_large_pages(plans, large_pages):
    names = "--gtest_filter=Sizes.Ports*:Allocation.ANew*:RealTime.*:PlanFile.*"
    assert passes(plans, "neoverse-n1", "api_tests", names, qemu_flags=large_pages)


@beyond_the_share
@pytest.mark.parametrize("program", ["api_tests", "runtime_tests"])
def test_runtime_with_large_pages(plans, large_pages, program):
    assert passes(plans, "neoverse-n1", program, qemu_flags=large_pages)
