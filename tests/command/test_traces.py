"""Which trace of a function is compiled, in a model that has no signature."""

import re

import numpy as np
import pytest

X = np.float32([1, 2, 4])


def factor_of(tfc, *flags):
    tfc.call("compile", "model", *flags)
    (factor,) = set(tfc.run({"x": X}, ["y"])[0] / X)
    return factor


def offered_traces(refusal, function):
    """The arguments of each, by the name that --signature takes."""
    return dict(re.findall(rf"--signature ({function}/\d) +traced with \((.*)\)", refusal))


@pytest.mark.parametrize("flags", [[], ["--signature=options"], ["--signature=only"]])
def test_a_function_means_its_default_arguments_or_its_only_trace(tfc, flags):
    tfc.unpack("several_traces")
    assert factor_of(tfc, *flags) == 2


def test_traces_of_which_none_is_the_default_are_listed(tfc):
    tfc.unpack("several_traces")
    offered = offered_traces(tfc.refusal("compile", "model", "--signature=required"), "required")
    factors = {call: factor_of(tfc, "--signature", key) for key, call in offered.items()}
    assert factors == {"x=float32[3], normalize=True": 2, "x=float32[3], normalize=False": 3}
    assert "normalize=False" in tfc.call("inspect", "model").stdout


def test_every_trace_can_be_chosen_but_those_for_training(tfc):
    tfc.unpack("several_traces")
    offered = offered_traces(tfc.refusal("compile", "model", "--signature=other"), "options")
    assert not any("training=True" in call for call in offered.values())
    for argument, factor in {"factor=5": 5, "mode='loud'": 20, "negate=True": -2}.items():
        (key,) = (key for key, call in offered.items() if argument in call)
        assert factor_of(tfc, "--signature", key) == factor
