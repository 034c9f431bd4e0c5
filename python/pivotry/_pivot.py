"""`pivot`: long to wide."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from pivotry import _native
from pivotry._options import (
    Agg,
    Axes,
    Columns,
    Keys,
    Limits,
    Names,
    Normalize,
    Options,
    PivotOutput,
    RunOptions,
    Unlisted,
)
from pivotry._run import transform

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

    from pivotry._sparse import Sparse


class _Options(Options, RunOptions):
    pass


@overload
def pivot(
    data: object, on: Columns = None, *, output: Literal["arrow"], **options: Unpack[_Options]
) -> pa.Table: ...
@overload
def pivot(
    data: object, on: Columns = None, *, output: Literal["pandas"], **options: Unpack[_Options]
) -> pd.DataFrame: ...
@overload
def pivot(
    data: object, on: Columns = None, *, output: Literal["polars"], **options: Unpack[_Options]
) -> pl.DataFrame: ...
@overload
def pivot(
    data: object, on: Columns = None, *, output: Literal["stream"], **options: Unpack[_Options]
) -> pa.RecordBatchReader: ...
@overload
def pivot(
    data: object, on: Columns = None, *, output: Literal["sparse"], **options: Unpack[_Options]
) -> Sparse: ...
@overload
def pivot(
    data: pd.DataFrame, on: Columns = None, *, output: None = None, **options: Unpack[_Options]
) -> pd.DataFrame: ...
@overload
def pivot(
    data: pl.DataFrame | pl.LazyFrame,
    on: Columns = None,
    *,
    output: None = None,
    **options: Unpack[_Options],
) -> pl.DataFrame: ...
@overload
def pivot(
    data: pa.Table | pa.RecordBatch | pa.RecordBatchReader,
    on: Columns = None,
    *,
    output: None = None,
    **options: Unpack[_Options],
) -> pa.Table: ...
@overload
def pivot(
    data: object,
    on: Columns = None,
    *,
    output: PivotOutput | None = None,
    **options: Unpack[_Options],
) -> Any: ...
def pivot(
    data: object,
    on: Columns = None,
    *,
    index: Columns = None,
    values: Columns = None,
    agg: Agg | None = None,
    on_columns: Keys | None = None,
    unlisted: Unlisted | None = None,
    fill: object = None,
    sort: Axes = "columns",
    names: Names | None = None,
    totals: Axes = False,
    subtotals: bool = False,
    normalize: Normalize | None = None,
    extra_names: Mapping[str, str] | None = None,
    limits: Limits | None = None,
    progress: bool | None = None,
    output: PivotOutput | None = None,
) -> Any:
    """Reshape long data to wide: a row for each `index` key, a column for each key of `on`.

    Args:
        data: A pyarrow, pandas, polars or Dask table, or any Arrow stream.
        on: The columns whose values become columns: a name, an `expr`, a list of them, or `top`.
        index: The columns that identify a row. By default, all that the call does not use.
        values: The columns that fill the cells. By default, all but `on` and `index`.
        agg: What combines the rows of a cell: a name such as `"sum"`, a list of names, or a dict
            from a measure's name to SQL. Without it, two rows for one cell are an error.
        on_columns: The keys to make columns of, in order. A dict gives them labels, and may hold
            predicates. By default, the keys are those in the data.
        unlisted: For a row that matches no listed column: `"ignore"` (the default; its index key
            still gets a row), `"drop"`, `"error"` or `"other"`.
        fill: Replaces null cells.
        sort: Sorts `"columns"`, `"rows"`, both (`True`) or neither (`False`) by value. What is
            not sorted comes in the order first seen.
        names: Column names, as a template over `{label}`, `{measure}`, `{value}` and `{agg}`, or
            a function of the key (a tuple) and the measure's name.
        totals: Adds total `"columns"`, a total row (`"rows"`), or both (`True`).
        subtotals: Adds a row after each group of each leading part of `index`.
        normalize: Divides each cell by the total of `"all"`, its row (`"index"`) or its column
            (`"columns"`).
        extra_names: New names for the added columns `other`, `Total` and `level`.
        limits: How large the pivot may grow.
        progress: Whether to show a bar. By default, once the call has run for two seconds.
        output: `"arrow"`, `"pandas"`, `"polars"`, `"stream"` or `"sparse"`. By default, the kind
            of `data`.

    >>> import pyarrow as pa, pivotry as pv
    >>> sales = pa.table({"shop": ["a", "a", "b"], "year": [2024, 2025, 2025], "sold": [3, 4, 5]})
    >>> pv.pivot(sales, "year", index="shop", values="sold", agg="sum").to_pylist()
    [{'shop': 'a', '2024': 3, '2025': 4}, {'shop': 'b', '2024': None, '2025': 5}]
    """
    options = {
        "on": _columns(on, data),
        "index": _columns(index, data),
        "values": _columns(values, data),
        "agg": agg,
        "on_columns": on_columns,
        "unlisted": unlisted,
        "fill": fill,
        "sort": sort,
        "names": names,
        "totals": totals,
        "subtotals": subtotals,
        "normalize": normalize,
        "extra_names": extra_names,
    }
    return transform(_native.Spec(options), data, limits, progress, output)


def _columns(given: Columns, data: Any) -> Columns:
    """A tuple is a list of columns, unless it is the label that pandas has for one."""
    if isinstance(given, tuple) and (pandas := sys.modules.get("pandas")):
        labels = list(data.columns) if isinstance(data, pandas.DataFrame) else []
        return [given] if given in labels else given
    return given
