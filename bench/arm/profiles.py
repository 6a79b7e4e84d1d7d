"""Where a measurement's cycles go: by step, by function and by loop."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

from bench.arm.cycles import Core, disassemble
from bench.arm.measuring import Measurement
from bench.arm.recording import Loop
from bench.arm.symbols import Symbols

#: Multiplications of vectors, which a good kernel issues at the core's full rate.
PRODUCT = re.compile(r"(fml[as]|fmul|ml[as]|mul|[su]ml[as]l2?|[su]mull2?|\w+dot|\w+mmla) [vz]")
HEADING = "  share  Mcycles   Minstr  products/cycle"
NAME_WIDTH = 110


def describe_step(step: dict[str, Any]) -> str:
    kernel = " ".join(filter(None, (step["kernel"], step["detail"], step["precision"])))
    inputs, outputs = (", ".join(step[side]) for side in ("inputs", "outputs"))
    return f"{kernel}  {step['op']}  {inputs} -> {outputs}"


class Profile:
    def __init__(self, measurement: Measurement, core: Core) -> None:
        self.measurement = measurement
        self.total = measurement.cycles_in(measurement.loops)
        self.texts = disassemble(measurement.cycles_per_turn, core)
        self.products = {word for word, text in self.texts.items() if PRODUCT.match(text)}
        self.name_at = functools.cache(Symbols(measurement.maps).name_at)

    def cells(self, loops: list[Loop]) -> str:
        """Those of HEADING."""
        cycles = self.measurement.cycles_in(loops)
        instructions = sum(loop.instructions for loop in loops)
        products = sum(loop.count for loop in loops for word in loop.code if word in self.products)
        return (
            f"{cycles / self.total:7.1%} {cycles / 1e6:8.3f} {instructions / 1e6:8.3f} "
            f"{products / cycles:15.2f}"
        )

    def function_of(self, loop: Loop) -> str:
        """That which has its longest block."""
        longest = max(loop.blocks, key=lambda block: len(block.code))
        return self.name_at(longest.address)[:NAME_WIDTH]

    def hottest(self, loops: list[Loop], key: Callable[[Loop], Hashable]) -> list[list[Loop]]:
        groups = defaultdict(list)
        for loop in loops:
            groups[key(loop)].append(loop)
        return sorted(groups.values(), key=self.measurement.cycles_in, reverse=True)

    def print_steps(self, has_caches: bool) -> None:
        sections, steps = self.measurement.sections[1:], self.measurement.steps
        # A plan with branches or loops does not run each step once.
        names = map(describe_step, steps) if len(steps) == len(sections) else [""] * len(sections)
        print(f"\nstep{HEADING}{'    L1 kB    L2 kB' if has_caches else ''}")
        for number, (section, name) in enumerate(zip(sections, names, strict=True)):
            traffic = f" {section.l1_bytes / 1e3:8.0f} {section.l2_bytes / 1e3:8.0f}"
            print(f"{number:4}{self.cells(section.loops)}{traffic if has_caches else ''}  {name}")

    def print_functions(self, loops: list[Loop], count: int) -> None:
        print(f"\n{HEADING}  function")
        for group in self.hottest(loops, self.function_of)[:count]:
            print(f"{self.cells(group)}  {self.function_of(group[0])}")

    def print_loops(self, loops: list[Loop], count: int, shows_code: bool) -> None:
        steps = defaultdict(list)
        for number, section in enumerate(self.measurement.sections[1:]):
            for code in {loop.code for loop in section.loops}:
                steps[code].append(str(number))
        print(f"\n{HEADING}     turns  cycles/turn  instr/turn  loop")
        for group in self.hottest(loops, lambda loop: loop.code)[:count]:
            first, turns = group[0], sum(loop.count for loop in group)
            cycles = self.measurement.cycles_per_turn[first.code]
            where = f", in steps {' '.join(steps[first.code])}" if first.code in steps else ""
            print(
                f"{self.cells(group)} {turns:9} {cycles:12.1f} {len(first.code):11}  "
                f"{self.function_of(first)}{where}"
            )
            if shows_code:
                print(*(f"        {self.texts[word]}" for word in first.code), sep="\n")
