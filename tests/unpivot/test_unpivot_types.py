"""The type of a value column, and that no value changes on the way into it."""

import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pivotry as pv

NOON = datetime(2020, 1, 2, 12)
POINT = pa.struct({"x": pa.int8(), "y": pa.string()})


def values(*arrays, **options):
    result = pv.unpivot(pa.table({f"c{at}": a for at, a in enumerate(arrays)}), **options)
    result.validate(full=True)
    return result["value"]


@pytest.mark.parametrize(
    ("left", "right", "common"),
    [
        ((-1, pa.int8()), (255, pa.uint8()), pa.int16()),
        ((-(2**63), pa.int64()), (2**64 - 1, pa.uint64()), pa.decimal128(20, 0)),
        ((True, pa.bool_()), (5, pa.uint8()), pa.uint8()),
        ((True, pa.bool_()), (Decimal("1.5"), pa.decimal128(3, 1)), pa.decimal128(3, 1)),
        ((2**60, pa.int64()), (0.5, pa.float32()), pa.float64()),
        ((Decimal("0.25"), pa.decimal128(38, 20)), (0.5, pa.float64()), pa.float64()),
        (
            (10**30, pa.decimal128(38, 0)),
            (Decimal("0.25"), pa.decimal128(38, 20)),
            pa.decimal256(58, 20),
        ),
        ((NOON, pa.timestamp("ms")), (NOON, pa.timestamp("ns")), pa.timestamp("ns")),
        (
            (0, pa.timestamp("s", "Asia/Tokyo")),
            (0, pa.timestamp("ms", "+01:00")),
            pa.timestamp("ms", "UTC"),
        ),
        ((time(1), pa.time32("s")), (time(2), pa.time64("us")), pa.time64("us")),
        (("a", pa.string()), ("b", pa.large_string()), pa.large_string()),
        (("a", pa.dictionary(pa.int8(), pa.string())), ("b", pa.string_view()), pa.string_view()),
        (
            ([1, None], pa.list_(pa.int8())),
            ([0.5], pa.large_list(pa.float32())),
            pa.large_list(pa.float64()),
        ),
        (([1], pa.list_(pa.int8(), 1)), ([300], pa.list_(pa.int16(), 1)), pa.list_(pa.int16(), 1)),
        (([1], pa.list_view(pa.int8())), ([300], pa.list_(pa.int16(), 1)), pa.list_(pa.int16())),
        (
            ({"x": 1, "y": "a"}, POINT),
            ({"x": 0.5, "y": "b"}, pa.struct({"y": pa.string(), "x": pa.float64()})),
            pa.struct({"x": pa.float64(), "y": pa.string()}),
        ),
        (
            ([("k", 1)], pa.map_(pa.string(), pa.int8())),
            ([("k", 300)], pa.map_(pa.string(), pa.int16())),
            pa.map_(pa.string(), pa.int16()),
        ),
        ((None, pa.null()), (NOON.date(), pa.date32()), pa.date32()),
        ((1, pa.int64()), (None, pa.string()), pa.int64()),
        ((1, pa.int8()), (None, pa.float32()), pa.float64()),
    ],
)
def test_a_mix_takes_the_common_type(left, right, common):
    left, right = (pa.array([value, None], data_type) for value, data_type in (left, right))
    result = values(left, right)
    assert result.type == common
    assert result.to_pylist() == left.to_pylist() + right.to_pylist()


@pytest.mark.parametrize(
    ("lost", "other", "shown"),
    [
        (pa.array([2**53 + 1]), pa.array([0.5]), "9007199254740993"),
        (pa.array([Decimal("1.00000000000000000001")]), pa.array([0.5]), "1.00000000000000000001"),
        (pa.array([date(9999, 12, 31)]), pa.array([0], pa.timestamp("ns")), "9999-12-31"),
        (pa.array([datetime(1500, 1, 1)]), pa.array([0], pa.timestamp("ns")), "1500-01-01"),
        (pa.array([{"x": [2**53 + 1]}]), pa.array([{"x": [0.5]}]), "9007199254740993"),
        (pa.array([10**75], pa.decimal256(76, 0)), pa.array([Decimal("0.25")]), str(10**75)),
    ],
)
@pytest.mark.parametrize("order", ["columns", "rows"])
def test_a_value_that_would_change_is_named(lost, other, shown, order):
    with pytest.raises(pv.PrecisionError, match=f'{shown}.*"c1".*dtypes='):
        values(other, lost, order=order)


def test_what_lies_under_a_null_is_not_checked():
    hidden, mask = pa.array([2**53 + 1, 1]), pa.array([True, False])
    masked = pa.array(hidden.to_numpy(), mask=mask.to_numpy(zero_copy_only=False))
    assert values(masked, [0.5, 0.5]).to_pylist() == [None, 1, 0.5, 0.5]
    struct = pa.StructArray.from_arrays([hidden], ["x"], mask=mask)
    assert values(struct, [{"x": 0.5}] * 2).to_pylist()[:2] == [None, {"x": 1}]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ([1], ["a"]),
        ([NOON], [NOON.replace(tzinfo=UTC)]),
        ([1], [timedelta(1)]),
        ([{"x": 1}], [{"y": 1}]),
        (pa.array([uuid.uuid4().bytes], pa.uuid()), pa.array([bytes(16)], pa.binary(16))),
    ],
)
def test_a_mix_without_a_common_type_names_both_columns(left, right):
    with pytest.raises(pv.SpecError, match=r'"c0" \(.+\) and "c2" \(.+dtypes='):
        values(left, [None], right)


@pytest.mark.parametrize(
    ("arrays", "dtype", "expected"),
    [
        (([2**53 + 1], [0.5]), pa.float64(), [2.0**53, 0.5]),
        (([1], ["a"], [True], [NOON.date()]), pa.string(), ["1", "a", "true", "2020-01-02"]),
        ((["7"], [1.75], pa.array([None], POINT)), pa.int8(), [7, 1, None]),
        ((["a"], ["b"]), pa.dictionary(pa.int32(), pa.string()), ["a", "b"]),
    ],
)
def test_dtypes_asks_for_a_lossy_cast(arrays, dtype, expected):
    result = values(*arrays, dtypes={"value": dtype})
    assert (result.type, result.to_pylist()) == (dtype, expected)


@pytest.mark.parametrize("bad", [300, "x", float("nan")])
def test_dtypes_never_turns_a_value_into_null(bad):
    with pytest.raises(pv.PivotryError, match=f'{bad}"? of column "c1"'):
        values([1], [bad], dtypes={"value": pa.int8()})


def test_dtypes_casts_an_index_column():
    result = pv.unpivot(pa.table({"id": [1], "v": [2]}), "v", dtypes={"id": pa.string()})
    assert result["id"].to_pylist() == ["1"]


def test_different_dictionaries_are_read_by_value():
    wide = [
        pa.array([f"{c}{i}" for i in range(100)], pa.dictionary(pa.int8(), pa.string()))
        for c in "xy"
    ]
    assert values(*wide).to_pylist() == wide[0].to_pylist() + wide[1].to_pylist()
    assert values(*wide).type == pa.string()


@pytest.mark.parametrize("order", ["columns", "rows"])
def test_one_categorical_dtype_is_kept(order):
    grade = pd.CategoricalDtype(["low", "unused", "high"], ordered=True)
    wide = pd.DataFrame({"a": ["high"], "b": ["low"]}, dtype=grade)
    assert pv.unpivot(wide, order=order)["value"].dtype == grade


def test_metadata_that_all_sources_share_is_kept():
    notes = [{"of": "key"}, {"unit": "kg", "by": "a"}, {"unit": "kg", "by": "b"}]
    schema = pa.schema(
        pa.field(name, pa.int8(), metadata=m) for name, m in zip("kab", notes, strict=True)
    )
    result = pv.unpivot(pa.table([[1], [2], [3]], schema=schema), index="k")
    assert result.field("k").equals(schema.field("k"), check_metadata=True)
    assert result.field("value").metadata == {b"unit": b"kg"}


EVERY_TYPE = [
    pa.nulls(3),
    pa.array([True, None, False]),
    pa.array([1.5, None, 2], pa.float16()),
    pa.array([1, None, 2], pa.decimal32(5, 2)),
    pa.array([1, None, 2], pa.decimal256(50, 2)),
    pa.array([1, None, 2], pa.timestamp("us", "Europe/Oslo")),
    pa.array([(1, 2, 3), None, (4, 5, 6)], pa.month_day_nano_interval()),
    *(
        pa.array(["a", None, "é" * 40], t)
        for t in (pa.string(), pa.large_string(), pa.string_view())
    ),
    *(pa.array([b"ab", None, b"cd"], t) for t in (pa.binary(), pa.binary(2), pa.binary_view())),
    *(
        pa.array([["a"], None, [None]], make(pa.string()))
        for make in (
            pa.list_,
            pa.large_list,
            pa.list_view,
            pa.large_list_view,
            lambda t: pa.list_(t, 1),
        )
    ),
    pa.array([{"x": 1}, None, {"y": "a"}], POINT),
    pa.array([[("k", 1)], None, []], pa.map_(pa.string(), pa.int8())),
    pa.DictionaryArray.from_arrays(pa.array([0, 1, 2], pa.int8()), ["a", None, "a"]),
    pc.run_end_encode(pa.array(["a", None, "b"]), run_end_type=pa.int16()),
    pa.array([bytes(16), None, b"x" * 16], pa.uuid()),
    pa.UnionArray.from_sparse(
        pa.array([0, 1, 1], pa.int8()), [pa.array([1, 2, 3]), pa.array(["a", None, "c"])]
    ),
    pa.UnionArray.from_dense(
        pa.array([0, 1, 1], pa.int8()),
        pa.array([0, 0, 1], pa.int32()),
        [pa.array([1]), pa.array([None, "c"])],
    ),
]


@pytest.mark.parametrize("array", EVERY_TYPE, ids=lambda array: str(array.type))
@pytest.mark.parametrize("order", ["columns", "rows"])
@pytest.mark.parametrize("drop_nulls", [False, True])
def test_every_type_passes_through(array, order, drop_nulls):
    for column in (pa.chunked_array([array, array[1:]]), array[1:], array[:0]):
        wide = pa.table({"key": column, "a": column, "b": column})
        result = pv.unpivot(wide, index="key", order=order, drop_nulls=drop_nulls)
        result.validate(full=True)
        kept = [value for value in column.to_pylist() if value is not None or not drop_nulls]
        expected = kept * 2 if order == "columns" else [value for value in kept for _ in "ab"]
        for name in ("key", "value"):
            assert (result[name].type, result[name].to_pylist()) == (array.type, expected)
