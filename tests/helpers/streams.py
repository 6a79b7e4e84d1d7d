"""The fixtures that are compiled as streams."""

import numpy as np


def compile_stream(tfc, case, *flags):
    """Writes model.plan. Gives the model's path, its whole signals and the framework's answers."""
    _, inputs, answers = tfc.unpack(f"streams/{case}")
    model = next(path.name for path in tfc.folder.glob("model*") if path.suffix != ".plan")
    tfc.call("compile", model, *tfc.flags, "-o", "model.plan", *flags)
    return model, inputs, answers


def check_close(results, answers):
    for got, (name, wanted) in zip(results, answers.items(), strict=True):
        assert got.shape == wanted.shape, name
        assert np.abs(got - wanted).max() <= 1e-4 * np.abs(wanted).max(), name
