"""A Dask DataFrame as a call's input."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from pivotry._dask.dtypes import conform, from_meta
from pivotry._frames import Frame, wrap
from pivotry._native import Data


@dataclass(frozen=True, eq=False)
class Reader:
    """Gives every partition the same columns, in the same order and of the same types."""

    empty: pd.DataFrame
    names: list[str]

    def __call__(self, part: pd.DataFrame | None = None) -> Frame:
        if part is None or len(part) == 0:
            return wrap(self.empty).select(self.names)
        if not part.columns.equals(self.empty.columns):
            part = part[self.empty.columns]
        return wrap(conform(part, self.empty, to_objects=False)).select(self.names)


class DaskFrame(Frame):
    """Stands for the whole in checks and plans, where it has no rows. Tasks `read` partitions."""

    kind = "pandas"

    def __init__(self, collection: Any, names: list[str] | None = None) -> None:
        empty = from_meta(collection._meta)
        self.collection = collection
        self.read = Reader(empty, wrap(empty).names if names is None else names)
        self._empty = self.read()
        self.names, self.levels = self._empty.names, self._empty.levels

    def take(self, positions: Sequence[int]) -> DaskFrame:
        # Dask hands a choice of columns down to the source, which then reads only those.
        labels = [
            self.collection.columns[at - self.levels] for at in positions if at >= self.levels
        ]
        return DaskFrame(self.collection[labels], [self.names[at] for at in positions])

    def gather(self) -> Frame:
        """All the partitions, brought to this process."""
        return self.read(self.collection.compute())

    def source(self) -> Data:
        return self._empty.source()
