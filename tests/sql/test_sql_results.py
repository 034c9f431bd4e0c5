"""Where SQL differs from DuckDB on purpose, and what it does with each kind of table."""

import datetime as dt
import math

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from oracle import SALES, TABLES, WIDE

import pivotry as pv
from conftest import columns, rows


def pivot_keys(keys, on="c"):
    """Each key's row has its own power of two as its value."""
    table = pa.table({"k": [1] * len(keys), "c": keys, "v": [2**i for i in range(len(keys))]})
    result = pv.sql(f"PIVOT t ON {on} USING sum(v) GROUP BY k", t=table)
    return [(name, cells[0]) for name, cells in columns(result).items()][1:]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ([10, 2, -1, 1], {"-1": 4, "1": 8, "10": 1, "2": 2}),
        ([None, "x", "z"], {"x": 2, "z": 4, "NULL": 1}),
        ([None, "NULL", "null"], {"NULL": 2, "null": 4, "NULL_1": 1}),
        (["a", "A", "a_1"], {"A": 2, "a": 1, "a_1": 4}),
        (["k", "k_1", "k_3"], {"k_2": 1, "k_1": 2, "k_3": 4}),
        ([math.nan, -0.0, 0.0, None, -math.nan], {"0.0": 6, "nan": 17, "NULL": 8}),
    ],
)
def test_each_discovered_value_keeps_a_column_of_its_own(keys, expected):
    assert pivot_keys(keys) == list(expected.items())


@pytest.mark.parametrize(
    ("keys", "listed", "expected"),
    [
        ([2010, 7], "'2010', 7.0, 7.5, 'x'", {"2010": 1, "7.0": 2, "7.5": None, "x": None}),
        ([1.0, 2.5], "1, 2.50", {"1": 1, "2.50": 2}),
        (["2010", "true"], "2010, true", {"2010": 1, "true": 2}),
        ([True, False], "0, 'true', 2", {"0": 2, "true": 1, "2": None}),
        (pa.array([44], pa.int8()), "300, 44", {"300": None, "44": 1}),
        ([dt.datetime(2020, 1, 2)], "'2020-01-02'", {"2020-01-02": 1}),
        ([2, None], "SELECT c FROM t", {"2": 1, "NULL": 2}),
    ],
)
def test_listed_values_match_by_typed_value(keys, listed, expected):
    assert pivot_keys(keys, f"c IN ({listed})") == list(expected.items())


def test_labels_that_collide_across_axes_keep_their_cells():
    table = pa.table({"a": ["x_y", "x"], "b": ["z", "y_z"], "v": [1, 2]})
    result = pv.sql("PIVOT t ON a, b USING sum(v)", t=table)
    assert columns(result) == {"x_y_z": [2], "x_z": [None], "x_y_y_z": [None], "x_y_z_1": [1]}


def test_rows_come_in_first_seen_order_and_integer_sums_are_int64():
    result = pv.sql("PIVOT sales ON item IN ('tea') USING sum(qty) GROUP BY shop", TABLES)
    assert columns(result) == {"shop": ["a", "b", "c", None], "tea": [7, 15, None, None]}
    assert result.schema.field("tea").type == pa.int64()


def test_one_using_expression_may_hold_several_aggregates():
    result = pv.sql(
        "PIVOT sales ON shop IN (b) USING sum(qty) / count(*) r GROUP BY yr LIMIT 2", TABLES
    )
    assert columns(result) == {"yr": [10, 2], "b_r": [None, 17 / 3]}


def test_a_repeated_name_gets_a_suffix():
    result = pv.sql("SELECT id, jan AS id, id AS ID, id AS id_1 FROM wide", TABLES)
    assert result.column_names == ["id", "id_2", "ID", "id_1"]


def test_a_renamed_repeat_is_still_read():
    result = pv.sql("SELECT id_1 FROM (SELECT jan AS id, * FROM wide)", TABLES)
    assert columns(result) == {"id_1": [1, 2, 3, 4]}


def test_an_exact_name_comes_before_one_in_another_case():
    table = pa.table({"ab": [1], "AB": [2]})
    assert rows(pv.sql("SELECT AB, ab FROM T", T=table, t=WIDE)) == [(2, 1)]
    assert columns(pv.sql("SELECT * EXCLUDE (ab) FROM t", t=table)) == {"AB": [2]}


def test_keywords_make_good_column_names():
    table = pa.table({"group": [1], "name": ["x"], "values": [2], "left": [3], "default": [4]})
    result = pv.sql("PIVOT t ON name USING sum(values) GROUP BY left, default, group", t=table)
    assert columns(result) == {"left": [3], "default": [4], "group": [1], "x": [2]}


def test_case_comments_line_ends_and_a_semicolon_make_no_difference():
    messy = "\ufeff-- note\r\npivot /* a /* b */ */ SALES\r\n\ton Item using SUM(qty) ;\r\n-- end"
    assert pv.sql(messy, TABLES) == pv.sql("PIVOT sales ON item USING sum(qty)", TABLES)


def test_unpivot_casts_lose_nothing():
    table = pa.table({"a": [2**53 + 1], "b": [0.5], "c": ["x"], "d": pa.nulls(1, pa.string())})
    with pytest.raises(pv.PrecisionError, match=str(2**53 + 1)):
        pv.sql("UNPIVOT t ON a, b", t=table)
    with pytest.raises(pv.SpecError, match=r'"a".*"c".*CAST'):
        pv.sql("UNPIVOT t ON a, c", t=table)
    assert rows(pv.sql("SELECT value FROM (UNPIVOT t ON a, d) LIMIT 5", t=table)) == [(2**53 + 1,)]


def test_nulls_are_excluded_after_the_cast():
    table = pa.table({"a": ["1", "x"]})
    assert rows(pv.sql("UNPIVOT t ON TRY_CAST(a AS INT)", t=table)) == [("a", 1)]


@pytest.mark.parametrize("limit", ["", "LIMIT 7 OFFSET 2"])
def test_order_by_keeps_ties_in_the_order_of_the_input(limit):
    count = 300_000
    keys = [[math.nan, -0.0, None, 0.0, 1.0, -math.nan][i % 6] for i in range(count)]
    table = pa.table({"x": keys, "i": range(count)})
    table = pa.Table.from_batches(table.to_batches(max_chunksize=140_000))
    expected = sorted(range(count), key=lambda i: [0, 2, 3, 2, 1, 0][i % 6])
    result = pv.sql(f"SELECT i FROM t ORDER BY x DESC {limit}", t=table)
    assert result["i"].to_pylist() == (expected[2:9] if limit else expected)


def test_an_ordered_categorical_sorts_in_its_own_order_and_stays_one():
    size = pd.Categorical(["L", "S", None, "M"], ["S", "M", "L", "XL"], ordered=True)
    result = pv.sql("SELECT size AS s FROM t ORDER BY s", t=pd.DataFrame({"size": size}))
    assert result["s"].dtype == size.dtype
    assert result["s"].cat.codes.tolist() == [0, 1, 2, -1]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT name FROM u ORDER BY value",
        "SELECT name || '' FROM u ORDER BY value",
        "SELECT name FROM u GROUP BY name HAVING name <> '' ORDER BY min(value)",
        "SELECT DISTINCT name FROM (FROM u ORDER BY value LIMIT 200)",
    ],
)
def test_the_names_of_two_unpivots_outgrow_their_indices(query):
    a, b = (pa.table({f"c{n}": [n] for n in range(start, 200, 2)}) for start in [0, 1])
    result = pv.sql(f"WITH u AS (UNPIVOT a ON * UNION ALL UNPIVOT b ON *) {query}", a=a, b=b)
    assert rows(result) == [(f"c{n}",) for n in range(200)]


def test_the_result_is_of_the_kind_of_the_first_table(kind):
    tables = {"unused": object(), "w": WIDE, "s": kind(SALES)}
    result = pv.sql("PIVOT s ON yr IN (SELECT jan + 1 FROM w LIMIT 1) GROUP BY item", tables)
    assert isinstance(result, kind.type)
    assert columns(result) == {"item": ["tea", "jam", "oil"], "2": [3, 1, 0]}


def test_rows_are_counted_when_no_column_is_read(kind):
    table = kind(SALES.replace_schema_metadata({"a": "b"}))
    assert rows(pv.sql("SELECT count(*) FROM t", t=table)) == [(10,)]


@pytest.mark.parametrize(
    ("output", "result_type"),
    [
        ("arrow", pa.Table),
        ("pandas", pd.DataFrame),
        ("polars", pl.DataFrame),
        ("stream", pa.RecordBatchReader),
        (None, pa.Table),
    ],
)
def test_output_chooses_the_kind(output, result_type):
    result = pv.sql("UNPIVOT (SELECT 1 AS a) ON a", output=output)
    assert isinstance(result, result_type)
    assert rows(result) == [("a", 1)]


@pytest.mark.parametrize(
    "query",
    [
        "PIVOT t ON c USING sum(V) GROUP BY k",
        "WITH u AS (FROM t WHERE v > 0) PIVOT u ON c USING sum(v) GROUP BY k",
        "PIVOT (SELECT * EXCLUDE (junk) FROM t) ON c USING sum(v)",
        "SELECT k, value AS x FROM (UNPIVOT t ON COLUMNS('v'))",
        "WITH a AS (SELECT *, v + 0 AS w FROM t) PIVOT a ON c USING sum(w) GROUP BY k",
        "SELECT k, x FROM (SELECT t.* EXCLUDE (c), v AS x FROM t)",
    ],
)
def test_unused_columns_are_not_converted(query):
    frame = pd.DataFrame({"k": [1], "junk": [object()], "c": ["x"], "v": [2]})
    assert columns(pv.sql(query, t=frame)) == {"k": [1], "x": [2]}


def test_a_query_on_dask_gives_a_dask_frame():
    dd = pytest.importorskip("dask.dataframe")
    frame = pd.DataFrame({"k": [1, 1, 2], "junk": 1j, "c": list("xyx"), "v": [1, 2, 4]})
    table, query = dd.from_pandas(frame, 2), "PIVOT t ON c IN (x) USING sum(v) GROUP BY k"
    assert columns(pv.sql(query, t=table).compute()) == {"k": [1, 2], "x": [1, 4]}
    assert pv.sql(query, t=table, output="arrow").schema == pv.explain(query, t=table).schema
    assert rows(pv.sql("SELECT count(*) FROM t", t=table, output="arrow")) == [(3,)]


@pytest.mark.parametrize("load", [ds.dataset, duckdb.from_arrow, lambda t: pl.DataFrame(t).lazy()])
def test_lazy_tables_are_read_side_by_side(load):
    query = "SELECT qty FROM s UNION ALL SELECT id FROM w"
    assert rows(pv.sql(query, s=load(SALES), w=load(WIDE))) == rows(pv.sql(query, s=SALES, w=WIDE))
