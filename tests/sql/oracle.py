"""Runs one query text here and in DuckDB, and compares the results."""

import datetime as dt
import decimal

import duckdb
import pyarrow as pa

import pivotry as pv
from conftest import assert_same

SALES = pa.table(
    {
        "shop": ["a", "b", "a", "c", "b", "a", None, "c", "a", "b"],
        "item": ["tea", "jam", "jam", "tea", "tea", "tea", "oil", "jam", "oil", "tea"],
        "yr": [10, 2, -1, 10, 2, 2, 10, -1, 10, 2],
        "qty": [1, 2, 3, None, 5, 6, 7, 8, 9, 10],
        "Price": [1.5, 2.25, None, 4.0, 1e-5, 100.0, 7.5, 1e20, 0.5, 3.0],
    }
)

WIDE = pa.table(
    {
        "id": [1, 2, 3, 4],
        "jan": [1, None, 3, None],
        "Feb": pa.array([10, 20, None, None], pa.int32()),
        "mar": [0.5, None, 2.5, None],
        "2020": [7, 8, 9, 10],
    }
)

TYPED = pa.table(
    {
        "k": [1, 1, 2],
        "flag": [True, False, True],
        "d": [dt.date(2020, 1, 2), dt.date(2019, 12, 31), dt.date(2020, 1, 2)],
        "ts": [
            dt.datetime(2020, 1, 2, 3, 4, 5),
            dt.datetime(2020, 1, 2, 3, 4, 5, 120000),
            dt.datetime(2021, 6, 1),
        ],
        "money": pa.array(map(decimal.Decimal, ["1.50", "-2.00", "10.25"]), pa.decimal128(6, 2)),
        "word": ["", "é x", "Z"],
        "cat": pa.array(["y", "x", "y"]).dictionary_encode(),
        "v": [1, 2, 4],
    }
)

TABLES = {"sales": SALES, "wide": WIDE, "typed": TYPED}


def connect(tables):
    """A connection that reads rows in order, so that `first` and `list` have one answer."""
    connection = duckdb.connect(config={"threads": 1})
    for name, table in tables.items():
        connection.register(name, table)
    return connection


def check(connection, tables, query, *, theirs=None, ordered=False):
    expected = connection.sql(theirs or query).to_arrow_table()
    assert_same(pv.sql(query, tables), expected, ordered=ordered, rel=1e-9)
