"""A result as a pandas frame."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pivotry._frames import pandas_dtypes as notes
from pivotry._native import Data, to_pandas, to_strings

try:
    from pandas.api.internals import create_dataframe_from_blocks
except ImportError:  # pandas 2

    def create_dataframe_from_blocks(blocks: Any, index: Any, columns: Any) -> Any:
        internals: Any = pd.core.internals  # type: ignore[attr-defined]
        made = [internals.make_block(values, at, ndim=2) for values, at in blocks]
        manager = internals.BlockManager(made, [columns, index])
        return pd.DataFrame._from_mgr(manager, manager.axes)  # type: ignore[attr-defined]


_MASKED: dict[str, Any] = {
    "b": pd.arrays.BooleanArray,
    "f": pd.arrays.FloatingArray,
    "i": pd.arrays.IntegerArray,
    "u": pd.arrays.IntegerArray,
}


Known = Mapping[int, pd.CategoricalDtype]
"""The input's categorical dtypes, by how many categories they have."""


def to_frame(result: Data, default_note: str = "", known: Known | None = None) -> pd.DataFrame:
    """`default_note` stands for computed columns, which have no note of their own."""
    names = _from_arrow(pa.array(result.names, pa.large_string()), "")
    blocks, rows = _blocks(result, default_note, known or {})
    frame: pd.DataFrame = create_dataframe_from_blocks(blocks, pd.RangeIndex(rows), _index(names))
    return frame


def _blocks(result: Data, default_note: str, known: Known) -> tuple[list[tuple[Any, Any]], int]:
    """Arrays with their column positions: NumPy's in two dimensions, and pandas' own in one."""
    numpy_blocks, (positions, arrow_notes, arrow), rows = to_pandas(result, default_note)
    blocks = []
    for places, note, dtype, memory, detail in numpy_blocks:
        values, at = memory.view(dtype).reshape(len(places), rows), np.array(places)
        if detail is None:
            blocks.append((values, at))
        else:
            blocks.extend(zip(_from_numpy(values, detail, note, known), at[:, None], strict=True))
    if positions:
        arrays = map(_from_arrow, pa.table(arrow).columns, arrow_notes)
        shaped = (array[None] if isinstance(array, np.ndarray) else array for array in arrays)
        blocks.extend(zip(shaped, np.array(positions)[:, None], strict=True))
    return blocks, rows


def _from_numpy(values: Any, detail: Any, note: str, known: Known) -> Iterator[Any]:
    if isinstance(detail, np.ndarray):
        # The constructor's checks are a quarter of what a short column costs.
        masked = _MASKED[values.dtype.kind]._simple_new
        return map(masked, values, detail.view(bool).reshape(values.shape))
    if isinstance(detail, str):
        zone = f"dateutil/{detail}" if note == notes.DATEUTIL and detail[0] not in "+-" else detail
        dtype = pd.DatetimeTZDtype(np.datetime_data(values.dtype)[0], zone)  # type: ignore[call-overload]
        return (pd.array(ticks, dtype=dtype, copy=False) for ticks in values.view("i8"))
    entries, ordered = detail
    return (_categorical(codes, entries, ordered, note, known) for codes in values)


def _categorical(codes: Any, entries: Data, ordered: bool, note: str, known: Known) -> Any:
    [(array, _)], _ = _blocks(entries, "", {})
    categories = _index(array[0] if isinstance(array, np.ndarray) else array)
    if note.startswith(notes.AS_TEXT):
        return categories.array.take(codes, allow_fill=True)
    # A new dtype would check its categories for repeats, making an object of each string.
    dtype = known.get(len(categories))
    if dtype is None or dtype.ordered != ordered or not _are_same(dtype.categories, categories):
        if not categories.is_unique or categories.hasnans:
            new_codes, categories = categories.factorize()
            codes = np.append(new_codes, -1)[codes]
        dtype = pd.CategoricalDtype(categories, ordered)
    return pd.Categorical.from_codes(codes, dtype=dtype, validate=False)


def _are_same(left: Any, right: Any) -> bool:
    return bool(
        isinstance(left.dtype, pd.StringDtype) and left.dtype == right.dtype and left.equals(right)
    )


def _from_arrow(column: Any, note: str) -> Any:
    if note == notes.ARROW:
        return pd.arrays.ArrowExtensionArray(column)
    if column.type == pa.large_string():
        if note.startswith(notes.AS_TEXT):
            return notes.from_text(_objects(column), note)
        dtype = notes.string_dtype(note)
        return _objects(column) if isinstance(dtype, np.dtype) else dtype.__from_arrow__(column)
    if column.type == pa.string_view():
        return to_strings(Data.from_table(pa.table([column], [""]), [""]))
    if note == notes.EXTENSION:
        return column.to_pandas().array
    if note == notes.OBJECT or pa.types.is_null(column.type):
        return np.fromiter(column.to_pylist(), object, len(column))
    return pd.arrays.ArrowExtensionArray(column)


def _objects(strings: Any) -> Any:
    return np.require(strings.to_numpy(zero_copy_only=False), requirements="W")


def _index(array: Any) -> Any:
    return pd.Index(array, dtype=array.dtype, copy=False)
