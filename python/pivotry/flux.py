"""InfluxDB's `pivot()`, for the tables that a Flux query returns."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, overload

from pivotry import _native
from pivotry._errors import SpecError
from pivotry._frames import Frame, column_name, wrap

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

__all__ = ["pivot"]

_Key: TypeAlias = Hashable | Iterable[Hashable]


@overload
def pivot(
    tables: pd.DataFrame | Sequence[pd.DataFrame],
    *,
    row_key: _Key,
    column_key: _Key,
    value_column: Hashable,
    group_key: _Key = (),
) -> list[pd.DataFrame]: ...
@overload
def pivot(
    tables: pl.DataFrame | pl.LazyFrame | Sequence[pl.DataFrame | pl.LazyFrame],
    *,
    row_key: _Key,
    column_key: _Key,
    value_column: Hashable,
    group_key: _Key = (),
) -> list[pl.DataFrame]: ...
@overload
def pivot(
    tables: pa.Table | pa.RecordBatch | Sequence[pa.Table | pa.RecordBatch],
    *,
    row_key: _Key,
    column_key: _Key,
    value_column: Hashable,
    group_key: _Key = (),
) -> list[pa.Table]: ...
@overload
def pivot(
    tables: object, *, row_key: _Key, column_key: _Key, value_column: Hashable, group_key: _Key = ()
) -> list[Any]: ...
def pivot(
    tables: object, *, row_key: _Key, column_key: _Key, value_column: Hashable, group_key: _Key = ()
) -> list[Any]:
    """Give each series a column, with one result for each value of the remaining group key.

    Args:
        tables: One frame, or a list or iterator of frames whose value columns may differ in type.
        row_key: The columns that identify a row of a result.
        column_key: The columns whose values, joined by `_`, name a column of a result.
        value_column: The column that fills the cells. The last row for a cell wins.
        group_key: The input's group key. Less `column_key` and `value_column`, it separates the
            results.

    Returns:
        Frames of the first input's kind, in first-seen order.

    Raises:
        SpecError: A column is missing or in both keys, two columns would have one name, or one
            column would have two types.

    Examples:
        >>> import pyarrow as pa
        >>> from pivotry import flux
        >>> points = pa.table({"_time": [1, 1], "_field": ["cpu", "mem"], "_value": [0.5, 0.25]})
        >>> [wide] = flux.pivot(points, row_key="_time", column_key="_field", value_column="_value")
        >>> wide.to_pydict()
        {'_time': [1], 'cpu': [0.5], 'mem': [0.25]}
    """
    rows, columns, groups = _names(row_key), _names(column_key), _names(group_key)
    value = column_name(value_column)
    used = list(_frames(tables, [*rows, *columns, value, *groups]))
    sources = [frame.lend(used[0].kind) for frame in used]
    shared, spans = _native.flux_pivot(sources, rows, columns, value, groups)
    results = [used[0].deliver(data) for data in shared]
    if len(results) == len(spans):
        return [results[at] for at, _, _ in spans]
    cut = _cut_pandas if used[0].kind == "pandas" else _cut
    return [cut(results[at], start, stop) for at, start, stop in spans]


def _frames(tables: object, names: list[str]) -> Iterator[Frame]:
    """The columns of these names in each of `tables`."""
    is_stream = hasattr(tables, "__arrow_c_stream__")
    if is_stream or not isinstance(tables, list | tuple | Iterator):
        tables = [tables]
    for at, frame in enumerate(map(wrap, tables)):
        # InfluxDB's client answers a query that finds nothing with a frame without columns.
        if not frame.names:
            continue
        try:
            yield frame.select(names)
        except SpecError as error:
            raise SpecError(f"in tables[{at}], {error}" if at else str(error)) from None


def _names(key: Any) -> list[str]:
    is_list = isinstance(key, Iterable) and not isinstance(key, str)
    return [column_name(label) for label in key] if is_list else [column_name(key)]


def _cut(frame: pa.Table | pl.DataFrame, start: int, stop: int) -> Any:
    return frame.slice(start, stop - start)


def _cut_pandas(frame: pd.DataFrame, start: int, stop: int) -> pd.DataFrame:
    part = frame.iloc[start:stop]
    part.index = frame.index[: stop - start]
    return part
