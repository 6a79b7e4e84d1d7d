"""Compare tfc with TensorFlow itself. It fails on a refusal, a wrong answer or a crash."""

import argparse
import collections
import importlib
import os
import re
import sys

# TensorFlow's own optimizations are not the reference.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"

#: Those with too many cases to list.
QUIET_SUITES = ("ops", "sizes", "registry", "graphs", "preprocessing", "keras", "tflite")
QUIET_SUITES += ("text", "columns")
SUITES = (*QUIET_SUITES, "applications", "sequences", "pretrained")
#: These need a program that the toolchain lacks, and run only when they are named.
FURTHER_SUITES = ("speech",)
KINDS = ("right", "refused", "wrong", "crashed")


def main():
    parser = argparse.ArgumentParser(prog="./dev check conformance", description=__doc__)
    parser.add_argument(
        "suites", nargs="*", choices=SUITES + FURTHER_SUITES, help="default: all but speech"
    )
    parser.add_argument("--only", default=".*", help="a pattern for the ops or models to try")
    parser.add_argument("--trials", type=int, default=30, help="for each op")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    options.is_wanted = re.compile(options.only).fullmatch
    importlib.import_module("tensorflow").config.optimizer.set_experimental_options(
        {"disable_meta_optimizer": True}
    )

    rows, has_failed = [], False
    for suite in options.suites or SUITES:
        counts = collections.Counter()
        for verdict in importlib.import_module(f"tests.conformance.{suite}").verdicts(options):
            counts[verdict.kind] += 1
            if verdict.kind != "right":
                print(f"{verdict.kind}: {verdict.subject}: {verdict.detail}", flush=True)
            elif suite not in QUIET_SUITES:
                print(f"right: {verdict.subject}, within {verdict.error:.0e}", flush=True)
        rows.append([suite, *(counts[kind] for kind in KINDS)])
        has_failed |= counts["right"] < counts.total()
    for row in [["", *KINDS], *rows]:
        print(f"{row[0]:14}", *(f"{cell:>8}" for cell in row[1:]))
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
