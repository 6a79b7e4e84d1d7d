"""Run fuzzers, one after another. Each goes on from the corpus that its last run left."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from pathlib import Path

from seeds import SEEDS


def corpus_of(target: str, tfc: Path, build: Path) -> Path:
    corpus = build / "corpus" / target
    if not corpus.exists():
        seeds = list(SEEDS[target](tfc))
        corpus.mkdir(parents=True)
        for number, seed in enumerate(seeds):
            (corpus / f"seed-{number}").write_bytes(seed)
    return corpus


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev check fuzz", description=__doc__)
    parser.add_argument("tfc", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("targets", nargs="*", choices=SEEDS, help="default: all")
    parser.add_argument("--seconds", type=int, default=900, help="of each; 0 only runs the corpus")
    options = parser.parse_args()
    for target in options.targets or SEEDS:
        command = [
            str(options.build / "fuzz" / f"{target}_fuzzer"),
            str(corpus_of(target, options.tfc, options.build)),
            f"-max_total_time={options.seconds}" if options.seconds else "-runs=0",
            f"-artifact_prefix={options.build}/{target}-",
            "-timeout=60",
            "-max_len=262144",
            "-entropic_scale_per_exec_time=1",
            # Leaks are still found at the end.
            "-detect_leaks=0",
            "-print_final_stats=1",
        ]
        # More threads than cores would spin while they wait.
        environment = os.environ | {"OMP_WAIT_POLICY": "passive"}
        if subprocess.run(command, env=environment, check=False).returncode:
            sys.exit(f"A finding; run {command[0]} on the file named above to see it again")


if __name__ == "__main__":
    main()
