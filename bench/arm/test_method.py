"""The recorder and the model of cycles, on small programs whose figures can be worked out."""

from __future__ import annotations

import subprocess
from pathlib import Path

import pytest

from bench.arm import symbols
from bench.arm.cycles import Core, cycles_per_turn
from bench.arm.recording import TOOLS, Block, Loop, Section, record, sections_in

NOP = 0xD503201F
FMLAS = "".join(f"fmla v{index}.4s, v30.4s, v31.s[0]\n" for index in range(24))
#: What lies outside the markers must not be counted.
PROGRAM = """
    .global _start
    _start: {fmlas}
    adr x0, step; mov x8, 0x7fc0; svc 0
    {body}
    mov x8, 0x7fc1; svc 0
    {fmlas}
    mov x0, 0; mov x8, 93; svc 0
    .type step, %function
    step: ret
    .size step, 4
    twice: add x5, x5, x5; ret
    .section .written, "awx"
    generated: nop; ret
    .bss
    .balign 64
    data: .skip 1 << 21
"""


def sections_of(body: str, folder: Path) -> list[Section]:
    source, program = folder / "program.s", folder / "program"
    source.write_text(PROGRAM.format(body=body, fmlas=FMLAS))
    compiler = TOOLS / "aarch64-conda-linux-gnu-gcc"
    subprocess.run([compiler, "-nostdlib", "-static", source, "-o", program], check=True)
    return sections_in(record([program], "n1", folder, folder / "recording.json", has_caches=True))


def hottest(section: Section) -> Loop:
    return max(section.loops, key=lambda loop: loop.instructions)


@pytest.mark.parametrize(("core", "pipes"), [("n1", 2), ("v2", 4)])
def test_a_loop_that_qemu_cuts_is_joined_again(tmp_path: Path, core: str, pipes: int) -> None:
    (section,) = sections_of(f"mov x1, 100; 1: {FMLAS * 50} subs x1, x1, 1; b.ne 1b", tmp_path)
    loop = hottest(section)
    assert len(loop.blocks) >= 3
    assert len(loop.code) == 1202
    assert sum(loop.instructions for loop in section.loops) == 1 + 100 * 1202 + 2
    cycles = cycles_per_turn(section.loops, Core(core), {})
    assert cycles[loop.code] == pytest.approx(1200 / pipes, abs=1)


def test_a_sum_that_each_turn_waits_for_costs_its_latency(tmp_path: Path) -> None:
    body = "mov x1, 1000; 1: fadd v0.4s, v0.4s, v1.4s; subs x1, x1, 1; b.ne 1b"
    (section,) = sections_of(body, tmp_path)
    assert cycles_per_turn(section.loops, Core("v2"), {})[hottest(section).code] == 2


def test_an_outer_loop_goes_through_its_inner_loop_and_its_calls(tmp_path: Path) -> None:
    inner = "mov x2, 10; 2: subs x2, x2, 1; b.ne 2b"
    body = f"mov x1, 50; b 1f; 1: {inner}; bl twice; subs x1, x1, 1; b.ne 1b"
    (section,) = sections_of(body, tmp_path)
    turns = {len(loop.code): loop.count for loop in section.loops if loop.count > 1}
    # The first and the last turn of the inner loop lie on the way through the outer one.
    assert turns == {2: 50 * 8, 1 + 2 * 2 + 3 + 2: 49}
    assert cycles_per_turn(section.loops, Core("n1"), {})[hottest(section).code] < 2


def test_other_code_at_one_address_is_told_apart(tmp_path: Path) -> None:
    mov = 0xD28000E5
    rewrite = f"ldr x3, =generated; ldr w4, ={mov}; str w4, [x3]; ic ivau, x3; isb"
    (section,) = sections_of(f"bl generated; {rewrite}; bl generated", tmp_path)
    blocks = [block for loop in section.loops for block in loop.blocks]
    before, after = (block for block in blocks if block.code[0] in (NOP, mov))
    assert before.address == after.address
    assert (before.code[0], after.code[0]) == (NOP, mov)


def test_each_call_of_the_step_function_begins_a_section(tmp_path: Path) -> None:
    sections = sections_of("bl step; nop; nop; bl step; nop", tmp_path)
    counts = [sum(loop.instructions for loop in section.loops) for section in sections]
    assert counts == [1, 4, 4]
    address = sections[1].loops[0].blocks[0].address
    assert symbols.offset_of("step", tmp_path / "program") == address
    names = symbols.Symbols(f"0-{address + 8:x} r-xp 0 00:00 1 {tmp_path / 'program'}")
    found = [names.name_at(address + offset) for offset in (0, 4, 8)]
    assert found == ["step", "program", symbols.GENERATED]


@pytest.mark.parametrize(("kb", "into_l1", "into_l2"), [(64, 1, 1), (128, 3, 1), (2048, 3, 3)])
def test_data_are_brought_in_again_only_where_they_do_not_fit(
    tmp_path: Path, kb: int, into_l1: int, into_l2: int
) -> None:
    start = f"adrp x3, data; add x3, x3, :lo12:data; mov x2, {kb * 1024 // 32}"
    sweep = f"{start}; 1: ldp q0, q1, [x3], 32; subs x2, x2, 1; b.ne 1b\n"
    (section,) = sections_of(sweep + sweep.replace("ldp", "stp") + sweep, tmp_path)
    assert (section.l1_bytes, section.l2_bytes) == (into_l1 * kb * 1024, into_l2 * kb * 1024)


def test_an_atomic_instruction_is_not_free() -> None:
    ldaddal = Loop((Block(0, (0xB8E00020,)),), 1)
    assert cycles_per_turn([ldaddal], Core("n1"), {})[ldaddal.code] >= 0.5


def test_loads_into_the_lanes_of_a_register_overlap(tmp_path: Path) -> None:
    loads = "ld2 {v0.d, v1.d}[0], [x3], 16; ld2 {v0.d, v1.d}[1], [x4], 16; ld1 {v0.b}[9], [x4]"
    body = f"ldr x3, =data; mov x4, x3; mov x1, 1000; 1: {loads}; subs x1, x1, 1; b.ne 1b"
    (section,) = sections_of(body, tmp_path)
    assert 1 <= cycles_per_turn(section.loops, Core("v2"), {})[hottest(section).code] < 4


@pytest.mark.parametrize(
    "store", ["str q0, [x3], 16", "stp q0, q0, [x3, 32]!", "st1 {v0.4s}, [x3], x4"]
)
def test_an_address_does_not_wait_for_the_value_stored_there(tmp_path: Path, store: str) -> None:
    turn = f"ldr q0, [x3]; fmul v0.4s, v0.4s, v0.4s; {store}"
    body = f"ldr x3, =data; mov x4, 16; mov x1, 1000; 1: {turn}; subs x1, x1, 1; b.ne 1b"
    (section,) = sections_of(body, tmp_path)
    assert 1 <= cycles_per_turn(section.loops, Core("v2"), {})[hottest(section).code] < 3


def test_only_hot_loops_are_simulated_and_only_once() -> None:
    hot, cold = Loop((Block(0, (NOP,) * 4),), 10_000), Loop((Block(64, (NOP,) * 6),), 1)
    known: dict[str, float] = {}
    cycles_per_turn([hot, cold], Core("n1"), known)
    (key,) = known
    assert cycles_per_turn([hot, cold], Core("n1"), {key: 8}) == {hot.code: 8, cold.code: 12}
