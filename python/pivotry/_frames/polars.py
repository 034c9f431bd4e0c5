"""polars' frames, in and out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import polars as pl
import pyarrow as pa

from pivotry._errors import PivotryError, SpecError
from pivotry._frames.arrow import ArrowFrame
from pivotry._frames.base import Frame, Output, blame_column
from pivotry._frames.streams import StreamFrame
from pivotry._native import Data, from_polars, renumber, to_polars

_MANY_ROWS = 70_000
_SHORT_CHUNK = 8000
_NEWEST = pl.CompatLevel.newest()


class PolarsFrame(Frame):
    kind = "polars"

    def __init__(self, frame: pl.DataFrame) -> None:
        self._frame = frame
        self._data: Data | None = None
        self.names, self.rows = frame.columns, frame.height

    def take(self, positions: Sequence[int]) -> Frame:
        if not positions:
            return _rows_only(self._frame.height)
        return PolarsFrame(pl.DataFrame([self._frame.to_series(at) for at in positions]))

    def carrying(self, positions: Iterable[int]) -> Frame:
        columns = map(self._frame.to_series, positions)
        encoded = [c for c in columns if isinstance(c.dtype, (pl.Categorical, pl.Enum))]
        return _NumberedFrame(self._frame, encoded) if encoded else self

    def source(self) -> Data:
        if self._data is None:
            self._data = self._convert()
        return self._data

    def _convert(self) -> Data:
        frame = self._frame
        types = set(map(type, frame.dtypes))
        if pl.Object in types:
            name = next(name for name, dtype in frame.schema.items() if dtype == pl.Object)
            raise SpecError(f'column "{name}" holds Python objects. Cast it, or leave it out')
        if not types.isdisjoint((pl.Struct, pl.Array, pl.List)) and pl.__version__.startswith("1."):
            frame = frame[pl.int_range(frame.height, eager=True)]  # slices of these export wrongly
        recodes = frame.height >= _MANY_ROWS and pl.Categorical in types
        try:
            # The direct way copies several chunks into one, which pays if they are short.
            if frame.width and not recodes and not _has_long_chunks(frame):
                return from_polars(frame)
        except PivotryError:
            pass  # pyarrow takes more of polars' layouts, such as its null columns
        try:
            return from_polars(_with_own_dictionaries(frame) if recodes else _to_arrow(frame))
        except (pa.ArrowException, PivotryError):
            columns = ((column.name, column.dtype, column.to_frame()) for column in frame)
            blame_column(
                columns, lambda one: from_polars(_to_arrow(one)), "Cast it, or leave it out"
            )
            raise


class _NumberedFrame(PolarsFrame):
    """Row numbers stand in for categoricals, whose text polars would hash for each row."""

    def __init__(self, frame: pl.DataFrame, encoded: list[pl.Series]) -> None:
        numbers = pl.int_range(frame.height, dtype=pl.get_index_type(), eager=True)
        super().__init__(_replaced(frame, (numbers.alias(column.name) for column in encoded)))
        self._encoded = encoded

    def deliver(self, result: Data, output: Output | None = None, *, lazy: bool = False) -> Any:
        frame = to_polars_frame(result)
        gathered = (column.gather(frame.get_column(column.name)) for column in self._encoded)
        return _replaced(frame, gathered)


def _replaced(frame: pl.DataFrame, columns: Iterable[pl.Series]) -> pl.DataFrame:
    """As `with_columns`, which would plan a query."""
    frame = frame.clone()
    for column in columns:
        frame.replace_column(frame.get_column_index(column.name), column)
    return frame


def _has_long_chunks(frame: pl.DataFrame) -> bool:
    return 1 < frame.n_chunks() <= frame.height // _SHORT_CHUNK


def _to_arrow(frame: pl.DataFrame) -> pa.Table:
    return frame.to_arrow(compat_level=_NEWEST)


def _with_own_dictionaries(frame: pl.DataFrame) -> pa.Table:
    """polars would hash each row of a categorical, to find which of its shared categories occur."""
    columns = [column for column in frame if column.dtype == pl.Categorical]
    table = _to_arrow(_replaced(frame, (column.to_physical() for column in columns)))
    for column in columns:
        at = frame.get_column_index(column.name)
        codes, first_rows = (
            part.to_pyarrow()[0] for part in renumber(from_polars(table.select([at])))
        )
        used = column.gather(pl.Series(first_rows)).cast(pl.String).rechunk()
        field: Any = _to_arrow(column.clear().to_frame()).field(0)
        entries: Any = used.to_arrow(compat_level=_NEWEST)
        chunks: Any = codes.cast(field.type.index_type).chunks
        encoded: Any = [
            pa.DictionaryArray.from_arrays(chunk, entries, safe=False) for chunk in chunks
        ]
        table = table.set_column(at, field, pa.chunked_array(encoded, field.type))
    return table


def wrap_polars(frame: pl.DataFrame | pl.LazyFrame) -> Frame:
    if isinstance(frame, pl.DataFrame):
        return PolarsFrame(frame)

    def scan(positions: list[int]) -> Iterator[Frame]:
        if not positions:
            return iter([_rows_only(frame.select(pl.len()).collect().item())])
        return map(PolarsFrame, frame.select(pl.nth(positions)).collect_batches())

    return StreamFrame("polars", PolarsFrame(pl.DataFrame(schema=frame.collect_schema())), scan)


def _rows_only(rows: int) -> Frame:
    """A frame without columns, whose height polars would not pass on."""
    frame = ArrowFrame(pa.table({"": pa.nulls(rows)}).select([]))
    frame.kind = "polars"
    return frame


def to_polars_frame(result: Data) -> pl.DataFrame:
    data = to_polars(result)
    try:
        return pl.DataFrame(data)
    except (ValueError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        table = data.to_pyarrow()
        columns = ((f.name, f.type, table.select([at])) for at, f in enumerate(table.schema))
        blame_column(columns, pl.DataFrame, 'Cast it, or ask for output="arrow"')
        raise
