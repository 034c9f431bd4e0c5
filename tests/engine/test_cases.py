"""Small inputs on which pivots commonly go wrong. A row is (index k, on c, value v)."""

import datetime as dt
import math
import pickle
import struct
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import pivotry as pv
from conftest import columns
from engine.model import NAMED, assert_equals, same

_ = None


def long(*rows):
    return dict(zip("kcv", map(list, zip(*rows, strict=True)), strict=True))


def cell(values, agg):
    table = pa.table({"c": ["x"] * len(values), "v": values})
    return pv.pivot(table, "c", values="v", agg=agg)["x"][0].as_py()


def nans():
    patterns = [0x7FF8 << 48, 0xFFF8 << 48, 0x7FF8 << 48 | 1]
    return [struct.unpack("<d", struct.pack("<Q", bits))[0] for bits in patterns]


@pytest.mark.parametrize(
    ("data", "agg", "expected"),
    [
        pytest.param(
            long((_, "x", 1), ("a", "x", 2), (_, "y", 4)),
            "sum",
            {"k": [_, "a"], "x": [1, 2], "y": [4, _]},
            id="null index key",
        ),
        pytest.param(
            long((0, "x", 1), (_, "x", 2), (0, "x", 4)),
            "sum",
            {"k": [0, _], "x": [5, 2]},
            id="null is not zero",
        ),
        pytest.param(
            long((1, _, 1), (1, "x", 2)),
            "sum",
            {"k": [1], "x": [2], "null": [1]},
            id="null pivot key",
        ),
        pytest.param(
            long((1, "x", 5), (2, "x", _)),
            "max",
            {"k": [1, 2], "x": [5, _]},
            id="a row of only nulls",
        ),
        pytest.param(
            long((1, "x", 5), (1, "y", _)),
            "sum",
            {"k": [1], "x": [5], "y": [_]},
            id="a column of only nulls",
        ),
        pytest.param(
            long((1, "x", 5), (1, "y", 0), (2, "x", 3)),
            "sum",
            {"k": [1, 2], "x": [5, 3], "y": [0, _]},
            id="absent is not zero",
        ),
        *(
            pytest.param(
                long((1, "x", 9), (2, "y", 9)),
                agg,
                {"k": [1, 2], "x": [1, 0], "y": [0, 1]},
                id=f"empty {agg}",
            )
            for agg in ["count", "len", "n_unique"]
        ),
        pytest.param(
            long((1, 10, 1), (1, 2, 2), (1, -1, 3), (1, 1, 4)),
            None,
            {"k": [1], "-1": [3], "1": [4], "2": [2], "10": [1]},
            id="order of numbers",
        ),
        pytest.param(
            long((1, "a", 1), (1, "A", 2), (1, "a_1", 4)),
            None,
            {"k": [1], "A": [2], "a": [1], "a_1": [4]},
            id="case",
        ),
        pytest.param(
            long((1, "x", 2**53 + 1), (2, "y", 1)),
            None,
            {"k": [1, 2], "x": [2**53 + 1, _], "y": [_, 1]},
            id="big integer beside a gap",
        ),
        pytest.param(
            {"k": [1, 1], "c": ["x", "x"], "v": pa.array([2**31 - 1, 1], pa.int32())},
            "sum",
            {"k": [1], "x": [2**31]},
            id="a sum outgrows its input's type",
        ),
        pytest.param(
            long((1, "x", 1e16), (1, "x", 1.0), (1, "x", -1e16), (2, "x", math.inf), (2, "x", 1.0)),
            "sum",
            {"k": [1, 2], "x": [1.0, math.inf]},
            id="cancellation",
        ),
    ],
)
def test_gives_the_right_cells(kind, data, agg, expected):
    result = pv.pivot(kind(data), "c", index="k", values="v", agg=agg)
    assert isinstance(result, kind.type)
    assert list(columns(result).items()) == list(expected.items())


def test_null_in_one_of_two_on_columns(kind):
    data = {"a": [_, _, "p"], "b": ["y", "z", _], "v": [1, 2, 4]}
    result = pv.pivot(kind(data), ["a", "b"], values="v")
    assert columns(result) == {"p_null": [4], "null_y": [1], "null_z": [2]}


def test_gaps_keep_pandas_integers_integral():
    frame = pd.DataFrame(long((1, "x", 2**53 + 1), (2, "y", 1)))
    assert pv.pivot(frame, "c", values="v")["x"].dtype == "Int64"


@pytest.mark.parametrize("dtype", [pa.float32(), pa.float64()], ids=str)
def test_all_nans_are_one_key_and_so_are_both_zeros(kind, dtype):
    frame = kind({"c": pa.array([*nans(), -0.0, 0.0, _], dtype)})
    # pandas has no NaN that is not null.
    counts = {"0.0": 2, "null": 4} if kind.name == "pandas" else {"0.0": 2, "nan": 3, "null": 1}
    result = columns(pv.pivot(frame, "c", agg="len"))
    assert list(result.items()) == [(name, [count]) for name, count in counts.items()]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda floats: floats,
        lambda floats: floats.cast(pa.float16()),
        lambda floats: pa.DictionaryArray.from_arrays(pa.array(range(6)), floats),
        lambda floats: pa.StructArray.from_arrays([floats], ["f"]),
        lambda floats: pa.ListArray.from_arrays(range(7), floats),
    ],
    ids=["plain", "half", "dictionary", "struct", "list"],
)
def test_float_keys_are_the_same_in_an_index_and_a_distinct_count(wrap):
    table = pa.table({"k": wrap(pa.array([*nans(), -0.0, 0.0, 1.0])), "c": ["x"] * 6})
    result = pv.pivot(table, "c", agg="len", sort=True)
    assert result["x"].to_pylist() == [2, 1, 3]
    assert "-0" not in repr(result["k"].to_pylist())
    assert cell(table["k"], "n_unique") == 3


@pytest.mark.parametrize(
    ("data", "on", "parts"),
    [
        ({"k": [1], "c": ["k"]}, "c", ["k", "names="]),
        ({"k": [1, 1], "c": [_, "null"]}, "c", ["null", "names="]),
        ({"k": [1, 1], "c": ["a_b", "a"], "d": ["c", "b_c"]}, ["c", "d"], ["a_b", "b_c"]),
    ],
    ids=["label equals an index name", "null and its text", "joined labels"],
)
def test_two_columns_never_share_a_name(kind, data, on, parts):
    with pytest.raises(pv.SpecError) as error:
        pv.pivot(kind(data), on, index="k", agg="len")
    assert all(part in str(error.value) for part in parts)


@pytest.mark.parametrize(
    ("times", "labels"),
    [
        (pa.array([0, 100], pa.timestamp("ms")), ["1970-01-01 00:00:00", "1970-01-01 00:00:00.1"]),
        (
            pa.array([0, 1], pa.timestamp("ns")),
            ["1970-01-01 00:00:00", "1970-01-01 00:00:00.000000001"],
        ),
        (
            pa.array(
                [dt.datetime(2020, 10, 25, hour, 30, tzinfo=dt.UTC) for hour in (0, 1)],
                pa.timestamp("us", "Europe/Paris"),
            ),
            ["2020-10-25 02:30:00+02", "2020-10-25 02:30:00+01"],
        ),
    ],
    ids=["a tenth of a second", "a nanosecond", "the repeated hour"],
)
def test_close_times_get_a_column_each(kind, times, labels):
    result = pv.pivot(kind({"c": times, "v": [1, 2]}), "c", values="v")
    assert list(columns(result).items()) == [(labels[0], [1]), (labels[1], [2])]


@pytest.mark.parametrize("values", [[1, 2], [1, 1], [_, 1], ["a", "b"], ["a", _], [True, True]])
def test_a_duplicate_cell_is_named(kind, values):
    with pytest.raises(pv.DuplicateCellError, match=r"7.*x.*agg="):
        pv.pivot(kind({"k": [7, 7], "c": ["x", "x"], "v": values}), "c", values="v")


def test_an_integer_sum_that_overflows_is_refused(kind):
    with pytest.raises(pv.PrecisionError, match=r'"v".*7.*x'):
        pv.pivot(kind(long((7, "x", 2**63 - 1), (7, "x", 1))), "c", values="v", agg="sum")


@pytest.mark.parametrize(
    ("greatest", "data_type"),
    [
        (2**63 - 1, pa.int64()),
        (2**64 - 1, pa.uint64()),
        (2**63 - 1, pa.duration("ns")),
        (10**38 - 1, pa.decimal128(38, 0)),
        (10**76 - 1, pa.decimal256(76, 0)),
    ],
    ids=str,
)
def test_a_sum_is_exact_up_to_the_edge_of_its_type(greatest, data_type):
    def total(values, keys="xxxxxxxxx", **options):
        table = pa.table({"c": list(keys[: len(values)]), "v": pa.array(values, data_type)})
        return pv.pivot(table, "c", values="v", agg="sum", **options)["x"][0]

    assert total([greatest - 1, 1]) == pa.scalar(greatest, data_type)
    for values in [[greatest, 1], [greatest] * 4, [greatest] * 7]:
        with pytest.raises(pv.PrecisionError):
            total(values)
    with pytest.raises(pv.PrecisionError, match="total"):
        total([greatest, 1], "xy", totals="columns")
    if data_type != pa.uint64():
        assert total([greatest] * 4 + [-greatest] * 4 + [5]) == pa.scalar(5, data_type)
        with pytest.raises(pv.PrecisionError):
            total([-greatest, -2])


def test_a_decimal_sum_that_overflows_is_refused(kind):
    data = {"c": ["x", "x"], "v": pa.array([6 * 10**37] * 2, pa.decimal128(38, 0))}
    with pytest.raises(pv.PrecisionError):
        pv.pivot(kind(data), "c", values="v", agg="sum")


GREATEST = sys.float_info.max


@pytest.mark.parametrize(
    ("values", "agg", "expected"),
    [
        ([1.0, 1e100, 1.0, -1e100], "sum", 2.0),
        ([math.inf, -math.inf], "sum", math.nan),
        ([-math.inf, 1.0], "mean", -math.inf),
        ([-3 * 2.0**970, GREATEST], "sum", GREATEST - 3 * 2.0**970),
        ([1e16, 3.0, -1e16], "mean", 1.0),
        ([2**63 - 1] * 3, "mean", 2.0**63),
        ([2**63 - 1] * 2, "median", 2.0**63),
        ([-(2**63) + 1, 2**63 - 2], "median", -0.5),
        ([GREATEST, GREATEST / 2], "median", GREATEST * 0.75),
        ([1.0, math.inf, math.inf, math.inf], "median", math.inf),
        ([1.0, math.nan], "max", math.nan),
        ([math.nan, 1.0], "min", 1.0),
        ([nans()[1], math.inf], "max", math.nan),
        ([0.1] * 7, "var", 0.0),
        ([-(2**63), 2**63 - 1], "std", 2**63.5),
        ([Decimal("0.10"), Decimal("0.25")], "sum", Decimal("0.35")),
    ],
)
def test_numbers_stay_accurate(values, agg, expected):
    assert same(cell(values, agg), expected)


@pytest.mark.parametrize("mean", [1e15, 2**62, Decimal(10**27)], ids=repr)
def test_variance_stays_accurate_at_a_large_mean(kind, mean):
    frame = kind({"c": ["x", "x", "y", "y"], "k": [1] * 4, "v": [mean + n for n in (1, 2, 4, 8)]})
    whole = pv.pivot(frame, "k", index=[], values="v", agg="var")
    merged = pv.pivot(frame, "c", index=[], values="v", agg="var", totals="columns")
    assert same(columns(whole)["1"] + columns(merged)["Total"], [115 / 12] * 2)


@pytest.mark.parametrize(
    "data_type",
    [
        *(pa.int8(), pa.int16(), pa.int32(), pa.int64()),
        *(pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()),
        *(pa.float16(), pa.float32(), pa.float64()),
        *(pa.decimal32(5, 2), pa.decimal64(12, 2), pa.decimal128(30, 9), pa.decimal256(60, 30)),
    ],
    ids=str,
)
def test_arithmetic_agrees_on_every_number_type(data_type):
    values = [120, _, 7, 100, 0, 7, 127]
    source = pa.float64() if pa.types.is_floating(data_type) else data_type
    typed = pa.array(values, source).cast(data_type)
    for layout in [typed, pa.DictionaryArray.from_arrays(pa.array(range(7)), typed)]:
        for agg in ["sum", "mean", "median", "var", "std"]:
            assert same(cell(layout, agg), NAMED[agg](values)), agg


@pytest.mark.parametrize(
    ("values", "middle"),
    [
        ([dt.date(2020, 1, 1), dt.date(2020, 1, 2)], dt.datetime(2020, 1, 1, 12)),
        ([dt.time(1), dt.time(2)], dt.time(1, 30)),
        ([dt.timedelta(-3), dt.timedelta(1)], dt.timedelta(-1)),
        (
            pa.array([2**62, 2**62 + 2000], pa.timestamp("ns", "Asia/Tokyo")),
            pd.Timestamp(2**62 + 1000, tz="Asia/Tokyo"),
        ),
    ],
)
@pytest.mark.parametrize("agg", ["mean", "median"])
def test_the_middle_of_times_is_a_time(values, middle, agg):
    assert cell(values, agg) == middle


@pytest.mark.parametrize("as_text", [False, True])
def test_first_and_last_follow_the_input_over_many_chunks(as_text):
    numbers = pa.array(np.arange(150_000))
    table = pa.table(
        {"c": np.arange(150_000) % 2, "v": numbers.cast("string") if as_text else numbers}
    )
    table = pa.Table.from_batches(table.to_batches(500))
    for _run in range(20):
        result = pv.pivot(table, "c", values="v", agg=["first", "last"])
        assert [int(column[0].as_py()) for column in result.columns] == [0, 1, 149_998, 149_999]


def ordered(indices, entries):
    return pa.DictionaryArray.from_arrays(pa.array(indices, pa.int8()), entries, ordered=True)


def test_dictionaries_are_grouped_by_value():
    chunks = [([0, 1, 2], ["x", "y", "x"]), ([0, 1, _], ["y", _])]
    keys = pa.chunked_array([pa.DictionaryArray.from_arrays(*chunk) for chunk in chunks])
    table = pa.table({"c": keys, "v": [1, 2, 4, 8, 16, 32]})
    assert_equals(pv.pivot(table, "c", values="v", agg="sum"), {"x": [5], "y": [10], "null": [48]})


def test_an_ordered_dictionary_sorts_and_compares_in_its_own_order():
    sizes = ordered([2, 0, 1, _], ["small", "medium", "large"])
    table = pa.table({"k": sizes, "c": sizes})
    result = pv.pivot(table, "c", agg="len", sort=True)
    assert result.column_names == ["k", "small", "medium", "large", "null"]
    assert result["k"].to_pylist() == ["small", "medium", "large", _]
    assert (cell(sizes, "min"), cell(sizes, "max")) == ("small", "large")


def test_listing_keys_does_not_change_their_order():
    table = pa.table({"c": ordered([0, 1, 2], ["small", "medium", "large"])})
    options = {"on_columns": ["large", "small"], "agg": {"m": "min(c)"}, "totals": "columns"}
    assert pv.pivot(table, "c", index=[], **options)["Total"].to_pylist() == ["small"]


@pytest.mark.parametrize("pickled", [False, True])
def test_merged_states_compare_ordered_values_as_one_call_does(pickled):
    chunks = [ordered([1], ["small", "medium", "large"]), ordered([0], ["large"])]
    spec = pv.Spec("c", values="v", agg=["min", "max"])
    early, late = pv.Accumulator(spec), pv.Accumulator(spec)
    for state, chunk in zip([early, late], chunks, strict=True):
        state.update(pa.table({"c": ["x"], "v": chunk}))
    early.merge(pickle.loads(pickle.dumps(late)) if pickled else late)
    assert_equals(early.result(), {"min_x": ["medium"], "max_x": ["large"]})


@pytest.mark.parametrize("agg", [None, "first", "max", "list"])
def test_dictionaries_may_outgrow_their_indices_together(agg):
    words = [str(number) for number in range(300)]
    chunks = [ordered(range(100), words[start : start + 100]) for start in (0, 100, 200)]
    table = pa.table({"k": pa.chunked_array(chunks), "c": ["x"] * 300})
    result = pv.pivot(table.append_column("v", table["k"]), "c", values="v", agg=agg)
    cells = [[word] for word in words] if agg == "list" else words
    assert_equals(result, {"k": words, "x": cells})


def test_a_huge_grid_is_refused_with_its_size(kind):
    numbers = np.arange(90_000)
    frame = kind({"k": numbers, "c": numbers, "v": np.ones(90_000)})
    with pytest.raises(pv.LimitError, match=r"90,?000 rows.*90,?000 columns.*\d bytes"):
        pv.pivot(frame, "c", values="v", limits=pv.Limits(bytes=2**33))


@pytest.mark.parametrize("names", ["kcvv", "kccv", "kkcv"])
@pytest.mark.parametrize("convert", [pa.table, pd.DataFrame], ids=["arrow", "pandas"])
def test_a_name_that_two_columns_have_is_refused(names, convert):
    frame = convert({name: [1] for name in "abcd"})
    frame = (
        frame.rename_columns(list(names))
        if isinstance(frame, pa.Table)
        else frame.set_axis(list(names), axis=1)
    )
    with pytest.raises(pv.SpecError):
        pv.pivot(frame, "c", index="k", values="v")


def test_a_total_beside_nulls_covers_each_measures_own_rows(kind):
    frame = kind({"k": [1, 1], "c": ["x", "x"], "a": [1, 10], "b": [_, 5]})
    result = columns(pv.pivot(frame, "c", index="k", agg="sum", totals=True))
    assert (result["a_Total"], result["b_Total"]) == ([11, 11], [5, 5])


@pytest.mark.parametrize(("agg", "total"), [("mean", 4), ("median", 3), ("n_unique", 3)])
def test_a_total_comes_from_the_rows_not_from_the_cells(kind, agg, total):
    frame = kind(long(("a", "x", 1), ("a", "x", 3), ("b", "x", 8)))
    result = columns(pv.pivot(frame, "c", values="v", agg=agg, totals=True))
    assert result["x"][-1] == result["Total"][-1] == total
