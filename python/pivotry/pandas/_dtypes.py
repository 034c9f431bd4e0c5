"""pandas' dtypes: their three families of numbers, and which values they hold exactly."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

# A NumPy dtype or an extension dtype, and an array of either. They share no useful static type.
Dtype: TypeAlias = Any
Values: TypeAlias = Any

FLOAT64 = np.dtype("float64")
INT64 = np.dtype("int64")
OBJECT = np.dtype(object)
LARGEST_EXACT_INTEGER = 2**53

_MASKED = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


def values_of(data: "pd.Series[Any] | pd.Index[Any]") -> Values:
    return data.to_numpy() if isinstance(data.dtype, np.dtype) else data.array


def is_masked(dtype: Dtype) -> bool:
    return not isinstance(dtype, np.dtype) and issubclass(dtype.construct_array_type(), _MASKED)


def number_type(dtype: Dtype) -> "np.dtype[Any] | None":
    """The NumPy type of a NumPy, nullable or Arrow-backed column of numbers or booleans."""
    if isinstance(dtype, pd.ArrowDtype) or is_masked(dtype):
        dtype = dtype.numpy_dtype
    return dtype if isinstance(dtype, np.dtype) and dtype.kind in "biuf" else None


def in_family(number: "np.dtype[Any]", relative: Dtype) -> Dtype:
    """`number` as a nullable or Arrow-backed dtype, if `relative` is one."""
    if isinstance(relative, pd.ArrowDtype):
        return pd.ArrowDtype(pa.from_numpy_dtype(number))
    return nullable(number) if is_masked(relative) else number


def nullable(number: "np.dtype[Any]") -> Dtype:
    return pd.array(np.empty(0, number)).dtype


def holds_range(integer: "np.dtype[Any]", low: int, high: int) -> bool:
    bounds = np.iinfo(integer)
    return bounds.min <= low and high <= bounds.max


def overflows(floating: "np.dtype[Any]", values: Any) -> bool:
    """Whether one of `values` is finite, but too large for that type."""
    sizes = np.abs(np.asarray(values, FLOAT64))
    return bool((np.isfinite(sizes) & (sizes > np.finfo(floating).max)).any())


def holding(dtype: Dtype, value: Any) -> Dtype:
    """The dtype that a column of `dtype` has once `value` is in it."""
    number, own = number_type(dtype), pd.Series([value]).dtype
    if number is None:
        return OBJECT if isinstance(dtype, np.dtype) and dtype.kind != own.kind else dtype
    if number.kind == "b" and is_masked(dtype) and value in (0, 1):
        return dtype
    if own.kind not in ("b" if number.kind == "b" else "iuf"):
        return OBJECT
    if number.kind == "b":
        return dtype
    if number.kind == "f":
        return in_family(FLOAT64, dtype) if overflows(number, value) else dtype
    if own.kind == "f":
        # Nullable integers take a whole float as the integer that it is.
        is_whole = float(value).is_integer() and holds_range(INT64, int(value), int(value))
        if isinstance(dtype, np.dtype) or not is_whole:
            return in_family(FLOAT64, dtype)
    integer = int(value)
    if holds_range(number, integer, integer):
        return dtype
    wider = np.promote_types(number, np.min_scalar_type(integer))
    return OBJECT if wider.kind == "f" and float(integer) != integer else in_family(wider, dtype)


def rounded_as_float(values: Values) -> int | None:
    """An integer among `values` that float64 would change, if there is one."""
    if isinstance(values, pd.Categorical):
        values = values_of(values.categories)
    number = number_type(values.dtype)
    if number is None or number.kind not in "iu" or number.itemsize < 8:
        return None
    if not isinstance(values, np.ndarray):
        values = values.to_numpy(dtype=number, na_value=0)
    if max(-int(values.min(initial=0)), int(values.max(initial=0))) <= LARGEST_EXACT_INTEGER:
        return None
    floats = values.astype(FLOAT64)
    out_of_range = floats >= float(np.iinfo(number).max)
    floats[out_of_range] = 0
    changed = values[floats.astype(number) != values]
    return int(changed[0]) if len(changed) else None


def concatenate(arrays: list[Values]) -> Values:
    """`arrays` end to end in pandas' common dtype, or as objects if that would round one."""
    if all(isinstance(array, np.ndarray) and array.dtype == arrays[0].dtype for array in arrays):
        return np.concatenate(arrays)
    series = [pd.Series(array, dtype=array.dtype, copy=False) for array in arrays]
    joined = pd.concat(series, ignore_index=True)
    if exact_dtype(joined.dtype, arrays) != joined.dtype:
        joined = pd.concat([part.astype(object) for part in series], ignore_index=True)
    return joined.to_numpy(copy=True) if isinstance(joined.dtype, np.dtype) else joined.array


def exact_dtype(dtype: Dtype, sources: Iterable[Values]) -> Dtype:
    """`dtype`, or object if it would round an integer of `sources`."""
    rounds = dtype.kind in "fc" and any(rounded_as_float(part) is not None for part in sources)
    return OBJECT if rounds else dtype
