"""Python functions as aggregates, and the dtype of what they return."""

import inspect
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pivotry._errors import PrecisionError, SpecError
from pivotry.pandas._column import Column, Positions
from pivotry.pandas._dtypes import (
    OBJECT,
    Dtype,
    Values,
    exact_dtype,
    holds_range,
    in_family,
    number_type,
    overflows,
    values_of,
)

# The reductions that a Series and pandas' group-by both have, under one name and meaning.
_SHARED = (
    *("all", "any", "count", "idxmax", "idxmin", "kurt", "max", "mean", "median", "min"),
    *("nunique", "prod", "quantile", "sem", "skew", "std", "sum", "var"),
)


def _at(position: int) -> Callable[..., Any]:
    def pick(cell: "pd.Series[Any]", *, min_count: int = 0, skipna: bool = True) -> Any:
        values = cell.dropna() if skipna else cell
        return values.iloc[position] if len(values) >= max(min_count, 1) else None

    return pick


_METHODS: dict[str, Callable[..., Any]] = {name: getattr(pd.Series, name) for name in _SHARED}
_METHODS |= {"first": _at(0), "last": _at(-1), "size": lambda cell: cell.size}


def series_method(
    series: "pd.Series[Any]", name: str, options: dict[str, Any]
) -> Callable[["pd.Series[Any]"], Any]:
    """The reduction called `name`, for a dtype or with options that the engine does not have."""
    if name not in _METHODS:
        known = ", ".join(sorted(_METHODS))
        raise SpecError(f"aggfunc={name!r} is not supported; pass a function or one of {known}")
    method = _METHODS[name]
    if unknown := options.keys() - inspect.signature(method).parameters.keys():
        raise SpecError(f"aggfunc={name!r} does not support {', '.join(sorted(unknown))}")
    if pd.api.types.is_list_like(options.get("q")):
        raise SpecError("q takes one quantile; for several, give aggfunc a function for each")
    number = number_type(series.dtype)
    may_wrap = name in ("sum", "prod") and number is not None and number.kind in "iu"

    def call(cell: "pd.Series[Any]") -> Any:
        try:
            result = method(cell, **options)
        except TypeError as error:
            raise TypeError(
                f"dtype '{series.dtype}' does not support operation '{name}'; "
                f"leave {series.name!r} out of values, or convert it"
            ) from error
        if may_wrap and pd.notna(result) and result != getattr(cell.astype(object), name)():
            raise PrecisionError(
                f"a {name} of {series.name!r} does not fit in 64 bits; convert it to float first"
            )
        return result

    return call


def apply(
    function: Callable[["pd.Series[Any]"], Any],
    rows: "pd.Series[Any]",
    sizes: Positions,
    as_objects: bool,
) -> Column:
    """`function` of each run of `rows`, whose lengths are `sizes`."""
    results = np.empty(len(sizes), OBJECT)
    slicer = rows.iloc
    for i, (start, stop) in enumerate(pairwise([0, *np.cumsum(sizes).tolist()])):
        results[i] = _as_cell(function(slicer[start:stop]))
    if as_objects:
        return Column.of(results)
    # Typed without the missing ones, which would make floats of integers.
    present = pd.notna(results)
    typed = Column.of(_typed(results[present], rows.dtype))
    return typed.take(np.where(present, np.cumsum(present) - 1, -1)).widened()


def _as_cell(result: object) -> object:
    """A Series, such as `mode` gives, stands for its values, or for its only one."""
    if not isinstance(result, pd.Series):
        return result
    return result.iloc[0] if len(result) == 1 else values_of(result)


def _typed(results: Values, source: Dtype) -> Values:
    """`results` in the dtype of the values that they came from, or else in their own."""
    number = number_type(source)
    if not len(results):
        return values_of(pd.Series([], dtype=source if number is None else "float64"))
    if number is None and not isinstance(source, np.dtype) and _all_belong(results, source):
        return pd.array(results, dtype=source)
    inferred = pd.Series(results, dtype=OBJECT).infer_objects()
    own = number_type(inferred.dtype)
    if own is None:
        return values_of(inferred)
    if own.kind == "f":
        integers = [result for result in results if pd.api.types.is_integer(result)]
        if exact_dtype(own, [np.array(integers)]) == OBJECT:
            return results
    if number is not None and _narrows(inferred, number):
        own = number
    return values_of(inferred.astype(in_family(own, source)))


def _all_belong(results: Values, dtype: Dtype) -> bool:
    if isinstance(dtype, pd.CategoricalDtype):
        return all(pd.api.types.is_hashable(r) and r in dtype.categories for r in results)
    return all(isinstance(result, dtype.type) for result in results)


def _narrows(results: "pd.Series[Any]", number: "np.dtype[Any]") -> bool:
    if results.dtype.kind in "iu" and number.kind in "iu":
        return holds_range(number, int(results.min()), int(results.max()))
    return results.dtype.kind == number.kind == "f" and not overflows(number, results)
