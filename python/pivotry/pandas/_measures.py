"""What an `aggfunc` makes of one column: SQL for the engine, or a function of each cell's rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pivotry._errors import SpecError
from pivotry.pandas._column import (
    Arrow,
    Column,
    Mask,
    arrow_type,
    extremes,
    from_positions,
    is_native,
    to_positions,
)
from pivotry.pandas._dtypes import (
    FLOAT64,
    INT64,
    Dtype,
    holds_range,
    in_family,
    number_type,
    values_of,
)
from pivotry.pandas._functions import apply, series_method
from pivotry.pandas._keys import Key


@dataclass(frozen=True)
class _Aggregate:
    sql: str
    kinds: str = ""  # the dtype kinds that the engine computes it for; empty for any
    empty: int | bool | None = None  # pandas' answer for no values, if it has one


_AGGREGATES = {
    "size": _Aggregate("count(*)", empty=0),
    "count": _Aggregate("count({})", empty=0),
    "nunique": _Aggregate("count(DISTINCT {})", empty=0),
    "first": _Aggregate("any_value({})"),
    "last": _Aggregate("last({})"),
    "sum": _Aggregate("sum({})", "biufm", empty=0),
    "mean": _Aggregate("avg({})", "biufmM"),
    "median": _Aggregate("median({})", "biufmM"),
    "min": _Aggregate("min({})", "biufmMU"),
    "max": _Aggregate("max({})", "biufmMU"),
    "var": _Aggregate("var_samp({})", "biuf"),
    "std": _Aggregate("stddev_samp({})", "biuf"),
    "any": _Aggregate("bool_or({})", "biuf", empty=False),
    "all": _Aggregate("bool_and({})", "biuf", empty=True),
}

_OBJECTS_FROM_OBJECTS = ("sum", "prod", "mean", "median", "min", "max")

# On a Series of numbers, these functions are those aggregates.
_SYNONYMS: list[tuple[Callable[..., Any], str]] = [
    (np.sum, "sum"),
    (np.mean, "mean"),
    (np.min, "min"),
    (np.max, "max"),
    (pd.Series.nunique, "nunique"),
]


@dataclass(frozen=True)
class Computed:
    """An aggregate that the engine has."""

    series: "pd.Series[Any]"
    name: str
    like_function: bool = False  # pandas narrows a function's integers to the values' dtype

    @cached_property
    def input(self) -> Column | None:
        if self.name == "size":
            return None
        values = values_of(self.series)
        if self.name == "nunique":
            return Column(Key.of(None, values).array, INT64)
        column = Column.of(values)
        if column.pool is values:
            positions = np.where(self.series.isna(), -1, np.arange(len(self.series)))
            return Column(from_positions(positions), column.dtype, values)
        return column

    def sql(self, column: str, conditions: list[str]) -> str:
        """An expression that is null for a cell without rows, as pandas leaves those missing."""
        aggregate = _AGGREGATES[self.name]
        has_nulls = self.input is not None and self.input.array.null_count > 0
        if has_nulls and self.name == "last":
            conditions = [*conditions, f"{column} IS NOT NULL"]
        call = filtered(aggregate.sql.format(column), conditions)
        if self.name in ("size", "count", "nunique") and not has_nulls:
            return f"nullif({call}, 0)"
        if aggregate.empty is None or not has_nulls:
            return call
        rows = filtered("count(*)", conditions)
        return f"CASE WHEN {rows} > 0 THEN coalesce({call}, {aggregate.empty}) END"

    def finish(self, cells: Arrow, empties: Mask | None) -> Column:
        """The engine's `cells` in pandas' dtype, with the aggregate of nothing at `empties`."""
        if self.input is not None and self.name in ("first", "last", "min", "max"):
            column = replace(self.input, array=cells.cast(self.input.array.type))
        else:
            dtype = self._dtype(cells)
            column = Column(cells.cast(arrow_type(dtype), safe=False), dtype)
        if empties is None or not empties.any():
            return column
        if (empty := _AGGREGATES[self.name].empty) is None:
            return column.widened()
        value = pa.scalar(empty).cast(column.array.type)
        return replace(column, array=pc.if_else(pa.array(empties), value, column.array))

    def _dtype(self, cells: Arrow) -> Dtype:
        dtype, name = self.series.dtype, self.name
        number = number_type(dtype)
        if name == "nunique" or (name == "size" and not self.like_function):
            return INT64
        if name in ("any", "all"):
            return in_family(np.dtype(bool), dtype)
        if name == "count" or (name == "size" and (number is None or number.kind in "bf")):
            return in_family(INT64, dtype)
        if number is None or number.kind == "f":
            return dtype
        if name not in ("size", "sum"):
            return in_family(FLOAT64, dtype)
        widest = np.dtype("uint64") if number.kind == "u" and name == "sum" else INT64
        if number.kind == "b" or number == widest:
            return in_family(widest, dtype)
        return dtype if holds_range(number, *extremes(cells)) else in_family(widest, dtype)


@dataclass(frozen=True)
class Called:
    """A Python function, called on the rows that the engine gathers for each cell."""

    series: "pd.Series[Any]"
    function: Callable[["pd.Series[Any]"], Any]
    gives_objects: bool = False

    def finish(self, cells: Arrow, empties: Mask | None) -> Column:
        """The function's results, given each cell's row numbers."""
        cells = cells.cast(pa.large_list(pa.int64()))
        sizes = np.asarray(pc.list_value_length(cells).fill_null(0))
        chosen = np.flatnonzero(sizes if empties is None else sizes + empties)
        rows = self.series.take(to_positions(pc.list_flatten(cells)))
        positions = np.full(len(sizes), -1)
        positions[chosen] = np.arange(len(chosen))
        return apply(self.function, rows, sizes[chosen], self.gives_objects).take(positions)


Measure = Computed | Called


def measure(series: "pd.Series[Any]", function: Any, options: dict[str, Any]) -> Measure:
    """`function` of `series`, by the engine if it has that aggregate for that dtype."""
    if isinstance(function, str):
        if not options and _engine_has(function, series):
            return Computed(series, function)
        gives_objects = series.dtype == object and function in _OBJECTS_FROM_OBJECTS
        return Called(series, series_method(series, function, options), gives_objects)
    if not callable(function):
        raise SpecError(
            f"aggfunc for {series.name!r} is {function!r}; "
            "pass a function, the name of one, or a list or dict of them"
        )
    if not options and (function is len or function is np.size):
        return Computed(series, "size", like_function=True)
    if not options and number_type(series.dtype) is not None:
        for synonym, name in _SYNONYMS:
            if function is synonym:
                return measure(series, name, options)
    return Called(series, partial(function, **options))


def filtered(call: str, conditions: list[str]) -> str:
    return f"{call} FILTER (WHERE {' AND '.join(conditions)})" if conditions else call


def _engine_has(name: str, series: "pd.Series[Any]") -> bool:
    if name not in _AGGREGATES:
        return False
    dtype, kinds = series.dtype, _AGGREGATES[name].kinds
    if isinstance(dtype, pd.CategoricalDtype) and name in ("min", "max"):
        return bool(dtype.ordered)
    if name == "sum" and dtype.kind == "m" and series.hasnans:
        return False  # SQL has no literal for a duration of zero
    kind = "U" if isinstance(dtype, pd.StringDtype) else dtype.kind
    return not kinds or (is_native(dtype) and kind in kinds)
