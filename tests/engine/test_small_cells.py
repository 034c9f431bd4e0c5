"""Cells of few values or none, with the values that the kernels also use as padding."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pytest

import pivotry as pv

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
FLOATS = [-math.inf, -1.5, 0.0, 2.0, 7.25, math.inf, math.nan]


def extremes(dtype):
    least, greatest = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    return [least, least + 1, 3, 4, greatest - 1, greatest]


def digits(dtype):
    return pa.array(
        [Decimal(n) for n in (1 - 10**dtype.precision, 0, 10**dtype.precision - 1)], dtype
    )


# Each is in ascending order, so a model needs only the positions.
POOLS = {dtype: pa.array(extremes(dtype), dtype) for dtype in INTEGERS}
POOLS |= {dtype: pa.array(FLOATS, dtype) for dtype in ["float32", "float64"]}
POOLS["narrow"] = pa.array(range(-3, 4))
DECIMALS = {str(dtype): digits(dtype) for dtype in [pa.decimal128(38), pa.decimal256(76)]}


def cells_of(pool, shuffled):
    """A table, and for each key the sorted positions in `pool` of its 1 to 10 values."""
    rng = np.random.default_rng(0)
    keys = np.repeat(np.arange(1500), np.arange(1500) % 10 + 1)
    picks = rng.integers(len(pool), size=len(keys))
    cells = [sorted(cell) for cell in np.split(picks, np.flatnonzero(np.diff(keys)) + 1)]
    nulls = rng.integers(1500, size=300)
    values = pa.concat_arrays([pool.take(picks), pa.nulls(len(nulls), pool.type)])
    keys = np.r_[keys, nulls]
    table = pa.table({"k": keys, "c": np.zeros_like(keys), "v": values})
    return table.take(rng.permutation(len(keys)) if shuffled else np.argsort(keys)), cells


def quantile(values, fraction):
    rank, share = divmod((len(values) - 1) * fraction, 1)
    low, high = values[rank], values[rank + bool(share)]
    if math.isfinite(low) and math.isfinite(high):
        return float(Fraction(low) + (Fraction(high) - Fraction(low)) * share)
    return low + high


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize("dtype", POOLS)
def test_distinct_values_and_quantiles_of_a_few(dtype, shuffled):
    table, cells = cells_of(POOLS[dtype], shuffled)
    pool, fractions = POOLS[dtype].to_pylist(), [Fraction(n, 4) for n in (0, 1, 3, 4)]
    agg = {"n": "n_unique(v)", "1/2": "median(v)"}
    agg |= {str(fraction): f"quantile_cont(v, {float(fraction)})" for fraction in fractions}
    result = pv.pivot(table, "c", agg=agg, names="{measure}", sort=True)
    assert result["n"].to_pylist() == [len(set(cell)) for cell in cells]
    for fraction in [*fractions, Fraction(1, 2)]:
        expected = [quantile([pool[at] for at in cell], fraction) for cell in cells]
        np.testing.assert_allclose(result[str(fraction)], expected, rtol=1e-15)


@pytest.mark.parametrize("dtype", POOLS | DECIMALS)
def test_an_empty_cell_that_is_merged_in_changes_no_extreme(dtype):
    pool = (POOLS | DECIMALS)[dtype]
    spec = pv.Spec("c", index="k", values="v", agg=["min", "max"], totals="columns")
    keys = np.arange(len(pool) + 1)
    values = pa.concat_arrays([pool, pa.nulls(1, pool.type)])
    nulls = pa.nulls(len(keys), pool.type)
    live = pv.Accumulator(spec)
    for column, part in [("x", nulls), ("x", values), ("y", nulls), ("x", nulls)]:
        other = pv.Accumulator(spec)
        other.update(pa.table({"k": keys, "c": [column] * len(keys), "v": part}))
        live.merge(other)
    result = live.result()
    for agg in ["min", "max"]:
        for column, expected in {"x": values, "y": nulls, "Total": values}.items():
            assert repr(result[f"{agg}_{column}"].to_pylist()) == repr(expected.to_pylist())


@pytest.mark.parametrize("listed", [2, 300])
@pytest.mark.parametrize("unlisted", ["ignore", "drop"])
@pytest.mark.parametrize("predicates", [False, True])
def test_several_measures_where_no_row_has_a_cell(listed, unlisted, predicates):
    table = pa.table({"k": np.arange(500), "c": np.full(500, -1), "v": np.arange(500)})
    keys = [pv.expr(f"c + v * 0 > {key}") if predicates else key for key in range(listed)]
    result = pv.pivot(
        table, "c", values="v", agg=["sum", "max", "mean"], on_columns=keys, unlisted=unlisted
    )
    assert len(result) == (500 if unlisted == "ignore" else 0)
    assert all(column.null_count == len(result) for column in result.columns[1:])
