"""A few values of every Arrow type, and every way to lay them out."""

import datetime as dt
import math
from decimal import Decimal

import numpy as np
import pyarrow as pa

from engine.scenarios import pieces


def integers(data_type):
    bounds = np.iinfo(data_type.to_pandas_dtype())
    return pa.array([bounds.min, 1, 2, 10, bounds.max], data_type)


def decimals(data_type):
    nines = Decimal((0, (9,) * data_type.precision, -data_type.scale))
    return pa.array([nines.copy_negate(), 0, 100, 1000, nines], data_type)


def extension(data_type, storage):
    return pa.ExtensionArray.from_storage(data_type, pa.array(storage, data_type.storage_type))


TEXT = ["", "A", "a", "a\0", "a long prefix, then 1", "a long prefix, then 2", "é"]
FLOATS = [-math.inf, -1.5, 0.0, 2.0, 10.0, math.inf]
TICKS = [-86_400, 0, 1, 2, 1_000_000_007]
DAYS = [dt.date(1, 1, 1), dt.date(1969, 12, 31), dt.date(2020, 2, 29), dt.date(9999, 12, 31)]
LISTS = [[], [1], [1, 2], [2], [10, 0, 0]]
SMALL_DICTIONARY = pa.dictionary(pa.int8(), pa.string())

# Each holds distinct values in ascending order.
FLAT = [
    pa.array([False, True]),
    *map(integers, [pa.int8(), pa.int16(), pa.int32(), pa.int64()]),
    *map(integers, [pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]),
    *(pa.array(np.array(FLOATS, dtype)) for dtype in ["float16", "float32", "float64"]),
    *map(decimals, [pa.decimal32(9, 2), pa.decimal64(18, 0), pa.decimal128(38, 10)]),
    *map(decimals, [pa.decimal128(9, -2), pa.decimal256(76, 3)]),
    *(pa.array(TEXT, of) for of in [pa.string(), pa.large_string(), pa.string_view()]),
    *(pa.array(TEXT, of) for of in [pa.binary(), pa.large_binary(), pa.binary_view()]),
    pa.array([b"\0\0\0", b"\0\0a", b"abc", b"\xff\xfe\0"], pa.binary(3)),
    *(pa.array(DAYS, of) for of in [pa.date32(), pa.date64()]),
    *(pa.array([0, 1, 86_399], of) for of in [pa.time32("s"), pa.time32("ms")]),
    *(pa.array([0, 1000, 86_399_000], of) for of in [pa.time64("us"), pa.time64("ns")]),
    *(pa.array(TICKS, pa.timestamp(unit)) for unit in ["s", "ms", "us", "ns"]),
    *(pa.array(TICKS, pa.timestamp("ms", zone)) for zone in ["Europe/Paris", "+05:30"]),
    *(pa.array(TICKS, pa.duration(unit)) for unit in ["s", "ns"]),
    pa.array([(0, 0, -1), (0, 0, 0), (0, 1, 0), (2, 0, 5)], pa.month_day_nano_interval()),
    extension(pa.uuid(), [bytes([byte]) * 16 for byte in (0, 7, 255)]),
    extension(pa.json_(), ["1", "[]", '{"a": "a rather long text"}']),
    extension(pa.opaque(pa.int32(), "code", "vendor"), [-1, 0, 5]),
]
NESTED = [
    *(pa.array(LISTS, of(pa.int8())) for of in [pa.list_, pa.large_list]),
    *(pa.array(LISTS, of(pa.int8())) for of in [pa.list_view, pa.large_list_view]),
    pa.array([[], [""], ["a", "long " * 9], ["b"]], pa.list_(pa.string_view())),
    pa.array([[], ["a"], ["a", "b"], ["b"]], pa.list_(SMALL_DICTIONARY)),
    pa.array([[[]], [[0.5]], [[0.5], [1.5]], [[2.0]]], pa.list_(pa.list_(pa.float64()))),
    pa.array([[0, 1], [0, 2], [0, None], [3, 0]], pa.list_(pa.int32(), 2)),
    pa.array([{"a": 1, "b": "x"}, {"a": 1, "b": None}, {"a": 2, "b": ""}, {"a": None, "b": None}]),
    pa.array([(0.5,), (1.5,)], pa.struct([pa.field("a", pa.float32(), nullable=False)])),
    pa.array([("a",), ("b",)], pa.struct([("a", SMALL_DICTIONARY)])),
    pa.array([[], [("a", 1)], [("a", 1), ("b", 0)], [("b", 2)]], pa.map_(pa.string(), pa.int8())),
    extension(pa.fixed_shape_tensor(pa.float32(), [2]), [[0, 1], [0, 2], [3, 0]]),
]


def pick(pool, codes):
    """`pool` at `codes`, with null for None. pyarrow's own `take` lacks some types."""
    if isinstance(pool, pa.ExtensionArray):
        return pa.ExtensionArray.from_storage(pool.type, pick(pool.storage, codes))
    parts = [pa.nulls(1, pool.type) if at is None else pool.slice(at, 1) for at in codes]
    return pa.concat_arrays([pool.slice(0, 0), *parts])


def plain(pool, codes, rng):
    return pick(pool, codes)


def sliced(pool, codes, rng):
    return pick(pool, [0, None, 1, *codes, 1]).slice(3, len(codes))


def chunked(pool, codes, rng, layout=sliced):
    parts = pieces(pa.array(codes, pa.int32()), rng)
    return pa.chunked_array([layout(pool, part.to_pylist(), rng) for part in parts])


def dictionary(pool, codes, rng):
    """Each chunk has its own, with every entry twice. A null is an index or an entry."""

    def chunk(pool, codes, rng):
        entries = rng.sample([None, *range(len(pool))] * 2, 2 * len(pool) + 2)
        places = {code: [] for code in entries} | {None: [None]}
        for at, code in enumerate(entries):
            places[code].append(at)
        indices = pa.array([0, *(rng.choice(places[code]) for code in codes)], index_type)
        return pa.DictionaryArray.from_arrays(indices, sliced(pool, entries, rng)).slice(1)

    index_type = rng.choice([pa.int8(), pa.uint16(), pa.int32(), pa.int64()])
    return chunked(pool, codes, rng, chunk)


def run_end(pool, codes, rng):
    def chunk(pool, codes, rng):
        codes = [*codes[:1], *codes, 0]
        ends = [end for end in range(1, len(codes)) if codes[end] != codes[end - 1]]
        ends.append(len(codes))
        values = pick(pool, [codes[end - 1] for end in ends])
        array = pa.RunEndEncodedArray.from_arrays(pa.array(ends, end_type), values)
        return array.slice(min(1, len(codes) - 1), max(0, len(codes) - 2))

    end_type = rng.choice([pa.int16(), pa.int32(), pa.int64()])
    return chunked(pool, codes, rng, chunk)


LAYOUTS = [plain, sliced, chunked, dictionary, run_end]


def scalars(column):
    """Python values that are equal only for equal values, whatever the layout."""
    return [scalar(value) for value in column]


def scalar(value):
    while isinstance(value, pa.DictionaryScalar | pa.RunEndEncodedScalar | pa.ExtensionScalar):
        value = value.value
    if value is None or not value.is_valid:
        return None
    if isinstance(value, pa.ListScalar) and not isinstance(value, pa.MapScalar):
        return scalars(value.values)
    is_ticks = isinstance(value, pa.TimestampScalar | pa.DurationScalar | pa.Time64Scalar)
    return value.value if is_ticks else value.as_py()
