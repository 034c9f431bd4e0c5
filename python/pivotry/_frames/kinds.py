"""Recognises a table's library without importing it."""

from __future__ import annotations

import sys
from typing import Any

import pyarrow as pa

from pivotry._frames import streams
from pivotry._frames.arrow import ArrowFrame
from pivotry._frames.base import Frame


def _is(data: object, module: str, name: str) -> bool:
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def is_dask(data: object) -> bool:
    return _is(data, "dask.dataframe", "DataFrame")


def wrap(data: Any) -> Frame:
    """The caller's table as a `Frame`. Wrap each input once, since this may open a stream."""
    if isinstance(data, (pa.Table, pa.RecordBatch)):
        return ArrowFrame(data)
    if _is(data, "pandas", "DataFrame"):
        from pivotry._frames.pandas_in import wrap_pandas

        return wrap_pandas(data)
    if _is(data, "polars", "DataFrame") or _is(data, "polars", "LazyFrame"):
        from pivotry._frames.polars import wrap_polars

        return wrap_polars(data)
    if isinstance(data, pa.RecordBatchReader):
        return streams.from_reader(data, "stream")
    if _is(data, "pyarrow.dataset", "Dataset"):
        return streams.from_dataset(data)
    if _is(data, "pyarrow.dataset", "Scanner"):
        return streams.from_reader(data.to_reader(), "arrow")
    if _is(data, "duckdb", "DuckDBPyRelation"):
        return streams.from_relation(data)
    try:
        return streams.from_reader(pa.RecordBatchReader.from_stream(data), "arrow")
    except (TypeError, pa.ArrowInvalid) as error:
        raise TypeError(
            "expected a table (pyarrow, pandas, polars, a DuckDB relation or anything with "
            f"__arrow_c_stream__), not {type(data).__module__}.{type(data).__qualname__}"
        ) from error
