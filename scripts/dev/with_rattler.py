"""A toolchain through py-rattler, which needs no conda: `install LOCK PREFIX`, or `lock LOCK`."""

from __future__ import annotations

import asyncio
import os
import sys
from pathlib import Path

import rattler

from scripts.dev import lock_files

#: The lock must suit the oldest machine that may build, and not just the one that solves it.
OLDEST_MACHINE = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}


def record_of(package: str) -> rattler.RepoDataRecord:
    url, _, sha256 = package.partition("#")
    channel, subdir, file = url.rsplit("/", 2)
    name, version, build = lock_files.name_version_build(package)
    record = rattler.PackageRecord(
        name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256)
    )
    return rattler.RepoDataRecord(record, file, url, channel)


async def install(lock: Path, prefix: str) -> None:
    records = [record_of(package) for package in lock_files.packages_in(lock)]
    await rattler.install(records, prefix, show_progress=False)


async def renew(lock: Path) -> None:
    source = lock.with_suffix(".yml")
    requirements = lock_files.requirements_in(source)
    machine = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in OLDEST_MACHINE.items()
    ]
    records = await rattler.solve(
        [lock_files.CHANNEL],
        [rattler.MatchSpec(each, strict=False) for each in requirements],
        platforms=["linux-64", "noarch"],
        virtual_packages=machine,
        add_pip_as_python_dependency=True,
    )
    urls = {
        each.name: f"{lock_files.CHANNEL}/{each.subdir}/{each.file_name}#{each.sha256.hex()}"
        for each in records
    }
    # conda installs in the order of the file, so a package must come after those that it needs.
    ordered = [urls[record.name] for record in rattler.PackageRecord.sort_topologically(records)]
    lock_files.write(lock, source, ["@EXPLICIT", *ordered])


if __name__ == "__main__":
    command, file = sys.argv[1], Path(sys.argv[2])
    asyncio.run(install(file, sys.argv[3]) if command == "install" else renew(file))
    # py-rattler's threads cannot be joined, and crash an interpreter that finalizes under them.
    os._exit(0)
