"""Fast, lossless pivot and unpivot for pyarrow, pandas and polars tables."""

from pivotry import _exit
from pivotry._accumulator import Accumulator
from pivotry._errors import (
    DuplicateCellError,
    LimitError,
    PivotryError,
    PrecisionError,
    QueryError,
    SpecError,
    UnlistedValueError,
)
from pivotry._heatmap import heatmap
from pivotry._native import __version__
from pivotry._options import Expr, Limits, Top, expr, top
from pivotry._pivot import pivot
from pivotry._query import Plan, explain, liveql, sql
from pivotry._sparse import Sparse
from pivotry._spec import Spec
from pivotry._unpivot import unpivot

_exit.register()

__all__ = [
    "Accumulator",
    "DuplicateCellError",
    "Expr",
    "LimitError",
    "Limits",
    "PivotryError",
    "Plan",
    "PrecisionError",
    "QueryError",
    "Sparse",
    "Spec",
    "SpecError",
    "Top",
    "UnlistedValueError",
    "__version__",
    "explain",
    "expr",
    "heatmap",
    "liveql",
    "pivot",
    "sql",
    "top",
    "unpivot",
]
