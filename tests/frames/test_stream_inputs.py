"""Readers, datasets, relations and lazy frames, and the progress bar over them."""

import io
import sys
import time
import weakref

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import pivotry as pv
from conftest import assert_same, columns

TABLE = pa.table(
    {"unused": [0] * 6, 'a "k".x': [3, 1, 3, 2, 1, 3], "^c$": list("xyxyyz"), "v": range(6)}
)


class Exporter:
    def __init__(self, table):
        self.__arrow_c_stream__ = table.__arrow_c_stream__


def parquet_dataset(table, folder):
    pq.write_table(table[:4], folder / "0.parquet", row_group_size=2)
    pq.write_table(table[4:], folder / "1.parquet")
    return ds.dataset(folder)


STREAMS = {
    "reader": lambda table, _: table.to_reader(2),
    "dataset": parquet_dataset,
    "scanner": lambda table, folder: parquet_dataset(table, folder).scanner(),
    "relation": lambda table, _: duckdb.connect().from_arrow(table),
    "lazy": lambda table, _: pl.DataFrame(table).lazy(),
    "exporter": lambda table, _: Exporter(table),
}


@pytest.fixture(params=STREAMS)
def stream(request, tmp_path):
    return lambda table: STREAMS[request.param](table, tmp_path)


@pytest.mark.parametrize("table", [TABLE, TABLE[:0]], ids=["rows", "no rows"])
def test_a_stream_pivots_as_its_table_does(stream, table):
    options = {"index": 'a "k".x', "values": "v", "agg": ["sum", "last"]}
    data = stream(table)
    wide = pv.pivot(data, "^c$", **options)
    assert isinstance(wide, pl.DataFrame if isinstance(data, pl.LazyFrame) else pa.Table)
    assert_same(wide, pv.pivot(table, "^c$", **options))


def test_a_stream_unpivots_as_its_table_does(stream):
    data = stream(TABLE)
    long = pv.unpivot(data, ["v", "unused"], index="^c$", order="rows")
    assert isinstance(long, pa.RecordBatchReader) == isinstance(data, pa.RecordBatchReader)
    assert_same(long, pv.unpivot(TABLE, ["v", "unused"], index="^c$", order="rows"))


def test_rows_are_counted_when_no_column_is_used(stream, kind):
    for data in stream(TABLE), kind(TABLE.replace_schema_metadata({"from": "a test"})):
        assert columns(pv.sql("SELECT count(*) AS n FROM t", t=data)) == {"n": [6]}


def test_an_unused_column_is_never_computed():
    relation = duckdb.sql("SELECT error('read') AS bad, range AS v FROM range(2)")
    lazy = pl.LazyFrame({"bad": ["x", "y"], "v": [0, 1]}).cast({"bad": pl.Int8})
    for data in relation, lazy:
        assert columns(pv.unpivot(data, "v", index=[]))["value"] == [0, 1]


def reader_of(batches):
    return pa.RecordBatchReader.from_batches(TABLE.schema, batches)


class OwnError(Exception):
    pass


@pytest.mark.parametrize("error", [OwnError("the source broke"), KeyboardInterrupt()])
@pytest.mark.parametrize(
    "call",
    [
        lambda reader: pv.pivot(reader, "^c$", index=[], agg="len"),
        lambda reader: pv.unpivot(reader, "v").read_all(),
    ],
    ids=["pivot", "unpivot"],
)
def test_an_exception_from_the_stream_reaches_the_caller(call, error):
    def batches():
        yield from TABLE.to_batches()
        raise error

    with pytest.raises(type(error)) as caught:
        call(reader_of(batches()))
    assert caught.value is error


def test_a_lazy_reader_raises_our_own_errors():
    reader = pv.unpivot(pa.table({"a": [2**53 + 1], "b": [0.5]}).to_reader())
    with pytest.raises(pv.PrecisionError):
        reader.read_all()


def test_a_pivot_lets_go_of_the_batches_that_it_has_read():
    alive, most = [], 0

    def batches():
        nonlocal most
        for _ in range(200):
            values = np.zeros(100_000, "i8")
            alive.append(weakref.ref(values))
            most = max(most, sum(ref() is not None for ref in alive))
            yield pa.record_batch({"c": values})

    reader = pa.RecordBatchReader.from_batches(pa.schema({"c": pa.int64()}), batches())
    assert columns(pv.pivot(reader, "c", index=[], agg="len")) == {"0": [20_000_000]}
    assert most < 100


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("progress", "screen", "seconds", "shown"),
    [
        (True, io.StringIO, 0, True),
        (None, Terminal, 0, False),
        (None, Terminal, 3, True),
        (None, io.StringIO, 3, False),
        (False, Terminal, 3, False),
    ],
)
def test_the_bar_shows_when_forced_or_watched_and_slow(
    monkeypatch, progress, screen, seconds, shown
):
    def batches():
        later = time.time() + seconds
        monkeypatch.setattr(time, "time", lambda: later)
        yield from TABLE.to_batches(2)

    monkeypatch.setattr(sys, "stderr", screen())
    pv.pivot(reader_of(batches()), "^c$", index=[], agg="len", progress=progress)
    assert ("6.00 rows" in sys.stderr.getvalue()) if shown else not sys.stderr.getvalue()


def test_a_bar_without_tqdm_is_only_a_warning(monkeypatch):
    monkeypatch.setitem(sys.modules, "tqdm.auto", None)
    with pytest.warns(UserWarning, match=r"pivotry\[progress\]"):
        wide = pv.pivot(TABLE, "unused", index=[], agg="len", progress=True)
    assert columns(wide) == {"0": [6]}
