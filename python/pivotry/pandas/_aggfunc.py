"""The forms of `aggfunc`: which function goes with which column, and under what label."""

import itertools
from typing import Any

import numpy as np
import pandas as pd

from pivotry.pandas._keys import column


def pair_up(
    values: pd.DataFrame | None, aggfunc: Any, rows: int
) -> "tuple[list[tuple[pd.Series[Any], Any]], pd.Index[Any] | None]":
    """Each column with a function to apply to it, and the labels of these pairs."""
    if values is None or (isinstance(aggfunc, str) and aggfunc == "size"):
        return [(pd.Series(np.broadcast_to(np.nan, rows), copy=False), aggfunc)], None
    if not pd.api.types.is_list_like(aggfunc):
        return [(series, aggfunc) for _, series in values.items()], values.columns
    wanted = aggfunc if isinstance(aggfunc, dict) else dict.fromkeys(values.columns, aggfunc)
    if missing := [label for label in wanted if label not in values.columns]:
        raise KeyError(f"Label(s) {missing} do not exist among the values, but aggfunc has them")
    if not any(map(pd.api.types.is_list_like, wanted.values())):
        pairs = [(column(values, label), function) for label, function in wanted.items()]
        return pairs, pd.Index(list(wanted))
    pairs, labels = [], []
    for label, given in wanted.items():
        for name, function in _named(list(given) if pd.api.types.is_list_like(given) else [given]):
            pairs.append((column(values, label), function))
            labels.append((label, name))
    return pairs, pd.MultiIndex.from_tuples(labels)


def function_name(function: Any) -> Any:
    return getattr(function, "__name__", function)


def _named(functions: list[Any]) -> list[tuple[Any, Any]]:
    """Each function with its label, unless it comes as such a pair. Lambdas are numbered."""
    numbers = itertools.count()

    def label(function: Any) -> Any:
        name = function_name(function)
        return f"<lambda_{next(numbers)}>" if name == "<lambda>" and len(functions) > 1 else name

    return [given if isinstance(given, tuple) else (label(given), given) for given in functions]
