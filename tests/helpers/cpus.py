"""The instruction sets as `--isa` names them, and those that this CPU has."""

from pathlib import Path

#: The flags of /proc/cpuinfo that each needs, the slowest first.
ISAS = {
    "avx2": {"avx2"},
    "avx2-vnni": {"avx2", "avx_vnni"},
    "avx512": {"avx2", "avx512vl"},
    "avx512-vnni": {"avx2", "avx512vl", "avx512_vnni"},
    "avx512-bf16": {"avx2", "avx512vl", "avx512_vnni", "avx512_bf16"},
    "avx512-zen5": {"avx2", "avx512vl", "avx512_vnni", "avx512_bf16", "zen5"},
}
CPU_INFO = Path("/proc/cpuinfo").read_text()
CPU_FLAGS = set(CPU_INFO.split())
if "AuthenticAMD" in CPU_FLAGS and "cpu family\t: 26\n" in CPU_INFO:
    CPU_FLAGS.add("zen5")
HOST_ISAS = [isa for isa, flags in ISAS.items() if flags <= CPU_FLAGS]


def best_of(isas: list[str], limit: str | None = None) -> str:
    """The last of them that this CPU has and `limit` includes."""
    allowed = CPU_FLAGS & ISAS[limit] if limit else CPU_FLAGS
    return [isa for isa in isas if ISAS[isa] <= allowed][-1]
