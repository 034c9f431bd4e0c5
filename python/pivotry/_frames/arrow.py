"""pyarrow's tables and record batches."""

from __future__ import annotations

from collections.abc import Sequence

import pyarrow as pa

from pivotry._errors import PivotryError
from pivotry._frames.base import Frame, blame_column
from pivotry._native import Data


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
    try:
        return Data.from_table(table, names)
    except PivotryError:
        blame_column(
            ((name, table.field(at).type, table.select([at])) for at, name in enumerate(names)),
            lambda column: Data.from_table(column, [""]),
            "Cast it, or leave it out",
        )
        raise
