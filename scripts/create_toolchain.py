"""Create a conda environment with py-rattler: create_toolchain.py ENVIRONMENT_FILE PREFIX."""

import asyncio
import sys
from pathlib import Path

import rattler
import yaml


async def create(recipe: Path, prefix: Path) -> None:
    environment = yaml.safe_load(recipe.read_text())
    records = await rattler.solve(
        environment["channels"],
        environment["dependencies"],
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix)


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), Path(sys.argv[2])))
