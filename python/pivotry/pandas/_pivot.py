"""`pivot`: each cell is one row's value."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from pandas.api.extensions import no_default

from pivotry._errors import DuplicateCellError, SpecError
from pivotry.pandas._axis import Axis
from pivotry.pandas._column import Column, Positions, to_positions
from pivotry.pandas._dtypes import OBJECT, Values, exact_dtype, values_of
from pivotry.pandas._engine import Grid, run, source
from pivotry.pandas._frame import block, side_by_side
from pivotry.pandas._keys import Key, column


def pivot(
    data: pd.DataFrame, *, columns: Any, index: Any = no_default, values: Any = no_default
) -> pd.DataFrame:
    """Reshape `data` without aggregating, as `pandas.pivot` does.

    Args:
        data: The long frame.
        columns: The label, or labels, whose values become the columns.
        index: The label, or labels, whose values become the index. By default, `data`'s own.
        values: The label, or labels, of the cells. By default, all other columns. Unless it is
            one label, the result's columns have the labels as an outer level.

    Raises:
        DuplicateCellError: Two rows have the same index and columns. It is a `ValueError`.

    Examples:
        >>> import pandas as pd
        >>> from pivotry.pandas import pivot
        >>> long = pd.DataFrame({"day": [1, 1, 2], "city": ["b", "a", "a"], "rain": [5, 0, 2]})
        >>> pivot(long, index="day", columns="city", values="rain").to_dict("index")
        {1: {'a': 0.0, 'b': 5.0}, 2: {'a': 2.0, 'b': nan}}
    """
    down = [] if index is no_default else _labels(data, "index", index)
    across = _labels(data, "columns", columns)
    if not across:
        raise SpecError("columns is empty; give at least one label")
    rows = _keys(data, down) or _index_keys(data.index)
    outer, arrays = _values(data, values, [*down, *across])
    grid = _spread(rows, _keys(data, across), [Column.of(array) for array in arrays])
    height, width = len(grid.rows), len(grid.columns)
    wide = side_by_side([block(cells, height, width) for cells in grid.cells], height)
    wide.index = grid.rows.to_index()
    wide.columns = (grid.columns if outer is None else grid.columns.under(outer)).to_index()
    return wide


def _labels(data: pd.DataFrame, parameter: str, given: Any) -> list[Hashable]:
    is_one = not pd.api.types.is_list_like(given) or (
        isinstance(given, tuple) and given in data.columns
    )
    labels = [given] if is_one else list(given)
    if missing := [label for label in labels if label not in data.columns]:
        raise KeyError(
            f"The following '{parameter}' labels are not columns of the DataFrame: {missing}"
        )
    return labels


def _keys(data: pd.DataFrame, labels: list[Hashable]) -> list[Key]:
    series = [column(data, label) for label in labels]
    return [Key.of(one.name, values_of(one)) for one in series]


def _index_keys(index: "pd.Index[Any]") -> list[Key]:
    return [
        Key.of(name, values_of(index.get_level_values(level)))
        for level, name in enumerate(index.names)
    ]


def _values(
    data: pd.DataFrame, values: Any, used: list[Hashable]
) -> "tuple[pd.Index[Any] | None, list[Values]]":
    """The labels for an outer level of columns, if there is to be one, and the values."""
    if values is no_default:
        rest = data.drop(columns=used)
        return rest.columns, [values_of(series) for _, series in rest.items()]
    labels = [values] if isinstance(values, tuple) else _labels(data, "values", values)
    if isinstance(values, tuple) or not pd.api.types.is_list_like(values):
        return None, [_inferred(values_of(column(data, values)))]
    chosen = data[labels]
    return chosen.columns.set_names([None] * chosen.columns.nlevels), _of_one_dtype(chosen)


def _of_one_dtype(frame: pd.DataFrame) -> list[Values]:
    """pandas gives listed values the dtype of one NumPy array that has them all."""
    arrays = [values_of(series) for _, series in frame.items()]
    dtypes = {array.dtype for array in arrays}
    if len(dtypes) <= 1 and all(
        d == "str" or (isinstance(d, np.dtype) and d != OBJECT) for d in dtypes
    ):
        return arrays
    with np.errstate(invalid="ignore"):
        common = frame.to_numpy()
    # Beside integers, pandas would make an integer of a missing category.
    loses_gaps = common.dtype.kind in "iu" and frame.isna().to_numpy().any()
    if loses_gaps or exact_dtype(common.dtype, arrays) != common.dtype:
        return arrays
    return [_inferred(array) for array in common.T]


def _inferred(values: Values) -> Values:
    """Objects that are all text, or all times, in their own dtype."""
    return values_of(pd.Series(values, copy=False)) if values.dtype == OBJECT else values


def _spread(rows: list[Key], columns: list[Key], values: list[Column]) -> Grid:
    keys = [*rows, *columns]
    inputs = {f"v{i}": value.array for i, value in enumerate(values)}
    table = source(keys, inputs)
    down, across = range(len(rows)), range(len(rows), len(keys))
    # With several keys, pandas leaves the columns in the order that it meets them.
    is_sorted = len(columns) == 1
    measures = {"values": list(inputs)} if inputs else {"agg": {"rows": "count(*)"}}
    try:
        row_axis, column_axis, arrays = run(
            table, keys, down, across, is_sorted or "rows", **measures
        )
    except DuplicateCellError:
        raise _duplicate(keys) from None
    arrays = arrays or [value.array[:0] for value in values]
    cells = [replace(value, array=array) for value, array in zip(values, arrays, strict=False)]
    return Grid(row_axis, column_axis, cells).select(
        _order(row_axis, rows), _order(column_axis, columns) if is_sorted else None
    )


def _order(axis: Axis, keys: list[Key]) -> Positions | None:
    """pandas' order of a sorted `axis`, if it differs: missing keys come first, and a categorical
    with unused categories is in the order that its values are first seen."""
    ranks, differs = [], False
    for key, level, codes in zip(keys, axis.levels, axis.codes, strict=True):
        differs |= bool(key.array.null_count)
        if key.kind == "categories" and len(pd.unique(codes[codes >= 0])) < len(level):
            seen = to_positions(pc.unique(key.array).drop_null())
            rank = np.full(len(level) + 1, -1)
            rank[seen] = np.arange(len(seen))
            codes, differs = rank[codes], True
        ranks.append(codes)
    if len(keys) == 1 and differs and keys[0].domain is None:
        return np.roll(np.arange(len(axis)), 1)
    return np.lexsort(ranks[::-1]) if differs else None


def _duplicate(keys: list[Key]) -> DuplicateCellError:
    """The error in terms of the caller's own labels and values, which the engine has not seen."""
    every, none = range(len(keys)), range(0)
    cells, _, (counts,) = run(source(keys, {}), keys, every, none, False, agg={"n": "count(*)"})
    key = cells.take(np.flatnonzero(np.asarray(counts) > 1)[:1]).to_index().tolist()[0]
    names = ["index" if name is None else name for name in cells.names]
    where = ", ".join(f"{name}={value!r}" for name, value in zip(names, key, strict=True))
    return DuplicateCellError(
        f"Index contains duplicate entries, cannot reshape: several rows have {where}. "
        "Use pivot_table with an aggfunc to combine them"
    )
