"""InfluxDB's pivot()."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import pivotry as pv
from conftest import columns, rows
from pivotry import flux

KEYS = {"row_key": ["t"], "column_key": ["f"], "value_column": "v"}


def pivot(tables, **options):
    return [columns(table) for table in flux.pivot(tables, **KEYS | options)]


def test_rows_and_labels_come_in_first_seen_order_and_gaps_are_null(kind):
    [wide] = flux.pivot(kind({"t": [2, 1, 2], "f": ["z", "a", "a"], "v": [1, 2, 3]}), **KEYS)
    assert isinstance(wide, kind.type)
    assert list(columns(wide).items()) == [("t", [2, 1]), ("z", [1, None]), ("a", [3, 2])]


def test_the_last_row_wins_even_if_it_is_null(kind):
    points = kind({"t": [1, 1, 2, 2], "f": ["a"] * 4, "v": [1, None, None, 4]})
    assert pivot(points) == [{"t": [1, 2], "a": [None, 4]}]


def test_each_group_has_only_its_own_labels(kind):
    points = kind({"g": ["y", None, "y", "x"], "t": [1] * 4, "f": list("abca"), "v": [1, 2, 3, 4]})
    assert pivot(points, group_key=["g", "f", "v"]) == [
        {"g": ["y"], "t": [1], "a": [1], "c": [3]},
        {"g": [None], "t": [1], "b": [2]},
        {"g": ["x"], "t": [1], "a": [4]},
    ]


def test_key_columns_keep_their_input_order_and_others_are_dropped():
    points = pa.table({"v": [1], "t": [2], "other": [3], "g": [4], "f": ["a"], "s": [5]})
    [wide] = flux.pivot(points, **KEYS | {"row_key": ["s", "g", "t"]}, group_key="g")
    assert wide.column_names == ["t", "g", "s", "a"]


def test_an_empty_row_key_gives_one_row():
    points = pa.table({"f": ["a", "b", "a"], "v": [1, 2, 3]})
    assert pivot(points, row_key=[]) == [{"a": [3], "b": [2]}]


def test_tables_merge_and_each_label_keeps_its_type():
    values = {"n": pa.array([2**53 + 1]), "x": pa.array([0.5], pa.float32()), "s": pa.array(["up"])}
    tables = [pa.table({"t": [1], "f": [name], "v": value}) for name, value in values.items()]
    [wide] = flux.pivot(tables, **KEYS, group_key=["f"])
    assert wide == pa.table({"t": [1]} | values)


def test_one_label_may_have_another_type_in_another_group():
    tables = [pa.table({"g": [g], "t": [1], "f": ["a"], "v": [v]}) for g, v in enumerate([1, "x"])]
    assert [table["a"] for table in pivot(tables, group_key=["g"])] == [[1], ["x"]]


def test_layouts_and_widths_of_one_type_merge():
    text = [pa.string(), pa.string_view(), pa.dictionary(pa.int8(), pa.large_string())]
    tables = [pa.table({"t": [0], "f": ["a"], "v": [None]})] + [
        pa.table(
            {"t": pa.array([at + 1], "int8"), "f": pa.array(["a"], t), "v": pa.array(["x"], t)}
        )
        for at, t in enumerate(text)
    ]
    assert pivot(tables) == [{"t": [0, 1, 2, 3], "a": [None, "x", "x", "x"]}]


def test_tables_may_each_have_their_own_categories():
    tables = [
        pd.DataFrame({"g": pd.Categorical([f"g{g}"]), "t": 1, "f": "a", "v": g}) for g in range(300)
    ]
    wide = flux.pivot(tables, **KEYS, group_key="g")
    assert [rows(table) for table in wide] == [[(f"g{g}", 1, g)] for g in range(300)]


@pytest.mark.parametrize(
    ("key", "labels"),
    [
        ([1.5, -1e-7, 0.0, 1e100], ["1.5E+00", "-1E-07", "0E+00", "1E+100"]),
        ([np.inf, -np.inf, np.nan, None], ["+Inf", "-Inf", "NaN", "null"]),
        (
            pa.array([1527018806000, 1527018806120], pa.timestamp("ms", "Asia/Tokyo")),
            ["2018-05-22T19:53:26.000000000Z", "2018-05-22T19:53:26.120000000Z"],
        ),
        ([True, None], ["true", "null"]),
        ([-1], ["-1"]),
    ],
)
def test_labels_are_written_as_flux_writes_them(key, labels):
    points = pa.table({"m": ["m"] * len(key), "f": key, "v": range(len(key))})
    [wide] = pivot(points, row_key=[], column_key=["m", "f"])
    assert list(wide) == [f"m_{label}" for label in labels]


def test_frames_from_influxdbs_client_give_independent_frames():
    time = pd.Timestamp("2018-05-22T19:53:26Z")
    points = pd.DataFrame(
        {"result": "_result", "table": [0, 1], "t": time, "v": [1, 2], "f": "n", "host": ["a", "b"]}
    )
    first, second = flux.pivot([points, pd.DataFrame()], **KEYS, group_key=["f", "host"])
    first.loc[0, "n"] = 9
    expected = pd.DataFrame({"t": time, "host": ["b"], "n": pd.array([2], "Int64")})
    pd.testing.assert_frame_equal(second, expected, check_index_type=True)
    assert points["v"].tolist() == [1, 2]


def test_an_iterator_gives_many_tables_and_a_reader_one():
    points = pa.table({"t": [1], "f": ["a"], "v": [1]})
    assert pivot(iter([points, points])) == pivot(points.to_reader()) == [{"t": [1], "a": [1]}]
    with pytest.raises(pv.SpecError, match=re.escape('in tables[1], there is no column "v"')):
        pivot(table for table in [points, points.drop_columns("v")])


def test_no_rows_give_no_tables():
    assert pivot([]) == pivot(pa.table({"t": [1], "f": ["a"], "v": [1]})[:0]) == []


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        ({}, {"row_key": ["t", "f"]}, '"f" is in both'),
        ({}, {"column_key": []}, "column_key is empty"),
        ({}, {"group_key": ["gg"]}, 'no column "gg"'),
        ({"f": ["t"]}, {}, 'label "t" is also the name'),
        ({"v": [0.5]}, {}, 'label "null" has values of two types in column "v", int64 and float64'),
        ({"t": ["x"]}, {}, '"t" is int64 in one table and string in another'),
        ({"f": ["null"]}, {}, '(null) and ("null") both have the label "null"'),
    ],
)
def test_a_fault_is_named(second, options, message):
    first = {"t": [1], "f": [None], "v": [1]}
    with pytest.raises(pv.SpecError, match=re.escape(message)):
        pivot([pa.table(first), pa.table(first | second)], **options)


def model(tables):
    groups = {}
    for g, t, f, v in (row for table in tables for row in rows(table)):
        labels, cells = groups.setdefault(g, ({}, {}))
        labels[f] = cells.setdefault(t, {})[f] = v
    return [
        [("g", [g] * len(cells)), ("t", list(cells))]
        + [(f, [row.get(f) for row in cells.values()]) for f in labels]
        for g, (labels, cells) in groups.items()
    ]


@pytest.mark.parametrize(("points", "groups"), [(5, 2), (60, 8), (3000, 300), (140_000, 20)])
@pytest.mark.parametrize("in_runs", [False, True])
def test_random_series_equal_a_plain_model(points, groups, in_runs):
    rng = np.random.default_rng(points)
    tables = []
    for prefix, dtype in [("n", "int64"), ("s", "string"), ("n", "int64")]:
        size = points if not tables else min(points, 1000)
        g = rng.integers(0, groups, size)
        labels = [f"{prefix}{f}" for f in rng.integers(0, 1 + g % 9)]
        values = pa.array(rng.integers(0, 99, size), mask=rng.random(size) < 0.2).cast(dtype)
        times = rng.integers(0, 1 + points // groups, size)
        table = pa.table({"g": g, "t": times, "f": labels, "v": values})
        tables.append(
            table.sort_by([("g", "descending"), ("f", "ascending")]) if in_runs else table
        )
    assert [list(wide.items()) for wide in pivot(tables, group_key=["g"])] == model(tables)


TIMES = {
    "aligned": lambda rng: np.arange(90),
    "gaps": lambda rng: np.flatnonzero(rng.random(120) < 0.8),
    "staggered": lambda rng: np.arange(70) + rng.integers(-60, 60),
    "descending": lambda rng: -np.arange(rng.integers(1, 99)),
    "repeated": lambda rng: np.sort(rng.integers(0, 40, 80)),
    "shuffled": lambda rng: rng.permutation(90),
}


@pytest.mark.parametrize("times", TIMES)
@pytest.mark.parametrize("layout", ["string", "large_string", "string_view", "dictionary"])
def test_series_that_resume_in_later_tables_equal_a_plain_model(times, layout):
    rng = np.random.default_rng(len(times))
    # Side by side, some of these have the same bytes as others.
    names = ["", "a", "aa", "ab", "abab", "ba", "a name too long to be inlined"]

    def table(hosts):
        series = [(g, f) for g in hosts for f in rng.permutation(names)[:4]]
        g, f, t = zip(*((g, f, t) for g, f in series for t in TIMES[times](rng)), strict=True)
        g, f = (pa.array(key, pa.string()) for key in (g, f))
        g, f = (k.dictionary_encode() if layout == "dictionary" else k.cast(layout) for k in (g, f))
        v = pa.array(rng.integers(0, 999, len(t)), mask=rng.random(len(t)) < 0.1)
        return pa.table({"g": g, "t": t, "f": f, "v": v})[3:]

    tables = [table(names), table([None, *names[::-1]]), table(names[:2])]
    assert [list(wide.items()) for wide in pivot(tables, group_key=["g"])] == model(tables)


def test_many_groups_of_several_widths_keep_their_order():
    g, f, t = np.indices((50, 3, 4000)).reshape(3, -1)
    points = pa.table({"g": g, "t": t, "f": f, "v": g + f + t}).filter(f <= g % 3)
    for host, wide in zip(range(50), flux.pivot(points, **KEYS, group_key="g"), strict=True):
        times = np.arange(4000)
        cells = {str(field): host + field + times for field in range(host % 3 + 1)}
        assert wide == pa.table({"g": times * 0 + host, "t": times} | cells)


def test_a_wide_series_does_not_widen_a_long_one():
    long, wide = np.arange(400_000), np.arange(20_000)
    tables = [
        pa.table({"g": long * 0, "t": long, "f": long * 0, "v": long}),
        pa.table({"g": wide * 0 + 1, "t": wide * 0, "f": wide, "v": wide}),
    ]
    shapes = [table.shape for table in flux.pivot(tables, **KEYS, group_key="g")]
    assert shapes == [(400_000, 3), (1, 20_002)]
