"""The engines, and how each gets an input in its own format, which is not timed."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa


def to_pandas(table: pa.Table) -> pd.DataFrame:
    """No column holds Python objects, which would slow pandas down."""

    def dtype(data_type: pa.DataType) -> Any:
        if pa.types.is_decimal(data_type):
            return pd.ArrowDtype(data_type)
        has_nulls = data_type == pa.bool_() and any(column.null_count for column in table.columns)
        return pd.BooleanDtype() if has_nulls else None

    return table.combine_chunks().to_pandas(date_as_object=False, types_mapper=dtype)


def to_polars(table: pa.Table) -> pl.DataFrame:
    return pl.DataFrame(table.combine_chunks())


def to_duckdb(table: pa.Table) -> Any:
    import duckdb  # It starts threads, so the process that forks the runs must not import it.

    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    connection.from_arrow(table).create("t")
    return connection


def on_one_thread(table: pa.Table) -> pa.Table:
    os.environ["PIVOTRY_MAX_THREADS"] = "1"
    return table


LOADERS: dict[str, Callable[[pa.Table], Any]] = {
    "pivotry": lambda table: table,
    "pivotry_pandas": to_pandas,
    "pivotry_polars": to_polars,
    "pivotry_sql": lambda table: table,
    "pivotry_1_thread": on_one_thread,
    "pivotry_contiguous": lambda table: table,
    "duckdb": to_duckdb,
    "polars": to_polars,
    "polars_grouped": to_polars,
    "polars_split": to_polars,
    "pandas": to_pandas,
    "pandas_split": to_pandas,
    "pandas_stacked": to_pandas,
}
OURS = [engine for engine in LOADERS if engine.startswith("pivotry")]
PEERS = [engine for engine in LOADERS if engine not in OURS]


def library(engine: str) -> str:
    return engine.partition("_")[0]
