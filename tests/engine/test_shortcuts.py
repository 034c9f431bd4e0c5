"""Keys that take a shortcut through the engine, or leave one half way, group as in a plain dict."""

import statistics
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

import pivotry as pv
from engine.shapes import SAMPLED, TASK

RNG = np.random.default_rng(0)
LOOK_ALIKES = ["", "\0", "a", "a\0", "a\0\0", "a" * 14, "a" * 15, "a" * 14 + "\x0f", "é", "\x01"]


def drawn(pool, rows):
    return [pool[at] for at in RNG.integers(len(pool), size=rows)]


KEYS = {
    "ascending": lambda: np.arange(SAMPLED) // 3 - 1000,
    "ascending and distinct": lambda: np.arange(SAMPLED) * 7,
    "ascending, with a run too long to cut between": lambda: np.arange(SAMPLED).clip(99, 400_000),
    "ascending twice": lambda: np.arange(SAMPLED) % (SAMPLED // 2) // 5,
    "ascending but for the last": lambda: np.append(np.arange(SAMPLED) // 5, 7),
    "ascending past 2^63": lambda: np.arange(SAMPLED, dtype="uint64") // 9 + (2**63 - 20_000),
    "a narrow range, then its low bits again": lambda: np.concatenate(
        [RNG.integers(3000, size=20_000), RNG.integers(3000, size=9000) + 2**40]
    ),
    "few short strings": lambda: drawn(LOOK_ALIKES, 3 * TASK),
    "few short strings, then long ones and nulls": lambda: (
        drawn(LOOK_ALIKES, TASK - 5000) + drawn([*LOOK_ALIKES, "a" * 16, "a" * 33, None], 5000)
    ),
    "an empty string after nulls": lambda: pa.chunked_array(
        [drawn(["a", None], 2000), drawn(["a", "b"], 20_000), drawn(["a", ""], 2000)]
    ),
    "more and more short strings": lambda: [
        f"k{key}" for key in RNG.integers(np.arange(4 * TASK) // 200 + 1)
    ],
}


@pytest.mark.parametrize("name", KEYS)
def test_each_key_has_its_own_rows_in_first_seen_order(name):
    table = pa.table({"k": KEYS[name]()})
    table = table.append_column("c", pa.array(np.zeros(len(table), "int8")))
    result = pv.pivot(table, "c", agg="len")
    rows = list(zip(result["k"].to_pylist(), result["0"].to_pylist(), strict=True))
    assert rows == list(Counter(table["k"].to_pylist()).items())


@pytest.mark.parametrize(
    "years",
    [
        RNG.integers(20, size=4 * TASK),
        np.arange(4 * TASK) // 5000,
        RNG.integers(np.arange(4 * TASK) // 300 + 1),
    ],
    ids=["few values", "values that keep coming", "too many values half way"],
)
def test_overlapping_predicates_count_each_row_in_every_column_that_it_matches(years):
    keys, rows = RNG.integers(5, size=len(years)), np.arange(len(years))
    tests = {"low": years < 9, "even": years % 2 == 0, "y3": years == 3}
    tests |= {"other": ~np.any(list(tests.values()), axis=0), "Total": years >= 0}
    result = pv.pivot(
        pa.table({"k": keys, "year": years, "row": rows}),
        "year",
        values="row",
        agg=["sum", "last", "median"],
        on_columns={"low": pv.expr("year < 9"), "even": pv.expr("year % 2 = 0"), "y3": 3},
        unlisted="other",
        totals="columns",
        sort=True,
    )
    for agg, function in {"sum": np.sum, "last": np.max, "median": np.median}.items():
        for label, matches in tests.items():
            expected = [function(rows[matches & (keys == key)]) for key in range(5)]
            assert result[f"{agg}_{label}"].to_pylist() == expected


RUN_VALUES = {
    "a large mean": lambda rows: 1e12 + RNG.integers(1000, size=rows) / 8,
    "the greatest integers": lambda rows: 2**63 - 1 - RNG.integers(9, size=rows),
    "the widest integers": lambda rows: RNG.choice([-(2**63), 2**63 - 1], rows),
    "one value": lambda rows: np.full(rows, 0.1),
    "an outlier first": lambda rows: np.r_[1e15, RNG.random(rows - 1)],
}


@pytest.mark.parametrize("null_share", [0, 0.01, 0.4])
@pytest.mark.parametrize("name", RUN_VALUES)
def test_the_variance_of_long_runs_of_one_cell_is_exact(name, null_share):
    keys = np.repeat([0, 1, 2, 0, 1], [300, 15, 2100, 16, 40])
    values = pa.array(RUN_VALUES[name](len(keys)), mask=RNG.random(len(keys)) < null_share)
    result = pv.pivot(pa.table({"c": keys, "v": values}), "c", values="v", agg="var")
    for key in range(3):
        expected = statistics.variance(values.filter(keys == key).drop_null().to_pylist())
        assert result[str(key)][0].as_py() == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("odd", [np.inf, np.nan])
@pytest.mark.parametrize("row", [0, 50, 99])
def test_the_variance_of_a_run_with_an_infinity_or_a_nan_is_nan(odd, row):
    table = pa.table({"c": [0] * 100, "v": np.where(np.arange(100) == row, odd, 1.0)})
    assert np.isnan(pv.pivot(table, "c", values="v", agg="var")["0"][0].as_py())
