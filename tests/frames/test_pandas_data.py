"""The rules for pandas frames, in and out."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pandas.testing import assert_series_equal

import pivotry as pv
from conftest import columns

TIMES = pd.to_datetime(["2020-10-25 00:30", None, "2020-10-25 01:30"])
TEXTS = ["b", None, "é"]
ARRAYS = {
    **{name: np.array([3, 1, 2], name) for name in ["i1", "u2", "i4", "i8", "u8", "bool"]},
    **{name: np.array([3, np.nan, 2], name) for name in ["f2", "f4", "f8"]},
    **{name: pd.array([1, None, 0], name) for name in ["Int8", "UInt64", "Float32", "boolean"]},
    **{name: pd.array([1, None, 0], name) for name in ["int64[pyarrow]", "double[pyarrow]"]},
    **{name: pd.array(TEXTS, name) for name in ["string[python]", "string[pyarrow]"]},
    **{f"time in {unit}": TIMES.as_unit(unit) for unit in ["s", "ms", "us", "ns"]},
    **{
        zone: TIMES.tz_localize("UTC").tz_convert(zone)
        for zone in ["UTC", "Europe/Paris", "+05:30", "dateutil/Europe/London"]
    },
    "default text": pd.Series(TEXTS),
    "arrow text": pd.array(TEXTS, pd.ArrowDtype(pa.string())),
    "arrow lists": pd.array([[1], None, []], pd.ArrowDtype(pa.list_(pa.int8()))),
    "arrow dictionary": pd.arrays.ArrowExtensionArray(pa.array(TEXTS).dictionary_encode()),
    "duration": pd.to_timedelta([1, None, 3], unit="s"),
    "period": pd.PeriodIndex(["2020-02", None, "2019-12"], freq="M"),
    "weeks": TIMES.to_period("W"),
    "interval": pd.arrays.IntervalArray.from_tuples([(10, 20.5), None, (0.1, 3)]),
    "categorical": pd.Categorical(TEXTS, ["é", "unused", "b"]),
    "ordered": pd.Categorical(TEXTS, ["é", "unused", "b"], ordered=True),
    "no categories": pd.Categorical([None] * 3),
    "many categories": pd.Categorical([5, 200, None], range(300)),
    "categories of objects": pd.Categorical(TEXTS, pd.Index(["é", "b"], dtype=object)),
    "categories of times": pd.Categorical(TIMES.tz_localize("Asia/Tokyo")),
    "categories of booleans": pd.Categorical([True, None, False]),
    "bins": pd.cut([1, 50, 700], [0, 10, 100]),
    "bins of times": pd.cut(TIMES.tz_localize("Asia/Tokyo"), 2),
    **{
        f"objects of {type(value).__name__}": pd.Series([value, None, value], dtype=object)
        for value in ["a", b"a", dt.date(2020, 1, 2), dt.time(3), Decimal("1.5"), [1, None], None]
    },
}


@pytest.mark.parametrize("name", ARRAYS)
@pytest.mark.parametrize("rows", [slice(None), slice(None, None, -2), slice(0)], ids=str)
def test_an_index_column_comes_back_as_it_went_in(name, rows):
    frame = pd.DataFrame({"k": ARRAYS[name], "text": "x", "a": 1.0, "b": 2.0})[rows]
    expected = pd.concat([frame["k"], frame["k"]], ignore_index=True)
    assert_series_equal(pv.unpivot(frame, ["a", "b"])["k"], expected, check_exact=True)


@pytest.mark.parametrize("name", ARRAYS)
def test_a_cell_comes_back_as_it_went_in_or_as_its_nullable_kin(name):
    frame = pd.DataFrame({"k": [1, 2, 3], "c": "x", "v": ARRAYS[name]})
    expected = frame["v"].rename("x")
    if isinstance(expected.dtype, np.dtype) and expected.dtype.kind in "iub":
        expected = expected.convert_dtypes()
    assert_series_equal(pv.pivot(frame, "c", values="v")["x"], expected, check_exact=True)


@pytest.mark.parametrize("width", [1, 3, 200])
@pytest.mark.parametrize("dtype", ["float64", "float32", "Int64", "boolean", "M8[ms]"])
def test_long_and_wide_results_have_their_gaps_in_place(dtype, width):
    rng, height = np.random.default_rng(0), 70_001 if width < 100 else 17_000
    cells = np.sort(rng.choice(height * width, height * min(width, 4) // 2, replace=False))
    values = pd.Series(rng.integers(0, 2, len(cells))).astype(dtype)
    long = pd.DataFrame({"k": cells // width, "c": cells % width, "v": values})
    long.loc[long.index[::7], "v"] = None
    expected = long.pivot(index="k", columns="c", values="v").rename(columns=str)
    wide = pv.pivot(long, "c", values="v")
    pd.testing.assert_frame_equal(wide.set_index("k"), expected, check_names=False)
    wide["more"] = 1  # pandas would warn here if the frame were in fragments


def test_categoricals_of_one_size_each_keep_their_own_categories():
    dtypes = [("ab", False), ("ba", False), ("ab", True), ("xy", False)]
    keys = pd.DataFrame(
        {str(d): pd.Categorical.from_codes([1, 0], list(d[0]), d[1]) for d in dtypes}
    )
    pd.testing.assert_frame_equal(pv.unpivot(keys.assign(v=1), "v")[keys.columns], keys)


@pytest.mark.parametrize("dtype", ["Float64", "float64"])
@pytest.mark.parametrize("agg", ["sum", "mean", "max"])
def test_aggregates_of_floats_are_masked_if_the_floats_are(dtype, agg):
    frame = pd.DataFrame({"k": pd.array([1, 2]), "on": ["a", "b"], "v": pd.array([1.5, 2], dtype)})
    wide = pv.pivot(frame, "on", index="k", values="v", agg=agg)
    pd.testing.assert_extension_array_equal(wide["a"].array, pd.array([1.5, None], dtype))


@pytest.mark.parametrize(
    "values", [pd.period_range("2020", periods=2, freq="M"), pd.interval_range(0, 2)]
)
def test_a_fill_that_is_no_period_or_interval_is_refused(values):
    frame = pd.DataFrame({"k": [1, 2], "on": ["a", "b"], "v": values})
    with pytest.raises(pv.SpecError, match=r"(?i)zz"):
        pv.pivot(frame, "on", index="k", values="v", fill="zz")


def test_nan_is_null_and_counts_are_plain_integers():
    frame = pd.DataFrame({"k": [np.nan, np.nan, 1.0], "c": "x", "v": [1.0, np.nan, np.nan]})
    wide = pv.pivot(frame, "c", values="v", agg=["sum", "count"])
    assert columns(wide) == {"k": [None, 1.0], "sum_x": [1.0, None], "count_x": [1, 0]}
    assert wide.dtypes.astype(str).tolist() == ["float64", "float64", "int64"]


def test_a_big_integer_beside_a_gap_is_exact():
    frame = pd.DataFrame({"k": [1, 2], "c": ["x", "y"], "v": [2**53 + 1, 1]})
    assert_series_equal(
        pv.pivot(frame, "c", values="v")["x"], pd.Series([2**53 + 1, None], dtype="Int64", name="x")
    )


def test_an_arrow_backed_frame_gives_arrow_backed_aggregates():
    frame = pa.table({"k": [1], "c": ["x"], "v": [2]}).to_pandas(types_mapper=pd.ArrowDtype)
    wide = pv.pivot(frame, "c", values="v", agg=["mean", "count"])
    assert wide.dtypes.astype(str).tolist() == ["int64[pyarrow]", "double[pyarrow]", "int64"]
    assert pv.unpivot(frame, "v")["variable"].dtype == "category"


@pytest.mark.parametrize(
    ("keys", "labels"),
    [
        (pd.Categorical(["a", "b"], ["b", "unused", "a"]), ["b", "a"]),
        (pd.PeriodIndex(["2020-10", "2020-09"], freq="M"), ["2020-09", "2020-10"]),
        (pd.cut([11, 3], [2, 10, 20]), ["(2, 10]", "(10, 20]"]),
    ],
)
def test_keys_have_the_labels_and_order_that_pandas_gives_them(keys, labels):
    wide = pv.pivot(pd.DataFrame({"c": keys}), "c", index=[], agg="len")
    assert wide.columns.tolist() == labels


@pytest.mark.parametrize(
    ("index", "names"),
    [
        (pd.Index([7, 3]), []),
        (pd.RangeIndex(2, name="id"), ["id"]),
        (pd.Index(["x", "y"]), ["index"]),
        (pd.Index([1, 2], name=2019), ["2019"]),
        (pd.Index([1, 2], name="v"), []),
        (pd.MultiIndex.from_tuples([(1, "x"), (2, "y")], names=["a", None]), ["a", "level_1"]),
    ],
)
def test_index_levels_belong_to_the_default_index(index, names):
    long = pv.unpivot(pd.DataFrame({"v": [1, 2]}, index=index), "v")
    assert long.columns.tolist() == [*names, "variable", "value"]
    assert isinstance(long.index, pd.RangeIndex)


def test_index_levels_can_be_named_but_are_no_default_values():
    frame = pd.DataFrame({"k": [1, 2], "c": ["x", "y"], "d": 0, "v": [3, 4]})
    wide = pv.pivot(frame.set_index(["k", "c", "d"]), "c", index="k")
    assert columns(wide) == {"k": [1, 2], "x": [3, None], "y": [None, 4]}


def test_columns_are_selected_by_labels_that_are_not_text():
    frame = pd.DataFrame([[1, 2, 3]], columns=[0, 2020, 2021])
    assert columns(pv.unpivot(frame, 2020, index=0)) == {
        "0": [1],
        "variable": ["2020"],
        "value": [2],
    }
    frame.columns = pd.MultiIndex.from_tuples([("k", ""), ("v", 1), ("v", 2)])
    assert columns(pv.unpivot(frame, index="k"))["variable"] == ["v_1", "v_2"]


@pytest.mark.parametrize(
    "values",
    [
        [1, "a"],
        ["a", b"a"],
        [True, 2],
        [dt.date(2020, 1, 1), dt.datetime(2020, 1, 1, 12)],
        [dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 1, tzinfo=dt.UTC)],
        [dt.time(1, tzinfo=dt.UTC), None],
        [2**53 + 1, 0.5],
        [2**70, 1],
        ["\ud800", "a"],
        [object(), object()],
        np.array([1j, 2j]),
    ],
    ids=lambda values: "-".join(type(value).__name__ for value in values),
)
def test_what_arrow_cannot_hold_is_refused_by_name_and_only_if_used(values):
    odd = pd.Series(values, dtype=getattr(values, "dtype", object))
    frame = pd.DataFrame({"odd": odd, "v": [1, 2]})
    with pytest.raises(pv.SpecError, match=r'column "odd".*astype'):
        pv.unpivot(frame, "v")
    assert columns(pv.unpivot(frame, "v", index=[]))["value"] == [1, 2]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (pd.Series(["a", np.nan, pd.NA, None], dtype=object), ["a", None, None, None]),
        (pd.Series([2**53 + 1, np.nan], dtype=object), [2**53 + 1, None]),
        (pd.Series([pd.Timestamp(1), None], dtype=object), [pd.Timestamp(1), None]),
        (np.array([1, 2], ">i4"), [1, 2]),
        (np.frombuffer(b"\0" + np.array([1.5]).tobytes(), "f8", offset=1), [1.5]),
        (pd.arrays.SparseArray([1.5, np.nan]), [1.5, None]),
    ],
)
def test_unusual_arrays_keep_their_values(values, expected):
    frame = pd.DataFrame({"v": values}, copy=False)
    assert pv.unpivot(frame, "v", output="arrow")["value"].to_pylist() == expected


@pytest.mark.parametrize("distinct", [3, 100_000])
@pytest.mark.parametrize("order", ["columns", "rows"])
def test_long_object_columns_keep_their_text(distinct, order):
    texts = np.array([None, *("é" * (n % 200) + str(n) for n in range(distinct))], object)
    keys = np.random.default_rng(0).permutation(texts[np.arange(140_000) % len(texts)])
    frame = pd.DataFrame({"k": pd.Series(keys, dtype=object), "a": 1, "b": 2})
    expected = (np.tile(keys, 2) if order == "columns" else np.repeat(keys, 2)).tolist()
    assert pv.unpivot(frame, index="k", order=order)["k"].tolist() == expected
    in_arrow = pv.unpivot(frame, index="k", order=order, output="arrow")["k"]
    assert (in_arrow.type, in_arrow.to_pylist()) == (pa.large_string(), expected)


def test_columns_in_different_chunks_stay_side_by_side():
    frame = pd.DataFrame({"k": list("abcde"), "n": range(5), "v": np.arange(5.0)})
    frame["k"] = pd.arrays.ArrowExtensionArray(pa.chunked_array([["a", "b"], [], ["c", "d", "e"]]))
    long = columns(pv.unpivot(frame, "v"))
    assert (long["k"], long["n"], long["value"]) == (list("abcde"), [*range(5)], [*range(5)])


def test_another_output_shows_no_trace_of_pandas():
    frame = pd.DataFrame({"k": pd.Categorical(["x"]), "n": [1], "v": [1.5]})
    schema = pv.unpivot(frame, "v", output="arrow").schema
    assert not schema.field("k").type.ordered
    assert schema.field("n").equals(pa.field("n", pa.int64()), check_metadata=True)


def numpy_backed(rows):
    numbers = np.arange(rows)
    return pd.DataFrame(
        {
            "int": numbers,
            "masked": pd.array(numbers, "Int64"),
            "flag": numbers % 2 == 0,
            "time": pd.to_datetime(numbers, utc=True),
            "category": pd.Categorical(numbers % 2),
            "text": pd.Series(numbers.astype(str), dtype=object),
            "v": numbers * 1.0,
        }
    )


def swap_first_rows(frame):
    for at in range(frame.shape[1]):
        frame.iloc[0, at], frame.iloc[1, at] = frame.iloc[1, at], frame.iloc[0, at]


@pytest.mark.parametrize("rows", [2, 20_000])
@pytest.mark.parametrize("output", ["pandas", "arrow", "polars", "stream"])
def test_a_later_change_to_the_input_does_not_reach_the_result(rows, output):
    frame = numpy_backed(rows)
    result = pv.unpivot(frame, "v", output=output)
    swap_first_rows(frame)
    assert columns(result) == columns(pv.unpivot(numpy_backed(rows), "v"))


@pytest.mark.parametrize("rows", [2, 20_000])
@pytest.mark.parametrize("convert", [lambda frame: frame, pa.table], ids=["pandas", "arrow"])
def test_a_result_is_writable_and_its_own(rows, convert):
    data = convert(numpy_backed(rows))
    result = pv.unpivot(data, "v", output="pandas")
    swap_first_rows(result)
    assert result["int"].tolist()[:2] == [1, 0]
    assert columns(data) == columns(numpy_backed(rows))


WIDE_LAYOUTS = {
    "by column": lambda grid: pd.DataFrame(np.asfortranarray(grid), copy=False),
    "by row": lambda grid: pd.DataFrame(grid, copy=False),
    "some rows": lambda grid: pd.DataFrame(np.asfortranarray(np.r_[grid, grid]))[: len(grid)],
    "backwards": lambda grid: pd.DataFrame(grid[::-1, ::-1].copy(), copy=False).iloc[::-1, ::-1],
    "big-endian": lambda grid: pd.DataFrame(grid.astype(">f8"), copy=False),
    "fragments": lambda grid: pd.DataFrame(dict(enumerate(grid.T)), copy=False),
    "mixed": lambda grid: pd.DataFrame(grid).astype(dict.fromkeys(range(0, 40, 3), "float32")),
}


@pytest.mark.parametrize("layout", WIDE_LAYOUTS)
@pytest.mark.parametrize("rows", [0, 3, 1001])
def test_a_wide_frame_is_read_however_its_numbers_lie(rows, layout):
    grid = np.random.default_rng(0).integers(99, size=(rows, 40)).astype(float)
    grid[grid < 9] = np.nan
    frame = WIDE_LAYOUTS[layout](grid).set_axis([f"c{at}" for at in range(40)], axis="columns")
    frame.index = pd.Index(np.arange(rows) * 2, name="id")
    chosen = [39, *range(1, 36)]
    long = pv.unpivot(frame, [f"c{at}" for at in chosen], index="id", output="arrow")
    assert long["id"].to_pylist() == frame.index.tolist() * len(chosen)
    assert long["value"].equals(
        pa.chunked_array([pa.array(grid[:, chosen].T.ravel(), from_pandas=True)])
    )


def test_columns_that_a_wide_pivot_leaves_out_do_not_decide_its_dtypes():
    values = {f"v{at}": pd.array([1.5], "Float64") for at in range(40)}
    frame = pd.DataFrame({"c": ["a"], "x": 1.0, "y": 2.0} | values)
    wide = pv.pivot(frame, "c", index=[], values=list(values), agg="mean")
    assert set(wide.dtypes.astype(str)) == {"Float64"}
