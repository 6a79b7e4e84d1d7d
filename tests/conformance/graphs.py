"""The fixtures' models, drawn anew. They have the ops that cannot be called on their own."""

import tempfile
from pathlib import Path

from tests.conformance.comparison import compare
from tests.fixtures import reference, saved_models


def verdict_of(name, seed, case):
    subject = f"{name}, seed {seed}"
    return compare(
        subject,
        case.model,
        case.inputs,
        case.answers,
        *case.flags,
        fixture=name,
        repeat=reference.RUNS,
    )


def verdicts(options):
    for seed in range(options.seed, options.seed + max(options.trials // 10, 1)):
        for build in reference.GRAPHS:
            if options.is_wanted(build.__name__):
                yield verdict_of(build.__name__, seed, reference.graph_case(build, seed))
        for save in saved_models.MODELS:
            if options.is_wanted(save.__name__):
                with tempfile.TemporaryDirectory() as folder:
                    case = reference.saved_case(save, Path(folder, "model"), seed)
                    yield verdict_of(save.__name__, seed, case)
