"""Create a conda environment with py-rattler: create_toolchain.py ENVIRONMENT_FILE [PREFIX].

With no prefix, it only lists the packages that it would install.
"""

from __future__ import annotations

import asyncio
import sys
from pathlib import Path

import rattler
import yaml


async def create(recipe: Path, prefix: Path | None) -> None:
    environment = yaml.safe_load(recipe.read_text())
    records = await rattler.solve(
        # `nodefaults` is no channel: it keeps conda from adding its own.
        [channel for channel in environment["channels"] if channel != "nodefaults"],
        [rattler.MatchSpec(spec, strict=False) for spec in environment["dependencies"]],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    if prefix:
        await rattler.install(records, prefix)
    else:
        print("\n".join(sorted(record.file_name for record in records)))


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2]) if sys.argv[2:] else None))
