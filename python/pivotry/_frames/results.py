"""Hands a result to the library that the caller wants."""

from __future__ import annotations

from typing import Any

import pyarrow as pa

from pivotry._frames.base import Output
from pivotry._native import Data


def deliver(result: Data, output: Output) -> Any:
    if output == "stream":
        batches = (b for part in iter(result.next_batch, None) for b in pa.table(part).to_batches())
        return pa.RecordBatchReader.from_batches(pa.schema(result), batches)
    table = pa.table(result)
    if output == "pandas":
        return table.to_pandas()
    if output == "polars":
        import polars as pl

        return pl.DataFrame(table)
    return table
