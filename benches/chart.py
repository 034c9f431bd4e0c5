"""The chart of the standard suite: each library's time as a dot on a log scale."""

from __future__ import annotations

from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from engines import PEERS, library
from results import Row, fastest, speed_up

STYLES = {
    "pivotry": ("#d1495b", "o"),
    "DuckDB": ("#e0a030", "s"),
    "polars": ("#00798c", "D"),
    "pandas": ("#30446e", "^"),
}


def draw(rows: dict[str, Row], path: Path) -> None:
    rows = {n: row for n, row in rows.items() if row["suite"] == "standard" and not row["small"]}
    figure = Figure(figsize=(8, 1.2 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for name, (colour, marker) in STYLES.items():
        engines = [peer for peer in PEERS if library(peer) == name.lower()] or [name]
        axes.scatter([], [], color=colour, marker=marker, label=name)
        for at, row in enumerate(rows.values()):
            if best := fastest(row, engines):
                face = "white" if "over_ms" in row["engines"][best[0]] else colour
                axes.scatter(best[1], at, marker=marker, edgecolor=colour, facecolor=face, zorder=2)
    axes.set(xscale="log", xlabel="milliseconds, log scale (hollow: stopped at the time cap)")
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.set_yticks(range(len(rows)), list(rows))
    axes.invert_yaxis()
    axes.grid(color="#e6e6e6")
    gains = axes.secondary_yaxis("right")
    ratios = [str(speed_up(row, "pivotry", PEERS) or "") for row in rows.values()]
    gains.set_yticks(range(len(rows)), ratios, color=STYLES["pivotry"][0], weight="bold")
    gains.set_ylabel("speed-up over the fastest peer")
    for each in (axes, gains):
        each.spines[:].set_visible(False)
        each.tick_params(which="both", length=0)
    figure.legend(loc="outside upper center", ncols=len(STYLES), frameon=False)
    with rc_context({"svg.hashsalt": "pivotry"}):  # The same figures give the same file.
        figure.savefig(path, dpi=150, metadata={"Date": None})
