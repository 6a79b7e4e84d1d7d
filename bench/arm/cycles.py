"""The cycles of one turn of each loop in its steady state, under llvm-mca's model of a core."""

from __future__ import annotations

import hashlib
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from bench.arm.recording import TOOLS, Code, Loop

#: A loop is repeated until it has so many instructions, which fill any core's window.
WARM_INSTRUCTIONS = 512
#: The loops that run least, up to this share of all instructions, take the others' mean rate.
#: They are most of the code, and would be most of llvm-mca's time.
COLD_SHARE = 0.005
ATOMIC = re.compile(r"(cas|swp|(ld|st)(add|clr|eor|set|[su]m(ax|in)))\w* .*(?P<address>\[\w+\])")
LANE_LOAD = re.compile(r"(?P<name>ld[1-4]) (?P<registers>\{.*\})\[\d+\](?P<address>.*)")
#: A store that advances its base.
INDEXED_STORE = re.compile(
    r"(?P<store>st.*) \[(?P<base>\w+)(\], (?P<after>.+)|, (?P<before>.+)\]!)"
)
WHOLE_VECTORS = {".b": ".16b", ".h": ".8h", ".s": ".4s", ".d": ".2d"}


@dataclass(frozen=True)
class Core:
    name: str
    #: Micro-operations a cycle, or 0 for what llvm-mca's model says.
    dispatch_width: int = 0

    def run(self, tool: str, text: str, *options: str) -> str:
        command = [str(TOOLS / tool), f"-mcpu=neoverse-{self.name}", *options]
        ended = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        if ended.returncode:
            raise RuntimeError(f"{tool} failed: {ended.stderr[-300:]}")
        return ended.stdout


def disassemble(codes: Iterable[Code], core: Core) -> dict[int, str]:
    """The text of each instruction."""
    words = list({word for code in codes for word in code})
    lines = (" ".join(map(hex, word.to_bytes(4, "little"))) for word in words)
    listing = core.run("llvm-mc", "\n".join(lines), "-triple=aarch64", "--disassemble")
    texts = (" ".join(line.partition("//")[0].split()) for line in listing.splitlines())
    return dict(zip(words, filter(None, texts), strict=True))


def stand_in_for(text: str) -> str:
    """What llvm-mca is given for an instruction. It lacks or misjudges a few."""
    if atomic := ATOMIC.fullmatch(text):
        return f"ldar xzr, {atomic['address']}"
    # llvm-mca holds back the whole load until the other lanes are ready, and a core only the merge.
    # A load to all lanes has the same micro-operations, and waits for none.
    if load := LANE_LOAD.fullmatch(text):
        registers = re.sub(r"\.[bhsd]", lambda lane: WHOLE_VECTORS[lane[0]], load["registers"])
        return f"{load['name']}r {registers}{load['address']}"
    # Likewise, it would hold back the next address until the stored value is ready.
    if store := INDEXED_STORE.fullmatch(text):
        base, distance = store["base"], store["after"] or store["before"]
        return f"{store['store']} [{base}]\nadd {base}, {base}, {distance}"
    return text


def simulate(codes: list[Code], core: Core) -> dict[Code, float]:
    """Twice the turns take longer by just the steady state: the pipeline fills and drains once."""
    texts = {word: stand_in_for(text) for word, text in disassemble(codes, core).items()}
    by_turns = defaultdict(list)
    for code in codes:
        by_turns[1 << (WARM_INSTRUCTIONS // len(code)).bit_length()].append(code)

    def totals(source: str, turns: int) -> list[int]:
        options = ["-mtriple=aarch64", f"-iterations={turns}", f"-dispatch={core.dispatch_width}"]
        # A call is followed by what it calls, so it is a branch like any other.
        options += ["-call-latency=1", "-all-views=false", "-summary-view"]
        report = core.run("llvm-mca", source, *options)
        return [int(total) for total in re.findall(r"Total Cycles: +(\d+)", report)]

    cycles = {}
    for turns, group in by_turns.items():
        bodies = ("\n".join(texts[word] for word in code) for code in group)
        source = "".join(f"// LLVM-MCA-BEGIN\n{body}\n// LLVM-MCA-END\n" for body in bodies)
        for code, once, twice in zip(
            group, totals(source, turns), totals(source, 2 * turns), strict=True
        ):
            cycles[code] = (twice - once) / turns
    return cycles


def instructions_by_code(loops: Iterable[Loop]) -> Counter[Code]:
    executed: Counter[Code] = Counter()
    for loop in loops:
        executed[loop.code] += loop.instructions
    return executed


def hot_codes(executed: Counter[Code]) -> list[Code]:
    hot, wanted = [], (1 - COLD_SHARE) * executed.total()
    for code in sorted(executed, key=lambda code: (-executed[code], code)):
        if wanted > 0:
            hot.append(code)
            wanted -= executed[code]
    return hot


def cycles_per_turn(
    loops: Iterable[Loop], core: Core, known: dict[str, float]
) -> dict[Code, float]:
    """`known` has this core's earlier results, by a hash of the code, and gains the new ones."""
    executed = instructions_by_code(loops)
    keys = {code: hashlib.sha1(str(code).encode()).hexdigest() for code in hot_codes(executed)}
    if unknown := [code for code, key in keys.items() if key not in known]:
        known |= {keys[code]: cycles for code, cycles in simulate(unknown, core).items()}
    hot = {code: known[key] for code, key in keys.items()}
    hot_cycles = sum(cycles * executed[code] / len(code) for code, cycles in hot.items())
    rate = hot_cycles / sum(executed[code] for code in hot)
    return {code: hot.get(code, rate * len(code)) for code in executed}
