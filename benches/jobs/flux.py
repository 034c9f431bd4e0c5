"""Flux's pivot: a table for each host, with a column for each field."""

from __future__ import annotations

from typing import Any

import pandas as pd
import polars as pl
import pyarrow as pa

from jobs.base import Call, Job, on_every_frame
from pivotry import flux


class Flux(Job):
    """The peers are spared a rule: that the last of several points for one cell wins."""

    index = ("host", "_time")

    def calls(self) -> dict[str, Call]:
        return on_every_frame(self.pivotry) | {
            "polars": lambda frame: self._polars(frame).partition_by("host"),
            "polars_split": lambda frame: list(map(self._polars, frame.partition_by("host"))),
            "pandas": lambda frame: self._hosts(self._pandas(frame)),
            "pandas_split": lambda frame: list(map(self._pandas, self._hosts(frame))),
        }

    def tidy(self, result: list[Any]) -> pa.Table:
        concat = {pd.DataFrame: pd.concat, pl.DataFrame: pl.concat, pa.Table: pa.concat_tables}
        table = super().tidy(concat[type(result[0])](result))
        return table.append_column("tables", pa.repeat(len(result), len(table)))

    def pivotry(self, data: Any) -> list[Any]:
        return flux.pivot(
            data,
            row_key=["_time"],
            column_key=["_field"],
            value_column="_value",
            group_key=["host", "_field"],
        )

    def _polars(self, frame: pl.DataFrame) -> pl.DataFrame:
        return frame.pivot("_field", index=self.index, values="_value")

    def _pandas(self, frame: pd.DataFrame) -> pd.DataFrame:
        return frame.pivot(index=list(self.index), columns="_field", values="_value")

    def _hosts(self, frame: pd.DataFrame) -> list[pd.DataFrame]:
        return [part for _, part in frame.groupby("host", sort=False)]
