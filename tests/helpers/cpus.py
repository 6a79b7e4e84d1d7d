"""The instruction sets as `--isa` names them, and those that this CPU has."""

from pathlib import Path

#: The flags of /proc/cpuinfo that each needs, the slowest first.
ISAS = {
    "avx2": {"avx2"},
    "avx2-vnni": {"avx2", "avx_vnni"},
    "avx512": {"avx2", "avx512vl"},
    "avx512-vnni": {"avx2", "avx512vl", "avx512_vnni"},
    "avx512-bf16": {"avx2", "avx512vl", "avx512_vnni", "avx512_bf16"},
}
CPU_FLAGS = set(Path("/proc/cpuinfo").read_text().split())
HOST_ISAS = [isa for isa, flags in ISAS.items() if flags <= CPU_FLAGS]


def best_of(isas: list[str], limit: str | None = None) -> str:
    """The last of them that this CPU has and `limit` includes."""
    allowed = CPU_FLAGS & ISAS[limit] if limit else CPU_FLAGS
    return [isa for isa in isas if ISAS[isa] <= allowed][-1]
