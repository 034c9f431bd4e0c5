"""What every job has, and the parts that several share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd
import pyarrow as pa

import pivotry as pv

Call = Callable[[Any], Any]
"""From an input in the engine's own format to the whole result, in memory."""


class Job(ABC):
    index: tuple[str, ...]

    @abstractmethod
    def calls(self) -> dict[str, Call]:
        """By engine. Of one library's several ways, the one that is most often fastest is first."""

    @property
    def keys(self) -> tuple[str, ...]:
        """The columns that identify a row of the result."""
        return self.index

    def is_repeatable(self, engine: str) -> bool:
        """Whether an engine's result is one that others can be held to."""
        return True

    def tidy(self, result: Any) -> pa.Table:
        """Any engine's result as a table that can be compared with the others'."""
        if not isinstance(result, pd.DataFrame):
            return pa.table(result)
        flat = result.set_axis([_flat_name(label) for label in result.columns], axis="columns")
        return pa.Table.from_pandas(flat, preserve_index=any(flat.index.names))


def _flat_name(label: object) -> str:
    return "_".join(map(str, label)) if isinstance(label, tuple) else str(label)


def on_every_frame(call: Call) -> dict[str, Call]:
    return dict.fromkeys(("pivotry", "pivotry_pandas", "pivotry_polars", "pivotry_1_thread"), call)


def in_sql(query: str) -> dict[str, Call]:
    """One text over the table `t`, for both engines that take SQL."""
    return {
        "pivotry_sql": lambda table: pv.sql(query, t=table),
        "duckdb": lambda connection: connection.sql(query).to_arrow_table(),
    }


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
