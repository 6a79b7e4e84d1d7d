"""The comparison with TensorFlow's answers notices what it should."""

import numpy as np
import pytest

from tests.helpers.sanitizers import too_slow_to_sanitize


@pytest.mark.parametrize(
    ("case", "output", "factor"),
    [("unary_functions", "Exp_1:0", 1 + 1e-4), ("random_arithmetic", "Tanh:0", 1 + 1e-10)],
)
@too_slow_to_sanitize
def test_one_small_value_that_is_slightly_off_fails(tfc, case, output, factor):
    inputs, answers = tfc.compile_case(case)
    wanted = answers[output]
    wanted.flat[np.argmin(np.where(np.abs(wanted) > 1e-3, np.abs(wanted), np.inf))] *= factor
    with pytest.raises(AssertionError, match=f"{output}: element"):
        tfc.check_answers(inputs, answers)
