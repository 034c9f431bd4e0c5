"""Where pandas wraps, rounds or contradicts itself, and what is refused."""

import numpy as np
import pandas as pd
import pytest

import pivotry as pv
from pivotry.pandas import crosstab, melt, pivot, pivot_table

BIG = 2**53 + 1


def long(values, dtype=None):
    return pd.DataFrame({"k": [1, 2], "c": ["x", "y"], "v": pd.Series(values, dtype=dtype)})


@pytest.mark.parametrize(
    "options",
    [
        {"aggfunc": "sum"},
        {"aggfunc": np.sum},
        {"aggfunc": "sum", "min_count": 1},
        {"aggfunc": "prod"},
    ],
)
@pytest.mark.parametrize("dtype", ["int64", "Int64"])
def test_a_total_that_would_wrap_is_an_error(options, dtype):
    data = long([2**63 - 1, 2], dtype).assign(k=1, c="x")
    with pytest.raises(pv.PrecisionError, match="'v'"):
        pivot_table(data, "v", "k", "c", **options)


def test_a_margin_that_would_wrap_is_an_error():
    with pytest.raises(pv.PrecisionError, match="'v'"):
        pivot_table(long([2**63 - 1, 2]), "v", "k", "c", "sum", margins=True)


def test_a_narrow_sum_widens_when_it_must():
    table = pivot_table(long([100, 100], "int8").assign(k=1), "v", "k", aggfunc="sum")
    assert table["v"].tolist() == [200]


@pytest.mark.parametrize(
    "reshape",
    [
        lambda t: pivot(t, index="k", columns="c", values="v"),
        lambda t: pivot(t.assign(w=0.5), index="k", columns="c", values=["v", "w"])["v"],
        lambda t: pivot_table(t, "v", "k", "c", "sum"),
        lambda t: pivot_table(t, "v", "k", "c", "max", fill_value=0.5),
        lambda t: pivot_table(t, "v", "k", "c", "first", margins=True),
        lambda t: pivot_table(t, "v", "k", "c", lambda cell: cell.iloc[0]),
        lambda t: pivot_table(t, "v", "k", None, lambda cell: BIG if cell.index[0] == 0 else 0.5),
        lambda t: pivot_table(t, "v", "k", None, ["sum", lambda cell: None]),
        lambda t: pivot_table(t, "v", ["k", "c"], None, "sum", dropna=False),
        lambda t: pivot_table(t.assign(w=0.5), ["v", "w"], None, "c", "sum"),
        lambda t: crosstab(t.k, t.c, t.v, aggfunc="sum"),
        lambda t: melt(t.assign(w=0.5), value_vars=["v", "w"])[["value"]],
    ],
)
@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64"])
def test_a_large_integer_is_never_rounded(reshape, dtype):
    assert int(reshape(long([BIG, 1], dtype)).iloc[0, 0]) == BIG


def test_a_margin_is_exact_when_its_cells_fit_a_float_but_it_does_not():
    data = pd.DataFrame({"k": [1, 2, 2], "c": ["x", "x", "y"], "v": [2**53, 1, 1]})
    assert int(pivot_table(data, "v", "k", "c", "sum", margins=True).loc["All", "x"]) == BIG


def test_a_large_integer_key_is_exact_beside_a_missing_one():
    data = long([1, 2]).assign(k=pd.Categorical([BIG, None], categories=[BIG]))
    assert pivot(data, index="k", columns="c", values="v").index[1] == BIG


@pytest.mark.parametrize("aggfunc", ["sum", lambda cell: cell.sum()])
def test_margins_cover_the_rows_that_the_body_does(aggfunc):
    data = pd.DataFrame({"k": [1, 1, None], "c": "x", "a": [1, 10, 100], "b": [None, 5, 7]})
    table = pivot_table(data, ["a", "b"], "k", "c", aggfunc, margins=True)
    assert table.to_numpy().tolist() == [[11, 11, 5, 5], [11, 11, 5, 5]]


def test_a_missing_category_stays_missing_beside_integers():
    data = long([1, 2]).assign(c="x", w=pd.Categorical([3, None]))
    table = pivot(data, index="k", columns="c", values=["v", "w"])
    assert table["w", "x"].isna().tolist() == [False, True]


def test_a_missing_key_keeps_its_cells_among_unobserved_categories():
    table = crosstab([1, 1, 1], pd.Categorical(["x", None, None]), dropna=False, margins=True)
    assert table.to_numpy().tolist() == [[1, 2, 3], [1, 2, 3]]


def test_unsorted_margins_without_an_index_follow_their_own_group():
    table = pivot_table(
        long([1, 2]).iloc[::-1], "v", None, ["c", "k"], "sum", margins=True, sort=False
    )
    assert table.loc["v"].to_dict() == {("x", 1): 1, ("x", "All"): 1, ("y", 2): 2, ("y", "All"): 2}


def test_the_grand_total_is_there_under_a_level_of_times():
    times = pd.to_datetime(["2024-01-01", "2024-01-02"])
    assert crosstab([1, 2], [["x", "y"], times], margins=True).iloc[-1].tolist() == [1, 1, 2]


def test_a_sum_that_is_not_a_number_is_filled():
    data = long([np.inf, -np.inf]).assign(k=1)
    assert pivot_table(data, "v", "k", None, "sum", 7, dropna=False)["v"].tolist() == [7]


@pytest.mark.parametrize("fill_value", [1000.0, -1.0, 1e30, np.inf, BIG, 2**63 + 1, 2**70])
@pytest.mark.parametrize("dtype", ["int8", "uint64", "Int8", "UInt8", "Int64", "int64[pyarrow]"])
def test_a_fill_value_beyond_the_dtypes_range_is_kept(dtype, fill_value):
    table = pivot_table(long([3, 4], dtype), "v", "k", "c", "max", fill_value)
    assert table.to_dict("list") == {"x": [3, fill_value], "y": [fill_value, 4]}


@pytest.mark.parametrize("dtype", ["float32", "Float32"])
def test_a_fill_value_does_not_overflow_a_narrow_float(dtype):
    table = pivot_table(long([3, 4], dtype), "v", "k", "c", "max", 1e300)
    assert table.to_dict("list") == {"x": [3, 1e300], "y": [1e300, 4]}


def test_a_functions_result_does_not_overflow_a_narrow_float():
    table = pivot_table(long([3, 4], "float32"), "v", "k", aggfunc=lambda cell: 1e300)
    assert table["v"].tolist() == [1e300, 1e300]


def test_a_duplicate_cell_is_named_in_the_callers_terms():
    data = pd.DataFrame({"k": [6, 7, 7], "c": pd.Categorical(["x"] * 3), "v": 1})
    with pytest.raises(pv.DuplicateCellError, match=r"k=7, c='x'.*pivot_table"):
        pivot(data, index="k", columns="c", values="v")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"aggfunc": "cumsum"}, "aggfunc='cumsum' is not supported"),
        ({"aggfunc": "quantile", "q": [0.25, 0.5]}, "q takes one quantile"),
        ({"aggfunc": {}}, "aggfunc is empty"),
        ({"fill_value": {"v": 0}}, "fill_value must be a scalar"),
        ({"aggfunc": "sum", "engine": "numba"}, "does not support engine"),
        ({"aggfunc": 3}, "aggfunc for 'v' is 3"),
        ({"columns": np.arange(3)}, "3 values, but the data has 2 rows"),
        ({"columns": "c", "margins": True, "margins_name": "x"}, "margins_name"),
    ],
)
def test_what_is_not_supported_names_the_parameter(options, message):
    with pytest.raises(pv.SpecError, match=message):
        pivot_table(long([1, 2]), "v", "k", **options)


def test_pivot_and_crosstab_name_what_they_cannot_use():
    with pytest.raises(pv.SpecError, match="columns is empty"):
        pivot(long([1, 2]), index="k", columns=[])
    with pytest.raises(pv.SpecError, match="normalize needs numbers"):
        crosstab([1], ["x"], pd.to_timedelta(["1s"]), aggfunc="sum", normalize=True)


@pytest.mark.parametrize(
    "reshape",
    [
        lambda t: pivot(t.assign(c="x"), index="k", columns="c", values="v"),
        lambda t: pivot_table(t, "v", "k", aggfunc="first"),
        lambda t: melt(t, "k", "v")[["value"]],
    ],
)
@pytest.mark.parametrize("dtype", ["int64", "float64", "Int64", "object"])
def test_a_result_is_writable_and_apart_from_the_input(reshape, dtype):
    data = long([1, 2], dtype)
    result = reshape(data)
    result.iloc[0, 0] = 8
    data.loc[1, "v"] = 9
    assert (data["v"].tolist(), result.iloc[:, 0].tolist()) == ([1, 9], [8, 2])
