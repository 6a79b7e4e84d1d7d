"""Each op on inputs whose dimensions are ranged, and with its shape operands as inputs.

A refusal counts as right if it says that the op needs something fixed.
"""

import re
import zlib

import numpy as np

from tests.conformance.comparison import StoppedError, Verdict, outputs_of
from tests.conformance.ops import verdict_of
from tests.fixtures.random_ops import FAMILIES, draw_trial, graph_of
from tests.fixtures.random_ops.draw import Fed

LIMITS = re.compile(
    "needs it fixed|must be known at compile time|the rank of its result depends|"
    "must be one number|must be a few integers|filter a fixed size|its default must be a scalar"
)
BOUND = 64


def with_operands_fed(generator, value):
    if isinstance(value, list):
        return [with_operands_fed(generator, item) for item in value]
    is_constant = isinstance(value, np.ndarray | np.generic) and not isinstance(value, Fed)
    if is_constant and value.dtype.kind == "i" and generator.random() < 0.4:
        return np.asarray(value).view(Fed)
    return value


def ranges_for(generator, inputs):
    """Equal extents share a name, or have ranges of their own."""
    flags, names = [], {}

    def any_range(extent):
        least = generator.choice([0, min(extent, 1), generator.integers(extent + 1)])
        return f"{least}..{extent + generator.integers(4)}"

    def dimension(extent):
        kind = generator.random()
        if kind < 0.4:
            return str(extent)
        if kind < 0.6:
            return any_range(extent)
        names.setdefault(f"n{extent}", any_range(extent))
        return f"n{extent}"

    for name, array in inputs.items():
        may_be_shape = array.dtype.kind == "i" and array.size <= 10 and generator.random() < 0.8
        dimensions = map(str if may_be_shape else dimension, array.shape)
        flags.append(f"--input={name}={','.join(dimensions) or 'scalar'}")
    return flags + [f"--dim={name}={span}" for name, span in names.items()]


def ranged_verdict(generator, trial):
    trial.arguments = {k: with_operands_fed(generator, v) for k, v in trial.arguments.items()}
    try:
        graph, inputs, (outputs,) = graph_of([trial], declares_shapes=False)
    except ValueError:
        # TensorFlow's own shape inference needs to know more.
        return None
    flags = ranges_for(generator, inputs)
    try:
        try:
            results = outputs_of(graph, inputs, outputs, *flags)
        except StoppedError as error:
            if "--bound N" not in str(error):
                raise
            results = outputs_of(graph, inputs, outputs, *flags, f"--bound={BOUND}")
        verdict = verdict_of(trial, results)
    except StoppedError as error:
        is_limit = error.kind == "refused" and LIMITS.search(str(error))
        verdict = Verdict("right" if is_limit else error.kind, str(trial), str(error))
    verdict.subject += f" with {' '.join(flags)}"
    return verdict


def verdicts(options):
    for family in FAMILIES.values():
        for op, recipe in family.items():
            generator = np.random.default_rng([options.seed, zlib.crc32(op.encode())])
            for _ in range(options.trials if options.is_wanted(op) else 0):
                if verdict := ranged_verdict(generator, draw_trial(generator, op, *recipe)):
                    yield verdict
