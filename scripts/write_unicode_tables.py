"""Asks TensorFlow for every code point's cases and script, and writes them as C++.

Python's own Unicode data would not do, since its version is not that of TensorFlow's ICU.
"""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import tensorflow as tf

FOLDER = "compiler/frontends/tensorflow/lowering/strings"
CODE_POINTS = range(0x110000)
# TensorFlow ends a string at a zero, and UTF-8 has no surrogates.
CHARACTERS = [chr(point) for point in CODE_POINTS[1:] if not 0xD800 <= point <= 0xDFFF]
# As in kernels/contract/case_mapping.hpp.
OTHER, CASED, IGNORABLE = CONTEXTS = range(3)
CAPITAL_SIGMA = "\N{GREEK CAPITAL LETTER SIGMA}"
FINAL_SIGMA = "\N{GREEK SMALL LETTER FINAL SIGMA}"


@dataclass
class CaseRun:
    first: int
    last: int
    step: int
    distance: int
    more: list[int]

    def extend(self, other: "CaseRun") -> bool:
        step = other.first - self.last
        is_next = step == self.step or (step == 2 and self.first == self.last)
        if not is_next or (other.distance, other.more) != (self.distance, self.more):
            return False
        self.last, self.step = other.last, step
        return True


def in_case(op: str, template: str = "{}") -> list[str]:
    texts = [template.format(character) for character in CHARACTERS]
    return [x.decode() for x in getattr(tf.strings, op)(texts, encoding="utf-8").numpy()]


def case_runs(op: str) -> list[int]:
    runs: list[CaseRun] = []
    for character, mapped in zip(CHARACTERS, in_case(op), strict=True):
        first, *more = map(ord, mapped.ljust(3, "\0"))
        run = CaseRun(ord(character), ord(character), 1, first - ord(character), more)
        if mapped != character and not (runs and runs[-1].extend(run)):
            runs.append(run)
    return [len(runs), *(x for r in runs for x in (r.first, r.last, r.step, r.distance, *r.more))]


def changes(pairs: Iterable[tuple[int, int]]) -> dict[int, int]:
    """Those code points whose value is not that of the one before."""
    starts, previous = {}, None
    for point, value in pairs:
        if value != previous:
            starts[point] = previous = value
    return starts


def case_contexts() -> list[int]:
    """A sigma ends its word unless a cased letter follows, perhaps after ignorable characters."""
    at_end, before_letter = (in_case("lower", f"A{CAPITAL_SIGMA}{{}}{x}") for x in ("", "A"))
    contexts = [
        CASED if end[1] != FINAL_SIGMA else OTHER if inner[1] == FINAL_SIGMA else IGNORABLE
        for end, inner in zip(at_end, before_letter, strict=True)
    ]
    starts = changes(zip(map(ord, CHARACTERS), contexts, strict=True))
    return [point * len(CONTEXTS) + context for point, context in starts.items()]


def definition(name: str, words: Iterable[int]) -> str:
    indent = " " * 6
    lines = textwrap.fill(
        " ".join(f"{word}," for word in words), 100, initial_indent=indent, subsequent_indent=indent
    )
    return (
        f"std::span<const std::int32_t> {name}() {{\n"
        f"  static constexpr auto kWords = std::to_array<std::int32_t>({{\n{lines}\n  }});\n"
        "  return kWords;\n}\n"
    )


def main() -> None:
    points = range(len(CODE_POINTS) + 1)
    scripts = changes(enumerate(tf.strings.unicode_script(list(points)).numpy().tolist()))
    definitions = "\n".join(
        [
            definition("lower_case_mapping", case_runs("lower") + case_contexts()),
            definition("upper_case_mapping", case_runs("upper")),
            definition("script_starts", scripts),
            definition("script_codes", scripts.values()),
        ]
    )
    (Path(__file__).parent.parent / FOLDER / "unicode_tables.cpp").write_text(
        f"// Written by scripts/{Path(__file__).name}, with TensorFlow {tf.__version__}.\n\n"
        f'#include "{FOLDER}/unicode_tables.hpp"\n\n#include <array>\n\n'
        f"namespace tfc::tf {{\n\n// clang-format off\n{definitions}// clang-format on\n\n"
        "}  // namespace tfc::tf\n"
    )


if __name__ == "__main__":
    main()
