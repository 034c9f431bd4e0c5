"""Fixtures and helpers for all tests: `from conftest import columns, rows`."""

import math
import signal
from dataclasses import dataclass

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

NULLABLE = {
    pa.from_numpy_dtype(dtype.numpy_dtype): dtype
    for name in [
        "Int8",
        "Int16",
        "Int32",
        "Int64",
        "UInt8",
        "UInt16",
        "UInt32",
        "UInt64",
        "boolean",
    ]
    for dtype in [pd.api.types.pandas_dtype(name)]
}


@dataclass(frozen=True)
class FrameKind:
    """Called with a dict of columns or a pyarrow table, it makes a frame of its kind."""

    name: str
    type: type

    def __call__(self, data):
        table = pa.table(data)
        if self.name == "pandas":
            frame = table.to_pandas()
            for name, column in zip(table.column_names, table.columns, strict=True):
                if column.null_count and column.type in NULLABLE:
                    frame[name] = column.to_pandas(types_mapper=NULLABLE.get)
            return frame
        return pl.DataFrame(table) if self.name == "polars" else table


KINDS = [
    FrameKind("arrow", pa.Table),
    FrameKind("pandas", pd.DataFrame),
    FrameKind("polars", pl.DataFrame),
]


@pytest.fixture(params=KINDS, ids=lambda kind: kind.name)
def kind(request):
    """Runs a test once for each of pyarrow, pandas and polars."""
    return request.param


def to_arrow(frame):
    """A result of any kind as a pyarrow table."""
    if isinstance(frame, pd.DataFrame):
        return pa.Table.from_pandas(frame, preserve_index=False)
    return frame.to_arrow() if isinstance(frame, pl.DataFrame) else pa.table(frame)


def columns(frame):
    """A result as a dict of lists, with None for null."""
    return to_arrow(frame).to_pydict()


def rows(frame):
    """A result as a list of tuples, with None for null."""
    return list(zip(*(column.to_pylist() for column in to_arrow(frame).columns), strict=True))


def assert_same(actual, expected, *, ordered=True, rel=1e-12):
    """Same column names in order, and same rows. Floats may differ by `rel`; NaN equals NaN."""
    actual, expected = to_arrow(actual), to_arrow(expected)
    assert actual.column_names == expected.column_names
    left, right = rows(actual), rows(expected)
    if not ordered:
        left, right = sorted(left, key=_row_order), sorted(right, key=_row_order)
    assert len(left) == len(right)
    for ours, theirs in zip(left, right, strict=True):
        assert all(_close(a, b, rel) for a, b in zip(ours, theirs, strict=True)), (ours, theirs)


def _row_order(row):
    return [f"{value:.9g}" if isinstance(value, float) else str(value) for value in row]


def _close(a, b, rel):
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=rel) or (math.isnan(a) and math.isnan(b))
    return a == b


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_is_heard():
    """A shell starts a background job with SIGINT ignored, and Python would leave it so."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
