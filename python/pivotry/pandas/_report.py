"""Aggregated cells as pandas lays them out: gaps dropped or filled, margins added, labelled."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pivotry._errors import SpecError
from pivotry.pandas._aggregation import Aggregation
from pivotry.pandas._axis import Axis
from pivotry.pandas._column import Column, Positions
from pivotry.pandas._engine import Grid
from pivotry.pandas._frame import block, side_by_side
from pivotry.pandas._order import as_first_seen, without_empties


@dataclass(frozen=True)
class Section:
    """The measures of one `aggfunc`, and the labels that they have in the result, if any."""

    measures: range
    labels: "pd.Index[Any] | None"


@dataclass(frozen=True)
class Report:
    """An aggregation whose first `depth` keys go down and whose others go across."""

    aggregation: Aggregation
    depth: int
    observed: bool
    fill_value: Any
    margins_name: str | None
    has_values: bool

    def frame(self, section: Section) -> "pd.DataFrame | pd.Series[Any]":
        grid = self._tidy(_part(self._body, section))
        if self.margins_name is not None:
            _refuse_clash(grid, self.margins_name)
        is_empty = self.has_values and not len(grid.columns if self.depth else grid.rows)
        total = None if is_empty else self.margins_name
        layout = self._across if self.depth else self._sideways
        table = layout(grid, section, total)
        if section.labels is None and not grid.columns.levels:
            return (table.iloc[:, 0] if self.depth else table.iloc[0]).rename(None)
        return table

    @cached_property
    def _body(self) -> Grid:
        across = range(len(self._down), len(self.aggregation.keys))
        return self.aggregation.by(self._down, across, self.observed)

    @cached_property
    def _margins(self) -> tuple[Grid, Grid, Grid]:
        """Totals of each row, of each column, and of everything."""
        across = range(self.depth, len(self.aggregation.keys))
        grand = self._totals(range(0))
        if not across:
            return self._body, grand, grand
        return self._totals(self._down), self.aggregation.by(across, range(0), self.observed), grand

    @cached_property
    def _subtotals(self) -> Grid:
        return self._totals(range(1))

    def _totals(self, keys: range) -> Grid:
        return self.aggregation.by(keys, range(0), self.observed and self.aggregation.dropna)

    @property
    def _down(self) -> range:
        # A table without an index is computed as one without columns, and then turned.
        return range(self.depth or len(self.aggregation.keys))

    def _tidy(self, grid: Grid) -> Grid:
        """Without the keys that have no value, or under `dropna=False` with all rows' keys."""
        dropna = self.aggregation.dropna
        if not dropna and len(grid.rows.levels) > 1:
            return grid.reindex(self._product(grid.rows), grid.columns)
        if not self.aggregation.sort and (dropna or not grid.columns.levels):
            return as_first_seen(grid, self._body.cells[-1], dropna)
        return without_empties(grid) if dropna else grid

    def _product(self, axis: Axis) -> Axis:
        return axis.product(axis.seen(self.aggregation.sort))

    def _filled(self, cells: Column) -> Column:
        return cells if self.fill_value is None else cells.filled(self.fill_value)

    def _across(self, grid: Grid, section: Section, total: str | None) -> pd.DataFrame:
        """For each measure, a column for each key and then their margin."""
        rows, found = grid.rows, grid.columns
        is_product = not self.aggregation.dropna and len(found.levels) > 1
        columns = self._product(found) if is_product else found
        bodies = [self._filled(cells) for cells in grid.cells]
        margins: list[Column] = []
        if total is not None:
            bodies, margins = self._with_margins(replace(grid, cells=bodies), section)
            rows = rows.with_total(total)
        blocks = []
        for position, cells in enumerate(bodies):
            blocks.append(block(cells, len(rows), len(found)))
            if is_product:
                blocks[-1] = self._spread(blocks[-1], found.locate(columns))
            if margins:
                blocks.append(block(margins[position], len(rows), 1))
        if total is not None and margins:
            columns = columns.with_total(total, keep_times=True)
        table = side_by_side(blocks, len(rows))
        table.index = rows.to_index()
        if section.labels is not None:
            table.columns = columns.under(section.labels).to_index()
        elif columns.levels:
            table.columns = columns.to_index()
        if self.aggregation.dropna and self.has_values and (len(bodies) > 1 or not len(rows)):
            return table.dropna(axis="columns", how="all")
        return table

    def _spread(self, table: pd.DataFrame, positions: Positions) -> pd.DataFrame:
        if self.fill_value is None:
            return table.reindex(columns=positions)
        return table.reindex(columns=positions, fill_value=self.fill_value)

    def _with_margins(self, grid: Grid, section: Section) -> tuple[list[Column], list[Column]]:
        """Each measure's cells with their last row, and its last column if it has columns."""
        by_row, by_column, grand = (_part(margin, section) for margin in self._margins)
        height, width, whole = len(grid.rows), len(grid.columns), grand.rows
        bottoms = by_column.reindex(grid.columns, whole).cells
        if grid.columns.levels:
            bottoms = Column.of_one_dtype(bottoms)
        positions = np.column_stack(
            [np.arange(height * width).reshape(width, height), height * width + np.arange(width)]
        )
        bodies = [Column.join([*p]).take(positions) for p in zip(grid.cells, bottoms, strict=True)]
        if not grid.columns.levels:
            return bodies, []
        sides = by_row.reindex(grid.rows, whole).cells
        return bodies, [Column.join([*pair]) for pair in zip(sides, grand.cells, strict=True)]

    def _sideways(self, grid: Grid, section: Section, total: str | None) -> pd.DataFrame:
        """A row for each measure. Margins follow each group of the first key."""
        columns = grid.rows
        measures = [self._filled(cells) for cells in grid.cells]
        if total is not None:
            first = Axis(columns.names[:1], columns.levels[:1], columns.seen(sort=True)[:1])
            subtotals = _part(self._subtotals, section).reindex(first, grid.columns).cells
            groups = np.append(first.locate(columns), np.arange(len(first)))
            order = np.argsort(groups, kind="stable")
            pairs = zip(measures, subtotals, strict=True)
            measures = [Column.join([*pair]).take(order) for pair in pairs]
            columns = columns.with_subtotals(total, first).take(order)
        height, width = len(measures), len(columns)
        turned = np.arange(height * width).reshape(height, width).T
        table = block(Column.join(Column.of_one_dtype(measures)).take(turned), height, width)
        table.columns = columns.to_index()
        if section.labels is not None:
            table.index = section.labels
        return table


def _part(grid: Grid, section: Section) -> Grid:
    return replace(grid, cells=[grid.cells[position] for position in section.measures])


def _refuse_clash(grid: Grid, name: str) -> None:
    for axis in (grid.rows, grid.columns):
        for key, level, codes in zip(axis.names, axis.levels, axis.codes, strict=True):
            if level.dtype.kind in "OU" and name in level and level.get_loc(name) in codes:
                raise SpecError(
                    f'Conflicting name "{name}" in margins: it is a value of {key!r}; '
                    "choose another margins_name"
                )
