"""tfc-run is `tfc run` and `tfc bench` on libruntime alone."""

import json
import subprocess

import numpy as np
import pytest


def tfc_run(tfc, *arguments):
    command = [tfc.build / "tools/tfc-run", *arguments]
    return subprocess.run(command, cwd=tfc.folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["--input=image=x.npy", "--repeat=2", "--max-isa=avx2"], 0),
        (["--input=image=x.npy", "--output=logit=y.npy"], 1),
        (["--input=image=wide.npy", "--messages=json"], 1),
        ([], 1),
        (["--threads=0"], 2),
    ],
)
def test_it_says_what_tfc_run_says(tfc, flags, status):
    tfc.call("compile", tfc.digits)
    np.save(tfc.folder / "x.npy", np.ones((1, 8, 8, 1), np.float32))
    np.save(tfc.folder / "wide.npy", np.ones((1, 8, 9, 1), np.float32))
    wanted = tfc.call("run", "digits.plan", *flags, status=status)
    got = tfc_run(tfc, "digits.plan", *flags)
    assert (got.returncode, got.stdout, got.stderr) == (status, wanted.stdout, wanted.stderr)


def test_it_times_inputs_that_share_a_size(tfc):
    tfc.compile_case("ranged_sequences")
    flags = ("model.plan", "--shape=x0=2x9", "--seconds=0", "--threads=1")
    done = tfc_run(tfc, "--bench", *flags, "--json")
    assert done.returncode == 0, done.stderr
    timing, wanted = json.loads(done.stdout), tfc.json("bench", *flags)
    assert list(timing) == list(wanted)
    assert (timing["runs"], timing["threads"], timing["variant"]) == (3, 1, wanted["variant"])
    assert 0 < timing["min_ms"] <= timing["median_ms"] <= timing["max_ms"]


@pytest.mark.parametrize("flags", [["--seconds=1"], ["--bench", "--output=scores=y.npy"]])
def test_flags_of_timing_and_of_running_do_not_mix(tfc, flags):
    done = tfc_run(tfc, "digits.plan", *flags)
    assert done.returncode == 2
    assert "--bench" in done.stderr
