"""LiveQL's pivot queries."""

import datetime as dt

import pyarrow as pa
import pytest

import pivotry as pv
from conftest import columns, rows

DATA = pa.table(
    {
        "g": ["a", "a", "b", None, "c"],
        "y": [2015, 2016, 2016, 2017, None],
        "s": ["New York", "x-1", "é", "_u", "x-1"],
        "d": [dt.date(2020, 1, day) for day in [1, 2, 2, 3, 3]],
        "x": [1, 2, 4, 8, 16],
    }
)


def pivot(text):
    return pv.liveql(f"SELECT * FROM t PIVOT {text}", t=DATA)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (
            "sum(x) AS total, max(x) FOR y VALUES [2015, y=2016, 2017 AS late, y=2018]",
            "total_2015 total_0 total_late total_1 expr_0_2015 expr_0_0 expr_0_late expr_0_1",
        ),
        (
            "min(x), sum(x) s, max(x) VALUES [y>1 big, y<1]",
            "expr_0_big expr_0_0 s_big s_0 expr_1_big expr_1_0",
        ),
        ("sum(x) AS n FOR s VALUES ['New York', 'x-1', é, \"a.b\"]", "n_New_York n_x_1 n_é n_a_b"),
        ("sum(x) AS n_ FOR s VALUES ['_u', 'x-1' AS __v, 'a  b']", "n_u n_v n_a__b"),
        ("sum(x) AS n FOR y VALUES [-3, 1.50, null]", "n_3 n_1_50 n_null"),
        ("sum(x) AS n FOR d VALUES [DATE '2020-01-02'] GROUP BY G, y;", "g y n_2020_01_02"),
    ],
)
def test_columns_are_named_by_aggregate_then_entry(text, names):
    assert pivot(text).column_names == names.split()


@pytest.mark.parametrize(
    ("text", "cells"),
    [
        ("sum(x) FOR y VALUES [2016, y <= 2016, y >= 2016, 2016 AS again]", (6, 7, 14, 6)),
        ("sum(x), count(*) FOR y VALUES [noyear, '2015', 1999]", (None, 1, None, 0, 1, 0)),
        ("sum(x) FOR y VALUES [NULL, y IS NULL]", (16, 16)),
        ("sum(x) FOR d VALUES ['2020-01-02']", (6,)),
        ("sum(x) FOR d VALUES [x > 4]", (24,)),
        ("sum(x) VALUES [y == 2016 && g == 'a', y == 2015 || x > 8, true = true]", (2, 17, 31)),
        ('sum(x) VALUES [g == "a", g IN ("b", "c"), g == "g"]', (3, 20, 23)),
        ("sum(x) VALUES [!(y == 2016), isnull(g), notnull(g) && !isnull(y)]", (9, 8, 7)),
        ("sum(if y > 2016 then 1 else if y > 2015 then 10 else 100) VALUES [x > 0]", (221,)),
        ("sum(if (y > 2015) then x else -x) VALUES [if (g == 'a') then x > 1 else true]", (-2,)),
    ],
)
def test_a_row_feeds_each_entry_that_it_matches(text, cells):
    assert rows(pivot(text)) == [cells]


def test_a_group_that_matches_no_entry_stays(kind):
    query = "select * from T where t.x < 16 pivot sum(x) as n for y values [2016] group by g"
    result = pv.liveql(query, t=kind(DATA))
    assert isinstance(result, kind.type)
    assert columns(result) == {"g": ["a", "b", None], "n_2016": [2, 4, None]}


def test_no_group_by_gives_one_row_for_no_input():
    query = "SELECT * FROM t WHERE false PIVOT count(*), sum(x) FOR y VALUES [2016]"
    assert rows(pv.liveql(query, t=DATA)) == [(0, None)]


@pytest.mark.parametrize(
    ("query", "hint"),
    [
        ("SELECT * FROM t PIVOT sum(x) VALUES [y = 1, 2015]", "Add FOR"),
        ("SELECT * FROM t PIVOT sum(x) VALUES [word]", "Add FOR"),
        ("SELECT g FROM t PIVOT sum(x) VALUES [y = 1]", r"only \*"),
        ("SELECT *, g FROM t PIVOT sum(x) VALUES [y = 1]", r"only \*"),
        ("SELECT * FROM t", "PIVOT"),
        ("SELECT * FROM t PIVOT sum(x) FOR y VALUES []", "expression"),
        ("SELECT * FROM t PIVOT sum(x) FOR z VALUES [y = 1]", 'no column "z"'),
        ('SELECT * FROM t PIVOT sum(x) VALUES ["gg" == "a"]', 'no column "gg"'),
        ("SELECT * FROM t PIVOT sum(x) VALUES [y + 1]", "(?i)boolean|true or false"),
        ("SELECT * FROM t PIVOT sum(x) n FOR s VALUES ['a b', 'a-b']", 'two columns named "n_a_b"'),
        ("SELECT * FROM t PIVOT sum(x) n FOR y VALUES [0, y = 1]", 'two columns named "n_0"'),
    ],
)
def test_a_mistake_is_a_query_error_with_a_caret(query, hint):
    with pytest.raises(pv.QueryError, match=hint) as caught:
        pv.liveql(query, t=DATA)
    assert str(caught.value).endswith("^")
