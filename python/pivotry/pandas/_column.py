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
    concatenate,
    holding,
    is_masked,
    nullable,
    number_type,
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
        if all(part.pool is None and part.dtype == parts[0].dtype for part in parts):
            return cls(chain([part.array for part in parts]), parts[0].dtype)
        return cls.of(concatenate([part.to_pandas() for part in parts]))

    @classmethod
    def of_one_dtype(cls, parts: list[Self]) -> list[Self]:
        """`parts`, of one length, in the dtype that pandas gives a row with a value from each."""
        dtypes = {part.dtype for part in parts}
        if len(dtypes) <= 1:
            return parts
        arrays = [part.to_pandas() for part in parts]
        if not all(isinstance(dtype, np.dtype) for dtype in dtypes):
            arrays = [np.asarray(pd.Series(array).astype(object)) for array in arrays]
        return [cls.of(part) for part in np.split(concatenate(arrays), len(parts))]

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

    def filled(self, value: Any) -> Self:
        """With `value` for what is missing, in a dtype that holds it."""
        missing = self.missing()
        if not missing.any():
            return self
        dtype = holding(self.dtype, value)
        if dtype.kind == "f" and self._rounds():
            dtype = OBJECT
        if self.pool is None and (number := number_type(dtype)) is not None:
            array = self.array.cast(arrow_type(dtype), safe=False)
            filler = pa.scalar(number.type(value))
            return replace(
                self, array=pc.if_else(array.is_null(nan_is_null=True), filler, array), dtype=dtype
            )
        values = self._nullable_values().astype(dtype)
        values[missing] = value
        return self.of(values)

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
        if array.null_count and self._rounds():
            return self._nullable_values()
        return _to_numpy(array)

    def _rounds(self) -> bool:
        if self.dtype.kind not in "iu" or self.pool is not None:
            return False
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


def arrow_type(dtype: Dtype) -> pa.DataType:
    """The type of a native `dtype`'s arrays."""
    kind: pa.DataType = (
        pa.from_numpy_dtype(dtype)
        if isinstance(dtype, np.dtype)
        else _to_arrow(pd.array([], dtype=dtype)).type
    )
    return kind


def chain(arrays: list[Arrow]) -> Arrow:
    """`arrays` end to end, without a copy."""
    chunks = [chunk for array in arrays for chunk in getattr(array, "chunks", [array])]
    return pa.chunked_array(chunks, arrays[0].type)


def extremes(integers: Arrow) -> tuple[int, int]:
    found: Any = pc.min_max(integers).as_py()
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
    valid = pa.py_buffer(np.packbits(~missing, bitorder="little").data) if missing.any() else None
    data = pa.py_buffer(np.ascontiguousarray(values).view(np.uint8).data)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, data])


def _to_numpy(array: Arrow) -> Values:
    values = array.to_numpy(zero_copy_only=False)
    return values if values.flags.writeable else values.copy()
