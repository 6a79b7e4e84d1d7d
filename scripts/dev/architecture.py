"""Check the C and C++ sources against the table of folders in docs/architecture.md."""

from __future__ import annotations

import collections
import fnmatch
import graphlib
import posixpath
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from scripts.sources import ROOT, project_sources

INCLUDE_ROOTS = (".", "runtime/include")
HEADERS = (".h", ".hpp")
INCLUDE = re.compile(r'^\s*#\s*include\s*(?:"(.+?)"|(<.+?>))', re.MULTILINE)
#: A header's first line is a comment of three words or more.
PURPOSE = re.compile(r"(//|/\*)[\s*]*\S+ +\S+ +\S")


@dataclass
class Row:
    """What a folder may include. A folder ends with a slash, and the rest are libraries."""

    passed_on: list[str]
    private: list[str]

    @property
    def names(self) -> list[str]:
        return self.passed_on + self.private


class Table:
    def __init__(self, document: str) -> None:
        self.rows: dict[str, Row] = {}
        lines = document.partition("| May include |\n")[2].partition("\n\n")[0].splitlines()
        for line in lines[1:]:
            _, folders, *_, allowed, _ = line.split("|")
            passed_on, _, private = allowed.partition("privately")
            for folder in quoted(folders):
                self.rows[folder] = Row(quoted(passed_on), quoted(private))
        named = {name for row in self.rows.values() for name in row.names}
        self.libraries = sorted(name for name in named if not name.endswith("/"))

    def row_of(self, path: str) -> str | None:
        """A row covers the folders inside it, unless one of those has a row of its own."""
        own = f"{posixpath.dirname(path)}/"
        if own in self.rows:
            return own
        nearest = max((row for row in self.rows if own.startswith(row)), key=len, default=None)
        is_divided = sum(row.startswith(nearest or "") for row in self.rows) > 1
        return None if is_divided else nearest

    def folders_open_to(self, folder: str) -> set[str]:
        found, pending = {folder}, list(self.rows[folder].names)
        while pending:
            if (name := pending.pop()) in self.rows and name not in found:
                found.add(name)
                pending += self.rows[name].passed_on
        return found

    def allows_library(self, folder: str, included: str) -> bool:
        """A library that no row names is open to all."""
        patterns = {each for each in self.libraries if fnmatch.fnmatchcase(included, each)}
        return not patterns or not patterns.isdisjoint(self.rows[folder].names)

    def faults(self, paths: list[str]) -> Iterator[str]:
        for folder, row in self.rows.items():
            if not any(path.startswith(folder) for path in paths) and not (ROOT / folder).is_dir():
                yield f"the table has a row for {folder}, which is not there"
            for name in row.names:
                if name.endswith("/") and name not in self.rows:
                    yield f"{folder} may include {name}, which has no row"
        yield from cycle_in({folder: set(row.names) for folder, row in self.rows.items()}, "rows")


def quoted(cell: str) -> list[str]:
    return re.findall("`(.+?)`", cell)


def cycle_in(graph: Mapping[str, set[str]], things: str) -> Iterator[str]:
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield f"these {things} include each other: {' -> '.join(reversed(error.args[1]))}"


def source_named(included: str, folder: str, sources: Mapping[str, str]) -> str | None:
    """None for a header of a library, or one that the build writes."""
    name = included.strip("<>")
    paths = (posixpath.normpath(f"{start}/{name}") for start in (folder, *INCLUDE_ROOTS))
    return next((path for path in paths if path in sources), None)


def faults_of(document: str, sources: Mapping[str, str]) -> Iterator[str]:
    """`sources` has each file's text, by its path from the root."""
    table = Table(document)
    yield from table.faults(list(sources))
    used_folders: dict[str, set[str]] = collections.defaultdict(set)
    for path, text in sources.items():
        if path.endswith(HEADERS) and not PURPOSE.match(text):
            yield f"{path}: begin with a comment that says what the header is for"
        if (row := table.row_of(path)) is None:
            yield f"{path}: no row of the table covers its folder"
            continue
        folder, open_rows = posixpath.dirname(path), table.folders_open_to(row)
        for included in map("".join, INCLUDE.findall(text)):
            source = source_named(included, folder, sources)
            if source is None:
                is_allowed = table.allows_library(row, included)
            else:
                is_allowed = table.row_of(source) in (*open_rows, None)
                # Within a row, a folder and those inside it may use each other.
                other = posixpath.dirname(source)
                if posixpath.commonpath([folder, other]) not in (folder, other):
                    used_folders[folder].add(other)
            if not is_allowed:
                yield f"{path}: {row} may not include {included}"
    yield from cycle_in(used_folders, "folders")


def main() -> None:
    sources = {str(path.relative_to(ROOT)): path.read_text() for path in project_sources()}
    faults = list(faults_of((ROOT / "docs/architecture.md").read_text(), sources))
    sys.exit("\n".join([*faults, "see docs/architecture.md"]) if faults else 0)


if __name__ == "__main__":
    main()
