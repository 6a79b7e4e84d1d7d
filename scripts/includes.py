"""Guesses from their text alone which sources lack one of the project's headers.

Compiling a source alone settles that, but takes seconds. This takes milliseconds, and errs on the
side of suspicion. It cannot tell one overload from another.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

INCLUDE = re.compile(r'^#include "(.+?)"', re.MULTILINE)
#: Comments, strings and forward declarations.
NOISE = re.compile(r'//.*|"(?:\\.|[^"\\\n])*"|^(?:class|struct) \w+;', re.MULTILINE)
#: What follows an object, a class, or another namespace than tfc.
MEMBER = re.compile(r"(?<=\.)\w+|(?<=->)\w+|(?<=::)(?<!tfc::)\w+")
#: A type, a constant, or a function that is called.
USE = re.compile(r"\b(k?[A-Z]\w*|\w+(?=[(<]))")
#: Only what lies directly in a namespace begins a line.
DECLARATION = re.compile(
    r"^(?:(?:class|struct|enum class|enum|using|concept) (?:\w+::)*(\w+)"
    r"|\w[^=(\n]*?[ *&](\w+)(?:\(| =))",
    re.MULTILINE,
)


class Includes:
    def __init__(self, sources: Mapping[str, str]) -> None:
        """`sources` has each file's text, by its path from the root."""
        self._included = {path: INCLUDE.findall(text) for path, text in sources.items()}
        self._used, self._declared = {}, {}
        for path, text in sources.items():
            code = NOISE.sub("", text)
            self._used[path] = set(USE.findall(MEMBER.sub("", code)))
            self._declared[path] = set(map("".join, DECLARATION.findall(code)))

    def reached_from(self, path: str) -> set[str]:
        """The file, and the project's headers that it includes, directly or not."""
        found, pending = set(), [path]
        while pending:
            if (each := pending.pop()) in self._included and each not in found:
                found.add(each)
                pending += self._included[each]
        return found

    def suspects(self, unit: Sequence[str]) -> list[str]:
        """The sources that, with their own headers, use a name which only their unit brings in."""
        reached = {path: self.reached_from(path) for path in unit}
        headers = {file for files in reached.values() for file in files} - set(unit)
        offered = {name for header in headers for name in self._declared[header]}

        def lacking(path: str) -> set[str]:
            own = {path, path.replace(".cpp", ".hpp")} & reached[path]
            wanted = {name for file in own for name in self._used[file]} & offered
            return wanted.difference(*(self._declared[file] for file in reached[path]))

        return [path for path in unit if lacking(path)]
