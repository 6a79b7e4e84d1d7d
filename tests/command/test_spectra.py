"""Transforms that are too long for the fixtures, against NumPy's in float64."""

import numpy as np
import pytest


@pytest.mark.parametrize("signals", [1, 19])
@pytest.mark.parametrize("length", [135, 134, 400, 2048, 2062])
def test_a_real_transform(tfc, length, signals):
    model = tfc.write_model(
        tfc.placeholder("x", signals, length),
        tfc.constant("length", f"int_val: {length}", 1, dtype="DT_INT32"),
        ("spectrum", "RFFT", ["x", "length"], {}),
        ("real", "Real", ["spectrum"], {}),
        ("imaginary", "Imag", ["spectrum"], {}),
    )
    tfc.call("compile", model)
    x = np.random.default_rng(length).normal(size=(signals, length)).astype(np.float32)
    real, imaginary = tfc.run({"x": x}, ["real", "imaginary"])
    wanted = np.fft.rfft(x.astype(np.float64))
    assert np.abs(real + 1j * imaginary - wanted).max() < 2e-6 * np.abs(wanted).max()
    # The angle of a real bin hangs on the sign of this zero.
    assert not imaginary[:, 0].any()
    assert not np.signbit(imaginary[:, 0]).any()


def test_magnitudes_of_every_size(tfc):
    sizes = np.float32([0, 1e-37, 3e-25, 1e-12, 3, 4, 1e12, 2e19, 1e38])
    model = tfc.write_model(
        tfc.placeholder("a", 9, 1),
        tfc.placeholder("b", 1, 9),
        ("z", "Complex", ["a", "b"], {}),
        ("y", "ComplexAbs", ["z"], {}),
    )
    tfc.call("compile", model)
    [y] = tfc.run({"a": sizes[:, None], "b": -sizes[None]}, ["y"])
    np.testing.assert_allclose(y, np.hypot.outer(np.float64(sizes), sizes), rtol=2e-7)
