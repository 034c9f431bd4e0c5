"""The rules for polars frames, in and out."""

import datetime as dt
import sys
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_series_equal

import pivotry as pv

TEXTS = ["b", None, "a text too long to be inlined"]
COLUMNS = [
    *(pl.Series([1, None, 3]).cast(of) for of in (pl.Int8, pl.UInt64, pl.Float32, pl.Boolean)),
    *(pl.Series([1, None, 3]).cast(of) for of in (pl.Date, pl.Time, pl.Duration("ms"))),
    *(pl.Series(TEXTS).cast(of) for of in (pl.String, pl.Binary, pl.Categorical)),
    pl.Series(TEXTS, dtype=pl.Enum([TEXTS[2], "unused", "b"])),
    pl.Series([dt.datetime(2020, 1, 1), None, dt.datetime.min]).dt.replace_time_zone("UTC"),
    pl.Series([Decimal("1.50"), None, Decimal(2)]),
    pl.Series([None] * 3),
    pl.Series([["a"], None, []]),
    pl.Series([["a"], None, []], dtype=pl.List(pl.Enum(["b", "a"]))),
    pl.Series([[1, 2], None, [3, 4]], dtype=pl.Array(pl.Int8, 2)),
    pl.Series([{"a": 1, "b": None}, None, {"a": 2, "b": None}]),
]
LAYOUTS = {
    "whole": lambda frame: frame,
    "sliced": lambda frame: frame[1:],
    "chunked": lambda frame: pl.concat([frame[:1], frame[1:]], rechunk=False),
    "empty": lambda frame: frame.clear(),
    "lazy": lambda frame: frame.lazy(),
}


@pytest.mark.parametrize("column", COLUMNS, ids=lambda column: str(column.dtype))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_column_comes_back_as_it_went_in(column, layout):
    frame = LAYOUTS[layout](pl.DataFrame({"k": column, "v": column}))
    long, expected = pv.unpivot(frame, "v"), frame.lazy().collect()["k"]
    assert_series_equal(long["k"], expected)
    assert_series_equal(long["value"], expected, check_names=False)
    assert long["variable"].dtype == pl.String


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["b", "unused", "a"])])
@pytest.mark.parametrize("order", ["columns", "rows"])
def test_a_categorical_index_follows_its_rows_and_the_input_stays(dtype, order):
    keys = pl.Series("k", ["a", None, "b"], dtype)
    frame = pl.DataFrame({"x": [1, 2, None], "k": keys, "y": [None, 2, 3]})
    long = pv.unpivot(frame, index="k", order=order, drop_nulls=True)
    assert_series_equal(long["k"], keys.gather(long["value"] - 1))
    assert_series_equal(frame["k"], keys)
    assert_series_equal(pv.unpivot(frame, "k", index="k")["value"], keys, check_names=False)


@pytest.mark.parametrize(
    ("dtype", "labels"), [(pl.Enum(["z", "y", "a"]), ["z", "a"]), (pl.Categorical, ["a", "z"])]
)
def test_keys_sort_as_polars_sorts_them(dtype, labels):
    frame = pl.DataFrame({"k": ["z", "a"], "c": ["z", "a"]}, schema={"k": dtype, "c": dtype})
    wide = pv.pivot(frame, "c", agg="len", sort=True)
    assert wide.columns == ["k", *labels]
    assert_series_equal(wide["k"], frame["k"].sort())


@pytest.mark.parametrize("odd", [pl.Series([1], dtype=pl.Int128), pl.Series([object()])])
@pytest.mark.parametrize("layout", ["whole", "lazy"])
def test_what_arrow_cannot_hold_is_refused_by_name_and_only_if_used(odd, layout):
    frame = LAYOUTS[layout](pl.DataFrame({"odd": odd, "v": [1]}))
    with pytest.raises(pv.SpecError, match='column "odd"'):
        pv.unpivot(frame, "v")
    assert pv.unpivot(frame, "v", index=[]).rows() == [("v", 1)]


def test_categoricals_cross_between_pandas_and_polars():
    frame = pl.DataFrame({"k": pl.Series(["a"], dtype=pl.Enum(["b", "a"])), "v": [1]})
    assert pv.unpivot(frame, "v", output="pandas")["k"].dtype == pd.CategoricalDtype(
        ["b", "a"], ordered=True
    )
    frame = pd.DataFrame({"k": pd.Categorical(["a", None]), "v": [1, 2]})
    expected = pl.Series("k", ["a", None], pl.Categorical)
    assert_series_equal(pv.unpivot(frame, "v", output="polars")["k"], expected)


@pytest.mark.parametrize("chunks", [1, 3])
@pytest.mark.parametrize("small_codes", [False, True], ids=["global", "own categories"])
def test_a_long_categorical_gives_what_polars_own_export_does(chunks, small_codes):
    dtype = (
        pl.Categorical(pl.Categories("few", "tests", pl.UInt8)) if small_codes else pl.Categorical
    )
    elsewhere = pl.Series(["of another frame", "c"], dtype=dtype)
    texts = [[None, "b", "a", "b"], ["a", None, "c", "a"], ["d", "b", "b", "c"]][:chunks]
    parts = (pl.DataFrame({"k": part * 50_000}, {"k": dtype}) for part in texts)
    frame = pl.concat(parts, rechunk=False).with_columns(c=pl.col("k"), none=pl.lit(None, dtype))
    options = {"index": ["k", "none"], "agg": "len"}
    wide = pv.pivot(frame, "c", **options, output="arrow")
    assert wide.to_pylist() == pv.pivot(frame.to_arrow(), "c", **options).to_pylist()
    assert elsewhere[0] not in wide["k"].chunk(0).dictionary.to_pylist()
    assert_series_equal(
        pv.pivot(frame, "c", **options)["k"], frame["k"].unique(maintain_order=True)
    )


def test_refused_objects_are_not_held_on_to():
    """polars never lets go of the objects of a frame that it has exported."""
    thing = object()
    frame = pl.DataFrame({"a": [1], "o": pl.Series([thing], dtype=pl.Object)})
    references = sys.getrefcount(thing)
    with pytest.raises(pv.SpecError, match='"o" holds Python objects'):
        pv.unpivot(frame, "a")
    assert sys.getrefcount(thing) == references
