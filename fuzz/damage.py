"""Damage real files at random: every plan must be refused, and no model may crash or hang."""

from __future__ import annotations

import argparse
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

SECONDS = 60
REFUSED = 1


def damaged(data: bytes, generator: random.Random) -> bytes:
    """Cut short, or with one to four bytes changed."""

    def place() -> int:
        # Weights are most of a file, and its structure is more likely near an end.
        distance = int(len(data) ** generator.random()) - 1
        return generator.choice(
            [distance, len(data) - 1 - distance, generator.randrange(len(data))]
        )

    if generator.random() < 0.25:
        return data[: place()]
    changed = bytearray(data)
    for at in {place() for _ in range(generator.randint(1, 4))}:
        changed[at] ^= generator.randint(1, 255)
    return bytes(changed)


def outcome_of(command: list[str]) -> str:
    try:
        done = subprocess.run(command, capture_output=True, timeout=SECONDS, check=False)
    except subprocess.TimeoutExpired:
        return "hung"
    if b"a fault in tfc" in done.stderr:
        return "crashed"
    return {0: "accepted", REFUSED: "refused"}.get(done.returncode, "crashed")


def trial(tfc: Path, original: Path, flags: list[str], seed: int) -> str:
    generator = random.Random(seed)
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, original.name)
        if original.is_dir():
            shutil.copytree(original, copy, copy_function=shutil.copyfile)
            files = [copy / "saved_model.pb", *sorted(copy.glob("variables/*"))]
            victim = generator.choice(files)
        else:
            victim = Path(shutil.copyfile(original, copy))
        victim.write_bytes(damaged(victim.read_bytes(), generator))
        if original.suffix == ".plan":
            return outcome_of([str(tfc), "bench", str(copy), "--seconds=0"])
        return outcome_of([str(tfc), "compile", str(copy), "-o/dev/null", "--threads=1", *flags])


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev check damage", description=__doc__)
    parser.add_argument("tfc", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("files", nargs="+", help="each a plan, or a model and its flags in quotes")
    parser.add_argument("--trials", type=int, default=10_000)
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    has_failed = False
    for seed in range(options.trials):
        path, *flags = shlex.split(options.files[seed % len(options.files)])
        outcome = trial(options.tfc, Path(path), flags, seed)
        counts[outcome] += 1
        if outcome != "refused" and (outcome != "accepted" or path.endswith(".plan")):
            print(f"{path}, trial {seed}: {outcome}", flush=True)
            has_failed = True
    print(", ".join(f"{count} {outcome}" for outcome, count in counts.most_common()))
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
