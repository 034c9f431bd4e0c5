"""Texts and fills reach their cells by every route: by tile, by column, dense and sparse."""

import datetime
import decimal

import numpy as np
import pyarrow as pa
import pytest

import pivotry as pv
from engine.texts import LENGTHS, chunked, column_of

TEXTS = [("é" + f"{length}abcdefghij" * 6)[:length] for length in LENGTHS]
# Index keys, pivot keys and rows. The last has a few busy keys beside many rare ones.
SHAPES = [
    (3000, 2, 5000),
    (700, 9, 5000),
    (2000, 300, 5000),
    (3, 1500, 3000),
    (40_000, 40, 300_000),
]


def cells(rng, keys, columns, rows):
    k, c = (rng.random(rows) ** 4 * keys).astype(int), rng.integers(columns, size=rows)
    return k, c, dict(zip(zip(k.tolist(), c.tolist(), strict=True), range(rows), strict=True))


def assert_last_values(result, values, last_rows, fill=None):
    result.validate(full=True)
    values = [fill if value is None else value for value in values.to_pylist()]
    keys = result["k"].to_pylist()
    for name in result.column_names[1::7]:
        rows = (last_rows.get((key, int(name))) for key in keys)
        assert result[name].to_pylist() == [fill if row is None else values[row] for row in rows]


@pytest.mark.parametrize("dtype", ["string", "large_string", "string_view", "binary", "dictionary"])
@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("longest", [14, 50])
def test_texts_of_every_length(dtype, shape, longest):
    rng = np.random.default_rng(0)
    k, c, last_rows = cells(rng, *shape)
    pool = [text for text in TEXTS if len(text) <= longest]
    picks, nulls = rng.integers(len(pool), size=len(k)), rng.random(len(k)) < 0.1
    values = column_of(pool, picks, dtype.replace("dictionary", "string"), nulls)
    values = chunked(values.dictionary_encode() if dtype == "dictionary" else values, rng)
    result = pv.pivot(pa.table({"k": k, "c": c, "v": values}), "c", values="v", agg="last")
    assert set(result.schema.types[1:]) == {values.type}
    assert_last_values(result, values, last_rows)


FILLS = {
    "int8": (lambda n: pa.array(n % 100, pa.int8()), -1),
    "float32": (lambda n: pa.array(n, pa.float32()), 0.5),
    "bool": (lambda n: pa.array(n % 3 == 0), True),
    "date": (lambda n: pa.array(n, pa.int32()).cast(pa.date32()), datetime.date(2030, 1, 2)),
    "decimal": (lambda n: pa.array(n).cast(pa.decimal128(22, 2)), decimal.Decimal("-0.25")),
    "dictionary": (lambda n: pa.array(n % 5).dictionary_encode(), 9),
    "text": (lambda n: pa.array(n).cast(pa.string()), "none"),
}


@pytest.mark.parametrize("name", FILLS)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_a_fill_replaces_empty_cells_and_null_values(name, shape):
    rng = np.random.default_rng(0)
    k, c, last_rows = cells(rng, *shape)
    make, fill = FILLS[name]
    values = make(np.arange(len(k))).take(
        pa.array(np.arange(len(k)), mask=rng.random(len(k)) < 0.1)
    )
    table = pa.table({"k": k, "c": c, "v": values})
    result = pv.pivot(table, "c", values="v", agg="last", fill=fill)
    assert_last_values(result, values, last_rows, fill)


@pytest.mark.parametrize("distinct", [40, 400_000])
def test_distinct_texts_are_not_told_apart_by_their_hash_alone(distinct):
    """Among so many, some pairs share the 32 bits of a hash."""
    rng = np.random.default_rng(0)
    numbers = rng.integers(2**62, size=distinct)[rng.integers(distinct, size=600_000)]
    c = (rng.random(len(numbers)) < 0.1).astype(int)
    table = pa.table({"c": c, "v": pa.array(numbers).cast(pa.string())})
    result = pv.pivot(table, "c", values="v", agg="n_unique")
    assert result.to_pylist() == [{str(key): len(set(numbers[c == key])) for key in (0, 1)}]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_texts_of_a_stream_outlive_the_batches_that_they_came_in(shape):
    rng = np.random.default_rng(0)
    keys, columns, rows = shape
    k, c, last_rows = cells(rng, min(keys, 300), min(columns, 20), 20 * min(rows, 10_000))
    values = pa.array(np.arange(len(k))).cast(pa.string())
    stream = pa.table({"k": k, "c": c, "v": values}).to_reader(999)
    assert_last_values(pv.pivot(stream, "c", values="v", agg="last"), values, last_rows)
