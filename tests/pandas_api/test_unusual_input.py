"""Keys, values and options that the random calls do not reach, with pandas as the oracle."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import pivotry.pandas as pp

DAYS = ["2024-03-31", "2024-01-01", None, "2024-01-31 05:00", "2024-05-01", "2024-01-02"]
DATA = pd.DataFrame(
    {
        "k": list("babcab"),
        "c": list("yxxzyy"),
        "t": pd.to_datetime(DAYS, format="ISO8601"),
        "v": [1, 2, 3, 4, 5, 6],
        "w": [0.5, None, 2.0, None, 1.0, 4.0],
    },
    index=[5, 3, 9, 0, 1, 7],
)
ODD = {
    "mixed": pd.Series([1, "a", 2.5, "a", None, 1], DATA.index),
    "tuples": pd.Series([(2, 1), (1, 2), (2, 1), (0, 0), (1, 2), (3, 3)], DATA.index),
    "objects": DATA.v.astype(object),
    "decimals": DATA.v.map(Decimal),
    "arrow decimals": DATA.v.map(Decimal).astype(pd.ArrowDtype(pa.decimal128(5, 2))),
    "arrow text": DATA.c.astype(pd.ArrowDtype(pa.string())),
    "arrow dates": DATA.t.dt.date.astype(pd.ArrowDtype(pa.date32())),
    "arrow times": DATA.t.astype(pd.ArrowDtype(pa.timestamp("ns"))),
    "python text": DATA.c.astype("string[python]"),
    "intervals": pd.cut(DATA.v, [0, 2, 4, 6]),
    "durations": DATA.t - DATA.t.min(),
    "dateutil zone": DATA.t.dt.tz_localize("dateutil/Asia/Tokyo"),
    "boolean": (DATA.w.astype("Float64") > 1),
}


def same(name, *args, **options):
    expected = getattr(pd, name)(*args, **options)
    pd.testing.assert_frame_equal(getattr(pp, name)(*args, **options), expected, check_freq=False)


@pytest.mark.parametrize("kind", ODD)
def test_any_dtype_is_a_key(kind):
    data = DATA.assign(odd=ODD[kind])
    same("pivot_table", data, "v", "odd", "k", "sum")
    same("pivot_table", data, "v", "k", "odd", "sum")
    same("pivot", data, index="v", columns="odd", values="w")


@pytest.mark.parametrize("kind", ODD)
def test_any_dtype_is_a_value(kind):
    data = DATA.assign(odd=ODD[kind], other=ODD[kind])
    same("pivot", data, index="v", columns="k", values="odd")
    same("pivot_table", data, "odd", "k", "c", "last")
    same("melt", data, "other", ["odd"])
    same("melt", data, "k", ["odd", "other"])


@pytest.mark.parametrize(
    ("kind", "aggfunc"),
    [
        ("objects", "sum"),
        ("objects", "mean"),
        ("decimals", "sum"),
        ("arrow decimals", "max"),
        ("arrow text", "min"),
        ("arrow times", "max"),
        ("python text", "max"),
        ("intervals", "max"),
        ("durations", "sum"),
        ("durations", "mean"),
        ("dateutil zone", "median"),
        ("boolean", "all"),
        ("mixed", "nunique"),
    ],
)
def test_aggregates_of_other_dtypes(kind, aggfunc):
    same("pivot_table", DATA.assign(odd=ODD[kind]), "odd", "k", "c", aggfunc)


@pytest.mark.filterwarnings("ignore:Converting a Series")
@pytest.mark.parametrize(
    "options",
    [
        {"index": pd.Grouper(key="t", freq="ME"), "columns": None, "aggfunc": "sum"},
        {"index": pd.Grouper(key="t", freq="W-MON", closed="left", label="left")},
        {"index": pd.Grouper(key="t", freq="36h", offset="6h"), "columns": None, "aggfunc": len},
        {"index": ["k", pd.Grouper(key="t", freq="QS")], "dropna": False},
        {"index": pd.Grouper(key="k"), "values": None, "aggfunc": "max"},
        {"index": DATA.k.iloc[:3]},
        {"index": [list("pqpqpq"), "k"]},
        {"index": lambda label: label % 2},
        {"aggfunc": "std", "ddof": 0},
        {"aggfunc": "quantile", "q": 0.25},
        {"aggfunc": "sum", "min_count": 1},
        {"aggfunc": "mean", "numeric_only": True, "values": None, "columns": None},
        {"aggfunc": "prod", "values": "v"},
        {"aggfunc": "idxmax", "values": "v"},
        {"aggfunc": "size"},
        {"aggfunc": ("sum", "max")},
        {"aggfunc": {"w": [lambda cell: 1, lambda cell: len(cell)]}},
        {"aggfunc": list},
        {"aggfunc": pd.Series.mode, "values": "v", "index": "w"},
        {"aggfunc": pd.Series.mode, "values": "c", "columns": None},
        {"aggfunc": {"w": [("total", "sum"), "max"]}},
        {"aggfunc": "first", "skipna": False, "columns": None},
        {"aggfunc": "last", "min_count": 2, "columns": None},
        {"aggfunc": lambda cell: f"{cell.name}{cell.index[-1]}"},
        {"aggfunc": np.median},
        {"fill_value": np.nan, "aggfunc": "max", "values": "v"},
        {"fill_value": pd.Timestamp("2000-01-01"), "aggfunc": "max", "values": "t"},
        {"fill_value": "", "aggfunc": "max", "values": "c", "columns": "v"},
        {"values": []},
    ],
)
def test_pivot_table_options(options):
    same("pivot_table", DATA, **{"values": "w", "index": "k", "columns": "c"} | options)


def test_an_unused_category_leaves_integers_above_their_margin():
    data = DATA.astype({"c": pd.CategoricalDtype(list("xyzu"))})
    same("pivot_table", data, "v", "k", "c", "max", 0, margins=True, dropna=False)


@pytest.mark.filterwarnings("ignore:Using a fill_value")
@pytest.mark.parametrize("fill_value", [0.5, "-", True, pd.NA])
@pytest.mark.parametrize("values", ["v", "w"])
def test_a_fill_value_of_another_type(values, fill_value):
    same("pivot_table", DATA, values, "k", "c", "max", fill_value)


@pytest.mark.parametrize("aggfunc", ["sum", "count", "first", len, lambda cell: 1])
@pytest.mark.parametrize("columns", ["c", ["c", "t"]])
def test_no_rows(aggfunc, columns):
    data = DATA.iloc[:0]
    assert pp.pivot_table(data, "v", "k", columns, aggfunc, margins=True).shape == (0, 0)
    assert pp.pivot(data, index="k", columns=columns).shape == (0, 0)
    same("melt", data, "k", ["v", "w"])
