"""A bad query is refused with its line, a caret and the way out."""

import contextlib
import random

import pyarrow as pa
import pytest
from oracle import TABLES
from test_against_duckdb import NESTED, ORDERED, PIVOT_CLAUSES, SIMPLIFIED_PIVOTS, UNPIVOTS

import pivotry as pv

# `▸` marks where the caret points.
MISTAKES = {
    "▸SELEC 1": "SELECT, FROM",
    "PIVOT ▸sale ON item": 'Did you mean "sales"',
    "PIVOT sales▸": "ON, USING or GROUP BY",
    "PIVOT sales ON ▸itm GROUP BY shop": 'Did you mean "item"',
    "PIVOT sales ON item\nUSING sum(▸qyt)\nGROUP BY shop": 'Did you mean "qty"',
    "PIVOT sales ON item USING ▸qty": "no aggregate",
    "PIVOT sales ON item USING sum(qty) + ▸yr": "inside an aggregate",
    "PIVOT sales ON item GROUP ▸shop": "BY",
    "PIVOT sales ON ▸'item'": "constant",
    "PIVOT sales ON yr IN (▸)": "expression",
    "PIVOT sales ON yr IN (2, ▸2 AS two)": "listed twice",
    "▸PIVOT sales ON yr IN (SELECT id, jan FROM wide)": "2 columns, not 1",
    "FROM sales PIVOT (sum(qty) FOR yr▸)": "IN",
    "FROM sales PIVOT (sum(qty) FOR (yr, item) IN (▸2))": "2, not 1",
    "FROM sales ▸PIVOT (sum(qty) FOR yr IN (2) DEFAULT ON NULL (0.5))": "cannot hold",
    "FROM sales PIVOT (sum(qty) FOR yr IN (ANY ORDER BY ▸qty))": "its own column",
    "SELECT ▸rum FROM (PIVOT sales ON item)": 'no column "rum"',
    "UNPIVOT wide ON jan, ▸2021": 'no column "2021"',
    "UNPIVOT wide ON ▸jan + feb": "one column",
    "UNPIVOT wide ON * EXCLUDE (▸di)": 'Did you mean "id"',
    "UNPIVOT wide ON COLUMNS(▸'^z')": "matches no column",
    "UNPIVOT wide ON COLUMNS(▸'(')": "unclosed group",
    "▸UNPIVOT wide ON (jan, feb)": "1, not 2",
    "UNPIVOT wide ON jan INTO NAME n▸": "VALUE",
    "SELECT ▸shop, sum(qty) FROM sales GROUP BY item": "GROUP BY",
    "SELECT ▸w.id FROM wide": 'no table "w"',
    "FROM sales WHERE ▸sum(qty) > 1": "aggregate",
    "▸FROM sales ORDER BY 6": "from 1 to 5",
    "SELECT qty AS x, yr AS x FROM sales ORDER BY ▸x": 'several selected columns are named "x"',
    "SELECT qty AS x, yr AS x FROM sales ORDER BY 1 + ▸x": "several selected columns",
    "SELECT qty AS yr, shop AS yr FROM sales ORDER BY ▸yr": "several selected columns",
    "▸FROM sales LIMIT -1": "not negative",
    "PIVOT sales ON yr IN (▸qty + 1)": "constant",
    "▸SELECT DISTINCT shop FROM sales ORDER BY qty": "must be selected",
    "FROM wide ▸w(a, b, c, d, e, f)": "6 names for 5 columns",
    "SELECT 1 ▸UNION ALL SELECT 1, 2": "1 and 2",
    "SELECT 1 ▸UNION ALL SELECT 'x'": "int32 and string. CAST",
    "VALUES (1), ▸(2, 3)": "2 values, not 1",
    "WITH a AS (SELECT 1), ▸a AS (SELECT 2) FROM a": "two CTEs",
    "FROM sales; ▸FROM wide": "one statement",
    "PIVOT sales ON item GROUP BY ▸ALL": "leave GROUP BY out",
    "PIVOT sales ON item USING ▸summ(qty) / count(*)": "Did you mean sum",
}

OTHER_SQL = {
    "FROM sales ▸JOIN wide ON true": "JOIN",
    "PIVOT sales s ▸LEFT JOIN wide USING (id) ON item": "JOIN",
    "FROM sales▸, wide": "JOIN",
    "SELECT ▸sum(qty) OVER () FROM sales": "window",
    "FROM sales WHERE true ▸QUALIFY true": "QUALIFY",
    "FROM (FROM sales ▸EXCEPT FROM sales)": "EXCEPT",
    "FROM sales ▸UNION FROM sales": "UNION without ALL",
    "FROM sales ▸UNION ALL BY NAME FROM wide": "BY NAME",
    "WITH ▸RECURSIVE a AS (SELECT 1) FROM a": "RECURSIVE",
    "SELECT ▸DISTINCT ON (shop) * FROM sales": "DISTINCT ON",
    "SELECT * ▸REPLACE (1 AS qty) FROM sales": "REPLACE",
    "SELECT shop FROM sales GROUP BY ▸ROLLUP (shop)": "ROLLUP",
    "SELECT sum(▸COLUMNS(*)) FROM wide": "COLUMNS inside",
    "FROM sales ▸USING SAMPLE 1": "SAMPLE",
    "FROM ▸read_csv('sales.csv')": "read_csv",
    "▸create table t AS FROM sales": "CREATE",
}


def refusal(marked):
    """The message for a query, once its line and caret have been checked."""
    with pytest.raises(pv.QueryError) as caught:
        pv.sql(marked.replace("▸", ""), TABLES)
    *message, shown, caret = str(caught.value).splitlines()
    line = next(line for line in marked.splitlines() if "▸" in line)
    assert shown.endswith(line.replace("▸", ""))
    assert shown[caret.index("^") :] == line.partition("▸")[2]
    return "\n".join(message)


@pytest.mark.parametrize(("query", "hint"), MISTAKES.items())
def test_a_mistake_is_pointed_at(query, hint):
    assert hint in refusal(query)


@pytest.mark.parametrize(("query", "name"), OTHER_SQL.items())
def test_other_sql_is_refused_by_name(query, name):
    message = refusal(query)
    assert name in message
    assert "DuckDB or polars" in message


def test_a_name_in_neither_case_is_ambiguous():
    table = pa.table({"ab": [1], "AB": [2]})
    with pytest.raises(pv.QueryError, match="exact case"):
        pv.sql("SELECT Ab FROM t", t=table)
    with pytest.raises(pv.QueryError, match="exact case"):
        pv.sql("FROM Tt", tt=table, TT=table)


def test_tables_are_given_once_and_by_name():
    with pytest.raises(TypeError, match="dict"):
        pv.sql("FROM sales", TABLES["sales"])
    with pytest.raises(TypeError, match="table"):
        pv.sql("FROM t", t=[1])
    with pytest.raises(pv.SpecError, match="twice"):
        pv.sql("FROM sales", TABLES, sales=TABLES["wide"])


def chained_ctes(count):
    steps = (f"c{at + 1} AS (FROM c{at} LIMIT 9)" for at in range(count))
    return f"WITH c0 AS (FROM wide), {', '.join(steps)} FROM c{count}"


GROWING = {
    "parentheses": lambda n: "FROM " + "(" * n + "wide" + ")" * n,
    "subqueries": lambda n: "FROM (" * n + "FROM wide" + ") WHERE true" * n,
    "clauses": lambda n: "FROM wide" + " UNPIVOT (id FOR n IN (id))" * n,
    "ctes": chained_ctes,
}


@pytest.mark.parametrize("grow", GROWING.values(), ids=GROWING)
def test_deep_nesting_runs_up_to_a_limit(grow):
    assert pv.sql(grow(200), TABLES, output="stream").read_all().num_rows == 4
    with pytest.raises(pv.QueryError, match="500 levels"):
        pv.sql(grow(30_000), TABLES)


def test_aliases_cannot_grow_without_bound():
    doubled = ", ".join(f"a{at} + a{at} AS a{at + 1}" for at in range(60))
    with pytest.raises(pv.QueryError, match="aliases"):
        pv.sql(f"SELECT 1 AS a0, {doubled}")


def test_a_damaged_query_runs_or_raises_one_of_our_errors():
    rng = random.Random(0)
    queries = [q.split() for q in SIMPLIFIED_PIVOTS + PIVOT_CLAUSES + UNPIVOTS + NESTED + ORDERED]
    ran = 0
    for _ in range(5000):
        words = list(rng.choice(queries))
        at = rng.randrange(len(words))
        words[at : at + rng.randrange(3)] = rng.choices(rng.choice(queries), k=rng.randrange(3))
        with contextlib.suppress(pv.PivotryError):
            pv.sql(" ".join(words), TABLES).validate(full=True)
            ran += 1
    assert 500 < ran < 4500
