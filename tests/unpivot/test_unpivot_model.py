"""Seeded tables against a plain model and DuckDB, in shapes that reach every kind of block."""

import itertools

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import pivotry as pv

# Rows, items and rows in a chunk.
SHAPES = [
    (0, 3, 1),
    (1, 1, 1),
    (70, 5, 70),
    (70, 5, 3),
    (300, 260, 300),
    (9000, 3, 4200),
    (70_000, 2, 70_000),
]
WORDS = pa.array(["", "a", "é" * 9, "w" * 16, "x" * 48, "y" * 49, "z" * 100])


def column(rng, rows, flavour):
    numbers = rng.integers(0, len(WORDS), rows + 3)
    array = pa.array(numbers, mask=rng.random(rows + 3) < rng.choice([0, 0.3, 0.3, 1]))
    if flavour == "text":
        array = WORDS.take(array).cast(rng.choice(["string", "large_string"]))
        array = array.dictionary_encode() if rng.random() < 0.3 else array
    else:
        array = array.cast(rng.choice(["int8", "uint32", "int64", "float32"]))
    return array[3:]


def make(rng, shape, flavours):
    rows, items, chunk = shape
    on = {f"item{item}": [f"{f}{item}" for f in flavours] for item in range(items)}
    sources = {
        name: column(rng, rows, f)
        for names in on.values()
        for name, f in zip(names, flavours, strict=True)
    }
    table = pa.table({"id": np.arange(rows), "tag": column(rng, rows, "text")} | sources)
    return pa.Table.from_batches(table.to_batches(chunk), table.schema), on


def model(table, on, order, drop_nulls):
    data = table.to_pydict()
    keys = list(zip(data["id"], data["tag"], strict=True))
    lines = [
        [(*key, label, *values) for key, *values in zip(keys, *map(data.get, names), strict=True)]
        for label, names in on.items()
    ]
    cells = itertools.chain(*(lines if order == "columns" else zip(*lines, strict=True)))
    keep = {False: lambda _: True, True: any, "any": all}[drop_nulls]
    return [cell for cell in cells if keep(value is not None for value in cell[3:])]


def as_rows(table):
    table.validate(full=True)
    plain = (
        c.cast(c.type.value_type) if pa.types.is_dictionary(c.type) else c for c in table.columns
    )
    return list(zip(*(column.to_pylist() for column in plain), strict=True))


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("order", ["columns", "rows"])
@pytest.mark.parametrize("drop_nulls", [False, True, "any"])
def test_unpivot_equals_a_plain_model(shape, order, drop_nulls):
    rng = np.random.default_rng([*shape, len(order), len(str(drop_nulls))])
    choices = [["number"], ["text"], ["number", "text"]]
    for flavours in choices if shape[0] < 100 else [choices[rng.integers(3)]]:
        table, on = make(rng, shape, flavours)
        result = pv.unpivot(table, on, value_name=flavours, order=order, drop_nulls=drop_nulls)
        assert as_rows(result) == model(table, on, order, drop_nulls)
        assert (
            len({tuple(chunk.dictionary.to_pylist()) for chunk in result["variable"].chunks}) <= 1
        )


@pytest.mark.parametrize("seed", range(6))
def test_unpivot_by_row_equals_duckdb(seed):
    rng = np.random.default_rng(seed)
    table, on = make(rng, (200, 4, 64), ["number", "text"])
    items = ", ".join(f"({', '.join(names)}) AS {label}" for label, names in on.items())
    nulls, drop_nulls = [("INCLUDE", False), ("EXCLUDE", "any")][seed % 2]
    expected = duckdb.from_arrow(table).query(
        "t",
        f"FROM t UNPIVOT {nulls} NULLS ((n, s) FOR variable IN ({items})) ORDER BY id, variable",
    )
    result = pv.unpivot(table, on, value_name=["n", "s"], order="rows", drop_nulls=drop_nulls)
    assert as_rows(result) == expected.fetchall()


@pytest.mark.parametrize("dtype", ["string", "large_string"])
@pytest.mark.parametrize("items", [3, 37])
@pytest.mark.parametrize("lengths", [[0, 1, 2, 3, 15, 16, 17], [0, 47, 48, 49, 200]])
def test_text_keys_of_any_length_repeat_by_row(dtype, items, lengths):
    rng = np.random.default_rng(items)
    tags = pa.array([chr(65 + at % 26) * n for at, n in enumerate(rng.choice(lengths, 60))], dtype)
    values = {f"v{i}": pa.array(np.arange(60), mask=rng.random(60) < 0.2) for i in range(items)}
    table = pa.table({"id": np.arange(60), "tag": tags} | values)[1:]
    on = {name: [name] for name in values}
    result = pv.unpivot(table, on, order="rows", drop_nulls=True)
    assert as_rows(result) == model(table, on, "rows", True)
