"""The tables and the chart of a comparison."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

PEERS = {
    "openvino": "OpenVINO",
    "onnxruntime": "ONNX Runtime",
    "litert": "LiteRT",
    "tensorflow": "TensorFlow",
}
# tfc on oneDNN is shown, but is no peer.
COLUMNS = {"tfc_onednn": "`--onednn always`", **PEERS}
NAMES = {"tfc": "tfc", **COLUMNS}


@dataclass
class Row:
    model: str
    threads: int
    engines: dict[str, dict[str, Any]]

    def figure(self, engine: str, name: str, form: str = ".2f") -> str:
        facts = self.engines[engine]
        return "-" if "failure" in facts else format(facts[name], form)

    def ratios(self) -> dict[str, float]:
        """Each column's latency divided by ours, for those that ran."""
        return {
            e: f["ratio"] for e, f in self.engines.items() if e in COLUMNS and "failure" not in f
        }

    def lead(self) -> float:
        return min(
            (ratio for e, ratio in self.ratios().items() if e in PEERS), default=float("nan")
        )


def table(header: list[str], lines: list[list[str]]) -> str:
    rows = [header, ["---"] + ["--:"] * (len(header) - 1), *lines]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def latency_table(rows: list[Row]) -> str:
    peers = [engine for engine in rows[0].engines if engine in COLUMNS]
    lines = [
        [
            row.model,
            row.figure("tfc", "ms", ".3g"),
            *(row.figure(peer, "ratio") for peer in peers),
            f"**{row.lead():.2f}**",
        ]
        for row in rows
    ]
    columns = [[row.ratios()[peer] for row in rows if peer in row.ratios()] for peer in peers]
    means = [f"{geometric_mean(column):.2f}" if column else "-" for column in columns]
    lead = geometric_mean(row.lead() for row in rows)
    lines.append(["geometric mean", "", *means, f"**{lead:.2f}**"])
    title = f"{rows[0].threads} thread{'s' if rows[0].threads > 1 else ''}"
    return table([title, "tfc, ms", *(COLUMNS[peer] for peer in peers), "Fastest peer"], lines)


def start_table(rows: list[Row]) -> str:
    engines = [engine for engine in rows[0].engines if engine in ("tfc", "openvino", "onnxruntime")]
    lines = [
        [
            row.model,
            row.figure("tfc", "compile_ms", ".0f"),
            *(row.figure(e, "load_ms", ".0f") for e in engines if e == "openvino"),
            *(row.figure(engine, "first_ms", ".0f") for engine in engines),
            row.figure("tfc", "rss_mb", ".0f"),
            row.figure("tfc", "planned_mb", ".0f"),
            row.figure("tfc", "error", ".0e"),
        ]
        for row in rows
    ]
    header = [
        f"{rows[0].threads} threads",
        *(f"Compile: {NAMES[e]}, ms" for e in engines if e != "onnxruntime"),
        *(f"Load and first run: {NAMES[e]}, ms" for e in engines),
        "Peak memory, MB",
        "Weights and arena, MB",
        "Error",
    ]
    return table(header, lines)


def markdown(rows: list[Row]) -> str:
    cpu = re.findall(r"(?:model name|cpu family|model)\s*: (.*)", Path("/proc/cpuinfo").read_text())
    facts = [(row, NAMES[e], f) for row in rows for e, f in row.engines.items()]
    versions = {
        f"{name} {f['version']}": None
        for _, name, f in facts
        if "version" in f and name != COLUMNS["tfc_onednn"]
    }
    failures = {
        f"{name} is left out of {row.model}: {f['failure']}": None
        for row, name, f in facts
        if "failure" in f
    }
    groups = [list(group) for _, group in itertools.groupby(rows, lambda row: row.threads)]
    return "\n\n".join(
        [
            f"{cpu[2]} (family {cpu[0]}, model {cpu[1]}); {', '.join(versions)}.",
            *map(latency_table, groups),
            start_table(groups[-1]),
            *failures,
        ]
    )


def draw_chart(rows: list[Row], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    models = list(dict.fromkeys(row.model for row in rows))
    counts = list(dict.fromkeys(row.threads for row in rows))
    figure, axes = pyplot.subplots(figsize=(7, 4.5), layout="constrained")
    height = 0.8 / len(counts)
    for number, threads in enumerate(counts):
        own = [row for row in rows if row.threads == threads]
        places = [models.index(row.model) - 0.4 + (number + 0.5) * height for row in own]
        label = f"{threads} thread{'s' if threads > 1 else ''}"
        bars = axes.barh(places, [row.lead() for row in own], height, label=label)
        axes.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
    axes.axvline(1, color="black", linewidth=1)
    axes.set_yticks(range(len(models)), models)
    axes.invert_yaxis()
    axes.set_xlabel("The fastest peer's latency divided by tfc's")
    axes.legend(loc="lower right")
    figure.savefig(path, metadata={"Date": None, "Creator": None})
