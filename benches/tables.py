#!/usr/bin/env python3
"""Turn the JSON of compare.py into Markdown tables, and a chart."""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from engines import OURS, PEERS, library
from results import Row, agreeing, fastest, faults, mean, memory_bound, milliseconds, speed_up

LIBRARIES = {
    name: [peer for peer in PEERS if library(peer) == name.lower()]
    for name in ("DuckDB", "polars", "pandas")
}
PAIRINGS = {
    "Arrow, beside the fastest peer": ("pivotry", PEERS),
    "pandas, beside pandas": ("pivotry_pandas", LIBRARIES["pandas"]),
    "polars, beside polars": ("pivotry_polars", LIBRARIES["polars"]),
    "SQL, beside DuckDB": ("pivotry_sql", LIBRARIES["DuckDB"]),
}
# Below this, a process grows more by the code that it loads than by data.
LARGE_MIB = 32

# This suite compares pivotry with itself. Its peer only checks the results.
ONLY_OURS = "hard"

Rows = dict[str, Row]


def markdown(head: Sequence[str], lines: Iterable[Sequence[object]]) -> str:
    """Without the lines and columns that have no figure."""
    lines = [line for line in lines if any(line[1:])]
    kept = [at for at in range(len(head)) if any(line[at] for line in lines)]
    rule = ["---", *["---:"] * (len(head) - 1)]
    table = [head, rule, *lines] if lines else []
    return "\n".join(f"| {' | '.join(str(line[at] or '') for at in kept)} |" for line in table)


def groups(rows: Rows) -> dict[str, Rows]:
    """The workloads over which a mean is taken."""
    found: dict[str, Rows] = {}
    only_baselines = {row["baseline"] for row in rows.values()}
    for name, row in rows.items():
        if name in only_baselines or row["suite"] == ONLY_OURS:
            continue
        group = row["suite"]
        if group in ("standard", "pandas"):
            group += " unpivots" if "melt" in name else " pivots"
        found.setdefault(group + (", 1,000 rows" if row["small"] else ""), {})[name] = row
    return found


def summary(rows: Rows, time: str = "ms") -> str:
    def cell(group: Rows, ours: str, peers: Sequence[str]) -> str | None:
        ratios = [ratio for row in group.values() if (ratio := speed_up(row, ours, peers, time))]
        return f"{mean(ratios)} ({min(ratios)})" if ratios else None

    lines = (
        [f"{name} ({len(group)})", *(cell(group, *pairing) for pairing in PAIRINGS.values())]
        for name, group in groups(rows).items()
    )
    return markdown(["geometric mean (worst)", *PAIRINGS], lines)


def best_time(row: Row, engines: Sequence[str], time: str = "ms") -> str | None:
    best = fastest(row, engines, time)
    ran = [best[0]] if best else [engine for engine in engines if engine in row["engines"]]
    return milliseconds(row["engines"][ran[0]], time) if ran else None


def time_and_gain(row: Row, ours: str, peers: Sequence[str]) -> str | None:
    ratio = speed_up(row, ours, peers)
    return f"{best_time(row, [ours])} (**{ratio}**)" if ratio else best_time(row, [ours])


def times(rows: Rows) -> str:
    lines = (
        [
            f"`{name}`",
            *(best_time(row, peers) for peers in LIBRARIES.values()),
            *(time_and_gain(row, *pairing) for pairing in PAIRINGS.values()),
        ]
        for name, row in rows.items()
    )
    return markdown(["ms", *LIBRARIES, *(f"pivotry on {name}" for name in PAIRINGS)], lines)


def own_ratio(slow: Row, slow_engine: str, fast: Row, fast_engine: str) -> str | None:
    a, b = slow["engines"].get(slow_engine, {}), fast["engines"].get(fast_engine, {})
    return f"{a['ms'] / b['ms']:.2f}x" if "ms" in a and "ms" in b else None


def costs(rows: Rows) -> str:
    """The first call, threads and memory, through Arrow."""
    lines = (
        [
            f"`{name}`",
            best_time(row, ["pivotry"]),
            best_time(row, ["pivotry"], "first_ms"),
            best_time(row, ["pivotry_1_thread"]),
            own_ratio(row, "pivotry_1_thread", row, "pivotry"),
            f"{row['engines']['pivotry']['peak_mib']:,.0f}",
            f"{memory_bound(row, 'pivotry'):,.0f}",
        ]
        for name, row in rows.items()
        if row["input_mib"] >= LARGE_MIB and "ms" in row["engines"].get("pivotry", {})
    )
    head = ["best ms", "first call", "one thread", "gain from threads", "peak MiB"]
    return markdown(["workload", *head, "input + 2 x result"], lines)


def contiguous(rows: Rows) -> str:
    lines = (
        [f"`{name}`", *(time_and_gain(row, e, PEERS) for e in ("pivotry", "pivotry_contiguous"))]
        for name, row in rows.items()
        if "pivotry_contiguous" in row["engines"]
    )
    return markdown(["ms", "as returned", "contiguous, names as plain strings"], lines)


def baselines(rows: Rows) -> str:
    lines = (
        [f"`{name}` over `{row['baseline']}`", own_ratio(row, "pivotry", base, "pivotry")]
        for name, row in rows.items()
        if (base := rows.get(row["baseline"]))
    )
    return markdown(["workloads", "time"], lines)


def remarks(rows: Rows) -> Iterator[str]:
    for name, row in rows.items():
        yield from (f"`{name}`, {fault}" for fault in faults(row))
        ran = {engine: figures for engine, figures in row["engines"].items() if "ms" in figures}
        ours = [engine for engine in OURS if engine in ran]
        checked = [peer for peer in PEERS if "fingerprint" in ran.get(peer, ())]
        same = agreeing(row, ours[0]) if ours else []
        if same is None:
            yield f"`{name}` is unchecked: no peer gave a result"
        elif same and (others := [peer for peer in checked if peer not in same]):
            yield f"`{name}` agrees with {', '.join(same)}, but not with {', '.join(others)}"


def page(rows: Rows) -> str:
    suites = dict.fromkeys(row["suite"] for row in rows.values() if row["suite"] != ONLY_OURS)
    sections = {
        "Speed-up, best call": summary(rows),
        "Speed-up, first call": summary(rows, "first_ms"),
        **{
            f"Suite `{suite}`": times({n: row for n, row in rows.items() if row["suite"] == suite})
            for suite in suites
        },
        "First call, threads and memory": costs(rows),
        "Unpivot with contiguous output": contiguous(rows),
        "The cost of totals, of hard keys and of ten times the input": baselines(rows),
        "Remarks": "\n".join(f"- {remark}" for remark in remarks(rows)),
    }
    return "\n\n".join(f"## {title}\n\n{body}" for title, body in sections.items() if body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, nargs="+", help="a later file's workloads win")
    parser.add_argument("--chart", type=Path, help="draw the standard suite, as .svg or .png")
    args = parser.parse_args()
    records = [json.loads(path.read_text()) for path in args.json]
    rows = {name: row for record in records for name, row in record["workloads"].items()}
    print(f"{records[-1]['machine']}. Large inputs have {records[-1]['rows']:,} rows.\n")
    print(page(rows))
    if args.chart:
        from chart import draw

        draw(rows, args.chart)


if __name__ == "__main__":
    main()
