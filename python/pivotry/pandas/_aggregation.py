"""Measures over one set of rows, grouped by any of its keys."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from pivotry._errors import PrecisionError
from pivotry.pandas._axis import Axis
from pivotry.pandas._column import Arrow, Column
from pivotry.pandas._dtypes import OBJECT
from pivotry.pandas._engine import Grid, key_name, run, source
from pivotry.pandas._keys import Key
from pivotry.pandas._measures import Called, Measure, filtered


@dataclass(frozen=True)
class Aggregation:
    keys: list[Key]
    measures: list[Measure]
    dropna: bool
    observed: bool
    sort: bool

    def by(self, rows: range, columns: range) -> Grid:
        """The measures for the keys at `rows` and `columns`.

        The body and its margins all come from here, so they cover the same rows.
        """
        table, expressions = self._query
        distinct = list(dict.fromkeys(expressions)) or ["count(*)"]
        agg = {f"m{i}": expression for i, expression in enumerate(distinct)}
        try:
            down, across, arrays = run(table, self.keys, rows, columns, self.sort, agg=agg)
        except PrecisionError as error:
            names = list(dict.fromkeys(measure.series.name for measure in self.measures))
            raise PrecisionError(
                f"a total among the values {names} does not fit in 64 bits; convert to float first"
            ) from error
        grid = Grid(down, across, [Column(array, OBJECT) for array in arrays])
        if self._has_every_cell:
            grid = grid.reindex(self._complete(down, rows), self._complete(across, columns))
        found = dict(zip(distinct, (cells.array for cells in grid.cells), strict=False))
        size = len(grid.rows) * len(grid.columns)
        cells = [
            measure.finish(found.get(expression, pa.nulls(size)), self._has_every_cell)
            for measure, expression in zip(self.measures, expressions, strict=True)
        ]
        if self._has_every_cell:
            cells = [column.widened() for column in cells]
        return Grid(grid.rows, grid.columns, cells)

    @cached_property
    def _query(self) -> tuple[pa.Table, list[str]]:
        """The engine's input, and an expression for each measure."""
        dropped = [i for i, key in enumerate(self.keys) if self._drops_nulls(key)]
        conditions = [f"{key_name(i)} IS NOT NULL" for i in dropped]
        inputs: dict[str, Arrow] = {}
        expressions = []
        for position, measure in enumerate(self.measures):
            if isinstance(measure, Called):
                inputs["row_number"] = pa.array(np.arange(len(measure.series)))
                expressions.append(filtered("list(row_number)", conditions))
                continue
            name = f"v{position}"
            if measure.input is not None:
                inputs[name] = measure.input.array
            expressions.append(measure.sql(name, conditions))
        return source(self.keys, inputs), expressions

    def _drops_nulls(self, key: Key) -> bool:
        return key.array.null_count > 0 and (self.dropna or key.kind == "periods")

    @cached_property
    def _has_every_cell(self) -> bool:
        """Whether pandas also aggregates the combinations of keys that no row has."""
        kinds = [key.kind for key in self.keys]
        return kinds == ["periods"] or (not self.observed and "categories" in kinds)

    def _complete(self, axis: Axis, positions: range) -> Axis:
        choices = []
        for position, level, seen in zip(positions, axis.levels, axis.seen(self.sort), strict=True):
            key = self.keys[position]
            if key.kind == "categories" or (key.kind == "periods" and len(self.keys) == 1):
                seen = np.append(np.arange(len(level)), seen[seen < 0])
            choices.append(seen[seen >= 0] if self._drops_nulls(key) else seen)
        return axis.product(choices)
