"""pandas' object columns, whose values must all be of one kind."""

from __future__ import annotations

import datetime as dt
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pivotry._errors import SpecError
from pivotry._native import from_strings

# The first that fits counts: a bool is also a number, and a datetime a date.
_KINDS: dict[str, Any] = {
    "boolean": (bool, np.bool_),
    "duration": (dt.timedelta, np.timedelta64),
    "number": Real,
    "decimal": Decimal,
    "text": str,
    "bytes": (bytes, bytearray),
    "timestamp": (dt.datetime, np.datetime64),
    "date": dt.date,
    "list": (list, tuple, np.ndarray),
}


def from_objects(name: str, objects: Any) -> Any:
    """An Arrow array, or a pandas one for what pandas has a dtype of its own for."""
    if (strings := from_strings(objects)) is not None:
        column = strings.to_pyarrow().column(0)
        return pa.nulls(len(column)) if column.null_count == len(column) else column
    missing = pd.isna(objects)
    present = objects[~missing]
    samples = dict(zip(map(type, present), present, strict=True))
    kinds = {_kind(of_type): sample for of_type, sample in samples.items()}
    if len(kinds) > 1:
        first, second, *_ = kinds.values()
        raise SpecError(
            f'column "{name}" mixes values of different types, such as {first!r} and {second!r}. '
            "Convert it with astype, or leave it out"
        )
    try:
        return _convert(np.where(missing, None, objects), next(iter(kinds), None))
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        raise SpecError(
            f'column "{name}" holds objects that Arrow cannot hold in one column ({error}). '
            "Convert it with astype, or leave it out"
        ) from error


def _kind(of_type: type) -> str:
    fitting = (kind for kind, types in _KINDS.items() if issubclass(of_type, types))
    return next(fitting, of_type.__name__)


def _convert(objects: Any, kind: str | None) -> Any:
    # pyarrow would cut times to microseconds, and drop or mix their zones.
    if kind == "timestamp":
        return pd.DatetimeIndex(objects).array
    if kind == "duration":
        return pd.TimedeltaIndex(objects).array
    if kind == "time" and any(time is not None and time.tzinfo for time in objects):
        raise ValueError("a time of day cannot have a zone")
    if kind in ("Period", "Interval") and (typed := pd.Index(objects.tolist())).dtype != object:
        return typed.array
    return pa.array(objects, pa.string_view() if kind == "text" else None)
