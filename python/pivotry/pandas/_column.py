"""A pandas array in the form that the engine reads and returns."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import numpy as np
import numpy.typing as npt
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pivotry.pandas._dtypes import (
    FLOAT64,
    LARGEST_EXACT_INTEGER,
    OBJECT,
    Dtype,
    Values,
    common_dtype,
    exact_dtype,
    is_masked,
    nullable,
    rounded_as_float,
)

Arrow: TypeAlias = Any  # an Array or a ChunkedArray
Mask: TypeAlias = npt.NDArray[np.bool_]
Positions: TypeAlias = npt.NDArray[np.signedinteger[Any]]  # -1 is none


@dataclass(frozen=True)
class Column:
    """Values of `dtype`: those of `array`, or those of `pool` at the positions in `array`."""

    array: Arrow
    dtype: Dtype
    pool: Values | None = None

    @classmethod
    def of(cls, values: Values) -> Self:
        dtype = values.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            pool = pd.Categorical.from_codes(np.arange(len(dtype.categories)), dtype=dtype)
            return cls(from_positions(values.codes), dtype, pool)
        if is_native(dtype):
            return cls(_to_arrow(values), dtype)
        return cls(pa.array(np.arange(len(values))), dtype, values)

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """`parts` end to end, in a dtype that holds them all exactly."""
        first = parts[0]
        if all(p.pool is None and p.array.type == first.array.type for p in parts) and all(
            p.dtype == first.dtype for p in parts
        ):
            return cls(chain([part.array for part in parts]), first.dtype)
        arrays = [part.to_pandas() for part in parts]
        dtype = exact_dtype(common_dtype([array.dtype for array in arrays]), arrays)
        series = [pd.Series(array, dtype=array.dtype).astype(dtype) for array in arrays]
        joined = pd.concat(series)
        return cls.of(joined.to_numpy() if isinstance(dtype, np.dtype) else joined.array)

    def take(self, positions: Positions) -> Self:
        return replace(self, array=self.array.take(from_positions(positions.ravel())))

    def missing(self) -> Mask:
        if self.pool is not None:
            absent: Mask = np.append(pd.isna(self.pool), True)[to_positions(self.array)]
            return absent
        return np.asarray(self.array.is_null(nan_is_null=True))

    def widened(self) -> Self:
        """In the dtype that a gap asks for, if there is one, even once the gap is gone."""
        lacks_nan = isinstance(self.dtype, np.dtype) and self.dtype.kind in "biu"
        return self.of(self.to_pandas()) if lacks_nan and self.array.null_count else self

    def filled(self, value: object) -> Self:
        """With `value` for what is missing, in a dtype that holds it."""
        dtype = _holding(self.dtype, value)
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf" and self.pool is None:
            return self._filled_numbers(value, dtype)
        missing = self.missing()
        if not missing.any():
            return self
        values = self._nullable_values().astype(dtype)
        values[missing] = value
        return self.of(values)

    def _filled_numbers(self, value: Any, dtype: "np.dtype[Any]") -> Self:
        if not self.array.null_count:
            return self
        if dtype.kind == "f" and rounded_as_float(self._nullable_values()) is not None:
            values = self._nullable_values().to_numpy(dtype=object, na_value=value)
            return self.of(values)
        array = self.array.cast(pa.from_numpy_dtype(dtype), safe=False)
        return replace(self, array=array.fill_null(dtype.type(value).item()), dtype=dtype)

    def _nullable_values(self) -> Values:
        if isinstance(self.dtype, np.dtype) and self.dtype.kind in "biu" and self.pool is None:
            return nullable(self.dtype).__from_arrow__(self.array)
        values = self.to_pandas()
        # Through pandas' own array, so that times become Timestamps rather than integers.
        return pd.array(values) if values.dtype.kind in "mM" else values

    def to_pandas(self) -> Values:
        """A new array. Gaps make integers float, as in pandas, unless that would round one."""
        array, dtype = self.array, self.dtype
        if self.pool is not None:
            return pd.api.extensions.take(self.pool, to_positions(array), allow_fill=True)
        if isinstance(dtype, pd.DatetimeTZDtype):
            return pd.array(_to_numpy(array)).tz_localize("UTC").tz_convert(dtype.tz)
        if not isinstance(dtype, np.dtype):
            return dtype.__from_arrow__(array)
        if array.null_count and dtype.kind == "b":
            return np.array([False, True, np.nan], OBJECT)[to_positions(array.cast(pa.int8()))]
        if array.null_count and dtype.kind in "iu" and self._rounds():
            return self._nullable_values()
        return _to_numpy(array)

    def _rounds(self) -> bool:
        if max(map(abs, extremes(self.array))) <= LARGEST_EXACT_INTEGER:
            return False
        return rounded_as_float(self._nullable_values()) is not None


def is_native(dtype: Dtype) -> bool:
    """Whether the engine can compute on values of `dtype`."""
    if isinstance(dtype, np.dtype):
        return dtype.isnative and (dtype.kind in "biumM" or dtype in (np.float32, FLOAT64))
    if isinstance(dtype, pd.ArrowDtype):
        kind = dtype.pyarrow_dtype
        is_odd = pa.types.is_dictionary(kind) or pa.types.is_null(kind) or pa.types.is_nested(kind)
        return not (is_odd or isinstance(kind, pa.BaseExtensionType))
    if isinstance(dtype, pd.StringDtype):
        return bool(dtype.storage != "python")
    return is_masked(dtype) or isinstance(dtype, pd.DatetimeTZDtype)


def chain(arrays: list[Arrow]) -> Arrow:
    """`arrays` end to end, without a copy."""
    chunks = [chunk for array in arrays for chunk in getattr(array, "chunks", [array])]
    return pa.chunked_array(chunks, arrays[0].type)


def extremes(integers: Arrow) -> tuple[int, int]:
    found = pc.min_max(integers).as_py()
    return found["min"] or 0, found["max"] or 0


def from_positions(positions: Positions) -> Arrow:
    return _with_nulls(positions, positions < 0)


def to_positions(array: Arrow) -> Positions:
    return np.asarray(array.fill_null(-1))


def _to_arrow(values: Values) -> Arrow:
    if isinstance(values.dtype, pd.DatetimeTZDtype):
        values = values.tz_convert(None).to_numpy()
    if not isinstance(values, np.ndarray):
        return pa.array(values)
    if values.dtype.kind in "biu":
        return pa.array(values)
    return _with_nulls(values, pd.isna(values))


def _with_nulls(values: Values, missing: Mask) -> Arrow:
    # pyarrow's own ways to mark nulls go element by element, several times slower.
    valid = pa.py_buffer(np.packbits(~missing, bitorder="little")) if missing.any() else None
    data = pa.py_buffer(np.ascontiguousarray(values).view(np.uint8))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, data])


def _to_numpy(array: Arrow) -> Values:
    values = array.to_numpy(zero_copy_only=False)
    return values if values.flags.writeable else values.copy()


def _holding(dtype: Dtype, value: Any) -> Dtype:
    """The dtype that a column of `dtype` has once `value` is in it."""
    if not isinstance(dtype, np.dtype):
        return dtype
    if dtype.kind in "mM":
        types = (pd.Timestamp,) if dtype.kind == "M" else (pd.Timedelta,)
        is_time = isinstance(pd.Series([value]).iloc[0], types)
        return dtype if is_time else OBJECT
    if pd.api.types.is_bool(value):
        return dtype if dtype.kind == "b" else OBJECT
    if dtype.kind in "iu" and pd.api.types.is_integer(value):
        wider = np.promote_types(dtype, np.min_scalar_type(value))
        return dtype if np.iinfo(dtype).min <= value <= np.iinfo(dtype).max else wider
    if dtype.kind in "iufc" and (pd.api.types.is_integer(value) or pd.api.types.is_float(value)):
        return dtype if dtype.kind in "fc" else FLOAT64
    return OBJECT
