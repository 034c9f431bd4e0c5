"""Which columns are unpivoted, and what the result's columns are called."""

import re

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pivotry as pv
from conftest import columns, rows

WIDE = {"id": [1, 2], "jan": [10, None], "feb": [30, 40]}
LONG = [(1, "jan", 10), (2, "jan", None), (1, "feb", 30), (2, "feb", 40)]
HALVES = {"id": [1, 2], "a1": [1.5, None], "q1": [1, None], "a2": [2.5, 3.5], "q2": [2, None]}


@pytest.mark.parametrize(
    "options",
    [
        {"index": "id"},
        {"on": ["jan", "feb"]},
        {"on": {"feb", "jan"}},
        {"on": ("jan", "feb"), "index": ["id"]},
        {"on": re.compile("an|eb")},
        {"on": re.compile(""), "index": "id"},
    ],
)
def test_on_and_index_default_to_each_others_rest(kind, options):
    result = pv.unpivot(kind(WIDE), **options)
    assert isinstance(result, kind.type)
    assert list(columns(result)) == ["id", "variable", "value"]
    assert rows(result) == LONG


def test_columns_in_neither_on_nor_index_are_left_out(kind):
    assert rows(pv.unpivot(kind(WIDE), "feb", index=[])) == [("feb", 30), ("feb", 40)]


def test_nothing_to_unpivot_gives_no_rows(kind):
    assert columns(pv.unpivot(kind({"id": [1]}), [])) == {"id": [], "variable": [], "value": []}


def test_a_dict_gives_labels_in_its_order(kind):
    result = pv.unpivot(kind(WIDE), {"February": "feb", "January": "jan"}, order="rows")
    assert columns(result)["variable"] == ["February", "January"] * 2
    assert columns(result)["value"] == [30, 10, 40, None]


@pytest.mark.parametrize(
    ("drop_nulls", "kept"), [(False, [0, 1, 2, 3]), (True, [0, 2, 3]), ("any", [0, 2])]
)
def test_several_value_columns_each_have_their_own_type(kind, drop_nulls, kept):
    on = {"H1": ["a1", "q1"], "H2": ["a2", "q2"]}
    result = pv.unpivot(kind(HALVES), on, value_name=["amount", "qty"], drop_nulls=drop_nulls)
    every = [(1, "H1", 1.5, 1), (2, "H1", None, None), (1, "H2", 2.5, 2), (2, "H2", 3.5, None)]
    assert rows(result) == [every[at] for at in kept]
    assert type(columns(result)["qty"][0]) is int


@pytest.mark.parametrize(
    "rule", [{"sep": "_"}, {"pattern": r"(\w+)_(\d+)"}, {"pattern": "(.)_(.+?)"}]
)
def test_names_split_into_typed_fields(kind, rule):
    wide = kind({"a_2020": [1], "b_2021": [2]})
    result = pv.unpivot(wide, variable_name=["kind", "year"], dtypes={"year": pa.int16()}, **rule)
    assert columns(result) == {"kind": ["a", "b"], "year": [2020, 2021], "value": [1, 2]}


def test_a_pattern_may_match_part_of_a_name_and_leave_a_group_out():
    wide = pa.table({"wk1": [1], "wk2b": [2]})
    result = pv.unpivot(wide, variable_name=["week", "part"], pattern=r"(\d)([a-z])?")
    assert rows(result) == [("1", None, 1), ("2", "b", 2)]


def test_the_value_field_names_value_columns_and_gaps_are_null(kind):
    wide = kind({"id": [7], "n_1": [1], "who_1": ["Ann"], "who_2": ["Bo"]})
    result = pv.unpivot(wide, index="id", variable_name=[".value", "child"], sep="_")
    assert columns(result) == {
        "id": [7, 7],
        "child": ["1", "2"],
        "n": [1, None],
        "who": ["Ann", "Bo"],
    }


def test_the_name_column_suits_each_library():
    assert pa.types.is_dictionary(pv.unpivot(pa.table(WIDE))["variable"].type)
    assert list(pv.unpivot(pd.DataFrame(WIDE))["variable"].cat.categories) == ["id", "jan", "feb"]
    assert pv.unpivot(pl.DataFrame(WIDE))["variable"].dtype == pl.String


def test_pandas_index_levels_belong_to_the_default_index_only():
    wide = pd.DataFrame({2020: [1], 2021: [2]}, index=pd.Index(["x"], name="key"))
    assert rows(pv.unpivot(wide)) == [("x", "2020", 1), ("x", "2021", 2)]
    assert columns(pv.unpivot(wide, 2021)) == {
        "key": ["x"],
        "2020": [1],
        "variable": ["2021"],
        "value": [2],
    }
    assert rows(pv.unpivot(wide, index=2020)) == [(1, "2021", 2)]


def test_an_empty_result_keeps_its_categories():
    wide = pd.DataFrame({"key": pd.Categorical(["b"], ["b", "a"]), "v": [1]})[:0]
    result = pv.unpivot(wide, "v")
    assert list(result["key"].cat.categories) == ["b", "a"]
    assert list(result["variable"].cat.categories) == ["v"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"on": "a_3"}, 'no column "a_3". Did you mean "a_1"'),
        ({"on": ["a_1", "a_1"]}, '"a_1" twice'),
        ({"index": ["id", "id"]}, '"id" twice'),
        ({"on": re.compile("^z")}, "matches no column"),
        ({"index": "id", "value_name": "id"}, 'two columns named "id"'),
        ({"variable_name": "value"}, 'two columns named "value"'),
        ({"variable_name": ["x", "x"], "sep": "_"}, '"x" twice'),
        ({"variable_name": 3}, "not a name"),
        ({"variable_name": ["x", "y"]}, "needs sep= or pattern="),
        ({"variable_name": ["x", "y"], "sep": "_"}, 'name "id" does not split'),
        ({"variable_name": ["x", "y"], "sep": ""}, "cannot split"),
        ({"sep": "_", "pattern": "(.)"}, "only one"),
        ({"pattern": "(.)(.)"}, "has 2 groups"),
        ({"pattern": "("}, "not a regular expression"),
        ({"index": "id", "pattern": "(a)"}, '"a_1" and "a_2" both split'),
        ({"value_name": ["x", "y"]}, "2 columns for each label"),
        ({"on": {"H": ["a_1", "a_2"]}}, "2 columns for 'H'"),
        ({"dtypes": {"valeu": pa.int8()}}, 'Did you mean "value"'),
        ({"dtypes": {"value": int}}, "no Arrow type"),
        ({"dtypes": {"variable": pa.int8()}}, 'value "id" of column "variable"'),
        ({"drop_nulls": "some"}, "drop_nulls='some'"),
        ({"order": "row"}, "order='row'"),
        ({"output": "sparse"}, "output='sparse'"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(pv.SpecError, match=re.escape(message)):
        pv.unpivot(pa.table({"id": [1], "a_1": [2], "a_2": [3]}), **options)


def test_two_columns_of_one_name_are_refused_only_when_used():
    wide = pa.table([[1], [2], [3]], names=["v", "v", "w"])
    assert rows(pv.unpivot(wide, "w", index=[])) == [("w", 3)]
    with pytest.raises(pv.SpecError, match='several columns named "v"'):
        pv.unpivot(wide, "v")
