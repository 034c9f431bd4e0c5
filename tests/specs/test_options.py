"""What pivot's options accept, and what they mean when left out."""

import datetime as dt
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pivotry as pv
from conftest import columns, to_arrow

SALES = {"shop": ["a", "a", "b"], "year": [2024, 2025, 2025], "sold": [3, 4, 5], "paid": [6, 7, 8]}


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"values": "sold"}, ["shop", "paid", "2024", "2025"]),
        ({"index": "shop"}, ["shop", "sold_2024", "sold_2025", "paid_2024", "paid_2025"]),
        ({"agg": "len"}, ["shop", "sold", "paid", "2024", "2025"]),
        ({"agg": "len", "index": "shop"}, ["shop", "2024", "2025"]),
        ({"agg": {"price": "sum(paid) / sum(SOLD)"}}, ["shop", "2024", "2025"]),
        ({"values": pv.expr("paid - sold")}, ["shop", "2024", "2025"]),
        ({"values": "sold", "index": [], "agg": "sum"}, ["2024", "2025"]),
        (
            {"index": [pv.expr("paid-sold"), pv.expr('"shop"')], "agg": "len"},
            ["paid-sold", "shop", "2024", "2025"],
        ),
        ({"index": [pv.expr("upper(shop) AS s"), "paid"]}, ["s", "paid", "2024", "2025"]),
        (
            {"values": "sold", "agg": "sum", "on_columns": {"big": pv.expr("paid > 6")}},
            ["shop", "big"],
        ),
    ],
)
def test_index_and_values_default_to_the_unused_columns(kind, options, names):
    assert to_arrow(pv.pivot(kind(SALES), "year", **options)).column_names == names


def test_the_column_that_ranks_the_top_keys_is_not_in_the_default_index():
    top = pv.top("year", 1, by="sum(paid)")
    result = pv.pivot(pa.table(SALES), top, values="sold", agg="sum")
    assert result.to_pydict() == {"shop": ["a", "b"], "2025": [4, 5], "other": [3, None]}


def test_a_pandas_index_is_default_index_but_never_default_values():
    frame = pd.DataFrame(SALES).set_index("paid")
    assert list(pv.pivot(frame, "year", values="sold")) == ["paid", "shop", "2024", "2025"]
    assert list(pv.pivot(frame, "year", index="shop")) == ["shop", "2024", "2025"]


def test_a_column_that_is_not_used_is_not_converted():
    frame = pd.DataFrame(SALES).assign(mixed=[1, "x", object()])
    assert list(pv.pivot(frame, "year", index="shop", values="sold")) == ["shop", "2024", "2025"]
    with pytest.raises(pv.SpecError, match=r'no column "mixd"\. Did you mean "mixed"'):
        pv.pivot(frame, "year", index="shop", values="mixd")


@pytest.mark.parametrize("index", [7, [7], (7,), pd.Index([7]), np.array([7]), {7: 0}.keys()])
def test_columns_are_given_by_label_in_any_ordered_collection(index):
    frame = pd.DataFrame({7: ["a"], 8: ["x"], 9: [1]})
    assert columns(pv.pivot(frame, 8, index=index)) == {"7": ["a"], "x": [1]}


def test_a_plain_string_is_a_name_and_never_sql():
    table = pa.table({"a + b": ["x"], "sum(v)": [1]})
    assert pv.pivot(table, "a + b", values="sum(v)").to_pydict() == {"x": [1]}


NANOSECOND = pd.Timestamp("2020-01-02 03:04:05.000000006", tz="Europe/Paris")


@pytest.mark.parametrize(
    ("column", "key"),
    [
        (pa.array([2005]), 2005.0),
        (pa.array([2005], pa.int16()), np.uint64(2005)),
        (pa.array([2005]), Decimal("2005.00")),
        (pa.array([2005]), pa.scalar(2005, pa.int16())),
        (pa.array([2**64 - 1], pa.uint64()), 2**64 - 1),
        (pa.array([Decimal(10**50)]), 10**50),
        (pa.array([0.0]), -0.0),
        (pa.array([float("nan")]), float("nan")),
        (pa.array([0.1], pa.float32()), 0.1),
        (pa.array([0.1], pa.float32()), np.float32(0.1)),
        (pa.array([Decimal("1.50")]), 1.5),
        (pa.array([True]), np.True_),
        (pa.array(["x"]).dictionary_encode(), np.str_("x")),
        (pa.array([b"\xff"]), b"\xff"),
        (pa.array([dt.date(2020, 1, 2)]), "2020-01-02"),
        (pa.array([dt.date(2020, 1, 2)]), np.datetime64("2020-01-02")),
        (pa.array([dt.datetime(2020, 1, 2)]), dt.date(2020, 1, 2)),
        (pa.array([NANOSECOND.value], pa.timestamp("ns", "UTC")), NANOSECOND),
        (pa.array([NANOSECOND.value], pa.timestamp("ns")), NANOSECOND.asm8),
        (pa.array([1], pa.duration("ns")), pd.Timedelta(1)),
        (pa.array([3600], pa.duration("s")), np.timedelta64(1, "h")),
        (pa.array([1], pa.time64("ns")), pa.scalar(1, pa.time64("ns"))),
        (pa.array([pa.MonthDayNano([1, 2, 3])]), pa.MonthDayNano([1, 2, 3])),
        *((pa.array([None], pa.int8()), null) for null in [None, pd.NA, pd.NaT, pa.NA]),
    ],
    ids=str,
)
def test_a_listed_key_matches_by_typed_value(column, key):
    table = pa.table({"c": column})
    listed = pv.pivot(table, "c", on_columns=[key], agg="len", unlisted="error")
    assert listed == pv.pivot(table, "c", agg="len")


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(["x", None, "y"]),
        pd.Series([1.5, np.nan, 2.5]),
        pd.Series([1, None, 2], dtype="Int8"),
        pd.Series([NANOSECOND, None, NANOSECOND.floor("s")]),
        pd.Series(pd.period_range("2025-01", periods=3, freq="M")),
        pd.Series(pd.cut([1, 15, 2], [0, 10, 20])),
    ],
    ids=lambda column: str(column.dtype),
)
def test_the_unique_values_of_a_pandas_column_list_all_its_keys(column):
    frame = pd.DataFrame({"c": column})
    listed = pv.pivot(frame, "c", on_columns=column.unique(), agg="len", unlisted="error")
    assert listed.equals(pv.pivot(frame, "c", agg="len", sort=False))


def test_a_column_of_the_null_type_takes_any_keys_and_any_fill():
    table = pa.table({"k": [1], "c": [None], "v": [None]})
    result = pv.pivot(table, "c", index="k", on_columns=["x", None], fill=0.5)
    assert result.to_pydict() == {"k": [1], "x": [0.5], "null": [0.5]}


@pytest.mark.parametrize(
    ("values", "agg", "fill", "filled"),
    [
        ([1.5, 2.5], None, 0, 0.0),
        ([1, 2], "mean", 0.5, 0.5),
        ([1, 2], "sum", 2.0, 2),
        (["p", "q"], "max", "", ""),
        (pa.array(["p", "q"]).dictionary_encode(), None, "r", "r"),
        ([dt.date(2020, 1, 2)] * 2, None, "1970-01-01", dt.date(1970, 1, 1)),
        ([1, 2], None, pd.NA, None),
        ([1, 2], "list", [], []),
        ([[1, 2], [3]], None, [0.0, None], [0, None]),
    ],
)
def test_fill_takes_the_type_of_the_cells(values, agg, fill, filled):
    table = pa.table({"k": [1, 2], "c": ["x", "y"], "v": values})
    cell = pv.pivot(table, "c", index="k", agg=agg, fill=fill)["y"][0].as_py()
    assert (cell, type(cell)) == (filled, type(filled))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sort": "both"}, 'sort takes one of "columns", "rows", True, False, not \'both\''),
        ({"totals": 1}, "totals takes one of"),
        ({"subtotals": "yes"}, "subtotals takes one of"),
        ({"unlisted": "keep"}, "unlisted takes one of"),
        ({"normalize": "rows"}, "normalize takes one of"),
        ({"output": "numpy"}, "output='numpy'"),
        ({"agg": sum}, "agg takes a name"),
        ({"agg": {"n": 1}}, "takes SQL text"),
        ({"index": {"shop", "paid"}}, "a set has no order"),
        ({"index": [["shop"]]}, "index takes a column"),
        ({"index": pv.top("shop", 1)}, "pv.top can only be the whole of on"),
        ({"index": pd.Series(["shop"])}, "not a Series"),
        ({"index": pd.Grouper(key="shop")}, "index takes a column"),
        ({"on_columns": "2024"}, "on_columns takes a list"),
        ({"on_columns": 2024}, "on_columns takes a list"),
        ({"on_columns": [object()]}, "not a value that a column can hold"),
        ({"fill": {"sold": 0}}, "not a value that a column can hold"),
        ({"names": 3}, "names takes a template"),
        ({"extra_names": {"total": "All"}}, 'Rename "other", "Total" or "level"'),
        ({"extra_names": ["All"]}, "extra_names takes a dict"),
        ({"limits": {"columns": 3}}, "limits takes a pv.Limits"),
    ],
)
def test_an_option_of_the_wrong_form_is_refused_by_name(options, message):
    with pytest.raises(pv.SpecError, match=message):
        pv.pivot(pa.table(SALES), "year", **{"values": "sold", **options})


@pytest.mark.parametrize("n", [0, -1, 1.5, True, "3", 2**70])
def test_top_keeps_a_positive_whole_number_of_keys(n):
    with pytest.raises(pv.SpecError, match=r"pv\.top"):
        pv.top("year", n)


@pytest.mark.parametrize("limit", [{"columns": -1}, {"columns": None}, {"bytes": "1 GB"}])
def test_a_limit_is_a_count(limit):
    with pytest.raises(pv.SpecError, match=next(iter(limit))):
        pv.Limits(**limit)


def test_sql_that_does_not_parse_is_refused_at_once():
    with pytest.raises(pv.QueryError, match=r"\^"):
        pv.expr("year +")


@pytest.mark.parametrize(
    "option",
    [
        pv.expr('year("order date") + 1 AS "next year"'),
        pv.top(["a", pv.expr("b + 1")], 3, by="sum(v)"),
        pv.Limits(bytes=1e9),
    ],
    ids=repr,
)
def test_an_option_object_is_a_value(option):
    for copy in pickle.loads(pickle.dumps(option)), eval(repr(option), vars(pv).copy()):
        assert copy == option
        assert hash(copy) == hash(option)


def test_values_beside_a_dict_only_stay_out_of_the_default_index(kind):
    result = pv.pivot(kind(SALES), "year", values=["sold", "paid"], agg={"n": "sum(sold)"})
    assert columns(result) == {"shop": ["a", "b"], "2024": [3, None], "2025": [4, 5]}


def test_an_enum_is_filled_with_its_own_entries_only():
    grades = pl.Series(["é;", "é;"], dtype=pl.Enum(["é;", "", "none"]))
    frame = pl.DataFrame({"k": [1, 2], "c": ["x", "y"], "v": grades})
    assert pv.pivot(frame, "c", values="v", fill="none")["x"].to_list() == ["é;", "none"]
    with pytest.raises(pv.SpecError, match=r'"v" .* cannot hold "new"'):
        pv.pivot(frame, "c", values="v", fill="new")


def test_quotes_around_a_column_are_no_alias():
    assert pv.expr('"year"') == pv.expr("year") != pv.expr("year AS y")


def test_a_tuple_is_a_list_of_columns_unless_pandas_labels_one_so():
    frame = pd.DataFrame({("k", ""): [1], ("c", "a"): ["x"], ("v", "a"): [2], ("v", "b"): [3]})
    result = pv.pivot(frame, ("c", "a"), index=("k", ""), values=(("v", "a"), ("v", "b")))
    assert columns(result) == {"k": [1], "v_a_x": [2], "v_b_x": [3]}


def test_a_second_row_for_a_predicate_is_reported_by_its_label():
    with pytest.raises(pv.DuplicateCellError, match='"a" and the predicate "any"'):
        pv.pivot(pa.table(SALES), index="shop", values="sold", on_columns={"any": pv.expr("true")})
