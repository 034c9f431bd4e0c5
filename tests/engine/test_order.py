"""Many rows, which are sorted by a word of their keys and in parts, come out as from `sorted`."""

import numpy as np
import pyarrow as pa
import pytest

import pivotry as pv

ROWS = 150_000


def prefixed(rng, prefixes, most=10**6):
    starts, numbers = rng.integers(len(prefixes), size=ROWS), rng.integers(most, size=ROWS)
    return [f"{prefixes[start]}{number}" for start, number in zip(starts, numbers, strict=True)]


KEYS = {
    "integers of both signs": lambda rng: [rng.integers(-(2**62), 2**62, size=ROWS)],
    "few integers": lambda rng: [rng.integers(3, size=ROWS)],
    "one key, and another last": lambda rng: [np.r_[np.ones(ROWS - 1, int), 0]],
    "descending": lambda rng: [np.arange(ROWS)[::-1] * 257],
    "three columns": lambda rng: [rng.integers(-n, n, size=ROWS) for n in (2, 300, 10**9)],
    "texts that start others": lambda rng: [prefixed(rng, ["", "1", "\0", "é"], 2000)],
    "two long prefixes": lambda rng: [prefixed(rng, ["a/path/to/some/", "b/elsewhere/and/far/"])],
    "prefixes within prefixes": lambda rng: [
        prefixed(rng, [a * 20 + b * 20 + c * 20 for a in "xy" for b in "xy" for c in "xy"])
    ],
    "a very long prefix": lambda rng: [prefixed(rng, ["p" * 150])],
    "a short first text": lambda rng: [["", *prefixed(rng, ["the same start, "])[1:]]],
}


def table_of(name):
    keys = KEYS[name](np.random.default_rng(0))
    names = [f"k{at}" for at in range(len(keys))]
    table = pa.table([*keys, np.arange(ROWS)], [*names, "row"])
    return table, names, list(zip(*(table[key].to_pylist() for key in names), strict=True))


@pytest.mark.parametrize("name", KEYS)
def test_the_rows_of_a_pivot(name):
    table, names, keys = table_of(name)
    result = pv.pivot(table, pv.expr("row % 2"), index=names, agg="len", sort=True)
    assert list(zip(*(result[key].to_pylist() for key in names), strict=True)) == sorted(set(keys))


@pytest.mark.parametrize("name", KEYS)
@pytest.mark.parametrize("direction", ["ASC", "DESC"])
def test_order_by_keeps_ties_in_input_order(name, direction):
    table, names, keys = table_of(name)
    order = ", ".join(f"{key} {direction}" for key in names)
    result = pv.sql(f'SELECT "row" FROM t ORDER BY {order}', t=table)
    expected = sorted(range(ROWS), key=keys.__getitem__, reverse=direction == "DESC")
    assert result["row"].to_pylist() == expected
