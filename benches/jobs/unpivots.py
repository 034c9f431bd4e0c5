"""Unpivots into one column of values, and into several."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import pivotry as pv
from jobs.base import Call, Job, in_sql, on_every_frame, quoted


@dataclass(frozen=True)
class Unpivot(Job):
    index: tuple[str, ...]
    drop_nulls: bool = False
    order: Literal["columns", "rows"] = "columns"

    @property
    def keys(self) -> tuple[str, ...]:
        return (*self.index, "variable")

    def calls(self) -> dict[str, Call]:
        ours = on_every_frame(self.pivotry) | {"pivotry_contiguous": self.pivotry_contiguous}
        peers = {"polars": self.polars, "pandas_stacked": self.pandas_stacked}
        if self.order == "columns":
            peers["pandas"] = self.pandas
        return ours | in_sql(self.sql()) | peers

    def pivotry(self, data: Any, **options: Any) -> Any:
        index = list(self.index)
        return pv.unpivot(
            data, index=index, drop_nulls=self.drop_nulls, order=self.order, **options
        )

    def pivotry_contiguous(self, table: pa.Table) -> pa.Table:
        """Names as plain strings, and one chunk that shares nothing with the input."""
        return self.pivotry(table, dtypes={"variable": pa.string()}).combine_chunks()

    def sql(self) -> str:
        nulls = "EXCLUDE" if self.drop_nulls else "INCLUDE"
        columns = f"COLUMNS(* EXCLUDE ({quoted(self.index)}))"
        return f'FROM t UNPIVOT {nulls} NULLS (value FOR "variable" IN ({columns}))'

    def polars(self, frame: pl.DataFrame) -> pl.DataFrame:
        if self.order == "rows":
            long = self._polars_by_row(frame)
        elif self.drop_nulls:
            long = frame.lazy().unpivot(index=self.index)
        else:
            return frame.unpivot(index=self.index)
        return (long.drop_nulls("value") if self.drop_nulls else long).collect()

    def _polars_by_row(self, frame: pl.DataFrame) -> pl.LazyFrame:
        names = pl.Series([name for name in frame.columns if name not in self.index])
        long = frame.lazy().select(*self.index, value=pl.concat_arr(pl.exclude(self.index)))
        position = pl.int_range(pl.len(), dtype=pl.UInt32) % len(names)
        return long.explode("value").with_columns(variable=pl.lit(names).gather(position))

    def pandas(self, frame: pd.DataFrame) -> pd.DataFrame:
        long = frame.melt(id_vars=list(self.index))
        return long.dropna(subset="value") if self.drop_nulls else long

    def pandas_stacked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Row by row, whichever order is asked for, as DuckDB does too."""
        long = frame.set_index(list(self.index)).rename_axis(columns="variable").stack()
        return (long.dropna() if self.drop_nulls else long).reset_index(name="value")


@dataclass(frozen=True)
class MultiUnpivot(Job):
    """Each label has a column for each of `values`."""

    index: tuple[str, ...]
    values: tuple[str, ...]
    labels: dict[str, list[str]]

    @property
    def keys(self) -> tuple[str, ...]:
        return (*self.index, "variable")

    def calls(self) -> dict[str, Call]:
        peers = {"polars": self.polars, "pandas": self.pandas}
        return on_every_frame(self.pivotry) | in_sql(self.sql()) | peers

    def pivotry(self, data: Any) -> Any:
        return pv.unpivot(data, self.labels, index=list(self.index), value_name=list(self.values))

    def sql(self) -> str:
        items = ", ".join(f"({quoted(names)}) AS {label}" for label, names in self.labels.items())
        values = quoted(self.values)
        return f'FROM t UNPIVOT INCLUDE NULLS (({values}) FOR "variable" IN ({items}))'

    def polars(self, frame: pl.DataFrame) -> pl.DataFrame:
        return pl.concat(
            frame.select(
                *self.index, variable=pl.lit(label), **dict(zip(self.values, names, strict=True))
            )
            for label, names in self.labels.items()
        )

    def pandas(self, frame: pd.DataFrame) -> pd.DataFrame:
        parts = [
            frame[[*self.index, *names]].set_axis([*self.index, *self.values], axis="columns")
            for names in self.labels.values()
        ]
        codes = np.arange(len(parts), dtype="int8").repeat(len(frame))
        labels = pd.Categorical.from_codes(codes, list(self.labels), validate=False)
        return pd.concat(parts, ignore_index=True).assign(variable=labels)
