"""What follows from a workload's figures: speed-ups, faults and the memory bound."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import geometric_mean
from typing import Any, NamedTuple

from check import agree
from engines import OURS, PEERS
from measure import Figures

Row = dict[str, Any]
"""A workload in the JSON, with its `Figures` by engine under `engines`."""


class Ratio(NamedTuple):
    value: float
    at_least: bool = False

    def __str__(self) -> str:
        return f"{'>' if self.at_least else ''}{self.value:.{2 if self.value < 1 else 1}f}x"


def mean(ratios: Sequence[Ratio]) -> Ratio:
    values = [ratio.value for ratio in ratios]
    return Ratio(min(values) and geometric_mean(values), any(ratio.at_least for ratio in ratios))


def fastest(row: Row, engines: Sequence[str], time: str = "ms") -> tuple[str, float] | None:
    """The engine and its time. One that passed the time cap counts as the cap."""
    times = {
        engine: figures.get(time, figures.get("over_ms"))
        for engine, figures in row["engines"].items()
        if engine in engines and "error" not in figures
    }
    return min(times.items(), key=lambda entry: entry[1], default=None)


def speed_up(row: Row, ours: str, peers: Sequence[str], time: str = "ms") -> Ratio | None:
    """Over the fastest of `peers`. If ours failed or is wrong, that is zero."""
    best = fastest(row, peers, time)
    if best is None or ours not in row["engines"]:
        return None
    if _fault(row, ours):
        return Ratio(0)
    peer, ms = best
    return Ratio(ms / row["engines"][ours][time], "over_ms" in row["engines"][peer])


def agreeing(row: Row, engine: str) -> list[str] | None:
    """The peers that gave this engine's result, or None if there is nothing to compare."""
    prints = {name: f["fingerprint"] for name, f in row["engines"].items() if "fingerprint" in f}
    peers = [peer for peer in PEERS if peer in prints]
    if engine not in prints or not peers:
        return None
    return [peer for peer in peers if agree(prints[engine], prints[peer])]


def faults(row: Row) -> list[str]:
    ours = [engine for engine in OURS if engine in row["engines"]]
    return [f"{engine}: {fault}" for engine in ours if (fault := _fault(row, engine))]


def _fault(row: Row, engine: str) -> str | None:
    figures = row["engines"][engine]
    if "ms" not in figures:
        return figures.get("error", "passed the time cap")
    return "no peer gave this result" if agreeing(row, engine) == [] else None


def memory_bound(row: Row, engine: str) -> float:
    return row["input_mib"] + 2 * row["engines"][engine]["result_mib"]


def milliseconds(figures: Figures, time: str = "ms") -> str:
    if "error" in figures:
        return figures["error"].partition(":")[0]
    ms = figures.get(time, figures.get("over_ms"))
    return (">" if "over_ms" in figures else "") + (f"{ms:,.0f}" if ms >= 100 else f"{ms:.3g}")
