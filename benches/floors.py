"""What a workload costs before any reshaping: crossing the C interface, and moving its bytes."""

from __future__ import annotations

import argparse
import fnmatch
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa

from measure import best_of
from tables import markdown
from workloads import workloads

CALLS = 30


def bytes_per_ms(cores: int) -> float:
    """Read and written, when so many cores copy memory."""
    sources, targets = np.ones((2, cores, 2**24))
    with ThreadPoolExecutor(cores) as threads:
        _, ms = best_of(CALLS, lambda: list(threads.map(np.copyto, targets, sources)))
    return (sources.nbytes + targets.nbytes) / ms


def crossing_ms(table: pa.Table) -> float:
    """From pyarrow to pyarrow, with its chunks as they are or joined first, whichever is faster."""
    return min(
        best_of(CALLS, lambda f=f: pa.RecordBatchReader.from_stream(f(table)).read_all())[1]
        for f in (lambda table: table, pa.Table.combine_chunks)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", help="workloads of compare.py, or patterns")
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    cores, lines = len(os.sched_getaffinity(0)), []
    bandwidth, alone = bytes_per_ms(cores), bytes_per_ms(1)
    for name, workload in workloads(args.seed).items():
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in args.names):
            rows = min(args.rows, workload.max_rows or args.rows)
            table = workload.make(np.random.default_rng(args.seed), rows)
            call = workload.job.calls()["pivotry"]
            result, ms = best_of(CALLS, lambda call=call, table=table: call(table))
            moved = (table.get_total_buffer_size() + result.get_total_buffer_size()) / bandwidth
            times = ms, crossing_ms(table) + crossing_ms(result), moved
            lines.append([f"`{name}`", *(f"{ms:.3g}" for ms in times)])
    print(f"Memory moves {bandwidth / 1e6:.0f} GB/s, or {alone / 1e6:.0f} for one core.\n")
    print(markdown(["ms", "pivotry", "pyarrow to pyarrow", "input and result at that rate"], lines))


if __name__ == "__main__":
    main()
