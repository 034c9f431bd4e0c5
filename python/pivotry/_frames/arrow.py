"""pyarrow's tables and record batches."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from pivotry._errors import PivotryError
from pivotry._frames.base import Frame, blame_column
from pivotry._native import Data

_TEXT = (pa.string(), pa.large_string())
_WIDE = {
    wide.id for wide in (pa.decimal128(1), pa.decimal256(1), pa.string_view(), pa.binary_view())
}
_SHORT_CHUNK = 500
"""Chunks of fewer rows cost less to copy than to hand over one by one."""


class ArrowFrame(Frame):
    def __init__(self, table: pa.Table | pa.RecordBatch) -> None:
        self._table = table
        self._data: Data | None = None
        self.names, self.rows = table.schema.names, table.num_rows

    def take(self, positions: Sequence[int]) -> Frame:
        return ArrowFrame(self._table.select(list(positions)))

    def source(self) -> Data:
        if self._data is None:
            self._data = from_arrow(self._table, self.names)
        return self._data


def from_arrow(table: pa.Table | pa.RecordBatch, names: Sequence[str]) -> Data:
    # What describes the input as a whole, such as pandas' layout of it, is untrue of the result.
    # Without columns it does no harm, and pyarrow would lose the row count in dropping it.
    if table.schema.metadata and table.num_columns:
        table = table.replace_schema_metadata()
    if isinstance(table, pa.Table) and _is_splintered(table):
        with suppress(pa.ArrowException):  # as when the dictionaries overflow their keys
            table = table.combine_chunks()
    table = _with_aligned_slices(table)
    try:
        return Data.from_table(table, names)
    except PivotryError:
        blame_column(
            ((name, table.field(at).type, table.select([at])) for at, name in enumerate(names)),
            lambda column: Data.from_table(column, [""]),
            "Cast it, or leave it out",
        )
        raise


def _with_aligned_slices(table: pa.Table | pa.RecordBatch) -> pa.Table | pa.RecordBatch:
    """Rust needs 16-byte values aligned, which an IPC file's are not, and would copy each slice's
    buffer from its very start."""
    last = table.column(-1) if table.num_columns else None
    if not (last.num_chunks > 1 if isinstance(last, pa.ChunkedArray) else last and last.offset):
        return table
    for at, field in enumerate(table.schema):
        if field.type.id in _WIDE:
            column: Any = table.column(at)
            is_chunked = isinstance(column, pa.ChunkedArray)
            chunks = list(map(_aligned, column.chunks if is_chunked else [column]))
            column = pa.chunked_array(chunks, field.type) if is_chunked else chunks[0]
            table = table.set_column(at, field, column)
    return table


def _aligned(array: pa.Array[Any]) -> pa.Array[Any]:
    values = array.buffers()[1]
    is_misaligned = array.offset > 0 and values is not None and values.address % 16 > 0
    return pa.concat_arrays([array]) if is_misaligned else array


def _is_splintered(table: pa.Table) -> bool:
    chunks = table.column(-1).num_chunks if table.num_columns else 0
    is_short = chunks > 1 and table.num_rows < chunks * _SHORT_CHUNK
    return is_short and all(map(_joins_exactly, table.schema.types))


def _joins_exactly(data_type: pa.DataType) -> bool:
    # pyarrow joins dictionaries by comparing their entries, and takes -0.0 for 0.0.
    if isinstance(data_type, pa.DictionaryType):
        return data_type.value_type in _TEXT
    return pa.types.is_primitive(data_type) or pa.types.is_decimal(data_type) or data_type in _TEXT
