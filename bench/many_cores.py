"""The modelled speed-up of default plans on many cores. many_cores.cpp has the method."""

from __future__ import annotations

import argparse
import subprocess
import tempfile
from pathlib import Path

from bench.peers import catalogue
from bench.peers.compare import ROOT, TFC, model_folder, write_missing


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench cores", description=__doc__)
    parser.add_argument("models", nargs="*", default=["zoo"], help="names of models, or of groups")
    parser.add_argument("--steps", action="store_true", help="show each step")
    parser.add_argument("--flags", default="", help="for tfc compile, as in --flags=--threads=32")
    options = parser.parse_args()
    names = [name for word in options.models for name in catalogue.GROUPS.get(word, [word])]
    folders = {name: model_folder(name, 1) for name in names}
    write_missing("samples.npy", folders, "write_models", "1")
    with tempfile.TemporaryDirectory() as temporary:
        plans = [Path(temporary, f"{name}.plan") for name in folders]
        for folder, plan in zip(folders.values(), plans, strict=True):
            command = [TFC, "compile", folder / "model.pb", "-o", plan, *options.flags.split()]
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        steps = ["--steps"] if options.steps else []
        subprocess.run([ROOT / "build/bench/many_cores", *steps, *plans], check=True)


if __name__ == "__main__":
    main()
