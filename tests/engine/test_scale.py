"""Inputs and results past the sizes that 32 bits can count, and in very many pieces."""

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pivotry as pv


def test_a_hundred_thousand_chunks_of_one_row():
    n = np.arange(100_000)
    table = pa.table({"k": (n % 1000).astype(str), "c": n % 3, "v": n})
    plan = pv.Spec("c", values="v", agg=["sum", "last", "median"])
    assert plan.transform(pa.Table.from_batches(table.to_batches(1))) == plan.transform(table)


@pytest.mark.parametrize(
    "rows", [2**24 + 2**21, pytest.param(2**32 + 2**21, marks=pytest.mark.slow)]
)
def test_counts_and_order_hold_over_very_many_rows(rows):
    def batch(key, value, rows):
        return pa.record_batch(
            {
                "k": np.full(rows, key, "int8"),
                "c": np.zeros(rows, "int8"),
                "v": np.full(rows, value),
            }
        )

    middle = itertools.repeat(batch(9, 3, 2**20), rows // 2**20)
    batches = [batch(9, 1, 1), *middle, batch(9, 5, 1), batch(7, 6, 1), batch(8, 7, 1)]
    table = pa.Table.from_batches(batches)
    data = table.to_reader() if rows > 2**32 else table
    result = pv.pivot(data, "c", values="v", agg=["len", "last"], totals="rows")
    assert [tuple(row.values()) for row in result.to_pylist()] == [
        (9, 0, rows + 2, 5),
        (7, 0, 1, 6),
        (8, 0, 1, 7),
        (None, 1, rows + 4, 7),
    ]


@pytest.fixture(scope="module")
def long_strings():
    """2.2 GiB of text in one column of 32-bit offsets. Each value starts with its row's number."""

    def chunk(start):
        k = pa.array(range(start, start + 1000))
        text = pc.utf8_rpad(k.cast(pa.string()), 2**16)
        return pa.record_batch({"k": k, "c": ["x"] * 1000, "s": text})

    return pa.Table.from_batches(map(chunk, range(0, 36_000, 1000)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"index": "k", "values": "s"}, "x"),
        ({"index": "k", "values": "s", "agg": "max"}, "x"),
        ({"index": "s", "values": "k"}, "s"),
    ],
    ids=["value", "max", "index"],
)
def test_a_string_result_past_2_gib_keeps_its_type(long_strings, options, name):
    assert pv.pivot(long_strings, "c", **options)[name].equals(long_strings["s"])


@pytest.mark.slow
def test_one_column_of_several_may_pass_2_gib(long_strings):
    others = pa.table({"k": [0, 1, 2], "c": ["a", "b", "c"], "s": ["A", "B", "C"]})
    result = pv.pivot(pa.concat_tables([long_strings, others]), "c", values="s")
    assert result["x"].equals(long_strings["s"])
    assert result["c"][:4].to_pylist() == [None, None, "C", None]


@pytest.mark.slow
def test_a_row_may_pass_2_gib():
    text = pa.array(["a".ljust(800 * 2**20)])
    table = pa.table({"c": ["x", "y", "z"], "s": pa.chunked_array([text] * 3)})
    assert all(column.chunk(0).equals(text) for column in pv.pivot(table, "c", values="s").columns)


def test_run_end_results_outgrow_their_run_ends():
    runs = pa.RunEndEncodedArray.from_arrays(pa.array([20_000], pa.int16()), ["a"])
    table = pa.table({"k": range(80_000), "c": [0] * 80_000, "v": pa.chunked_array([runs] * 4)})
    column = pv.pivot(table, "c", values="v")["0"]
    assert column.type == runs.type
    assert pc.run_end_decode(column).to_pylist() == ["a"] * 80_000
