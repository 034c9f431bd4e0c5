"""Pivots on a column's values, and on predicates."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa

import pivotry as pv
from jobs.base import Call, Job, in_sql, on_every_frame, quoted

SQL_AGGREGATES = {
    "len": "count(*)",
    "n_unique": "count(DISTINCT {})",
    "var": "var_samp({})",
    "std": "stddev_samp({})",
    "any": "bool_or({})",
    "all": "bool_and({})",
}
PANDAS_AGGREGATES = {"len": "size", "n_unique": "nunique", "list": list}


@dataclass(frozen=True)
class Pivot(Job):
    index: tuple[str, ...]
    on: str
    value: str
    aggs: tuple[str, ...] = ()  # empty: one input row for each cell
    columns: tuple[object, ...] | None = None  # None: discover the keys

    def calls(self) -> dict[str, Call]:
        calls = on_every_frame(self.pivotry) | in_sql(self.sql()) | {"pandas": self.pandas}
        if self.aggs:
            calls["polars_grouped"] = self.polars_grouped
        if len(self.aggs) <= 1:
            calls["polars"] = self.polars
        return calls

    def is_repeatable(self, engine: str) -> bool:
        # DuckDB's threads take the rows in any order.
        return engine != "duckdb" or not {"first", "last"}.intersection(self.aggs)

    def tidy(self, result: Any) -> pa.Table:
        table = super().tidy(result)
        if not self.columns:
            return table
        # A peer that filters first has no row for an index key without listed values.
        cells = pl.exclude(self.index).fill_null(0)
        return pl.DataFrame(table).filter(pl.any_horizontal(cells != 0)).to_arrow()

    def pivotry(self, data: Any) -> Any:
        return pv.pivot(
            data,
            self.on,
            index=list(self.index),
            values=None if self.aggs == ("len",) else self.value,
            agg=self.aggs[0] if len(self.aggs) == 1 else list(self.aggs) or None,
            on_columns=self.columns and list(self.columns),
        )

    def sql(self) -> str:
        using = ", ".join(
            SQL_AGGREGATES.get(agg, agg + "({})").format(quoted([self.value]))
            + (f' AS "{agg}"' if len(self.aggs) > 1 else "")
            for agg in self.aggs or ("first",)
        )
        listed = f"IN ({', '.join(map(repr, self.columns))})" if self.columns else ""
        return f'PIVOT t ON "{self.on}" {listed} USING {using} GROUP BY {quoted(self.index)}'

    def polars(self, frame: pl.DataFrame) -> pl.DataFrame:
        agg = self._polars_aggregate(frame, pl.element(), self.aggs[0]) if self.aggs else None
        return frame.pivot(
            self.on,
            self.columns,
            index=self.index,
            values=self.value,
            aggregate_function=agg,
            maintain_order=False,
        )

    def polars_grouped(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Aggregate first, then pivot the smaller result: what an expert writes."""
        rows = frame.lazy()
        if self.columns:
            rows = rows.filter(pl.col(self.on).is_in(self.columns))
        aggs = {agg: self._polars_aggregate(frame, pl.col(self.value), agg) for agg in self.aggs}
        long = rows.group_by(*self.index, self.on).agg(**aggs).collect()
        return long.pivot(self.on, index=self.index, values=self.aggs, maintain_order=False)

    def _polars_aggregate(self, frame: pl.DataFrame, values: pl.Expr, agg: str) -> pl.Expr:
        if agg == "n_unique" and frame[self.value].has_nulls():
            values = values.drop_nulls()
        return getattr(values, "implode" if agg == "list" else agg)()

    def pandas(self, frame: pd.DataFrame) -> pd.DataFrame:
        if not self.aggs:
            return frame.pivot(index=list(self.index), columns=self.on, values=self.value)
        rows = frame[frame[self.on].isin(self.columns)] if self.columns else frame
        cells = rows.groupby([*self.index, self.on], sort=False)[self.value]
        aggs = [PANDAS_AGGREGATES.get(agg, agg) for agg in self.aggs]
        options = {"skipna": False} if aggs in (["first"], ["last"]) else {}
        return cells.agg(aggs if len(aggs) > 1 else aggs[0], **options).unstack()


@dataclass(frozen=True)
class Predicates(Job):
    """A column of sums for each range of `on`. The ranges may overlap."""

    index: tuple[str, ...]
    on: str
    value: str
    ranges: dict[str, tuple[int, int]]

    def calls(self) -> dict[str, Call]:
        peers = {"polars_grouped": self.polars_grouped, "polars": self.polars}
        return on_every_frame(self.pivotry) | in_sql(self.sql()) | peers | {"pandas": self.pandas}

    def _tests(self) -> dict[str, str]:
        return {name: f"{self.on} BETWEEN {a} AND {b}" for name, (a, b) in self.ranges.items()}

    def pivotry(self, data: Any) -> Any:
        tests = {name: pv.expr(test) for name, test in self._tests().items()}
        index = list(self.index)
        return pv.pivot(data, index=index, values=self.value, agg="sum", on_columns=tests)

    def sql(self) -> str:
        sums = ", ".join(
            f"sum({self.value}) FILTER (WHERE {test}) AS {name}"
            for name, test in self._tests().items()
        )
        return f"SELECT {quoted(self.index)}, {sums} FROM t GROUP BY {quoted(self.index)}"

    def polars(self, frame: pl.DataFrame) -> pl.DataFrame:
        sums = {
            name: pl.col(self.value).filter(pl.col(self.on).is_between(*ends)).sum()
            for name, ends in self.ranges.items()
        }
        return frame.lazy().group_by(self.index).agg(**sums).collect()

    def polars_grouped(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Sums add up, so the ranges can be tested on the sums for each value of `on`."""
        sums = frame.lazy().group_by(*self.index, self.on).agg(pl.col(self.value).sum())
        return self.polars(sums.collect())

    def pandas(self, frame: pd.DataFrame) -> pd.DataFrame:
        sums = frame.groupby([*self.index, self.on])[self.value].sum().unstack()
        return pd.DataFrame(
            {name: sums.loc[:, a:b].sum(axis="columns") for name, (a, b) in self.ranges.items()}
        )
