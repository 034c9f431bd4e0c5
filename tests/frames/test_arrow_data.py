"""Arrow data in and out: every type and layout passes through as it is."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pivotry as pv

INTEGERS = [1, None, 3, 4, 5]
TEXTS = ["a", None, "a text too long to be inlined", "", "é"]
LISTS = [[1, None], None, [3, 4], [5, 6], [7, 8]]
TYPES = [
    *map(pa.type_for_alias, ["int8", "uint16", "int64", "uint64", "float32", "float64", "date32"]),
    *(pa.decimal128(10, 2), pa.decimal256(50, 2), pa.time32("s"), pa.time64("ns")),
    *(pa.timestamp("s"), pa.timestamp("ns", "Asia/Kolkata"), pa.timestamp("ms", "+05:30")),
    pa.duration("us"),
]
COLUMNS = [
    *(pa.array(INTEGERS, of) for of in TYPES),
    *(pa.array(TEXTS, of) for of in (pa.string(), pa.large_string(), pa.string_view())),
    *(pa.array(TEXTS, of) for of in (pa.binary(), pa.large_binary(), pa.binary_view())),
    *(pa.array(LISTS, of(pa.int8())) for of in (pa.list_, pa.large_list, pa.list_view)),
    pa.array(LISTS, pa.list_(pa.int8(), 2)),
    pa.array(np.arange(5, dtype="f2")),
    pa.array([True, None, False, True, False]),
    pa.nulls(5),
    pa.array([dt.date(2020, 1, day) for day in range(1, 6)], pa.date64()),
    pa.array([(1, 2, n) for n in range(5)], pa.month_day_nano_interval()),
    pa.array([bytes([n]) * 16 for n in range(5)], pa.uuid()),
    pa.array([{"a": n, "b": {"c": [n]}} for n in INTEGERS]),
    pa.array([[("k", n)] for n in INTEGERS], pa.map_(pa.string(), pa.int8())),
    pa.array(TEXTS).dictionary_encode(),
    pa.DictionaryArray.from_arrays([0, 1, 2, None, 3], ["x", None, "x", "y"]),
    pc.run_end_encode(pa.array([1, 1, None, 2, 2])),
    pa.UnionArray.from_sparse(
        pa.array([0, 1, 0, 1, 0], pa.int8()), [pa.array(INTEGERS), pa.array(TEXTS)]
    ),
]
LAYOUTS = {
    "whole": lambda column: column,
    "sliced": lambda column: column.slice(1, 3),
    "chunked": lambda column: pa.chunked_array([column[:2], column[2:2], column[2:]]),
    "empty": lambda column: column.slice(3, 0),
    "no chunks": lambda column: pa.chunked_array([], column.type),
}
every_column = pytest.mark.parametrize("column", COLUMNS, ids=lambda column: str(column.type))


def _values(column):
    return (column.cast(pa.int64()) if pa.types.is_time64(column.type) else column).to_pylist()


def as_index(column, **options):
    table = pa.table({"k": column, "v": pa.array(range(len(column)), pa.int64())})
    return pv.unpivot(table, "v", **options)


@every_column
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_column_passes_through(column, layout):
    column = LAYOUTS[layout](column)
    result = as_index(column)
    result.validate(full=True)
    assert result["k"].type == column.type
    assert result["k"].equals(pa.chunked_array(column))


@every_column
def test_columns_of_many_chunks_that_end_at_other_rows_stay_aligned(column):
    chunks = [column[:0], column, column[1:3], column[4:]] * 20
    keys = pa.chunked_array(chunks)
    rows = np.arange(len(keys))
    # The nulls are not joined ahead of the call, and so neither is their table.
    others = {"": pa.nulls(len(rows)), "v": pa.chunked_array(np.array_split(rows, 53))}
    result = pv.unpivot(pa.table({"k": keys} | others), "v")
    result.validate(full=True)
    assert result["value"].to_pylist() == list(rows)
    assert result["k"].type == keys.type
    values = _values(column)  # pyarrow 18 misreads a slice of a sparse union
    assert _values(result["k"]) == (values + values[1:3] + values[4:]) * 20


def test_many_chunks_of_lists_may_name_their_items_otherwise_than_the_schema():
    lists = pa.chunked_array([pa.array([[n]], pa.list_(pa.int8())) for n in range(40)])
    field = pa.field("k", pa.list_(pa.field("element", pa.int8())))
    table = pa.table({"v": pa.chunked_array([[n] for n in range(40)])}).add_column(0, field, lists)
    assert pv.unpivot(table, "v")["k"].to_pylist() == lists.to_pylist()


@every_column
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_column_reaches_pandas_with_its_values(column, layout):
    column = LAYOUTS[layout](column)
    series = as_index(column, output="pandas")["k"]
    if pa.types.is_time64(column.type) or pa.types.is_union(column.type):  # no exact Python form
        assert pa.chunked_array(series.array.__arrow_array__()).equals(pa.chunked_array(column))
    else:
        values = [None if pd.isna(v) is True else v for v in series]
        assert values == column.to_pylist()


@every_column
def test_a_column_reaches_polars_or_is_refused_by_name(column):
    if str(column.type).startswith(("decimal256", "month", "sparse", "timestamp[ms")):
        with pytest.raises(pv.SpecError, match=r'column "k".*output="arrow"'):
            as_index(column, output="polars")
    else:
        series = as_index(column, output="polars")["k"]
        assert series.is_null().to_list() == [v is None for v in _values(column)]


@pytest.mark.parametrize(
    "entries",
    [[[0.0], [-0.0]], [["a", None], ["b", "b"]], [[f"{c}{n}" for n in range(99)] for c in "ab"]],
)
def test_short_chunks_keep_the_entries_of_their_own_dictionaries(entries):
    chunks = [pa.DictionaryArray.from_arrays(np.arange(len(e), dtype="int8"), e) for e in entries]
    table = pa.table({"k": pa.chunked_array(chunks), "v": pa.chunked_array(chunks)})
    assert repr(pv.unpivot(table, "v")["k"].to_pylist()) == repr(entries[0] + entries[1])


def test_field_metadata_stays_and_table_metadata_goes():
    fields = [pa.field("k", pa.int8(), False, {"unit": "kg"}), pa.field("v", pa.int8())]
    table = pa.table([[1], [2]], schema=pa.schema(fields, {"source": b"\xff"}))
    schema = pv.unpivot(table, "v").schema
    assert schema.field("k").equals(fields[0], check_metadata=True)
    assert not schema.metadata


def test_metadata_that_is_not_text_is_refused_by_name():
    fields = [pa.field("k", pa.int8(), metadata={"raw": b"\xff"}), pa.field("v", pa.int8())]
    with pytest.raises(pv.SpecError, match='column "k"'):
        pv.unpivot(pa.table([[1], [2]], schema=pa.schema(fields)), "v")


@pytest.mark.parametrize("of", [pa.int64(), pa.decimal128(9, 0)])
def test_unaligned_buffers_are_read(of):
    aligned = pa.array([1, 2, 3], of)
    shifted = pa.py_buffer(b"\0" + aligned.buffers()[1].to_pybytes()).slice(1)
    column = pa.Array.from_buffers(of, 3, [None, shifted])
    assert as_index(column)["k"].to_pylist() == [Decimal(1), Decimal(2), Decimal(3)]


@pytest.mark.parametrize("output", ["arrow", "pandas", "stream"])
def test_a_name_keeps_its_nul_character(output):
    result = pv.unpivot(pa.table({"a\0b": [1], "a\0c": [2]}), "a\0c", output=output)
    result = result.read_all() if output == "stream" else result
    result = result.to_dict("list") if output == "pandas" else result.to_pydict()
    assert result == {"a\0b": [1], "variable": ["a\0c"], "value": [2]}


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("arrow", pa.Table),
        ("pandas", pd.DataFrame),
        ("polars", pl.DataFrame),
        ("stream", pa.RecordBatchReader),
    ],
)
def test_output_overrides_the_kind(kind, output, expected):
    result = pv.unpivot(kind({"k": ["x", "y"], "v": [1, 2]}), "v", output=output)
    assert isinstance(result, expected)
    assert pa.table(result).to_pydict() == {"k": ["x", "y"], "variable": ["v"] * 2, "value": [1, 2]}


def test_a_record_batch_gives_a_table():
    assert isinstance(pv.unpivot(pa.record_batch({"v": [1]}), "v"), pa.Table)


@pytest.mark.parametrize(
    "data", [None, {"v": [1]}, "t", pd.Series([1]), pl.Series([1]), pa.chunked_array([[1]])]
)
def test_what_is_no_table_is_a_type_error(data):
    with pytest.raises(TypeError, match="expected a table"):
        pv.unpivot(data, "v")


def test_an_unknown_output_is_refused():
    with pytest.raises(pv.SpecError, match=r"'numpy'.*'pandas'"):
        pv.unpivot(pa.table({"v": [1]}), "v", output="numpy")


@pytest.mark.parametrize("as_stream", [False, True], ids=["table", "stream"])
@pytest.mark.parametrize("layout", ["sliced", "nested", "beside a chunked column"])
def test_slices_of_a_misaligned_decimal_column_are_copied_once(as_stream, layout):
    rows = 400_000
    digits = np.zeros(2 * rows + 1, "int64")[1:]
    digits[::2] = 1
    values = pa.Array.from_buffers(pa.decimal128(9, 0), rows, [None, pa.py_buffer(digits)])
    if layout == "nested":
        values = pa.StructArray.from_arrays([values], ["d"])
    batches = pa.table({"c": np.zeros(rows, "int8"), "v": values}).to_batches(999)
    table = pa.Table.from_batches(batches)
    if layout == "beside a chunked column":
        table = table.set_column(1, "v", values)
    result = pv.unpivot(table.to_reader() if as_stream else table, index="c", output="arrow")
    assert pc.sum(result.flatten().column(-1)).as_py() == rows
    assert result.get_total_buffer_size() < 3 * table.get_total_buffer_size()
