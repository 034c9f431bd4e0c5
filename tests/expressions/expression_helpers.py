"""A table with awkward values of each type, and ways to evaluate an expression on it."""

import datetime as dt
from decimal import Decimal

import duckdb
import pyarrow as pa

import pivotry as pv

NAN, INF = float("nan"), float("inf")
MOMENTS = [
    dt.datetime(2020, 2, 29, 23, 59, 59, 999_000),
    dt.datetime(2021, 3, 28, 1, 30),
    dt.datetime(1969, 12, 31, 0, 0, 0, 1),
    None,
    dt.datetime(2021, 10, 31, 0, 30),
    dt.datetime(2021, 10, 31, 1, 30),
    dt.datetime(2021, 1, 3, 12),
    dt.datetime(2024, 12, 30, 5, 6, 7),
]
TABLE = pa.table(
    {
        "i": pa.array([7, -7, 0, None, 15, 2, -25, 100], pa.int32()),
        "j": pa.array([2, 3, None, 5, -4, 2, 10, 0], pa.int64()),
        "tiny": pa.array([1, -1, 0, 5, None, 11, -11, 3], pa.int8()),
        "u": pa.array([7, 0, 3, 9, None, 2, 1, 100], pa.uint64()),
        "x": [2.5, -0.0, 0.1, NAN, None, -3.5, 1e15, INF],
        "y": [2.5, 0.0, None, -1.25, 2.675, 3.5, 0.5, 100.0],
        "f": pa.array([2.5, 0.1, None, -1.5, 0, 3, 7, 1e10], pa.float32()),
        "m": pa.array(
            [v and Decimal(v) for v in ["2.55", "-2.5", "0", None, "999.99", "2", "-0.05", "15"]],
            pa.decimal128(5, 2),
        ),
        "s": ["héllo", "", "a%b_c", None, "  Pad ", "a\\b", "Straße\nİ", "x12y345"],
        "r": ["l", "a", "%", "q", None, "a\\b", "", "x%5"],
        "n": ["12", " -3 ", "2.5", None, "1e2", "", "abc", "+7"],
        "b": [True, False, None, True, False, None, True, False],
        "d": [moment and moment.date() for moment in MOMENTS],
        "ts": pa.array(MOMENTS, pa.timestamp("us")),
        "tz": pa.array(MOMENTS, pa.timestamp("us", "Europe/Berlin")),
        "tm": [moment and moment.time() for moment in MOMENTS],
    }
)


def ours(expression, table=TABLE):
    return pv.sql(f"SELECT {expression} FROM t", t=table)


def values(expression, **columns):
    """The expression's values on these columns, or on one row if there are none."""
    return ours(expression, pa.table(columns or {"one": [1]})).column(0).to_pylist()


def oracle():
    """DuckDB, with the table as `t` and in the zone of its zoned column."""
    connection = duckdb.connect()
    connection.execute("SET TimeZone = 'Europe/Berlin'")
    connection.register("source", TABLE)
    connection.execute("CREATE TABLE t AS FROM source")
    return connection


def theirs(connection, expression):
    return pa.table(connection.sql(f"SELECT {expression} FROM t"))


def comparable(table):
    """The first column, with values that are equal if they mean the same."""

    def plain(value):
        if isinstance(value, float) and value != value:
            return "NaN"
        if isinstance(value, dt.datetime) and value.tzinfo:
            return value.timestamp()
        if isinstance(value, pa.MonthDayNano) and not value.months:
            return dt.timedelta(value.days, microseconds=value.nanoseconds // 1000)
        return value

    return [plain(value) for value in table.column(0).to_pylist()]
