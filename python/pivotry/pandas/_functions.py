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
    values_of,
)

# The reductions that a Series and pandas' group-by both have, under one name and meaning.
_METHODS = (
    *("all", "any", "count", "idxmax", "idxmin", "kurt", "max", "mean", "median", "min"),
    *("nunique", "prod", "quantile", "sem", "skew", "std", "sum", "var"),
)


def series_method(
    series: "pd.Series[Any]", name: str, options: dict[str, Any]
) -> Callable[["pd.Series[Any]"], Any]:
    """The reduction called `name`, for a dtype or with options that the engine does not have."""
    if name in ("first", "last", "size"):
        raise SpecError(f"aggfunc={name!r} does not support {', '.join(options)}; pass a function")
    if name not in _METHODS:
        known = ", ".join(sorted([*_METHODS, "first", "last", "size"]))
        raise SpecError(f"aggfunc={name!r} is not supported; pass a function or one of {known}")
    method = getattr(pd.Series, name)
    if unknown := options.keys() - inspect.signature(method).parameters.keys():
        raise SpecError(f"aggfunc={name!r} does not support {', '.join(sorted(unknown))}")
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
        result = function(slicer[start:stop])
        results[i] = result.to_numpy() if isinstance(result, pd.Series) else result
    if as_objects:
        return Column.of(results)
    # Typed without the missing ones, which would make floats of integers.
    present = pd.notna(results)
    typed = Column.of(_typed(results[present], rows.dtype))
    return typed.take(np.where(present, np.cumsum(present) - 1, -1)).widened()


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
    return results.dtype.kind == number.kind == "f"
