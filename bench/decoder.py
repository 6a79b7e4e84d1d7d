"""Time SmolLM2-135M with each format of weights. decoding.cpp has the method."""

from __future__ import annotations

import argparse
import subprocess
import tempfile
from pathlib import Path

import ml_dtypes  # noqa: F401 (it lets NumPy read bfloat16)
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from bench.peers.compare import ROOT, TFC
from examples.generate.decoder import Decoder, Sizes

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
SIZES = Sizes(layers=30, query_heads=9, key_heads=3, head_width=64, positions=1024, rotary_base=1e5)
ENTRIES = ["--bound=1024", "--entry=prefill", "--input=tokens=1..512", "--entry=decode"]
PROSE = """\
The harbour town had grown up around a single stone pier, and for two hundred years nearly \
everyone who lived there had depended on the sea. The boats went out before dawn and came back \
in the afternoon, when the women and the older children gathered to sort the catch. In winter, \
when storms kept the fleet at home for weeks, the men mended their nets and argued about the \
price of salt. Nobody was rich, but few went hungry, because it was understood that a family \
which had lost its boat would be fed by the others until it could build a new one. The railway \
changed all of this more quickly than anyone had expected. Fish that had once been dried or sold \
in the nearest market could now reach the capital in a single night, and buyers arrived with \
money to lend. Within ten years the small open boats had given way to steam trawlers, which \
belonged to companies rather than to families. The town doubled in size. A school was built, \
then a hospital, and finally a hotel for the visitors who came in summer to look at the very way \
of life that was disappearing."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench decoder", description=__doc__)
    parser.add_argument("formats", nargs="*", default=["f16", "int8", "int4"], help="beside f32")
    formats = ["f32", *parser.parse_args().formats]
    stored = load_file(hf_hub_download(REPOSITORY, "model.safetensors"))
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    with tempfile.TemporaryDirectory() as scratch:
        model, tokens = Path(scratch, "model"), Path(scratch, "tokens.txt")
        Decoder(SIZES, {name.removeprefix("model."): x for name, x in stored.items()}).save(model)
        np.savetxt(tokens, tokenizer.encode(PROSE).ids, "%d")
        plans = [Path(scratch, f"{name}.plan") for name in formats]
        for name, plan in zip(formats, plans, strict=True):
            flags = [*ENTRIES, f"--weights={name}"]
            subprocess.check_output([TFC, "compile", model, *flags, "-o", plan])
        subprocess.run([ROOT / "build/bench/decoding", tokens, *plans], check=True)


if __name__ == "__main__":
    main()
