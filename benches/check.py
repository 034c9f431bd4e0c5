"""Compares results that were made in different processes, by a few numbers for each.

Every cell is weighted by a hash of its row's key and its column's name, and the products are
summed. A wrong, missing or misplaced value changes the sum. The order of rows and columns, their
types and float rounding do not. Null counts as zero, since the engines disagree on empty cells.
"""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import TypedDict

import numpy as np
import polars as pl
import pyarrow as pa

TOLERANCE = 1e-9


class Fingerprint(TypedDict):
    shape: list[int]
    sum: float
    norm: float
    """The root of the products' summed squares, which is about the size of `sum`."""


def fingerprint(table: pa.Table, keys: Sequence[str]) -> Fingerprint:
    frame = pl.DataFrame({key: _decoded(table[key]) for key in keys})
    row_weights = _signed(pl.DataFrame(map(_plain_key, frame)).hash_rows())
    total = squares = 0.0
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name not in keys:
            products = _numbers(pl.Series(column)) * row_weights * _column_weight(name)
            total += products.sum()
            squares += np.square(products).sum()
    return {"shape": list(table.shape), "sum": float(total), "norm": float(np.sqrt(squares))}


def agree(a: Fingerprint, b: Fingerprint) -> bool:
    return a["shape"] == b["shape"] and abs(a["sum"] - b["sum"]) <= TOLERANCE * a["norm"]


def _decoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """polars would read the whole dictionary again for each chunk."""
    is_castable = pa.types.is_dictionary(column.type) and column.type.value_type != pa.string_view()
    return column.cast(column.type.value_type) if is_castable else column


def _plain_key(key: pl.Series) -> pl.Series:
    if key.dtype.is_temporal():
        return key.dt.epoch("us")
    return key.cast(pl.Int64 if key.dtype.is_integer() else pl.String)


def _column_weight(name: str) -> float:
    # The engines put the parts of a name such as `sum_2020` in different orders.
    return 1 + zlib.crc32("_".join(sorted(name.split("_"))).encode()) / 2**32


def _numbers(cells: pl.Series) -> np.ndarray:
    if cells.dtype == pl.List:
        cells = cells.list.eval(pl.element().fill_nan(None)).list.sum() + cells.list.len()
    if cells.dtype == pl.String:
        return _signed(cells.hash()) * cells.is_not_null().to_numpy()
    return cells.cast(pl.Float64).fill_null(0).to_numpy()


def _signed(hashes: pl.Series) -> np.ndarray:
    """Hashes as floats between -1 and 1."""
    return hashes.to_numpy().view("int64") / 2.0**63
