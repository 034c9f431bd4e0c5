"""Recognises a table's library without importing it."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from pivotry._frames.base import Frame, Kind, column_name
from pivotry._native import Data


def _is(data: object, module: str, name: str) -> bool:
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def is_dask(data: object) -> bool:
    return _is(data, "dask.dataframe", "DataFrame")


class TableFrame(Frame):
    def __init__(self, table: Any, kind: Kind = "arrow") -> None:
        self._table, self.kind = table, kind
        self.names, self.rows = table.schema.names, table.num_rows

    def take(self, positions: Sequence[int]) -> Frame:
        return TableFrame(self._table.select(positions), self.kind)

    def source(self) -> Data:
        return Data.from_table(pa.table(self._table))


def wrap(data: Any) -> Frame:
    if isinstance(data, pa.Table | pa.RecordBatch):
        return TableFrame(data)
    if _is(data, "pandas", "DataFrame"):
        flat = data.rename(columns=column_name)
        return TableFrame(pa.Table.from_pandas(flat).replace_schema_metadata(), "pandas")
    if _is(data, "polars", "DataFrame") or _is(data, "polars", "LazyFrame"):
        return TableFrame(data.lazy().collect().to_arrow(), "polars")
    if hasattr(data, "__arrow_c_stream__"):
        return TableFrame(
            pa.table(data), "stream" if isinstance(data, pa.RecordBatchReader) else "arrow"
        )
    raise TypeError(f"expected a table, not {type(data).__name__}")
