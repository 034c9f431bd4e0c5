"""The peak memory of long streams, and the time to pivot Parquet files beside DuckDB and polars."""

from __future__ import annotations

import argparse
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds

import inputs
import pivotry as pv
from check import Fingerprint, agree, fingerprint
from measure import best_of, peak_mib
from workloads import workloads

BATCH_ROWS = 50_000
MEMORY_TARGET_MIB = 500
WORKLOADS = ["report", "sensors", "many_groups", "string_keys"]


def apart(function: Callable[..., Any], *arguments: object) -> Any:
    """In a new process, so that its peak memory and its caches are its own."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def repeated(table: pa.Table, times: int) -> pa.RecordBatchReader:
    """Each batch is a new copy, so that keeping batches would show."""
    [batch] = table.combine_chunks().to_batches()
    copies = (batch.copy_to(pa.default_cpu_memory_manager()) for _ in range(times))
    return pa.RecordBatchReader.from_batches(table.schema, copies)


def stream_pivot(batches: int) -> tuple[float, float, bool]:
    table = inputs.sales(np.random.default_rng(0), BATCH_ROWS)
    options = {"index": "store", "values": "amount"}
    wide, ms = best_of(1, lambda: pv.pivot(repeated(table, batches), "month", agg="sum", **options))
    peak = peak_mib()
    scaled = pl.DataFrame(table).with_columns(pl.col("amount") * batches)
    expected = scaled.pivot("month", aggregate_function="sum", **options).to_arrow()
    return ms, peak, agree(fingerprint(wide, ["store"]), fingerprint(expected, ["store"]))


def stream_unpivot(batches: int) -> tuple[float, float, bool]:
    table = inputs.grid(np.random.default_rng(0), 4 * BATCH_ROWS, 4)
    rows = total = checking = 0.0
    start = time.perf_counter()
    for batch in pv.unpivot(repeated(table, batches), index="id"):
        paused = time.perf_counter()
        rows, total = rows + len(batch), total + batch["value"].to_numpy().sum()
        checking += time.perf_counter() - paused
    ms, peak = (time.perf_counter() - start - checking) * 1e3, peak_mib()
    expected = batches * sum(column.to_numpy().sum() for column in table.drop_columns("id"))
    return ms, peak, rows == 4 * BATCH_ROWS * batches and bool(np.isclose(total, expected, 1e-9))


def from_parquet(
    name: str, library: str, folder: str, calls: int
) -> tuple[list[float], Fingerprint]:
    """The times to decode, to reshape what is decoded, and to do both in one call."""
    job: Any = workloads(0)[name].job
    used, files = [*job.index, job.on, job.value], f"{folder}/*.parquet"
    ways = [
        call for engine, call in job.calls().items() if engine in (library, f"{library}_grouped")
    ]
    if library == "pivotry":
        decode = partial(ds.dataset(folder).to_table, columns=used)
        wholes = [partial(job.pivotry, ds.dataset(folder))]
    elif library == "polars":
        decode = pl.scan_parquet(files).select(used).collect
        wholes = [lambda: job.polars(decode())]
        wholes += [partial(job.polars_grouped, pl.scan_parquet(files))] if job.aggs else []
    else:
        import duckdb

        lazy, loaded = duckdb.connect(), duckdb.connect()
        lazy.read_parquet(files).select(*used).create_view("t")
        loaded.read_parquet(files).select(*used).create_view("files")
        decode = partial(loaded.execute, "CREATE OR REPLACE TABLE t AS FROM files")
        wholes = [partial(ways[0], lazy)]
    decoded, decoding = best_of(calls, decode)
    reshaping = min(best_of(calls, partial(way, decoded))[1] for way in ways)
    result, whole = min((best_of(calls, call) for call in wholes), key=lambda timed: timed[1])
    return [decoding, reshaping, whole], fingerprint(job.tidy(result), job.keys)


def report_memory(rows: int) -> bool:
    print(f"| {rows:,} rows in | ms | peak process MiB |\n|---|--:|--:|")
    passed = True
    for name, run in ("pivot", stream_pivot), ("unpivot", stream_unpivot):
        ms, peak, is_right = apart(run, max(rows // BATCH_ROWS, 1))
        print(f"| {name} | {ms:,.0f} | {peak:,.0f} |" + " WRONG" * (not is_right))
        passed &= is_right and peak < MEMORY_TARGET_MIB
    return passed


def report_parquet(name: str, rows: int, calls: int) -> bool:
    table = workloads(0)[name].make(np.random.default_rng(0), rows)
    with tempfile.TemporaryDirectory() as folder:
        ds.write_dataset(
            table,
            folder,
            format="parquet",
            preserve_order=True,
            max_rows_per_file=2**21,
            min_rows_per_group=2**18,
            max_rows_per_group=2**18,
        )
        libraries = ["pivotry", "duckdb", "polars"]
        runs = {library: apart(from_parquet, name, library, folder, calls) for library in libraries}
    (*_, ours), our_result = runs["pivotry"]
    print(
        f"\n| {name} | decode, ms | reshape, ms | both, ms | against ours |\n|---|--:|--:|--:|--:|"
    )
    for library, (times, result) in runs.items():
        figures = " | ".join(f"{ms:,.0f}" for ms in times)
        verdict = " DIFFERS" * (not agree(result, our_result))
        print(f"| {library} | {figures} | {times[-1] / ours:.1f}x |{verdict}")
    return all(agree(result, our_result) for _, result in runs.values())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["memory", *WORKLOADS]
    parser.add_argument("names", nargs="*", default=names, help=", ".join(names))
    parser.add_argument("--stream-rows", type=int, default=200_000_000)
    parser.add_argument("--rows", type=int, default=10_000_000, help="in the Parquet files")
    parser.add_argument("--calls", type=int, default=3)
    options = parser.parse_args()
    passed = [
        report_memory(options.stream_rows)
        if name == "memory"
        else report_parquet(name, options.rows, options.calls)
        for name in options.names
    ]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
