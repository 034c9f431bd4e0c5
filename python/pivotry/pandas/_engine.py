"""The one call into the engine's pivot, and the grid of cells that it gives."""

import sys
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pyarrow as pa

import pivotry as pv
from pivotry.pandas._axis import Axis
from pivotry.pandas._column import Arrow, Column, Mask, Positions
from pivotry.pandas._keys import Key

# pandas' signatures have no way to raise a limit, so only free memory bounds a result.
_LIMITS = pv.Limits(columns=sys.maxsize)


@dataclass(frozen=True)
class Grid:
    """A cell for each row, column and measure. A measure's cells go column by column."""

    rows: Axis
    columns: Axis
    cells: list[Column]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.columns), len(self.rows)

    def where(self, wanted: Mask) -> Self:
        """Just the rows and columns with a `wanted` cell. An axis without keys stays whole."""
        rows, columns = (
            None if kept.all() or not axis.levels else np.flatnonzero(kept)
            for axis, kept in ((self.rows, wanted.any(axis=0)), (self.columns, wanted.any(axis=1)))
        )
        return self.select(rows, columns)

    def select(self, rows: Positions | None, columns: Positions | None) -> Self:
        """Just these rows and columns, or all for `None`."""
        if rows is None and columns is None:
            return self
        return self._arrange(
            self.rows if rows is None else self.rows.take(rows),
            self.columns if columns is None else self.columns.take(columns),
            np.arange(len(self.rows)) if rows is None else rows,
            np.arange(len(self.columns)) if columns is None else columns,
        )

    def reindex(self, rows: Axis, columns: Axis) -> Self:
        """The cells at these keys, null where there are none."""
        return self._arrange(rows, columns, self.rows.locate(rows), self.columns.locate(columns))

    def _arrange(self, rows: Axis, columns: Axis, down: Positions, across: Positions) -> Self:
        positions = across[:, None] * len(self.rows) + down
        positions[across < 0] = positions[:, down < 0] = -1
        cells = [column.take(positions) for column in self.cells]
        return replace(self, rows=rows, columns=columns, cells=cells)


def key_name(position: int) -> str:
    return f"k{position}"


def source(keys: list[Key], inputs: dict[str, Arrow]) -> pa.Table:
    """The engine's input: each key under its `key_name`, and `inputs` under their own names."""
    return pa.table({key_name(i): key.plain() for i, key in enumerate(keys)} | inputs)


def run(
    table: pa.Table,
    keys: list[Key],
    rows: range,
    columns: range,
    sort: bool | Literal["rows"],
    **measures: Any,
) -> tuple[Axis, Axis, list[Arrow]]:
    """Pivots `table` by the `keys` at `rows` and `columns`, into each measure's cells.

    `measures` are `pv.pivot`'s `values` or `agg`. With no columns found, there are no measures.
    """
    headings: list[tuple[Any, ...]] = []

    def number(key: tuple[Any, ...], _measure: str) -> str:
        headings.append(key)
        return str(len(headings) - 1)

    wide = pv.pivot(
        table,
        on=[key_name(i) for i in columns] or pv.expr("true AS whole"),
        index=[key_name(i) for i in rows],
        sort=sort,
        names=number,
        limits=_LIMITS,
        **measures,
    )
    depth = len(rows)
    (count,) = map(len, measures.values())
    width = (wide.num_columns - depth) // count
    found = [headings[int(name)] for name in wide.schema.names[depth : depth + width]]
    across = [
        pa.array([key[level] for key in found], table.schema.field(i).type)
        for level, i in enumerate(columns)
    ]
    return (
        Axis.of([keys[i] for i in rows], [wide.column(i) for i in range(depth)], bool(sort)),
        Axis.of([keys[i] for i in columns], across, sort is True),
        _end_to_end(wide, range(depth, wide.num_columns, width or 1)),
    )


def _end_to_end(wide: Any, starts: range) -> list[Arrow]:
    """Each run of columns as one array, without a copy."""
    batches = [batch.columns for batch in wide.to_batches()]
    return [
        pa.chunked_array(
            [batch[i] for i in range(start, start + starts.step) for batch in batches],
            wide.field(start).type,
        )
        for start in starts
    ]
