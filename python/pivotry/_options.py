"""The objects that a pivot takes besides plain names and values."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypeAlias, TypedDict

from pivotry._errors import SpecError
from pivotry._frames import Output
from pivotry._native import Expr, Top

__all__ = ["Expr", "Limits", "Top", "expr", "top"]

Columns: TypeAlias = Hashable | Iterable[Hashable]
Agg: TypeAlias = str | Iterable[str] | Mapping[str, str | Expr]
Keys: TypeAlias = Iterable[Any] | Mapping[str, Any]
Unlisted: TypeAlias = Literal["ignore", "drop", "error", "other"]
Axes: TypeAlias = Literal["columns", "rows"] | bool
Names: TypeAlias = str | Callable[[tuple[Any, ...], str], str]
Normalize: TypeAlias = Literal["all", "index", "columns", False]
PivotOutput: TypeAlias = Output | Literal["sparse"]


class Options(TypedDict, total=False):
    """The keyword options that `pivot` and `Spec` share."""

    index: Columns
    values: Columns
    agg: Agg | None
    on_columns: Keys | None
    unlisted: Unlisted | None
    fill: object
    sort: Axes
    names: Names | None
    totals: Axes
    subtotals: bool
    normalize: Normalize | None
    extra_names: Mapping[str, str] | None


class RunOptions(TypedDict, total=False):
    """The keyword options that belong to one run of a spec."""

    limits: Limits | None
    progress: bool | None


def expr(text: str) -> Expr:
    """A SQL expression, to stand for a column or to be a predicate in `on_columns`.

    `AS` gives it a name in the result. Text that does not parse raises `QueryError`.

    >>> import pyarrow as pa, pivotry as pv
    >>> words = pa.table({"word": ["ant", "Ape", "bee"]})
    >>> initial = pv.expr("lower(substr(word, 1, 1))")
    >>> pv.pivot(words, initial, agg="len").to_pylist()
    [{'a': 2, 'b': 1}]
    """
    if not isinstance(text, str):
        raise SpecError(f'pv.expr takes SQL text such as "year(ts) AS year", not {text!r}')
    return Expr(text)


def top(column: Columns, n: int, *, by: str | Expr | None = None) -> Top:
    """As `on`: the `n` keys with the most rows, in rank order, then the rest as `other`.

    `by` ranks by an aggregate instead, such as `"sum(distance)"`. Ties go by value.

    >>> import pyarrow as pa, pivotry as pv
    >>> flights = pa.table({"dest": ["ORD", "LAX", "ORD", "BOS", "LAX", "ORD"]})
    >>> pv.pivot(flights, pv.top("dest", 2), agg="len").to_pylist()
    [{'ORD': 3, 'LAX': 2, 'other': 1}]
    """
    return Top(column, n, by)


@dataclass(frozen=True)
class Limits:
    """How large a call may grow. Past a limit it raises `LimitError`.

    Attributes:
        columns: Output columns of one pivot.
        bytes: What one pivot holds, state and result. `None` is the memory that is free.
        rows: Input rows that a dynamic pivot may read. `None` is any number.
        depth: Dynamic pivots along one nesting path of a query.

    >>> import pivotry as pv
    >>> pv.Limits(bytes=64 * 2**20, rows=1_000_000)
    Limits(columns=100000, bytes=67108864, rows=1000000, depth=8)
    """

    columns: int = 100_000
    bytes: int | None = None
    rows: int | None = None
    depth: int = 8

    def __post_init__(self) -> None:
        for field in fields(self):
            limit = getattr(self, field.name)
            if limit is not None or field.default is not None:
                object.__setattr__(self, field.name, _count(field.name, limit))


def of_any_width(limits: Limits | None) -> Limits:
    """The limits for a state that may end as sparse output, whose columns do not count."""
    return replace(limits or Limits(), columns=sys.maxsize)


def _count(name: str, limit: Any) -> int:
    if isinstance(limit, float) and limit.is_integer():
        limit = int(limit)
    if isinstance(limit, bool) or not hasattr(limit, "__index__") or limit < 0:
        raise SpecError(f"Limits({name}=...) takes a whole number from 0 up, not {limit!r}")
    return min(operator.index(limit), sys.maxsize)
