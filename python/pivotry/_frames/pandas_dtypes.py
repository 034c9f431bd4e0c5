"""The notes that let a pandas column come back as it went in.

A note is kept in the metadata of the column's Arrow field. Besides the constants here, it may be:

- `ordered:` or `unordered:`, and then the note of a categorical's categories;
- `string:` and then a storage and `NA` or `nan`, for pandas' string dtypes;
- the name of a period or interval dtype. Such a column travels as its text, which is the label
  that a pandas user expects of it.
"""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from pivotry._errors import SpecError

NUMPY = "numpy"
MASKED = "masked"
ARROW = "arrow"
OBJECT = "object"
DATEUTIL = "dateutil"
"""Times whose zone came from that library."""
EXTENSION = "extension"
"""Another library's dtype, which converts itself."""

AS_TEXT = ("period[", "interval[")


def string_note(dtype: Any) -> str:
    return f"string:{dtype.storage}:{'NA' if dtype.na_value is pd.NA else 'nan'}"


@cache
def string_dtype(note: str) -> Any:
    """The dtype for text with this note."""
    if not note.startswith("string:"):
        return pd.Series([""]).dtype
    _, storage, null = note.split(":")
    make: Any = pd.StringDtype
    return make(storage) if null == "NA" else make(storage, na_value=np.nan)


def from_text(texts: Any, note: str) -> Any:
    """Periods or intervals from an object array of their text."""
    dtype: Any = pd.api.types.pandas_dtype(note)
    codes, distinct = pd.factorize(texts)
    try:
        return _parse(distinct, dtype).take(codes, allow_fill=True)
    except (ValueError, TypeError) as error:
        raise SpecError(
            f"a column of the dtype {dtype} got text that this dtype cannot hold ({error}). Choose "
            "a fill of that dtype, or convert the column with astype(str)"
        ) from error


def _parse(texts: Any, dtype: Any) -> Any:
    if isinstance(dtype, pd.PeriodDtype):
        return pd.array(texts, dtype=dtype)
    ends = [text[1:-1].split(", ") for text in texts]
    if odd := [text for text, pair in zip(texts, ends, strict=True) if len(pair) != 2]:
        raise ValueError(f"{odd[0]!r} is no interval")
    left, right = (pd.Index([end[i] for end in ends], dtype=object) for i in (0, 1))
    subtype = dtype.subtype
    return pd.arrays.IntervalArray.from_arrays(
        left.astype(subtype), right.astype(subtype), dtype=dtype
    )
