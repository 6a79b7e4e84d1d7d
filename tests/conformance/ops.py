"""Each op on its own, over random shapes, dtypes and attributes."""

import zlib

import numpy as np

from tests.conformance.comparison import (
    OP_TOLERANCE,
    OP_TOLERANCES,
    StoppedError,
    Verdict,
    judge,
    outputs_of,
)
from tests.fixtures.random_ops import FAMILIES, draw_trial, graph_of


def tolerance_of(trial):
    """That of the narrowest float that takes part."""
    dtypes = {np.dtype(trial.dtype).name, *(array.dtype.name for array in trial.arrays())}
    floats = (name for name in dtypes if "float" in name or "complex" in name)
    return max((OP_TOLERANCES.get(name, OP_TOLERANCE) for name in floats), default=0)


def verdict_of(trial, results):
    count = len(results)
    return judge(
        str(trial), results, trial.answers, [tolerance_of(trial)] * count, [trial.op] * count
    )


def verdicts_of(trials):
    """They share one plan, unless one of them stops it."""
    graph, inputs, outputs = graph_of(trials)
    try:
        results = iter(outputs_of(graph, inputs, [name for names in outputs for name in names]))
    except StoppedError as error:
        if len(trials) == 1:
            return [Verdict(error.kind, str(trials[0]), str(error))]
        return [verdict for trial in trials for verdict in verdicts_of([trial])]
    return [verdict_of(trial, [next(results) for _ in trial.answers]) for trial in trials]


def verdicts(options):
    for family in FAMILIES.values():
        for op, recipe in family.items():
            if options.is_wanted(op):
                generator = np.random.default_rng([options.seed, zlib.crc32(op.encode())])
                yield from verdicts_of(
                    [draw_trial(generator, op, *recipe) for _ in range(options.trials)]
                )
