"""Which rows and columns of a grid pandas keeps, and their order under `sort=False`."""

import numpy as np
import pandas as pd

from pivotry.pandas._axis import Axis
from pivotry.pandas._column import Column, Mask, Positions
from pivotry.pandas._engine import Grid

_NEVER = np.iinfo(np.int64).max


def without_empties(grid: Grid) -> Grid:
    return grid.where(~_empty_cells(grid))


def as_first_seen(grid: Grid, first_rows: Column, dropna: bool) -> Grid:
    """`grid` by the input row that each cell starts at. With `dropna`, empty cells do not count."""
    starts = np.asarray(first_rows.array.fill_null(_NEVER - 1)).reshape(grid.shape)
    if dropna:
        starts = np.where(_empty_cells(grid), _NEVER, starts)
    down, across = (starts.min(axis=axis, initial=_NEVER) for axis in (0, 1))
    if not grid.columns.levels:
        return grid.select(_by_start(down), None)
    by_level = len(grid.columns.levels) == 1
    columns = _by_level(grid.columns, across) if by_level else _by_start(across)
    return grid.select(_by_level(grid.rows, down), columns)


def _empty_cells(grid: Grid) -> Mask:
    empty = np.full(grid.shape, bool(grid.cells))
    for cells in grid.cells:
        empty &= cells.missing().reshape(grid.shape)
    return empty


def _by_start(starts: Positions) -> Positions:
    return np.argsort(starts, kind="stable")[: np.count_nonzero(starts != _NEVER)]


def _by_level(axis: Axis, starts: Positions) -> Positions:
    """Level by level. One that has lost a value goes by the cells that are left."""
    kept = _by_start(starts)
    ranks = []
    for codes in axis.codes:
        own, seen = pd.factorize(codes)
        left, still_seen = pd.factorize(codes[kept])
        has_all = np.count_nonzero(still_seen >= 0) == np.count_nonzero(seen >= 0)
        ranks.append(own[kept] if has_all else left)
    return kept[np.lexsort(ranks[::-1])]
