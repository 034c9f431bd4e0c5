"""Holds partitions to the dtypes of their `meta`, which Dask declares but does not enforce."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd
from dask.dataframe.utils import clear_known_categories, has_known_categories

from pivotry._errors import SpecError


def from_meta(meta: pd.DataFrame) -> pd.DataFrame:
    """No rows, and no categories where Dask has only a placeholder for them."""
    empty, open_ended = meta.copy(), pd.Categorical([], pd.Index([], dtype=object))
    for at, dtype in enumerate(meta.dtypes):
        if isinstance(dtype, pd.CategoricalDtype) and not has_known_categories(meta.iloc[:, at]):
            empty.isetitem(at, open_ended.as_ordered() if dtype.ordered else open_ended)
    if isinstance(meta.index, pd.CategoricalIndex) and not has_known_categories(meta.index):
        empty.index = pd.CategoricalIndex(open_ended, name=meta.index.name)
    return empty


def to_meta(empty: pd.DataFrame) -> Any:
    """The inverse of `from_meta`."""
    categoricals = empty.select_dtypes("category").dtypes.items()
    unknown = [name for name, dtype in categoricals if dtype.categories.empty]
    return clear_known_categories(empty, unknown) if unknown else empty


def conform(part: pd.DataFrame, empty: pd.DataFrame, *, to_objects: bool) -> pd.DataFrame:
    """`part` with the dtypes of `empty`. Dask calls a column object if it does not know better."""
    part = part.copy(deep=False)
    for at, (actual, declared) in enumerate(zip(part.dtypes, empty.dtypes, strict=True)):
        # Categories may differ: pivots match them by value, and Dask unites them.
        is_right = actual == declared or actual.name == declared.name == "category"
        if not is_right and (to_objects or declared != np.dtype(object)):
            part.isetitem(at, _cast(part.columns[at], part.iloc[:, at], declared))
    return part


def _cast(label: Hashable, column: pd.Series[Any], dtype: Any) -> Any:
    if isinstance(dtype, pd.CategoricalDtype) and dtype.categories.empty:
        return column.astype("category").array
    if dtype == np.dtype(object):
        return column.astype(object)
    present = column.notna()
    if isinstance(dtype, np.dtype) and dtype.kind in "iub" and not present.all():
        # As after an outer join, whose gaps pandas fills with NaN.
        dtype = pd.array(np.empty(0, dtype)).dtype
    if not present.any():
        return pd.Series(None, column.index, dtype).array
    kinds = {column.dtype.kind, dtype.kind}
    if len(kinds) == 1 or kinds <= set("iuf") or column.dtype.kind in "OU":
        try:
            cast = column.astype(dtype)
            if cast[present].astype(column.dtype).equals(column[present]):
                return cast.array
        except (TypeError, ValueError, OverflowError):
            pass
    raise SpecError(
        f'column "{label}" is {column.dtype} in a partition, with values that do not fit the '
        f"{dtype} that follows from the Dask DataFrame's meta. Correct that meta, or give the "
        "input's object columns a dtype with astype"
    )
