"""A pandas frame as the engine's input."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pivotry._errors import SpecError
from pivotry._frames import pandas_dtypes as notes
from pivotry._frames.arrow import from_arrow
from pivotry._frames.base import Frame, Output, column_name
from pivotry._frames.pandas_objects import from_objects
from pivotry._frames.pandas_out import to_frame
from pivotry._native import Data, copy_lent, from_pandas

Column = tuple[str, Any, Any]
"""A note, then a NumPy or Arrow array, then the NumPy array's mask, zone or categories."""

_FEW_COLUMNS = 16
_SHORT_ROWS = 1000
_NUMBERS = np.typecodes["AllInteger"] + "?efd"
_MASKED = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


class PandasFrame(Frame):
    """`places` has each column's position in the frame, or `~level` for a level of its index."""

    kind = "pandas"

    def __init__(self, frame: pd.DataFrame, names: list[str], places: Sequence[int]) -> None:
        self._frame, self._places = frame, places
        self._lent: Data | None = None
        self._default_note = ""
        self._categoricals: dict[int, Any] = {}
        self.names, self.rows = names, len(frame)
        self.levels = sum(place < 0 for place in places[: frame.index.nlevels])

    def take(self, positions: Sequence[int]) -> Frame:
        names = [self.names[at] for at in positions]
        return PandasFrame(self._frame, names, [self._places[at] for at in positions])

    def source(self) -> Data:
        return copy_lent(self.schema())

    def lend(self, output: object) -> Data:
        # A pandas result gets NumPy memory of its own in any case.
        return self.schema() if output in (None, "pandas") else self.source()

    def schema(self) -> Data:
        if self._lent is None:
            is_wide = len(self._places) > _FEW_COLUMNS + self._frame.shape[1] // 4
            blocks: list[Any] = []
            rows = [-1] * len(self._places)
            if is_wide:
                blocks, rows = _number_blocks(self._frame, self._places)
            columns = {
                at: self._column(self.names[at], self._places[at])
                for at, row in enumerate(rows)
                if row < 0
            }
            numbers = [(notes.NUMPY, block, None) for block in blocks]
            self._default_note = _default_note([*columns.values(), *numbers])
            self._lent = _join(self.names, columns, len(self._frame), blocks, rows)
        return self._lent

    def deliver(self, result: Data, output: Output | None = None, *, lazy: bool = False) -> Any:
        if output in (None, "pandas"):
            return to_frame(result, self._default_note, self._categoricals)
        return super().deliver(result, output)

    def _column(self, name: str, place: int) -> Column:
        array = self._array(place)
        if type(array) is pd.Categorical:
            self._categoricals[len(array.categories)] = array.dtype
        return _column(name, array)

    def _array(self, place: int) -> Any:
        frame: Any = self._frame
        if place < 0:
            return frame.index.get_level_values(~place)._values
        # The public ways make a Series for each column, which takes 20 times as long.
        return frame._get_column_array(place)


def _number_blocks(frame: Any, places: Sequence[int]) -> tuple[list[Any], list[int]]:
    """pandas holds the plain numeric columns as the rows of a few arrays.

    These are the arrays that have some of `places`, and which row each place is of them all, one
    below another. It is -1 for the others.
    """
    wanted = np.array(places)
    # The levels of the index count from the end.
    rows = np.full(frame.shape[1] + frame.index.nlevels, -1)
    is_wanted = np.zeros(len(rows), bool)
    is_wanted[wanted] = True
    blocks, count = [], 0
    for block in frame._mgr.blocks:
        values = block.values
        if type(values) is np.ndarray and len(values) > 1 and values.dtype.char in _NUMBERS:
            held = block.mgr_locs.as_array
            # Rows that are not end to end have to be copied, which pays only if they are short.
            if (values.flags.c_contiguous or len(frame) < _SHORT_ROWS) and is_wanted[held].any():
                rows[held] = np.arange(count, count + len(held))
                blocks.append(values)
                count += len(held)
    return blocks, rows[wanted].tolist()


def wrap_pandas(frame: pd.DataFrame) -> Frame:
    labels = frame.columns.tolist()
    names = labels if set(map(type, labels)) == {str} else list(map(column_name, labels))
    levels = _levels(frame, names)
    return PandasFrame(frame, [*levels.values(), *names], [*levels, *range(len(names))])


def _levels(frame: pd.DataFrame, columns: list[str]) -> dict[int, str]:
    """The names of the index levels that count as columns, by their places."""
    index = frame.index
    if index.nlevels == 1 and index.name is None:
        return {} if index.dtype.kind in "iu" else {~0: "index"}
    levels = {}
    for level, label in enumerate(index.names):
        name = f"level_{level}" if label is None else column_name(label)
        # set_index(drop=False) leaves one column in two places.
        is_copy = name in columns and index.get_level_values(level).equals(
            pd.Index(frame.iloc[:, columns.index(name)])
        )
        if not is_copy:
            levels[~level] = name
    return levels


def _default_note(columns: list[Column]) -> str:
    """Computed columns are Arrow-backed if all others are, and masked if all floats are."""
    present = {note for note, _, _ in columns}
    if present == {notes.ARROW}:
        return notes.ARROW
    if notes.MASKED not in present:
        return ""
    arrays = ((note, values) for note, values, _ in columns if isinstance(values, np.ndarray))
    floats = {note for note, values in arrays if values.dtype.kind == "f"}
    return notes.MASKED if floats == {notes.MASKED} else ""


def _join(
    names: Sequence[str],
    columns: dict[int, Column],
    rows: int,
    blocks: Sequence[Any],
    block_rows: Sequence[int],
) -> Data:
    """Each of `names` is among `columns` by its position, or else is one of the `block_rows`."""
    joined: list[Column | int] = [*block_rows]
    arrow: list[Any] = []
    for at, (note, values, detail) in columns.items():
        if isinstance(values, np.ndarray):
            joined[at] = note, values, detail
        else:
            joined[at] = note, len(arrow), None
            arrow.append((names[at], values))
    table = None
    if arrow:
        arrow_names, arrays = zip(*arrow, strict=True)
        table = from_arrow(pa.Table.from_arrays(arrays, list(arrow_names)), arrow_names)
    return from_pandas(names, joined, blocks, table, rows)


def _column(name: str, array: Any) -> Column:
    if isinstance(array, np.ndarray):
        if array.dtype.kind not in "OSU":
            return notes.NUMPY, array, None
        converted = from_objects(name, array.astype(object, copy=False))
        is_arrow = isinstance(converted, (pa.Array, pa.ChunkedArray))
        return (notes.OBJECT, converted, None) if is_arrow else _column(name, converted)
    dtype = array.dtype
    if isinstance(dtype, pd.StringDtype):
        strings = array.__arrow_array__()
        large = strings if strings.type == pa.large_string() else strings.cast(pa.large_string())
        return notes.string_note(dtype), large, None
    if isinstance(array, _MASKED):
        masked: Any = array
        return notes.MASKED, masked._data, masked._mask
    if isinstance(dtype, pd.CategoricalDtype):
        note, categories = _categories(name, dtype.categories)
        return f"{'ordered' if dtype.ordered else 'unordered'}:{note}", array.codes, categories
    if isinstance(dtype, pd.ArrowDtype):
        return notes.ARROW, array.__arrow_array__(), None
    if isinstance(dtype, pd.DatetimeTZDtype):
        note = notes.DATEUTIL if "dateutil" in type(dtype.tz).__module__ else notes.NUMPY
        return note, array.asi8.view(f"M8[{dtype.unit}]"), _zone(name, dtype)
    if isinstance(dtype, (np.dtype, pd.SparseDtype)):
        return _column(name, np.asarray(array))
    return _unusual_column(name, array)


def _unusual_column(name: str, array: Any) -> Column:
    if isinstance(array.dtype, (pd.PeriodDtype, pd.IntervalDtype)):
        codes, distinct = pd.factorize(array, sort=True)
        note, texts = _categories(name, pd.Index(distinct))
        return note, codes, texts
    try:
        return notes.EXTENSION, pa.array(array), None
    except (pa.ArrowException, TypeError) as error:
        raise SpecError(
            f'column "{name}" has the dtype {array.dtype}, which Arrow cannot hold. Convert it '
            "with astype, or leave it out"
        ) from error


def _categories(name: str, categories: Any) -> tuple[str, Data]:
    if isinstance(categories.dtype, (pd.PeriodDtype, pd.IntervalDtype)):
        column = str(categories.dtype), pa.array(map(str, categories), pa.large_string()), None
    elif categories.dtype == object and categories.inferred_type == "string":
        column = notes.OBJECT, pa.array(np.asarray(categories), pa.large_string()), None
    else:
        column = _column(name, categories._values)
    return column[0], copy_lent(_join([name], {0: column}, len(categories), [], [-1]))


def _zone(name: str, dtype: pd.DatetimeTZDtype) -> str:
    try:
        return _zone_name(dtype)
    except (pa.ArrowException, TypeError, ValueError) as error:
        raise SpecError(
            f'column "{name}" has the time zone {dtype.tz!r}, which has no name. Convert it with '
            "dt.tz_convert"
        ) from error


@lru_cache
def _zone_name(dtype: pd.DatetimeTZDtype) -> str:
    """Cached, since pyarrow searches the import path for optional libraries each time."""
    return str(pa.timestamp("s", dtype.tz).tz)  # type: ignore[call-overload]
