"""Values of each width and layout arrive in their rows, however many columns lie side by side."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import pivotry as pv

TYPES = ["bool", "int8", "int16", "float32", "int64", "timestamp[ms]", "string"]


def assert_unpivoted(table, order, drop_nulls):
    data = table.to_pydict()
    ids = data.pop("id")
    lines = [[(key, name, v) for key, v in zip(ids, data[name], strict=True)] for name in data]
    lines = lines if order == "columns" else zip(*lines, strict=True)
    expected = [cell for line in lines for cell in line if cell[2] is not None or not drop_nulls]
    result = pv.unpivot(table, index="id", order=order, drop_nulls=drop_nulls)
    result.validate(full=True)
    assert result["value"].type == table.schema.types[-1]
    result = result.set_column(1, "variable", result["variable"].cast("string"))
    assert list(zip(*result.to_pydict().values(), strict=True)) == expected


def wide(rng, rows, count, dtype):
    """Each column starts at an offset of its own, and has no nulls, few, many or only those."""
    columns = {"id": pa.array([None, *map(str, range(1, rows))])}
    for at in range(count):
        skipped = rng.integers(70)
        nulls = rng.random(rows + skipped) < rng.choice([0, 0, 0.01, 0.5, 1])
        numbers = pa.array(rng.integers(2 if dtype == "bool" else 100, size=len(nulls)), mask=nulls)
        columns[f"v{at}"] = numbers.cast(dtype)[skipped:]
    return pa.table(columns)


@pytest.mark.parametrize("dtype", [*TYPES, pa.decimal128(20), pa.decimal256(50)], ids=str)
@pytest.mark.parametrize(
    ("order", "drop_nulls"), [("rows", False), ("rows", True), ("columns", True)]
)
def test_any_number_of_sliced_columns(dtype, order, drop_nulls):
    rng = np.random.default_rng(0)
    for count in range(1, 21):
        table = wide(rng, rng.choice([1, 15, 64, 65, 130]), count, dtype)
        assert_unpivoted(table, order, drop_nulls)


@pytest.mark.parametrize(("count", "dtype"), [(9, "int8"), (17, "int16"), (20, "float64")])
@pytest.mark.parametrize("drop_nulls", [False, True])
def test_blocks_that_start_within_a_chunk(count, dtype, drop_nulls):
    table = wide(np.random.default_rng(count), 90_000 // count, count, dtype)
    cut = len(table) - 333
    assert_unpivoted(pa.concat_tables([table[:cut], table[cut:]]), "rows", drop_nulls)


def mixed(rng):
    """Columns that are added one by one stay in blocks of their own."""
    dtypes = ["float64", "int8", "float32", "Int64", "uint16", "int64", "float64[pyarrow]"]
    frame = pd.DataFrame(index=range(30))
    for at in range(49):
        frame[at] = pd.Series(rng.integers(99, size=30)).astype(dtypes[at % len(dtypes)])
    return frame


def floats(rng):
    return np.where(rng.random((60, 100)) < 0.1, np.nan, rng.random((60, 100)))


FRAMES = {
    "row by row": lambda rng: pd.DataFrame(floats(rng), copy=False),
    "column by column": lambda rng: pd.DataFrame(np.asfortranarray(floats(rng)), copy=False),
    "strided": lambda rng: pd.DataFrame(floats(rng)[::2, ::2], copy=False),
    "backwards": lambda rng: pd.DataFrame(floats(rng)).iloc[::-1, ::-1],
    "sliced": lambda rng: pd.DataFrame(floats(rng)).iloc[3:50, 5:55],
    "booleans": lambda rng: pd.DataFrame(floats(rng) > 0.5),
    "a block for each column": mixed,
    "a block for each dtype": lambda rng: mixed(rng).copy(),
    "reordered": lambda rng: mixed(rng).copy().iloc[:, rng.permutation(49)],
}


@pytest.mark.parametrize("name", FRAMES)
@pytest.mark.parametrize("has_index", [False, True])
def test_a_wide_pandas_frame_in_any_layout(name, has_index):
    rng = np.random.default_rng(0)
    frame = FRAMES[name](rng)
    frame.columns = [f"v{label}" for label in frame.columns]
    ids = rng.permutation(len(frame)).tolist()
    if has_index:
        frame.index = pd.Index(ids, name="id")
    else:
        frame.insert(7, "id", ids)
    names = [name for name in frame.columns if name != "id"]
    for on in [names, names[:2:-1]]:
        result = pv.unpivot(frame, on, index="id", drop_nulls=True, output="arrow")
        assert list(zip(*result.to_pydict().values(), strict=True)) == [
            (key, column, value)
            for column in on
            for key, value in zip(ids, frame[column].tolist(), strict=True)
            if not pd.isna(value)
        ]
