"""The tables and the chart of a comparison."""

from __future__ import annotations

import re
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from statistics import geometric_mean, median, quantiles
from typing import Any

from bench.peers.catalogue import group_of

PEERS = {
    "openvino": "OpenVINO",
    "onnxruntime": "ONNX Runtime",
    "litert": "LiteRT",
    "tensorflow": "TensorFlow",
}
# Other plans of tfc's are shown, but are no peers.
VARIANTS = {
    "tfc_native": "`--isa native`",
    "tfc_direct": "`--no-winograd`",
    "tfc_onednn": "`--onednn always`",
}
COLUMNS = VARIANTS | PEERS
STARTERS = ("tfc", "openvino", "onnxruntime")
NAMES = {"tfc": "tfc", **COLUMNS}


@dataclass
class Row:
    model: str
    threads: int
    engines: dict[str, dict[str, Any]]

    def figure(self, engine: str, name: str, form: str = ".2f") -> str:
        facts = self.engines[engine]
        return format(facts[name], form) if name in facts else "-"

    def ratio_text(self, engine: str) -> str:
        """The median of the turns' ratios, and half of the distance between their quartiles."""
        facts = self.engines[engine]
        if "failure" in facts:
            return "-"
        if facts.get("is_same_plan"):
            return "same plan"
        ratios = facts["ratios"]
        if len(ratios) == 1:
            return f"{ratios[0]:.2f}"
        low, middle, high = quantiles(ratios, method="inclusive")
        return f"{middle:.2f} ± {(high - low) / 2:.2f}"

    def lead_text(self) -> str:
        ratios = {e: ratio for e, ratio in self.ratios().items() if e in PEERS}
        return self.ratio_text(min(ratios, key=ratios.__getitem__)) if ratios else "-"

    def ratios(self) -> dict[str, float]:
        """Each column's latency divided by ours, for those that ran."""
        return {
            e: median(f["ratios"])
            for e, f in self.engines.items()
            if e in COLUMNS and "failure" not in f
        }

    def lead(self) -> float:
        return min(
            (ratio for e, ratio in self.ratios().items() if e in PEERS), default=float("nan")
        )


def threads_text(threads: int) -> str:
    return f"{threads} thread{'s' if threads > 1 else ''}"


def table(header: list[str], lines: list[list[str]]) -> str:
    rows = [header, ["---"] + ["--:"] * (len(header) - 1), *lines]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def mean_text(ratios: list[float]) -> str:
    return f"{geometric_mean(ratios):.2f}" if ratios else "-"


def latency_cells(rows: list[Row], engines: list[str]) -> list[list[str]]:
    """A line for each of the rows, and one of their geometric means."""
    lines = [
        [row.figure("tfc", "ms", ".3g"), *map(row.ratio_text, engines), f"**{row.lead_text()}**"]
        for row in rows
    ]
    means = [mean_text([row.ratios()[e] for row in rows if e in row.ratios()]) for e in engines]
    lead = mean_text([row.lead() for row in rows if PEERS.keys() & row.ratios()])
    return [*lines, ["", *means, f"**{lead}**"]]


def latency_table(rows: list[Row]) -> str:
    """The first count of threads has a column for each peer, and the others for the fastest."""
    counts = list(dict.fromkeys(row.threads for row in rows))
    timed = [engine for engine in rows[0].engines if engine in COLUMNS]
    shown = {n: [e for e in timed if n == counts[0] or e in VARIANTS] for n in counts}
    header = ["Model"]
    for threads, engines in shown.items():
        header += [f"{threads_text(threads)}: tfc, ms", *map(COLUMNS.__getitem__, engines)]
        header.append("Fastest peer")
    lines = []
    for group in dict.fromkeys(group_of(row.model) for row in rows):
        own = [row for row in rows if group_of(row.model) == group]
        names = [*dict.fromkeys(row.model for row in own), f"**{group}: geometric mean**"]
        parts = [latency_cells([r for r in own if r.threads == n], shown[n]) for n in counts]
        lines += [[name, *chain(*cells)] for name, *cells in zip(names, *parts, strict=True)]
    return table(header, lines)


def start_table(rows: list[Row]) -> str:
    engines = [engine for engine in rows[0].engines if engine in STARTERS]
    lines = [
        [
            row.model,
            row.figure("tfc", "compile_ms", ".0f"),
            *(row.figure(engine, "start_ms", ".0f") for engine in engines),
            row.figure("tfc", "rss_mb", ".0f"),
            row.figure("tfc", "planned_mb", ".0f"),
        ]
        for row in rows
    ]
    header = [
        threads_text(rows[0].threads),
        "Compile: tfc, ms",
        *(f"Load and first run: {NAMES[e]}, ms" for e in engines),
        "Peak memory, MB",
        "Weights and arena, MB",
    ]
    return table(header, lines)


def native_table(rows: list[Row]) -> str:
    lines = [
        [row.model, row.figure("tfc", "size_ratio", ".3f"), row.figure("tfc", "load_ratio")]
        for row in rows
    ]
    return table(["The default plan over a native one", "Size", "Time to load"], lines)


def error_table(rows: list[Row]) -> str:
    engines = list(rows[0].engines)
    lines = [[row.model, *(row.figure(e, "error", ".0e") for e in engines)] for row in rows]
    return table(["Error", *(NAMES[engine] for engine in engines)], lines)


def markdown(rows: list[Row]) -> str:
    cpu = re.findall(r"(?:model name|cpu family|model)\s*: (.*)", Path("/proc/cpuinfo").read_text())
    facts = [(row, NAMES[e], f) for row in rows for e, f in row.engines.items()]
    versions = {
        f"{name} {f['version']}": None
        for _, name, f in facts
        if "version" in f and name not in VARIANTS.values()
    }
    failures = {
        f"{name} is left out of {row.model}: {f['failure']}": None
        for row, name, f in facts
        if "failure" in f
    }
    last = [row for row in rows if row.threads == rows[-1].threads]
    return "\n\n".join(
        [
            f"{cpu[2]} (family {cpu[0]}, model {cpu[1]}); {', '.join(versions)}.",
            latency_table(rows),
            start_table(last),
            *([native_table(last)] if "tfc_native" in last[0].engines else []),
            error_table(last),
            *failures,
        ]
    )


def draw_chart(rows: list[Row], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    models = list(dict.fromkeys(row.model for row in rows))
    counts = list(dict.fromkeys(row.threads for row in rows))
    figure, axes = pyplot.subplots(figsize=(7, 1.5 + len(models) / 3), layout="constrained")
    height = 0.8 / len(counts)
    for number, threads in enumerate(counts):
        own = [row for row in rows if row.threads == threads]
        places = [models.index(row.model) - 0.4 + (number + 0.5) * height for row in own]
        bars = axes.barh(places, [row.lead() for row in own], height, label=threads_text(threads))
        axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(models)), models)
    axes.invert_yaxis()
    axes.set_xlabel("The fastest peer's latency divided by tfc's")
    axes.legend(loc="lower right")
    figure.savefig(path, metadata={"Date": None, "Creator": None})
