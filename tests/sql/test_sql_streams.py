"""How much of its input a query reads: for streams, limits and plans."""

import itertools

import numpy as np
import pyarrow as pa
import pytest
from oracle import SALES, TABLES

import pivotry as pv
from conftest import columns, rows

SCHEMA = pa.schema({"k": pa.int64(), "c": pa.int64(), "v": pa.int64()})


class Counted:
    """A stream of batches of two rows, endless by default, that counts those it has given."""

    def __init__(self, batches=None):
        self.read = 0
        numbers = itertools.islice(itertools.count(), batches)
        self.reader = pa.RecordBatchReader.from_batches(SCHEMA, map(self._batch, numbers))

    def _batch(self, number):
        self.read += 1
        return pa.record_batch([[0, 1], [number] * 2, [10, None]], SCHEMA)


def test_an_unpivot_of_a_reader_reads_only_on_demand():
    stream = Counted()
    result = pv.sql("SELECT name, value FROM (UNPIVOT t ON c, v) WHERE k = 0", t=stream.reader)
    assert stream.read == 0
    assert rows(pa.table(result.read_next_batch())) == [("c", 0), ("v", 10)]
    assert stream.read == 1


@pytest.mark.parametrize(("limit", "batches"), [(0, 0), (3, 1), (4, 2)])
def test_reading_stops_once_the_limit_is_met(limit, batches):
    stream = Counted()
    result = pv.sql(f"UNPIVOT t ON c, v LIMIT {limit}", t=stream.reader, output="arrow")
    assert (result.num_rows, stream.read) == (limit, batches)


@pytest.mark.parametrize("limit", [7, 9000])
def test_the_first_rows_of_a_long_stream_are_those_of_a_full_sort(limit):
    numbers = np.arange(600_000)
    words = pa.array((numbers // 2000).astype(str))
    table = pa.table({"k": numbers * 7919 % 1009, "word": words, "n": numbers})
    small = pa.dictionary(pa.int8(), pa.string())
    schema = table.schema.set(1, pa.field("word", small))
    batches = (batch.cast(schema) for batch in table.to_batches(4000))
    reader = pa.RecordBatchReader.from_batches(schema, batches)
    result = pv.sql(f"FROM t ORDER BY k DESC, word || '' LIMIT {limit}", t=reader)
    expected = table.sort_by([("k", "descending"), ("word", "ascending")]).slice(0, limit)
    assert rows(result) == rows(expected)


@pytest.mark.parametrize(
    "query",
    [
        "PIVOT t ON c USING sum(v)",
        "PIVOT t ON c IN (SELECT c FROM t) USING sum(v)",
        "WITH p AS (PIVOT t ON c USING sum(v)) FROM p WHERE k = 0 UNION ALL FROM p WHERE k = 1",
        "WITH u AS (FROM t) PIVOT (FROM u WHERE k = 0 UNION ALL FROM u WHERE k = 1) "
        "ON c USING sum(v)",
    ],
)
def test_a_dynamic_pivot_reads_a_stream_once(query):
    stream = Counted(2)
    result = pv.sql(query, t=stream.reader)
    assert isinstance(result, pa.Table)
    assert columns(result) == {"k": [0, 1], "0": [10, None], "1": [10, None]}


def test_a_misspelt_name_leaves_a_stream_unread():
    stream = Counted(2)
    with pytest.raises(pv.QueryError, match="nope"):
        pv.sql("SELECT nope FROM (PIVOT t ON c IN (0) USING sum(v))", t=stream.reader)
    assert stream.read == 0


def test_one_stream_under_two_names_is_refused():
    reader = Counted(2).reader
    with pytest.raises(pv.SpecError, match="two names"):
        pv.sql("FROM a UNION ALL FROM b", a=reader, b=reader)


@pytest.mark.parametrize("limits", [pv.Limits(columns=50), pv.Limits(rows=50)])
@pytest.mark.parametrize("on", ["c", "k IN (0), c", "c, k IN (7)"])
def test_a_limit_ends_an_endless_pivot(limits, on):
    numbers = np.arange(100_000)
    batch = pa.record_batch([numbers % 2, numbers, numbers], SCHEMA)
    reader = pa.RecordBatchReader.from_batches(SCHEMA, itertools.repeat(batch))
    with pytest.raises(pv.LimitError, match="limit of 50"):
        pv.sql(f"PIVOT t ON {on} USING sum(v)", t=reader, limits=limits)


@pytest.mark.parametrize(
    ("on", "count"),
    [("item, yr", 9), ("item IN (tea), yr", 3), ("yr IN (1, 2), item IN (a, b)", 4)],
)
def test_the_column_limit_counts_the_cross_product(on, count):
    query = f"PIVOT sales ON {on} GROUP BY shop"
    assert pv.sql(query, TABLES, limits=pv.Limits(columns=count)).num_columns == count + 1
    with pytest.raises(pv.LimitError, match=f"{count} columns"):
        pv.sql(query, TABLES, limits=pv.Limits(columns=count - 1))


def test_unlisted_values_cost_no_cells_beside_a_discovered_axis():
    table = pa.table({"k": range(20_000), "c": range(20_000), "d": [0, 1] * 10_000})
    result = pv.sql("PIVOT t ON c IN (1), d", t=table, limits=pv.Limits(bytes=2**26))
    assert rows(result)[:3] == [(0, 0, 0), (1, 0, 1), (2, 0, 0)]


def test_a_huge_cross_product_is_refused_before_it_expands():
    table = pa.table({"c": range(1000)})
    with pytest.raises(pv.LimitError, match="100000"):
        pv.sql("PIVOT t ON c, c, c, c, c, c, c, c", t=table)


def test_the_limits_of_a_pivot_do_not_bind_a_plain_group_by():
    query = "SELECT count(*), sum(qty) FROM sales"
    assert rows(pv.sql(query, TABLES, limits=pv.Limits(columns=1, rows=1))) == [(10, 51)]


def test_dynamic_pivots_nest_to_the_limit_of_depth():
    def nested(depth):
        steps = (f"p{at + 1} AS (PIVOT p{at} ON k GROUP BY k)" for at in range(depth))
        return f"WITH {', '.join(steps)} FROM p{depth} UNION ALL FROM p{depth}"

    table = pa.table({"k": [7]})
    assert rows(pv.sql(nested(8), p0=table)) == [(7, 1), (7, 1)]
    with pytest.raises(pv.LimitError, match=r"9 dynamic pivots.*8.*depth="):
        pv.sql(nested(9), p0=table)
    assert pv.sql(nested(9), p0=table, limits=pv.Limits(depth=9)).num_rows == 2


@pytest.mark.parametrize(
    "query",
    [
        "PIVOT sales ON yr IN (2, 'x'), item IN (tea) USING sum(qty), count(*), avg(price)",
        "UNPIVOT sales ON qty, price ORDER BY value LIMIT 1",
        "SELECT shop, max(tea) + 1 FROM sales PIVOT (min(qty) FOR item IN (tea)) GROUP BY ALL",
    ],
)
def test_a_static_plan_has_the_schema_of_the_result(query):
    assert pv.explain(query, sales=SALES.schema).schema == pv.sql(query, TABLES).schema


@pytest.mark.parametrize(
    "query",
    ["PIVOT t ON c", 'SELECT "1" FROM (PIVOT t ON c)', "PIVOT t ON c IN (SELECT k FROM t)"],
)
def test_a_dynamic_plan_has_no_schema_and_reads_nothing(query):
    stream = Counted(2)
    assert pv.explain(query, t=stream.reader).schema is None
    assert stream.read == 0
    assert stream.reader.read_all().num_rows == 4


def test_a_plan_reports_a_wrong_name_inside_a_dynamic_pivot():
    with pytest.raises(pv.QueryError, match="nope"):
        pv.explain("PIVOT t ON c USING sum(nope)", t=SCHEMA)


@pytest.mark.parametrize(
    ("simplified", "clause"),
    [
        ("PIVOT t ON c IN (1) USING sum(v)", "SELECT * FROM t PIVOT (sum(v) FOR c IN (1))"),
        ("PIVOT t ON c USING sum(v)", "FROM t PIVOT (sum(v) FOR c IN (ANY))"),
        ("UNPIVOT t ON c, v", "SELECT * FROM t UNPIVOT (value FOR name IN (c, v))"),
    ],
)
def test_both_syntaxes_give_one_plan(simplified, clause):
    assert pv.explain(simplified, t=SCHEMA) == pv.explain(clause, t=SCHEMA)


def test_a_plan_prints_as_its_operator_tree():
    query = """
        WITH long AS (UNPIVOT t ON c, v AS w)
        PIVOT (FROM long WHERE k > 0) ON name IN (SELECT DISTINCT name FROM long)
        GROUP BY k ORDER BY k DESC LIMIT 3
    """
    assert str(pv.explain(query, t=SCHEMA)).splitlines() == [
        "Limit 3",
        "  Sort k DESC",
        '    Pivot dynamic on=["name" IN subquery] using=[count_star()] group_by=[k]',
        "      Filter (k > 0)",
        "        Scan long",
        "      Distinct",
        '        Project "name"',
        "          Scan long",
        "With long",
        '  Unpivot on=[c, v AS w] name="name" values=["value"] nulls=exclude',
        "    Scan t",
    ]
