"""The keys that rows are grouped by, from all the ways that pandas lets one be given."""

import copy
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from pivotry._errors import SpecError
from pivotry.pandas._column import Arrow, Column, Positions, from_positions, is_native
from pivotry.pandas._dtypes import Dtype, Values, values_of

_ARRAYS = (list, np.ndarray, pd.Index, pd.api.extensions.ExtensionArray)


@dataclass(frozen=True)
class Key:
    """A value for each row: in `array`, or in `domain` at the positions that `array` has."""

    name: Hashable
    array: Arrow
    dtype: Dtype
    domain: "pd.Index[Any] | None" = None
    kind: Literal["values", "categories", "periods"] = "values"

    @classmethod
    def of(cls, name: Hashable, values: Values) -> Self:
        dtype = values.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            domain = pd.CategoricalIndex(dtype.categories, dtype=dtype)
            return replace(cls.coded(name, values.codes, domain), kind="categories")
        if is_native(dtype):
            return cls(name, Column.of(values).array, dtype)
        codes, distinct = pd.factorize(values, sort=True)
        return cls.coded(name, codes, pd.Index(distinct, dtype=dtype, tupleize_cols=False))

    @classmethod
    def coded(cls, name: Hashable, codes: Positions, domain: "pd.Index[Any]") -> Self:
        return cls(name, from_positions(codes), domain.dtype, domain)

    def inferred(self) -> Self:
        """With Python objects in the dtype that they have in common."""
        if self.domain is None or self.dtype != object:
            return self
        return replace(self, domain=self.domain.infer_objects())

    def plain(self) -> Arrow:
        """`array` in a type whose values come back through Python objects unchanged."""
        kind = self.array.type
        is_fine = pa.types.is_timestamp(kind) or pa.types.is_duration(kind)
        return self.array.cast(pa.int64()) if is_fine or pa.types.is_time64(kind) else self.array


def column(data: pd.DataFrame, label: Hashable) -> "pd.Series[Any]":
    found = data[label]
    if isinstance(found, pd.DataFrame):
        raise SpecError(f"{found.shape[1]} columns are labelled {label!r}; rename all but one")
    return found


def listed(keys: Any) -> list[Any]:
    """One key or a sequence of them, as a list. An array is one key."""
    if keys is None:
        return []
    is_one = isinstance(keys, np.ndarray | pd.Index | pd.Series | pd.api.extensions.ExtensionArray)
    return list(keys) if pd.api.types.is_list_like(keys) and not is_one else [keys]


def resolve(data: pd.DataFrame, key: Any) -> tuple[Key, list[Hashable]]:
    """A label, Grouper, array or function of the index as a key, and the column that it uses up."""
    if isinstance(key, pd.Grouper):
        return _from_grouper(data, key)
    if isinstance(key, pd.Series):
        used = [key.name] if _is_column(data, key) else []
        aligned = key if key.index.equals(data.index) else key.reindex(data.index)
        return Key.of(key.name, values_of(aligned)), used
    if isinstance(key, dict) or (callable(key) and key not in data.columns):
        return Key.of(data.index.name, values_of(data.index.map(key))), []
    if isinstance(key, _ARRAYS):
        if len(key) != len(data):
            raise SpecError(f"a key has {len(key)} values, but the data has {len(data)} rows")
        return Key.of(getattr(key, "name", None), values_of(pd.Series(key, copy=False))), []
    if key in data.columns:
        if key is not None and key in data.index.names:
            raise SpecError(f"{key!r} is both an index level and a column label; rename one")
        return Key.of(key, values_of(column(data, key))), [key]
    if key is not None and key in data.index.names:
        return Key.of(key, values_of(data.index.get_level_values(key))), []
    raise KeyError(key)


def _is_column(data: pd.DataFrame, series: "pd.Series[Any]") -> bool:
    if series.name not in data.columns:
        return False
    own = data[series.name]
    return isinstance(own, pd.Series) and own.equals(series)


def _from_grouper(data: pd.DataFrame, grouper: Any) -> tuple[Key, list[Hashable]]:
    label, level, index = grouper.key, grouper.level, data.index
    source: pd.Series[Any] | pd.Index[Any]
    if label is not None and level is not None:
        raise SpecError("The Grouper cannot specify both a key and a level")
    if label is not None:
        if label not in data.columns and label not in index.names:
            raise KeyError(f"The grouper name {label} is not found")
        source = column(data, label) if label in data.columns else index.get_level_values(label)
    elif level is None:
        source = index
    elif level in index.names or level in range(-index.nlevels, index.nlevels):
        source = index.get_level_values(level)
    else:
        raise SpecError(f"The level {level} is not valid: the index has {list(index.names)}")
    used = [label] if label is not None and label in data.columns else []
    if grouper.freq is None:
        return Key.of(source.name, values_of(source)), used
    return _by_period(source, grouper), used


def _by_period(times: "pd.Series[Any] | pd.Index[Any]", grouper: Any) -> Key:
    """pandas' calendar gives the periods, and which one each distinct time falls in."""
    codes, distinct = pd.factorize(times, sort=True)
    on_index = copy.copy(grouper)
    on_index.key = on_index.level = None
    ends = pd.Series(0, index=distinct).groupby(on_index).groups
    periods = pd.Index(list(ends), dtype=None if ends else distinct.dtype)
    if isinstance(periods, pd.DatetimeIndex | pd.TimedeltaIndex):
        periods = type(periods)(periods, freq=grouper.freq)
    period = np.searchsorted(list(ends.values()), np.arange(len(distinct)), side="right")
    return replace(Key.coded(times.name, np.append(period, -1)[codes], periods), kind="periods")
