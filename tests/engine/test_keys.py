"""Keys that are padded, hashed, taken by the run or gathered from shards group as in a dict."""

import itertools

import numpy as np
import pyarrow as pa
import pytest

import pivotry as pv
from engine.shapes import SAMPLED, TASK
from engine.texts import LAYOUTS, LENGTHS, chunked, column_of


def assert_grouped(*keys):
    """Each key's sum of row numbers says which rows it got."""
    index = [f"k{at}" for at in range(len(keys))]
    rows = np.arange(len(keys[0]))
    table = pa.table([*keys, rows, np.zeros_like(rows)], [*index, "row", "c"])
    expected = {}
    for row, key in enumerate(zip(*(table[name].to_pylist() for name in index), strict=True)):
        expected[key] = expected.get(key, 0) + row
    result = pv.pivot(table, "c", index=index, values="row", agg="sum")
    result.validate(full=True)
    assert result.select(index).schema == table.select(index).schema
    assert list(zip(*(result[name].to_pylist() for name in index), strict=True)) == list(expected)
    assert result["0"].to_pylist() == list(expected.values())


def look_alikes(length):
    """Keys that differ in one byte, or in how many NULs they end with."""
    changed = [f"{'a' * at}b{'a' * (length - at - 1)}" for at in range(length)]
    padded = ["a" * (length - nuls) + "\0" * nuls for nuls in range(min(length, 3) + 1)]
    return [*changed, *padded, *(key.rstrip("\0") for key in padded), "\0" * length]


@pytest.mark.parametrize("dtype", LAYOUTS)
@pytest.mark.parametrize("length", LENGTHS)
def test_text_keys_that_look_alike_stay_apart(length, dtype):
    rng, pool = np.random.default_rng(length), look_alikes(length)
    # Half of them, and some that are a byte longer, come once the others have been settled.
    late = [*pool[1::2], pool[0] + "\0", pool[-2] + "a"]
    pool = [*pool[::2], *late]
    picks = rng.integers(np.repeat([len(pool) - len(late), len(pool)], [6000, 5000]))
    assert_grouped(column_of(pool, picks, dtype))


@pytest.mark.parametrize("dtype", LAYOUTS)
@pytest.mark.parametrize("null_share", [0, 0.0003, 0.3])
@pytest.mark.parametrize("longest", [13, 29, 45, 50])
def test_text_keys_of_mixed_lengths_with_a_rare_long_one(longest, null_share, dtype):
    rng = np.random.default_rng(longest)
    pool = [key for length in range(longest + 1) for key in look_alikes(length)[-10:]]
    picks = np.where(rng.random(20_000) < 0.001, len(pool), rng.integers(len(pool), size=20_000))
    nulls = rng.random(len(picks)) < null_share
    assert_grouped(chunked(column_of([*pool, "a" * 70], picks, dtype, nulls), rng))


@pytest.mark.parametrize("dtype", ["binary", "large_binary", "binary_view"])
@pytest.mark.parametrize("extra", [14, 15, 50, 240, 253, 254, 255, 256, 65536])
def test_a_long_key_is_not_the_short_one_that_it_starts_with(extra, dtype):
    """Lengths are compared by their lowest byte, and a vacant entry has all its bits set."""
    rng, short = np.random.default_rng(extra), [b"", b"\xff", b"\xff" * 12]
    picks = rng.choice(3, 30_000, p=[0.9, 0.05, 0.05])
    picks[rng.integers(10_000, 30_000, 6)] = [3, 4, 5] * 2
    pool = [*short, *(key + b"\xff" * extra for key in short)]
    assert_grouped(pa.array([pool[pick] for pick in picks], dtype))


@pytest.mark.parametrize("dtype", LAYOUTS)
@pytest.mark.parametrize("nulls_until", [9000, 30_000])
@pytest.mark.parametrize("empty_from", [0, 15_000])
def test_an_empty_text_is_not_null_whenever_it_first_comes(empty_from, nulls_until, dtype):
    picks = np.random.default_rng(0).integers(5, size=30_000)
    keys = [["a", "bb", "ccc", "", None][pick] for pick in picks]
    keys[:empty_from] = ["a" if key == "" else key for key in keys[:empty_from]]
    keys[nulls_until:] = ["a" if key is None else key for key in keys[nulls_until:]]
    assert_grouped(pa.array(keys, dtype))


@pytest.mark.parametrize(
    ("width", "dtype"), [(0, "string_view"), (13, "binary"), (29, "string"), (45, "large_string")]
)
@pytest.mark.parametrize("count", [3, 200, 300, 5000, 40_000])
def test_busy_text_keys_keep_their_rows_as_more_come(count, width, dtype):
    """An accumulator that is fed a little at a time keeps one table of keys throughout."""
    rng, rows = np.random.default_rng(count), 20_000 + 50 * min(count, 25_000)
    pool = [str(key).rjust(width, "k") for key in range(count)]
    picks = rng.integers(np.repeat([count // 2, count], [rows * 2 // 5, rows * 3 // 5]))
    table = pa.table({"k": column_of(pool, picks, dtype), "row": np.arange(rows)})
    table = table.append_column("c", pa.array(np.zeros(rows, "int8")))
    spec = pv.Spec("c", index="k", values="row", agg="sum")
    live = pv.Accumulator(spec)
    for batch in table.to_batches(TASK):
        live.update(batch)
    seen = list(dict.fromkeys(picks.tolist()))
    keys = pa.array([pool[key] for key in seen], dtype)
    expected = pa.table({"k": keys, "0": np.bincount(picks, np.arange(rows))[seen].astype("int64")})
    assert live.result().equals(expected)
    assert spec.transform(table).equals(expected)


@pytest.mark.parametrize("dtype", LAYOUTS)
def test_pivot_keys_that_first_come_in_a_late_task_get_their_own_columns(dtype):
    rng, pool = np.random.default_rng(0), look_alikes(13) + look_alikes(14)[:3]
    pool = list(dict.fromkeys(pool))
    picks = rng.integers(np.repeat([5, len(pool)], [SAMPLED, 9000]))
    table = pa.table({"c": column_of(pool, picks, dtype)})
    spec = pv.Spec("c", agg="len", sort=False, names=lambda key, _: repr(key[0]))
    counts = np.bincount(picks)
    expected = [
        (repr(pool[key].encode() if dtype == "binary" else pool[key]), [counts[key]])
        for key in dict.fromkeys(picks.tolist())
    ]
    assert list(spec.transform(table).to_pydict().items()) == expected


def colliding(rng):
    """Six keys with one hash. It is a sum over three words, each XORed with a seed of its own."""
    seeds = [0, 0x9E37_79B9_7F4A_7C15, 0xD1B5_4A32_D192_ED03]
    words = [int.from_bytes(rng.bytes(16)) for _ in seeds]
    return [
        b"".join((word ^ seed).to_bytes(16, "little") for word, seed in zip(o, seeds, strict=True))
        for o in itertools.permutations(words)
    ]


@pytest.mark.parametrize("others", [0, 100, 5000])
@pytest.mark.parametrize("null_share", [0, 0.02])
def test_long_keys_with_the_same_hash_stay_apart(others, null_share):
    rng = np.random.default_rng(others)
    pool = colliding(rng) + colliding(rng) + [rng.bytes(rng.integers(60)) for _ in range(others)]
    picks = rng.integers(len(pool), size=20_000)
    assert_grouped(column_of(pool, picks, "binary", rng.random(len(picks)) < null_share))


PERIODIC = [
    ["aa", "a", "aaa"],
    ["ab", "abab", "a", "b", "ba", "aba"],
    ["", "a", "\0", "\0\0"],
    ["a" * length for length in (12, 13, 15, 16, 32, 33, 64)],
]


def in_runs(rng, keys, rows=6000):
    """Runs that are long enough to be looked for, with short ones between them."""
    lengths = rng.choice([1, 1, 1, 2, 15, 16, 17, 31, 32, 33, 64, 200, 1023, 1024, 1025], 99)
    return np.repeat(rng.integers(keys, size=len(lengths)), lengths)[:rows]


@pytest.mark.parametrize("dtype", LAYOUTS)
@pytest.mark.parametrize("pool", PERIODIC, ids=lambda pool: repr(pool[1]))
def test_a_run_ends_where_repeating_bytes_are_cut_differently(pool, dtype):
    rng = np.random.default_rng(0)
    for _ in range(3):
        assert_grouped(column_of(pool, in_runs(rng, len(pool)), dtype))
    # The lengths of "aa", "a" and "aaa" add up to those of a run.
    assert_grouped(column_of(pool, ([0] * 200 + [1, 2]) * 12, dtype))


@pytest.mark.parametrize("keys", [3, 3000])
@pytest.mark.parametrize("seed", range(3))
def test_a_run_of_a_composite_key_ends_with_that_of_any_column(keys, seed):
    rng = np.random.default_rng(seed)
    # Many keys at the start make pairs too sparse for a grid.
    a, b, c = (np.r_[rng.permutation(keys), in_runs(rng, keys)] for _ in range(3))
    text = column_of(["a" * (key % 40) for key in range(keys)], b)
    assert_grouped(a, text, pa.array(c.astype("int16"), mask=c == 1))


@pytest.mark.parametrize(
    "dtype", ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
)
def test_integers_that_stop_ascending_or_outgrow_their_range(dtype):
    rng, (least, greatest) = np.random.default_rng(0), (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for run, turn in itertools.product([1, 50], [1, 1023, 1024, 1025, 2500]):
        rising = (np.arange(turn) // run).astype(dtype)
        assert_grouped(np.r_[rising, rising[::-1], rising])
    # Each bit is used in turn, so that keys which differ in just that bit meet in one slot.
    low = rng.integers(50, size=(8 * np.dtype(dtype).itemsize, 300)).astype("uint64")
    bits = np.uint64(1) << np.arange(len(low), dtype="uint64")[:, None]
    spreading = (low | bits * (rng.random(low.shape) < 0.1)).ravel().astype(dtype)
    assert_grouped(np.r_[low.ravel()[:2000].astype(dtype), spreading])
    assert_grouped(np.repeat(np.array([0, greatest, least, 1, greatest - 1, 0], dtype), 700))


SORTED = {
    "runs": lambda rows: rows // 7,
    "distinct": lambda rows: rows - 5000,
    "runs too long to glance past": lambda rows: rows // 1500,
    "two blocks": lambda rows: rows % (len(rows) // 2) // 7,
    "many blocks": lambda rows: rows % 3000 // 3,
    "a stray row that no sample sees": lambda rows: np.where(rows == len(rows) - 99, 3, rows // 7),
}


@pytest.mark.parametrize("rows", [33_000, 66_000, 131_073, 260_000])
@pytest.mark.parametrize("shape", SORTED)
def test_small_sorted_input(shape, rows):
    row = np.arange(rows)
    keys, columns = SORTED[shape](row), row % 2 + (row > rows - 500)
    table = chunked(pa.array(keys), np.random.default_rng(rows))
    table = pa.table({"k": table, "c": columns, "row": row})
    result = pv.pivot(table, "c", values="row", agg=["sum", "n_unique"], fill=0)
    # Keys are first seen in ascending order in every shape.
    distinct, codes = np.unique(keys, return_inverse=True)
    assert np.array_equal(result["k"], distinct)
    for column in range(3):
        counted = columns == column
        assert np.array_equal(result[f"sum_{column}"], np.bincount(codes, row * counted))
        assert np.array_equal(result[f"n_unique_{column}"], np.bincount(codes, counted))


def as_text(dtype):
    return lambda keys: keys.cast("string").cast(dtype)


KEY_TYPES = {
    "int16": lambda keys: keys.cast("int16"),
    "float32": lambda keys: keys.cast("float32"),
    "timestamp": lambda keys: keys.cast(pa.timestamp("ms", "UTC")),
    "decimal": lambda keys: keys.cast(pa.decimal128(25, 2)),
    "dictionary": lambda keys: keys.cast("string").dictionary_encode(),
    "struct": lambda keys: pa.StructArray.from_arrays([keys], ["n"], mask=keys.is_null()),
} | {dtype: as_text(dtype) for dtype in [*LAYOUTS, "large_binary"]}


@pytest.mark.parametrize("dtype", KEY_TYPES)
def test_the_index_is_gathered_from_many_shards_and_their_totals(dtype):
    rng = np.random.default_rng(0)
    groups, numbers = rng.integers(4, size=SAMPLED), rng.integers(20_000, size=SAMPLED)
    pool = KEY_TYPES[dtype](pa.array([*range(19_999), None]))

    def keys(numbers):
        if dtype == "string_view":
            return pool.cast("string").take(numbers).cast(dtype)
        return pool.take(numbers)

    table = pa.table({"g": groups, "k": keys(numbers), "c": np.zeros(SAMPLED, "int8")})
    _, firsts, counts = np.unique(numbers * 4 + groups, return_index=True, return_counts=True)
    firsts, counts = np.sort(firsts), counts[np.argsort(firsts)]
    result = pv.pivot(table, "c", agg="len", totals="rows")
    result.validate(full=True)
    assert result["k"].type == pool.type
    assert result["g"].to_pylist() == [*groups[firsts].tolist(), None]
    expected = keys(np.r_[numbers[firsts], 19_999])
    plain = "string" if dtype == "dictionary" else pool.type
    assert result["k"].cast(plain).combine_chunks().equals(expected.cast(plain))
    assert np.array_equal(result["0"], np.r_[counts, SAMPLED])

    # Here the key is there in the subtotals, and null in the total alone.
    result = pv.pivot(table, "c", index=["k", "g"], agg="len", totals="rows", subtotals=True)
    level = result["level"].to_numpy()
    found = result["k"].cast("string" if dtype == "string_view" else plain).filter(level == 1)
    expected = dict(zip(map(str, pool.to_pylist()), np.bincount(numbers), strict=True))
    subtotals = zip(map(str, found.to_pylist()), result["0"].to_numpy()[level == 1], strict=True)
    assert dict(subtotals) == {key: count for key, count in expected.items() if count}


@pytest.mark.parametrize("dtype", [*LAYOUTS, "large_binary"])
def test_an_update_leaves_an_earlier_result_as_it_was(dtype):
    live, results = pv.Accumulator(pv.Spec("c", index="k", agg="len")), []
    keys = pa.array([f"key {key}" * (key % 5 + 1) for key in range(5000)], dtype)
    for count in [1, 2, 3, 3, 300, 301, 5000]:
        live.update(pa.table({"k": keys[:count], "c": [0] * count}))
        result = live.result()
        results.append((count, result, result["0"].to_pylist()))
    del live
    for count, result, cells in results:
        assert result.to_pydict() == {"k": keys[:count].to_pylist(), "0": cells}


def texts_of(numbers, width):
    return pa.array(np.char.zfill(np.arange(numbers.max() + 1).astype(str), width)).take(numbers)


LEADS = {
    "numbers": pa.array,
    "short text": lambda numbers: texts_of(numbers, 7),
    "long text": lambda numbers: texts_of(numbers, 20),
    "views": lambda numbers: texts_of(numbers, 14).cast(pa.string_view()),
}


@pytest.mark.parametrize("lead", LEADS)
@pytest.mark.parametrize("flaw", ["none", "one row is late", "a run is very long", "a null"])
@pytest.mark.parametrize(("rows", "per_lead"), [(3 * TASK, 3), (SAMPLED, 900)])
def test_an_index_whose_first_column_ascends(rows, per_lead, flaw, lead):
    """The flaws lie where no sample looks."""
    rng, leads = np.random.default_rng(rows), np.arange(rows) // per_lead
    if flaw == "one row is late":
        leads[-2] = 1
    if flaw == "a run is very long":
        leads[rows // 3 : rows // 2 + 20_000] = leads[rows // 3]
    first = LEADS[lead](leads)
    if flaw == "a null":
        first = pa.concat_arrays([first[:-2], pa.nulls(1, first.type), first[-1:]])
    assert_grouped(first, pa.array(rng.integers(per_lead // 2 + 1, size=rows)))


@pytest.mark.parametrize("dtype", LAYOUTS)
def test_ascending_texts_that_are_prefixes_of_each_other_and_then_return(dtype):
    pool = sorted({key for length in range(50) for key in look_alikes(length)})
    picks = np.sort(np.random.default_rng(0).integers(len(pool), size=4000))
    assert_grouped(column_of(pool, np.r_[picks, picks[::-7]], dtype))


@pytest.mark.parametrize("width", [1, 15, 16, 17])
def test_binary_keys_of_a_fixed_width(width):
    rng = np.random.default_rng(width)
    pool = pa.array([*(rng.bytes(width) for _ in range(300)), bytes(width), None], pa.binary(width))
    assert_grouped(chunked(pool.take(rng.integers(len(pool), size=20_000))[5:], rng))


@pytest.mark.parametrize("order", ["in runs", "round and round", "shuffled"])
@pytest.mark.parametrize("flaw", [None, 0, 5, 1023, 1024, 2500, 5999])
def test_index_columns_that_follow_from_an_id_until_one_row_differs(order, flaw):
    rng = np.random.default_rng(0)
    ids = {
        "in runs": np.arange(6000) // 3,
        "round and round": np.arange(6000) % 1500,
        "shuffled": rng.integers(1500, size=6000),
    }[order]
    names, ages = ids % 700, ids * 7 % 90
    if flaw is not None:
        (names if flaw % 2 else ages)[flaw] += 1
    texts = column_of([f"name {number}" for number in range(701)], names, nulls=names == 3)
    assert_grouped(pa.array(ids), texts, pa.array(ages), pa.array(ids % 2))
    assert_grouped(pa.array(ids % 2), pa.array(ids), texts, pa.array(ages))
