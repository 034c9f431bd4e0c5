"""Input in blocks over the same index keys, or nearly so, gives what a plain dict does."""

import numpy as np
import pyarrow as pa
import pytest

import pivotry as pv
from engine.texts import chunked

KEYS, BLOCKS = 9000, 5
ROWS = KEYS * BLOCKS


def changed(column, changes):
    def change(k, c):
        for row, value in changes.items():
            {"k": k, "c": c}[column][row] = value
        return k, c

    return change


FLAWS = {
    "none": lambda k, c: (k, c),
    "the last block is short": lambda k, c: (k[:-7000], c[:-7000]),
    "a row is missing": lambda k, c: (np.delete(k, ROWS - 50), np.delete(c, ROWS - 50)),
    "a key is in each block twice": lambda k, c: (np.where(k == 8000, 7, k), c),
    "a key is another's in one block": changed("k", {2 * KEYS + 5: 8000}),
    "neighbours change places": changed("k", {KEYS + 5: 6, KEYS + 6: 5}),
    "a new key comes late": changed("k", {3 * KEYS + 5: -1}),
    "a new key comes in two places": changed("k", {3 * KEYS + 5: -1, KEYS + 8000: -1}),
    "a pivot key comes early": changed("c", {KEYS + 8000: 4}),
    "a pivot key comes again": changed("c", {3 * KEYS + 8000: 1}),
    "a pivot key has no block": changed("c", {KEYS + 8000: 9}),
    "two blocks have one pivot key": lambda k, c: (k, np.where(c == 3, 1, c)),
}
INDEXES = {
    "ascending": lambda k: [k],
    "texts with a null": lambda k: [
        pa.array([None if key == 4000 else f"key number {key}" for key in k], "string_view")
    ],
    "composite": lambda k: [pa.array(k // 7).cast(pa.string()).dictionary_encode(), k % 7 / 2],
}


def table_of(flaw, index):
    k, c = FLAWS[flaw](np.arange(ROWS) % KEYS, np.arange(ROWS) // KEYS)
    keys = INDEXES[index](k)
    rng, names = np.random.default_rng(0), [f"k{at}" for at in range(len(keys))]
    columns = [chunked(pa.array(column), rng) for column in [*keys, 10 - c, np.arange(len(c))]]
    return pa.table(columns, [*names, "c", "row"]), names


def rows_by_cell(table, names, listed=None):
    cells, columns = {}, dict.fromkeys(listed or table["c"].to_pylist())
    for row in table.to_pylist():
        if row["c"] in columns:
            key = tuple(row[name] for name in names)
            cells.setdefault(key, {}).setdefault(row["c"], []).append(row["row"])
    index = {name: [key[at] for key in cells] for at, name in enumerate(names)}
    return index | {str(c): [row.get(c) for row in cells.values()] for c in columns}


def assert_same(result, expected):
    assert list(result.to_pydict().items()) == list(expected.items())


@pytest.mark.parametrize("index", INDEXES)
@pytest.mark.parametrize("flaw", FLAWS)
def test_each_cell_has_its_rows_and_all_are_in_first_seen_order(flaw, index):
    table, names = table_of(flaw, index)
    result = pv.pivot(table, "c", values="row", agg="list", sort=False)
    assert_same(result, rows_by_cell(table, names))


@pytest.mark.parametrize("listed", [[7, 9, 99], [1]])
@pytest.mark.parametrize("flaw", ["none", "a pivot key comes early", "a pivot key has no block"])
def test_listed_columns_with_the_other_rows_dropped(flaw, listed):
    table, names = table_of(flaw, "composite")
    result = pv.pivot(table, "c", values="row", agg="list", on_columns=listed, unlisted="drop")
    assert_same(result, rows_by_cell(table, names, listed))


def test_more_rows_may_follow():
    table, names = table_of("none", "ascending")
    more, _ = table_of("a new key comes late", "ascending")
    state = pv.Accumulator(pv.Spec("c", index=names, values="row", agg="list", sort=False))
    state.update(table)
    state.update(more)
    assert_same(state.result(), rows_by_cell(pa.concat_tables([table, more]), names))


@pytest.mark.parametrize("flaw", ["a key is another's in one block", "a pivot key comes again"])
def test_a_cell_with_two_rows_is_still_refused(flaw):
    with pytest.raises(pv.DuplicateCellError, match="8000"):
        pv.pivot(table_of(flaw, "ascending")[0], "c", values="row")
