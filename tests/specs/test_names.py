"""The names of a pivot's columns."""

import datetime as dt
from decimal import Decimal

import pyarrow as pa
import pytest

import pivotry as pv

TABLE = pa.table({"k": [1, 1], "c": ["x", "y"], "a": [1, 2], "b": [3, 4]})


def cell_names(table=TABLE, on="c", **options):
    return pv.pivot(table, on, **{"index": "k", **options}).column_names[1:]


def unread(schema):
    """A stream that fails the test if it is read."""
    return pa.RecordBatchReader.from_batches(schema, (pytest.fail("a row was read") for _ in "x"))


@pytest.mark.parametrize(
    ("options", "names"),
    [
        ({"values": "a", "agg": "sum"}, "x y"),
        ({"values": "a", "agg": ["sum", "max"]}, "sum_x sum_y max_x max_y"),
        ({"agg": "sum"}, "a_x a_y b_x b_y"),
        ({"agg": ["sum", "len"], "on_columns": ["y"]}, "a_sum_y a_len_y b_sum_y b_len_y"),
        ({"agg": {"p": "sum(a)", "q": "max(b)"}}, "p_x p_y q_x q_y"),
        ({"agg": {"p": "sum(a)"}}, "x y"),
        ({"values": [pv.expr("a + b AS s"), "a"], "on_columns": ["x"]}, "s_x a_x"),
        ({"values": "a", "agg": "sum", "names": "{agg}({value})@{label}"}, "sum(a)@x sum(a)@y"),
        ({"values": "a", "agg": "sum", "names": "{measure}_{label}"}, "a_x a_y"),
        ({"agg": "len", "names": "{{{measure}}}{label}"}, "{len}x {len}y"),
        ({"values": "a", "on_columns": {"ex": "x", "big": pv.expr("a > 1")}}, "ex big"),
        ({"values": "a", "on_columns": ["y", pv.expr("a > 1 AS big")]}, "y big"),
        (
            {"agg": "sum", "on_columns": ["x"], "unlisted": "other", "totals": True},
            "level a_x a_other a_Total b_x b_other b_Total",
        ),
        (
            {
                "agg": "len",
                "on_columns": ["x"],
                "unlisted": "other",
                "totals": True,
                "extra_names": {"other": "Rest", "Total": "All", "level": "depth"},
            },
            "depth x Rest All",
        ),
    ],
)
def test_a_column_is_named_by_what_varies(options, names):
    assert cell_names(**options) == names.split()


def test_a_listed_key_is_labelled_as_its_column_holds_it():
    table = pa.table({"k": [1], "n": [2005], "d": [Decimal("1.50")], "f": [2.0]})
    on_columns = [(2005.0, 1.5, 2), (None, 0, -0.0)]
    names = cell_names(table, ["n", "d", "f"], on_columns=on_columns, agg="len")
    assert names == ["2005_1.50_2.0", "null_0.00_0.0"]


def test_braces_in_the_data_are_not_a_template():
    table = pa.table({"k": [1], "c": ["{value}"], "{label}": [1]})
    assert cell_names(table, names="{value}|{label}") == ["{label}|{value}"]


def test_a_names_function_gets_typed_keys_and_the_measure():
    table = pa.table({"k": [1, 1], "day": [dt.date(2020, 1, 2), None], "n": [7, 8], "v": [1, 2]})
    names = cell_names(table, ["day", "n"], agg="sum", totals="columns", names=lambda *a: repr(a))
    keys = [(dt.date(2020, 1, 2), 7), (None, 8), ("Total",)]
    assert names == [repr((key, "v")) for key in keys]


def test_an_exception_from_a_names_function_reaches_the_caller():
    with pytest.raises(KeyError, match="y"):
        cell_names(values="a", names=lambda key, _: {"x": "X"}[key[0]])


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("{key}", 'has "{key}"'),
        ("{label", 'has "{label"'),
        ("label}", 'has "}"'),
        ("{label:>5}", 'has "{label:>5}"'),
        (lambda key, measure: 1, r"returned 1 for the key \('x',\)"),
    ],
)
def test_names_that_make_no_text_are_refused(names, message):
    with pytest.raises(pv.SpecError, match=message):
        cell_names(values="a", names=names)


def test_names_are_case_sensitive():
    table = pa.table({"k": [1] * 4, "c": ["a", "A", "a_1", "K"], "v": [1, 2, 4, 8]})
    result = pv.pivot(table, "c", index="k")
    assert result.to_pylist() == [{"k": 1, "A": 2, "K": 8, "a": 1, "a_1": 4}]


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ({"c": ["k", "z"]}, {}, '"k": the index column "k" and the key .k.*names='),
        ({"c": [None, "null"]}, {"sort": False}, "the key null and the key .null."),
        (
            {"c": ["a_b", "a"], "d": ["c", "b_c"]},
            {"sort": False},
            r'"a_b_c": the key \(.a_b., .c.\) and the key \(.a., .b_c.\)',
        ),
        ({"c": ["x", "y"]}, {"names": "same"}, "the key .x. and the key .y."),
        (
            {"c": ["x", "x"]},
            {"agg": ["sum", "max"], "names": "{label}"},
            'the key .x. for "sum" and the key .x. for "max"',
        ),
        ({"c": ["Total", "z"]}, {"totals": "columns"}, "column of totals.*extra_names="),
        ({"c": ["level", "z"]}, {"totals": "rows"}, "level and the key.*extra_names="),
        ({"c": ["other", "z"]}, {"on_columns": ["other"], "unlisted": "other"}, "extra_names="),
    ],
)
def test_two_columns_with_one_name_show_both_sources(keys, options, message):
    table = pa.table({"k": [1, 1], **keys, "v": [1, 2]})
    with pytest.raises(pv.SpecError, match=message):
        cell_names(table, list(keys), **{"agg": "sum", **options})


def test_a_static_clash_is_refused_before_a_row_is_read():
    with pytest.raises(pv.SpecError, match='two columns would be named "k"'):
        cell_names(unread(TABLE.schema), values="a", on_columns=["k"])


def test_too_many_static_columns_are_refused_before_a_row_is_read():
    with pytest.raises(pv.LimitError, match=r"6 columns, over the limit of 5"):
        cell_names(unread(TABLE.schema), on_columns=["x", "y", "z"], limits=pv.Limits(columns=5))
