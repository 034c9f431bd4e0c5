"""Measures over one set of rows, grouped by any of its keys."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from pivotry._errors import PrecisionError
from pivotry.pandas._axis import Axis
from pivotry.pandas._column import Arrow, Column, Mask
from pivotry.pandas._dtypes import INT64
from pivotry.pandas._engine import Grid, key_name, run, source
from pivotry.pandas._keys import Key
from pivotry.pandas._measures import Called, Measure, filtered


@dataclass(frozen=True)
class Aggregation:
    keys: list[Key]
    measures: list[Measure]
    dropna: bool
    sort: bool

    def by(self, rows: range, columns: range, observed: bool) -> Grid:
        """The measures for the keys at `rows` and `columns`.

        Unless `sort` is set, one more measure follows them: each cell's first row.
        The body and its margins all come from here, so they cover the same rows.
        """
        kinds = [self.keys[position].kind for position in (*rows, *columns)]
        has_empties = kinds in ([], ["periods"]) or (not observed and "categories" in kinds)
        # `dropna` drops keys without rows later on, but times outside any period go regardless.
        has_strays = bool(self._conditions) and not self.dropna
        expressions = self._expressions
        if not self.sort:
            expressions = [*expressions, self._filtered("min(row_number)")]
        elif has_empties or has_strays or not expressions:
            expressions = [*expressions, f"nullif({self._filtered('count(*)')}, 0)"]
        grid, empties = self._run(rows, columns, expressions), None
        if has_empties:
            grid, empties = self._with_unobserved(grid, rows, columns)
        elif has_strays:
            grid = grid.where(_has_rows(grid))
        pairs = zip(self.measures, grid.cells, strict=False)
        cells = [measure.finish(found.array, empties) for measure, found in pairs]
        return replace(grid, cells=cells if self.sort else [*cells, grid.cells[-1]])

    def _run(self, rows: range, columns: range, expressions: list[str]) -> Grid:
        agg = {f"m{i}": expression for i, expression in enumerate(dict.fromkeys(expressions))}
        try:
            down, across, arrays = run(self._table, self.keys, rows, columns, self.sort, agg=agg)
        except PrecisionError as error:
            names = list(dict.fromkeys(measure.series.name for measure in self.measures))
            raise PrecisionError(
                f"a total among the values {names} does not fit in 64 bits; convert to float first"
            ) from error
        found = dict(
            zip(agg.values(), arrays or [pa.nulls(len(down) * len(across))] * len(agg), strict=True)
        )
        return Grid(down, across, [Column(found[expression], INT64) for expression in expressions])

    @cached_property
    def _table(self) -> pa.Table:
        inputs: dict[str, Arrow] = {}
        if not self.sort or any(isinstance(measure, Called) for measure in self.measures):
            inputs["row_number"] = pa.array(np.arange(len(self.keys[0].array)))
        for position, measure in enumerate(self.measures):
            if not isinstance(measure, Called) and measure.input is not None:
                inputs[f"v{position}"] = measure.input.array
        return source(self.keys, inputs)

    @cached_property
    def _expressions(self) -> list[str]:
        return [
            self._filtered("list(row_number)")
            if isinstance(measure, Called)
            else measure.sql(f"v{position}", self._conditions)
            for position, measure in enumerate(self.measures)
        ]

    @cached_property
    def _conditions(self) -> list[str]:
        dropped = [position for position, key in enumerate(self.keys) if self._drops_nulls(key)]
        return [f"{key_name(position)} IS NOT NULL" for position in dropped]

    def _filtered(self, call: str) -> str:
        return filtered(call, self._conditions)

    def _drops_nulls(self, key: Key) -> bool:
        return key.array.null_count > 0 and (self.dropna or key.kind == "periods")

    def _is_enumerated(self, position: int) -> bool:
        """Whether a key's values all count, and not only those that some row has."""
        kind = self.keys[position].kind
        return kind == "categories" or (kind == "periods" and len(self.keys) == 1)

    def _complete(self, axis: Axis, positions: range) -> Axis:
        choices = []
        for position, level, seen in zip(positions, axis.levels, axis.seen(self.sort), strict=True):
            if self._is_enumerated(position):
                seen = np.append(np.arange(len(level)), seen[seen < 0])
            choices.append(seen[seen >= 0] if self._drops_nulls(self.keys[position]) else seen)
        return axis.product(choices)

    def _with_unobserved(self, grid: Grid, rows: range, columns: range) -> tuple[Grid, Mask]:
        """`grid` with the cells that pandas aggregates though they have no rows, and where they
        are: at each category, beside each combination of the other keys that occurs."""
        grid = grid.reindex(self._complete(grid.rows, rows), self._complete(grid.columns, columns))
        shape = [len(level) for level in (*grid.columns.seen(False), *grid.rows.seen(False))]
        free = tuple(i for i, at in enumerate((*columns, *rows)) if self._is_enumerated(at))
        has_rows = _has_rows(grid)
        occurs = has_rows.reshape(shape).any(axis=free, keepdims=True) | (len(free) == len(shape))
        exists = np.broadcast_to(occurs, shape).reshape(has_rows.shape)
        kept = np.ix_(exists.any(axis=1), exists.any(axis=0))
        return grid.where(exists), (exists & ~has_rows)[kept].ravel()


def _has_rows(grid: Grid) -> Mask:
    return ~grid.cells[-1].missing().reshape(grid.shape)
