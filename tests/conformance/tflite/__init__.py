""".tflite files against LiteRT: each op, in each kind of quantization."""

import textwrap

from tests.conformance.tflite.judging import BY_TWIN, judge
from tests.conformance.tflite.samples import samples
from tests.fixtures.litert.engine import OP_NAMES
from tests.fixtures.litert.isolation import Isolated
from tests.fixtures.litert.oracle import answers_to


def verdicts(options):
    isolated, tried, unanswered, by_twin = Isolated(), set(), 0, 0
    for sample in filter(None, samples(options, isolated)):
        answers = answers_to(sample, isolated)
        if not answers.kernels:
            unanswered += 1
            continue
        verdict = judge(sample, answers)
        tried |= answers.ops
        by_twin += verdict.detail == BY_TWIN
        yield verdict
    print(f"{by_twin} files were right only {BY_TWIN}; LiteRT could not run {unanswered} more")
    if options.only == ".*":
        untried = sorted(set(OP_NAMES.values()) - tried - {"CUSTOM"})
        print(textwrap.fill(f"No file had {', '.join(untried)}", 100))
