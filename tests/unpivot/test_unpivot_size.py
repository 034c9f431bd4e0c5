"""Streams, and results too large for one array or for memory."""

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pivotry as pv
from conftest import columns

BATCH = pa.record_batch({"a": [1, 2], "b": [3, 4]})


def reader(batches, schema=BATCH.schema):
    return pa.RecordBatchReader.from_batches(schema, batches)


def test_a_reader_is_read_only_as_far_as_its_result_is():
    batches = iter([BATCH] * 3)
    result = pv.unpivot(reader(batches))
    assert result.read_next_batch()["value"].to_pylist() == [1, 2, 3, 4]
    assert len(list(batches)) == 2


@pytest.mark.parametrize("output", [None, "arrow", "pandas"])
def test_a_reader_goes_by_column_within_each_batch(output):
    result = pv.unpivot(reader([BATCH, BATCH[:0], BATCH]), output=output)
    assert columns(result)["value"] == [1, 2, 3, 4] * 2


def test_a_table_or_lazy_frame_goes_by_column_as_a_whole():
    table = pa.Table.from_batches([BATCH, BATCH])
    lazy = pl.concat([pl.LazyFrame(BATCH.to_pydict())] * 2)
    for result in (pv.unpivot(table, output="stream"), pv.unpivot(lazy)):
        assert columns(result)["value"] == [1, 2, 1, 2, 3, 4, 3, 4]


def test_a_stream_cannot_know_that_a_column_holds_only_nulls():
    batch = pa.record_batch({"a": [1], "b": pa.nulls(1, pa.string())})
    with pytest.raises(pv.SpecError, match="no common type"):
        pv.unpivot(reader([batch], batch.schema))


def test_an_error_in_a_later_batch_is_raised_when_it_is_reached():
    batches = [pa.record_batch({"a": [value], "b": [0.5]}) for value in (1, 2**53 + 1)]
    result = pv.unpivot(reader(batches, batches[0].schema))
    assert result.read_next_batch().num_rows == 2
    with pytest.raises(pv.PrecisionError, match="9007199254740993"):
        result.read_next_batch()


@pytest.mark.parametrize("order", ["columns", "rows"])
def test_an_exploding_result_is_refused_but_can_be_streamed(order):
    key, value = pa.array(["x" * 2**20] * 64), pa.array(np.zeros(64))
    wide = pa.table([key, *[value] * 20_000], names=["key", *map(str, range(20_000))])
    with pytest.raises(pv.LimitError, match=r'1280000 rows.*output="stream"'):
        pv.unpivot(wide, index="key", order=order)
    first = pv.unpivot(wide, index="key", order=order, output="stream").read_next_batch()
    assert 0 < first.nbytes < 2**26


def test_one_long_key_may_repeat_past_2_gib():
    keys = pa.array(["x" * 2**23] + [""] * 3999)
    wide = pa.table([keys, *[pa.array(np.zeros(4000))] * 257], names=["key", *map(str, range(257))])
    rows = size = 0
    for batch in pv.unpivot(wide, index="key", order="rows", output="stream"):
        rows, size = rows + len(batch), size + pc.sum(pc.binary_length(batch["key"])).as_py()
    assert (rows, size) == (4000 * 257, 257 * 2**23)


@pytest.mark.parametrize("order", ["columns", "rows"])
def test_narrow_keys_and_run_ends_do_not_overflow(order):
    small = pa.dictionary(pa.int8(), pa.string())
    words = pa.chunked_array([pa.array([f"{c}-{i}" for i in range(100)], small) for c in range(5)])
    runs = pc.run_end_encode(pa.array(np.arange(500)), run_end_type=pa.int16())
    wide = pa.table({"word": words, "run": runs} | {f"v{i}": runs for i in range(100)})
    result = pv.unpivot(wide, index=["word", "run"], order=order)
    result.validate(full=True)
    source = np.tile(np.arange(500), 100) if order == "columns" else np.arange(500).repeat(100)
    assert result["word"].cast(pa.string()) == words.cast(pa.string()).take(source)
    for name in ("run", "value"):
        assert np.array_equal(pc.run_end_decode(result[name]), source)


def test_tiny_chunks_do_not_give_tiny_chunks():
    table = pa.table({"id": np.arange(5000), "a": np.arange(5000), "b": np.arange(5000)})
    result = pv.unpivot(pa.Table.from_batches(table.to_batches(5)), index="id")
    assert result["value"].num_chunks <= 2
