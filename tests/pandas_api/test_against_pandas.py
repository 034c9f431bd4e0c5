"""Seeded random frames and parameters, with pandas' own functions as the oracle."""

import random
import warnings
from datetime import date

import numpy as np
import pandas as pd
import pytest

import pivotry.pandas as pp

CASES = 40
SEEDS = range(4)

TEXT = ["b", "a", "c", "é"]
TIMES = pd.to_datetime(["2024-03-01", "2023-12-31", "2024-03-02", "2024-01-15"])
KEYS = {
    "str": pd.Series(TEXT, dtype="str"),
    "string": pd.Series(TEXT, dtype="string"),
    "object": pd.Series(TEXT, dtype=object),
    "int64": pd.Series([10, -1, 2, 7]),
    "uint8": pd.Series([10, 1, 2, 7], dtype="uint8"),
    "Int64": pd.Series([10, -1, 2, 7], dtype="Int64"),
    "float64": pd.Series([0.5, -1.0, 2.0, 1e9]),
    "bool": pd.Series([True, False, True, False]),
    "category": pd.Series(pd.Categorical(TEXT, categories=["é", "c", "a", "b"])),
    "ordered": pd.Series(pd.Categorical([3, 1, 2, 1], categories=[3, 2, 1], ordered=True)),
    "time": pd.Series(TIMES.as_unit("ns") + pd.Timedelta(1, "ns")),
    "zoned": pd.Series(TIMES.tz_localize("Europe/Paris")),
    "duration": pd.Series(TIMES - TIMES[0]),
    "period": pd.Series(TIMES.to_period("D")),
    "date": pd.Series([date(2024, 1, day) for day in (3, 1, 2, 9)]),
    "arrow": pd.Series([10, -1, 2, 7], dtype="int32[pyarrow]"),
}
NUMBERS = {
    dtype: pd.Series([3, 0, 7, 12]).astype(dtype)
    for dtype in ["int64", "int16", "uint32", "float64", "bool", "Int64", "Float64"]
} | {"double": pd.Series([0.25, 0, -7.5, 12], dtype="double[pyarrow]")}
VALUES = NUMBERS | KEYS | {"float32": pd.Series([0.5, 1, 2, 3], dtype="float32")}


def spread(cell):
    return float(cell.astype(float).max() - cell.astype(float).min())


FOR_NUMBERS = [
    *("sum", "mean", "median", "min", "max", "std", "var", "count", "nunique", "first", "last"),
    *("any", "all", "sem", len, np.sum, np.mean, spread),
]
FOR_ANY_VALUES = ["first", "last", "count", "nunique"]


def draw(rng, choices, rows, gaps):
    pool = rng.choice(list(choices.values()))
    series = pool.take(rng.choices(range(len(pool)), k=rows)).reset_index(drop=True)
    if gaps and rng.random() < 0.3 and series.dtype != bool:
        return series.mask(np.array([rng.random() < 0.2 for _ in range(rows)]))
    return series


def frame(rng, values, value_gaps=True, key_gaps=True):
    rows = rng.choice([3, 8, 40, 120])
    # pandas may leave an index unsorted when missing keys take all of a value's rows with them.
    keys = {name: draw(rng, KEYS, rows, key_gaps and rows > 8) for name in "abcd"}
    return pd.DataFrame(keys | {name: draw(rng, values, rows, value_gaps) for name in "yx"})


def pivot_call(rng):
    index, columns = rng.choice(["a", ["a"], ["a", "b"], None]), rng.choice(["c", ["c", "d"]])
    options = {"index": index, "columns": columns, "values": rng.choice(["x", ["y", "x"], None])}
    data = frame(rng, VALUES)
    if "category" in (data.x.dtype, data.y.dtype):
        data = data.dropna(subset=["x", "y"])
    if index is not None:
        data = data.drop_duplicates([*index, *columns])
    return [data], {name: value for name, value in options.items() if value is not None}


def pivot_table_call(rng):
    margins, dropna, observed, sort, numeric = (rng.random() < p for p in (0.3, 0.6, 0.7, 0.8, 0.8))
    index = rng.choice(["a", "a", ["a", "b"], None])
    columns = rng.choice(["c", "c", ["c", "d"], None if index else "d"])
    # The inputs stay clear of the differences that docs/migrating.md lists.
    value_gaps, key_gaps = (
        not (margins and dropna),
        dropna or (observed and bool(index or not margins)),
    )
    data = frame(rng, NUMBERS if numeric else VALUES, value_gaps, key_gaps)
    if margins:
        data["d"], observed = data.d.astype(str), observed or not dropna
    one, other = rng.sample(FOR_NUMBERS if numeric else FOR_ANY_VALUES, 2)
    values = rng.choice(["x", ["x"], ["y", "x"]])
    aggfuncs = [one, one, one, [one, other]]
    if len(values) > 1:
        aggfuncs += [{"y": one, "x": other}] + [{"x": ["last", "count"], "y": "first"}] * dropna
    return [data], {
        "values": values,
        "index": index,
        "columns": columns,
        "aggfunc": rng.choice(aggfuncs),
        "fill_value": rng.choice([None, None, 0]) if numeric else None,
        "margins": margins,
        "dropna": dropna,
        "observed": observed,
        "sort": sort,
    }


def crosstab_call(rng):
    dropna, margins = rng.random() < 0.7, rng.random() < 0.4
    data = frame(rng, {name: NUMBERS[name] for name in ("int64", "float64")}, value_gaps=False)
    if not dropna and "category" in map(str, data.dtypes):
        data = data.dropna()
    if margins:
        data["d"] = data.d.astype(str)
    index = rng.choice([data.a, data.a.array, data.a.iloc[::-1], [data.a, data.b]])
    columns = rng.choice([data.c, data.c, [data.c, data.d]])
    options = rng.choice([{}, {}, {"values": data.x, "aggfunc": rng.choice(["sum", "mean"])}])
    normalize = rng.choice([False, False, False, True, "index", "columns"])
    return [index, columns], options | {
        "margins": margins,
        "dropna": dropna,
        "normalize": normalize,
    }


def melt_call(rng):
    data = frame(rng, rng.choice([NUMBERS, VALUES]))
    data["z"] = data.x[::-1].array
    data.index = rng.choice([data.index, data.index[::-1], pd.Index(data.b)])
    return [data], {
        "id_vars": rng.choice([None, "a", ["b", "a"]]),
        "value_vars": rng.choice([None, "x", ["z", "x"], ["x", "z"], ["x", "y"]]),
        "var_name": rng.choice([None, "name", 0]),
        "ignore_index": rng.random() < 0.7,
    }


CALLS = {
    "pivot": pivot_call,
    "pivot_table": pivot_table_call,
    "crosstab": crosstab_call,
    "melt": melt_call,
}


def patches_keys(options):
    """Whether keys that no row has are then filled or totalled, where dtypes may differ."""
    adds_keys = not (options.get("dropna", True) and options.get("observed", True))
    return (
        adds_keys and "fill_value" in options and (options["margins"] or options["fill_value"] == 0)
    )


def one_na(label):
    return "NA" if pd.isna(label) else label


def agrees(name, seed):
    """Checks one random call. False if pandas has no answer for it."""
    args, options = CALLS[name](random.Random(seed))
    try:
        with warnings.catch_warnings(action="ignore"):
            expected = getattr(pd, name)(*args, **options)
    except Exception:
        return False
    actual = getattr(pp, name)(*args, **options)
    if patches_keys(options):
        actual, expected = (t.astype(object).where(t.notna(), None) for t in (actual, expected))
    if options.get("margins") and not options["dropna"]:
        actual, expected = (t.rename(index=one_na, columns=one_na) for t in (actual, expected))
    try:
        pd.testing.assert_frame_equal(actual, expected)
    except AssertionError as error:
        error.add_note(f"seed {seed}")
        raise
    return True


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", CALLS)
def test_random_calls_give_pandas_frame(name, seed):
    compared = sum(agrees(name, seed * CASES + case) for case in range(CASES))
    assert compared > CASES // 2
