"""pyarrow's tables and record batches."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any

import pyarrow as pa

from pivotry._errors import PivotryError
from pivotry._frames.base import Frame, blame_column
from pivotry._native import Data

_TEXT = (pa.string(), pa.large_string())
_ARRAY_CELLS, _BATCH_CELLS = 500, 3000
"""Handing over an array, and a batch of them, costs as much as copying so many values."""
_MANY_CHUNKS = 32
"""From so many on, columns are handed over side by side."""


class ArrowFrame(Frame):
    def __init__(self, table: pa.Table | pa.RecordBatch) -> None:
        # A batch's own way to export itself takes twice as long.
        self._table = table if isinstance(table, pa.Table) else pa.Table.from_batches([table])
        self._data: Data | None = None
        self.names, self.rows = table.schema.names, table.num_rows

    def take(self, positions: Sequence[int]) -> Frame:
        return ArrowFrame(self._table.select(list(positions)))

    def source(self) -> Data:
        if self._data is None:
            self._data = from_arrow(self._table, self.names)
        return self._data


def from_arrow(table: pa.Table, names: Sequence[str]) -> Data:
    # What describes the input as a whole, such as pandas' layout of it, is untrue of the result.
    # Without columns it does no harm, and pyarrow would lose the row count in dropping it.
    if table.schema.metadata and table.num_columns:
        table = table.replace_schema_metadata()
    chunks = table.column(-1).num_chunks if names else 1
    if chunks > 1 and _is_splintered(table, chunks):
        with suppress(pa.ArrowException):  # as when the dictionaries overflow their keys
            table = table.combine_chunks()
            chunks = 1
    try:
        return Data.from_table(table, names, _aligned, chunks >= _MANY_CHUNKS)
    except PivotryError:
        blame_column(
            ((name, table.field(at).type, table.select([at])) for at, name in enumerate(names)),
            lambda column: Data.from_table(column, [""]),
            "Cast it, or leave it out",
        )
        raise


def _aligned(table: pa.Table, columns: list[int]) -> pa.Table:
    """The table with a copy of each chunk of these columns that is not aligned to 16 bytes."""
    for at in columns:
        chunks: list[Any] = table.column(at).chunks
        if any(map(_is_misaligned, chunks)):
            chunks = [pa.concat_arrays([c]) if _is_misaligned(c) else c for c in chunks]
            table = table.set_column(at, table.field(at), pa.chunked_array(chunks))
    return table


def _is_misaligned(array: pa.Array[Any]) -> bool:
    buffers = array.buffers()[1 : None if array.type.num_fields else 2]
    return any(buffer is not None and buffer.address % 16 for buffer in buffers)


def _is_splintered(table: pa.Table, chunks: int) -> bool:
    is_short = table.num_rows < chunks * (_ARRAY_CELLS + _BATCH_CELLS / table.num_columns)
    return is_short and all(_joins_exactly(kind) for kind, _ in groupby(table.schema.types))


def _joins_exactly(data_type: pa.DataType) -> bool:
    # pyarrow joins dictionaries by comparing their entries, and takes -0.0 for 0.0.
    if isinstance(data_type, pa.DictionaryType):
        return data_type.value_type in _TEXT
    return pa.types.is_primitive(data_type) or pa.types.is_decimal(data_type) or data_type in _TEXT
