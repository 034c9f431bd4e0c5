#!/usr/bin/env python3
"""Time pivotry beside DuckDB, polars and pandas, and check that the results agree.

A line shows each engine's best time in ms. Ours also show the first call's time, the MiB that the
process grew by in it, and the speed-up over the fastest peer. The exit status is 1 if one of our
calls fails or gives a result that no peer does. benches/README.md has the method.
"""

from __future__ import annotations

import argparse
import fnmatch
import json
import os
import platform
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

import pivotry as pv
from engines import LOADERS, OURS, PEERS, library
from measure import Figures, measure_apart
from results import Row, faults, milliseconds, speed_up
from tables import summary
from workloads import Workload, suites


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workloads", nargs="*", help="names or patterns such as 'melt*', from any suite")
    add("--suite", help=f"all, or some of {','.join(suites(0))} (default: standard)")
    add("--engines", default="all", help=f"all, ours, peers, or some of {','.join(LOADERS)}")
    add("--rows", type=int, default=10_000_000, help="the size of the large inputs")
    add("--seed", type=int, default=0, help="for the data, and for the matrix's shapes")
    add("--seconds", type=float, default=10, help="the time cap for one call")
    add("--json", type=Path, help="write the figures here, for tables.py")
    add("--reuse", type=Path, help="an earlier --json, for the engines that are not run now")
    add("--list", action="store_true", help="only name the workloads")
    args = parser.parse_args()

    groups = {"ours": OURS, "peers": PEERS, "all": list(LOADERS)}
    args.engines = [e for name in args.engines.split(",") for e in groups.get(name, [name])]
    suite = args.suite or ("all" if args.workloads else "standard")
    args.suites = list(suites(0)) if suite == "all" else suite.split(",")
    if unknown := (set(args.engines) - set(LOADERS)) | (set(args.suites) - set(suites(0))):
        parser.error(f"no engine or suite is called {', '.join(sorted(unknown))}")
    if not any(chosen(args)):
        parser.error("no workload matches; --list --suite all names them")
    args.earlier = json.loads(args.reuse.read_text()) if args.reuse else None
    if args.earlier and (args.earlier["rows"], args.earlier["seed"]) != (args.rows, args.seed):
        parser.error(f"{args.reuse} is of other inputs: --rows and --seed must be the same")
    return args


def chosen(args: argparse.Namespace) -> Iterator[tuple[str, str, Workload]]:
    for suite in args.suites:
        for name, workload in suites(args.seed)[suite].items():
            if any(fnmatch.fnmatchcase(name, pattern) for pattern in args.workloads or ["*"]):
                yield suite, name, workload


@lru_cache(maxsize=1)  # Workloads that share an input are neighbours.
def write_input(make: Callable[..., pa.Table], rows: int, seed: int, path: Path) -> int:
    table = make(np.random.default_rng(seed), rows)
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table)
    return table.get_total_buffer_size()


def run(suite: str, name: str, workload: Workload, path: Path, args: argparse.Namespace) -> Row:
    rows = min(args.rows, workload.max_rows or args.rows)
    size = write_input(workload.make, rows, args.seed, path)
    engines = [
        engine for engine in workload.engines or workload.job.calls() if engine in args.engines
    ]
    if suite == "matrix" and rows < 1_000_000:  # Too small to be split among threads.
        engines = [engine for engine in engines if engine != "pivotry_1_thread"]
    earlier = args.earlier and args.earlier["workloads"].get(name)
    figures: dict[str, Figures] = dict(earlier["engines"]) if earlier else {}
    for engine in engines:
        seconds = time_cap(engine, figures, args.seconds)
        figures[engine] = measure_apart(name, engine, path, args.seed, seconds)
    return {
        "suite": suite,
        "small": workload.max_rows == 1000,
        "baseline": workload.baseline,
        "input_mib": size / 2**20,
        "engines": figures,
    }


def time_cap(engine: str, figures: dict[str, Figures], seconds: float) -> float:
    """A peer's second way to do a job is stopped once it has clearly lost to its first."""
    rivals = [other for other in PEERS if other != engine and library(other) == library(engine)]
    times = [figures[other]["first_ms"] for other in rivals if "ms" in figures.get(other, {})]
    return min([seconds, *(max(1, 2 * ms / 1e3) for ms in times)])


def describe(name: str, row: Row) -> str:
    lines, peers = [name], []
    for engine, figures in row["engines"].items():
        if engine in PEERS:
            peers.append(f"{engine} {milliseconds(figures)}")
        elif "ms" in figures:
            lines.append(
                f"  {engine:<19}{milliseconds(figures):>8} ms, first {figures['first_ms']:7.1f},"
                f"{figures['peak_mib']:5.0f} MiB  {speed_up(row, engine, PEERS) or ''}"
            )
    lines += [f"  {', '.join(peers)}"] if peers else []
    return "\n".join(lines + [f"  FAULT {fault}" for fault in faults(row)])


def machine() -> str:
    model = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    libraries = ", ".join(f"{name} {version(name)}" for name in ("duckdb", "polars", "pandas"))
    return (
        f"{model.partition(': ')[2] or platform.machine()}, {len(os.sched_getaffinity(0))} cores; "
        f"Python {platform.python_version()}, pivotry {pv.__version__}, {libraries}"
    )


def main() -> int:
    args = parse_arguments()
    if args.list:
        print("\n".join(f"{suite:<10}{name}" for suite, name, _ in chosen(args)))
        return 0
    rows: dict[str, Row] = {}
    record: dict[str, Any] = {"machine": machine(), "rows": args.rows, "seed": args.seed}
    kept = args.earlier["workloads"] if args.earlier else {}
    print(record["machine"])
    with tempfile.TemporaryDirectory() as folder:
        for suite, name, workload in chosen(args):
            rows[name] = run(suite, name, workload, Path(folder, "input.arrow"), args)
            print(describe(name, rows[name]), flush=True)
            if args.json:
                args.json.write_text(json.dumps(record | {"workloads": kept | rows}, indent=1))
    print(f"\n{summary(rows)}")
    return int(any(map(faults, rows.values())))


if __name__ == "__main__":
    sys.exit(main())
