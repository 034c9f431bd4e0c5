"""Sorts a result's rows across partitions.

Dask's `sort_values` computes its input to find the boundaries, so it is not lazy, and it orders
only by what pandas can compare. Here the engine gives the order, and Dask moves the rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pivotry import _native
from pivotry._dask.dtypes import from_meta
from pivotry._dask.shuffle import each, exchange, received
from pivotry._frames import wrap

SAMPLES = 64
"""From each partition that has rows, so that as many have rows afterwards."""


def sort_rows(wide: Any, keys: int) -> Any:
    """Sorts by the first `keys` columns, by which each partition of `wide` is sorted already."""
    meta = wide._meta
    sample = wide.reduction(
        partial(_sample, keys=keys), pd.DataFrame.copy, meta=meta.iloc[:, :keys]
    )
    pieces = exchange(wide, sample, _cut, wide.npartitions)
    return each(_join, pieces, keys=keys, empty=from_meta(meta), meta=meta)


def _sample(part: pd.DataFrame, keys: int) -> pd.DataFrame:
    """Evenly spaced keys, of which the last is the greatest."""
    ends = np.arange(1, SAMPLES + 1 if len(part) else 1) * len(part)
    return part.iloc[(ends - 1) // SAMPLES, :keys]


def _cut(part: pd.DataFrame, sample: pd.DataFrame, _: int) -> Iterator[pd.DataFrame]:
    """The rows up to every `SAMPLES`th sampled key."""
    if len(part) > 0:
        is_ours = _order(pd.concat([part[sample.columns], sample])) < len(part)
        ends = np.cumsum(is_ours)[~is_ours][SAMPLES - 1 :: SAMPLES]
        yield from (part.iloc[start:end] for start, end in pairwise([0, *ends]))


def _join(pieces: pd.DataFrame, keys: int, empty: pd.DataFrame) -> pd.DataFrame:
    parts: list[pd.DataFrame] = [part for part in received(pieces) if len(part)]
    if not parts:
        return empty.copy()
    rows = pd.concat(parts)
    return rows.take(_order(rows.iloc[:, :keys])).reset_index(drop=True)


def _order(keys: pd.DataFrame) -> Any:
    """The positions that sort the rows as a pivot does. Equal rows keep their order."""
    numbered = keys.set_axis(range(keys.shape[1]), axis="columns").reset_index(drop=True)
    frame = wrap(numbered.assign(position=np.arange(len(keys))))
    options = {"on_columns": [_native.Expr("true")], "agg": "len", "sort": "rows"}
    ordered = _native.Spec({"index": frame.names, **options}).pivot(frame.source(), None)
    return ordered.to_pyarrow()["position"].to_numpy()
