"""`crosstab`: a pivot table of loose arrays."""

from collections.abc import Hashable, Sequence
from functools import reduce
from typing import Any, Literal

import pandas as pd

from pivotry._errors import SpecError
from pivotry.pandas._dtypes import FLOAT64, in_family, values_of
from pivotry.pandas._keys import Key
from pivotry.pandas._pivot_table import tabulate, total_name


def crosstab(
    index: Any,
    columns: Any,
    values: Any = None,
    rownames: Sequence[Hashable] | None = None,
    colnames: Sequence[Hashable] | None = None,
    aggfunc: Any = None,
    margins: bool = False,
    margins_name: Hashable = "All",
    dropna: bool = True,
    normalize: bool | Literal[0, 1, "all", "index", "columns"] = False,
) -> pd.DataFrame:
    """Count, or aggregate, each combination of factors, as `pandas.crosstab` does.

    Args:
        index: The array, or list of arrays, whose values go down. Series are aligned on the
            index labels that they all have.
        columns: The array, or list of arrays, whose values go across.
        values: An array to aggregate with `aggfunc`, instead of counting.
        rownames: A name for each array of `index`. By default, those of the Series.
        colnames: A name for each array of `columns`.
        aggfunc: As in `pivot_table`.
        margins: Add a last row and column of totals.
        margins_name: The label of the totals.
        dropna: Leave out missing keys and the categories that no row has.
        normalize: Divide by the sum of everything (`True` or `"all"`), of each row (`"index"`
            or 0) or of each column (`"columns"` or 1).

    Examples:
        >>> from pivotry.pandas import crosstab
        >>> crosstab(["a", "a", "b"], ["x", "y", "y"], normalize="index").to_dict("index")
        {'a': {'x': 0.5, 'y': 0.5}, 'b': {'x': 0.0, 'y': 1.0}}
    """
    if values is None and aggfunc is not None:
        raise SpecError("aggfunc cannot be used without values.")
    if values is not None and aggfunc is None:
        raise SpecError("values cannot be used without an aggfunc.")
    over = None if normalize is False else _direction(normalize, margins)
    down, across = _factors(index), _factors(columns)
    names = [*_names(down, rownames, "row"), *_names(across, colnames, "col")]
    data = _aligned([*down, *across], values)
    table: pd.DataFrame = tabulate(
        [Key.of(name, values_of(data[position])) for position, name in enumerate(names)],
        len(down),
        data[[len(names)]] if values is not None else data[[0]],
        is_labelled=False,
        aggfunc="size" if values is None else aggfunc,
        fill_value=0 if values is None else None,
        margins_name=total_name(margins, margins_name),
        dropna=dropna,
        observed=dropna,
        sort=True,
        options={},
    )
    return table if over is None else _normalized(table, over, margins and not table.empty)


def _factors(given: Any) -> list[Any]:
    is_nested = isinstance(given, list | tuple) and all(map(pd.api.types.is_list_like, given))
    return list(given) if is_nested and given else [given]


def _names(factors: list[Any], given: Sequence[Hashable] | None, side: str) -> list[Hashable]:
    if given is None:
        own = [factor.name if isinstance(factor, pd.Series) else None for factor in factors]
        return [f"{side}_{i}" if name is None else name for i, name in enumerate(own)]
    if len(given) != len(factors):
        raise SpecError(f"{side}names has {len(given)} names for {len(factors)} arrays")
    return list(given)


def _aligned(factors: list[Any], values: Any) -> pd.DataFrame:
    indexes = [factor.index for factor in factors if isinstance(factor, pd.Series)]
    common = (
        reduce(lambda a, b: a if a.equals(b) else a.intersection(b), indexes) if indexes else None
    )
    arrays = factors if values is None else [*factors, values]
    return pd.DataFrame(dict(enumerate(arrays)), index=common, copy=False)


def _direction(normalize: object, margins: object) -> str:
    if not isinstance(margins, bool):
        raise SpecError(f"Not a valid margins argument: {margins!r}; use True or False")
    if normalize is True:
        return "all"
    for name, number in (("all", "all"), ("index", 0), ("columns", 1)):
        if normalize in (name, number):
            return name
    raise SpecError(
        f"Not a valid normalize argument: {normalize!r}; use 'all', 'index' or 'columns'"
    )


def _normalized(table: pd.DataFrame, over: str, has_margins: bool) -> pd.DataFrame:
    if any(dtype.kind in "mM" for dtype in table.dtypes):
        raise SpecError("normalize needs numbers, not times; convert values to seconds first")
    # As floats from the start, so that no sum of integers can wrap.
    table = table.astype(in_family(FLOAT64, next(iter(table.dtypes), FLOAT64)))
    if over == "all" and has_margins:
        for part in ((slice(-1), slice(-1)), (slice(-1), [-1]), ([-1], slice(-1))):
            table.iloc[part] = _shares(table.iloc[part], over)
        table.iloc[-1, -1] = 1
        return table
    if has_margins:
        table = table.iloc[:, :-1] if over == "index" else table.iloc[:-1]
    return _shares(table, over)


def _shares(table: pd.DataFrame, over: str) -> pd.DataFrame:
    if over == "index":
        return table.div(table.sum(axis="columns"), axis="index").fillna(0)
    return (table / (table.sum() if over == "columns" else table.sum().sum())).fillna(0)
