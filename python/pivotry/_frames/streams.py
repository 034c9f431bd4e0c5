"""Inputs that are read batch by batch: readers, datasets and DuckDB relations."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from pivotry._errors import SpecError
from pivotry._frames.arrow import ArrowFrame
from pivotry._frames.base import Frame, Output
from pivotry._native import Data
from pivotry._progress import advance


class StreamFrame(Frame):
    """`empty` has the columns and no rows. `scan` reads the columns at some positions."""

    def __init__(
        self,
        kind: Output,
        empty: Frame,
        scan: Callable[[list[int]], Iterable[Frame]],
        positions: list[int] | None = None,
    ) -> None:
        self.kind, self.names = kind, empty.names
        self._empty, self._scan = empty, scan
        self._positions = list(range(len(self.names))) if positions is None else positions

    def take(self, positions: Sequence[int]) -> Frame:
        kept = [self._positions[at] for at in positions]
        return StreamFrame(self.kind, self._empty.take(positions), self._scan, kept)

    def source(self) -> Data:
        return Data.from_parts(self._empty.source(), self._parts())

    def _parts(self) -> Iterator[Data]:
        for part in self._scan(self._positions):
            yield part.source()
            advance(part.rows or 0)


def _no_rows(schema: pa.Schema) -> Frame:
    return ArrowFrame(pa.Table.from_batches([], schema))


def from_reader(reader: pa.RecordBatchReader, kind: Output) -> Frame:
    unread = [reader]

    def scan(positions: list[int]) -> Iterator[Frame]:
        if not unread:
            raise SpecError("a stream can be read only once. Pass a table, as from read_all()")
        return (ArrowFrame(batch.select(positions)) for batch in unread.pop())

    return StreamFrame(kind, _no_rows(reader.schema), scan)


def from_dataset(dataset: Any) -> Frame:
    from pyarrow.dataset import field

    names = dataset.schema.names

    def scan(positions: list[int]) -> Iterator[Frame]:
        # As a plain string, a name with a dot could mean a field of a struct.
        columns = {str(at): field(names[at]) for at in positions}
        return map(ArrowFrame, dataset.to_batches(columns=columns))

    return StreamFrame("arrow", _no_rows(dataset.schema), scan)


def from_relation(relation: Any) -> Frame:
    def scan(positions: list[int]) -> Iterator[Frame]:
        # A projection needs a column, even if only the rows are counted.
        projected = relation.project(", ".join(f"#{at + 1}" for at in positions) or "1")
        kept = list(range(len(positions)))
        return (ArrowFrame(b.select(kept)) for b in pa.RecordBatchReader.from_stream(projected))

    return StreamFrame("arrow", _no_rows(pa.table(relation.limit(0)).schema), scan)
