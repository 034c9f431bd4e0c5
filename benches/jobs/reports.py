"""Pivots with totals, and into a sparse matrix."""

from __future__ import annotations

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

import pivotry as pv
from jobs.base import Call, Job, on_every_frame


@dataclass(frozen=True)
class Totals(Job):
    """A total row and a total column, over an index of one string column."""

    index: tuple[str]
    on: str
    value: str
    agg: str

    def calls(self) -> dict[str, Call]:
        return on_every_frame(self.pivotry) | {"pandas": self.pandas}

    def tidy(self, result: Any) -> pa.Table:
        table, (key,) = super().tidy(result), self.index
        cells = {name: table[name] for name in table.column_names if name not in (key, "level")}
        return pa.table(cells | {key: table[key].cast(pa.string()).fill_null("Total")})

    def pivotry(self, data: Any) -> Any:
        index = list(self.index)
        return pv.pivot(data, self.on, index=index, values=self.value, agg=self.agg, totals=True)

    def pandas(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.pivot_table(
            self.value, list(self.index), self.on, self.agg, margins=True, margins_name="Total"
        )


@dataclass(frozen=True)
class Sparse(Job):
    """Sums in a CSR matrix, over integer keys."""

    index: tuple[str]
    on: str
    value: str

    @property
    def keys(self) -> tuple[str, ...]:
        return (*self.index, self.on)

    def calls(self) -> dict[str, Call]:
        return on_every_frame(self.pivotry) | {"pandas": self.pandas}

    def tidy(self, result: Any) -> pa.Table:
        cells, (key,) = result.matrix.tocoo(), self.index
        rows, columns = np.asarray(result.rows[key]), np.asarray(result.columns).astype("int64")
        return pa.table({key: rows[cells.row], self.on: columns[cells.col], "sum": cells.data})

    def pivotry(self, data: Any) -> Any:
        index = list(self.index)
        return pv.pivot(data, self.on, index=index, values=self.value, agg="sum", output="sparse")

    def pandas(self, frame: pd.DataFrame) -> SimpleNamespace:
        (key,) = self.index
        (row, rows), (column, columns) = frame[key].factorize(), frame[self.on].factorize()
        matrix = csr_array((frame[self.value].to_numpy(), (row, column)))
        return SimpleNamespace(matrix=matrix, rows={key: rows}, columns=columns)
