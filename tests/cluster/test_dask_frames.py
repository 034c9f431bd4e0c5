"""Dask DataFrames as people have them, on Dask's local scheduler."""

import datetime as dt
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from cluster_helpers import FEW, MANY, assert_gives, both_routes, cut, from_parts, sales

import pivotry as pv
from conftest import assert_same, columns

LAST = pv.Spec("c", index="k", values="v", agg="last", sort=True)
static_too = pytest.mark.parametrize(
    "spec", [LAST, LAST.replace(on_columns=[5, 6, 7, 8, 9])], ids=["dynamic", "static"]
)

INDEX_TYPES = {
    "float": lambda n: (n - 9.5).where(n > 0),
    "nullable": lambda n: n.astype("Int32").where(n > 0),
    "category": lambda n: n.astype(pd.CategoricalDtype(range(MANY, 0, -1))).where(n > 0),
    "zoned": lambda n: pd.to_datetime(n, unit="h", utc=True).dt.tz_convert("Europe/Oslo"),
    "period": lambda n: pd.to_datetime(n, unit="D").dt.to_period("D"),
    "arrow": lambda n: n.astype("int64[pyarrow]"),
    "dates": lambda n: n.map(lambda days: dt.date(2000, 1, 1) + dt.timedelta(days)),
    "decimals": lambda n: n.map(lambda cents: Decimal(cents + 100_000) / 1),
    "objects": lambda n: n.map(str).astype(object),
}


@static_too
@pytest.mark.parametrize("convert", INDEX_TYPES.values(), ids=INDEX_TYPES)
def test_shuffled_index_keys_keep_their_type_and_order(spec, convert):
    frame = sales(MANY, 16_000)
    frame["k"] = convert(frame["k"].fillna("1").astype(int))
    parts = assert_gives(spec.transform(from_parts(cut(frame, 5))), spec.transform(frame))
    assert all(map(len, parts))


@both_routes
@static_too
def test_categories_that_dask_does_not_know_are_matched_by_value(keys, spec):
    frame = sales(keys)
    source = from_parts(cut(frame)).astype({"k": "category", "c": "category", "v": "category"})
    wide = spec.transform(source)
    assert wide["k"].cat.known == (spec.on_columns is None)
    assert_same(wide.compute(), spec.transform(source.compute()))


@both_routes
@static_too
@pytest.mark.parametrize("name", ["k", "v"])
def test_a_partition_of_only_none_takes_the_type_of_the_others(keys, spec, name):
    frame = sales(keys).assign(v=lambda frame: frame["s"]).astype({name: object})
    frame.loc[:999, name] = None
    parts = [frame[:1000], frame[1000:], frame[:1000]]
    assert_gives(spec.transform(from_parts(parts)), spec.transform(pd.concat(parts)))


@static_too
def test_integers_that_became_floats_in_one_partition_are_integers(spec):
    whole = pd.DataFrame({"k": [1], "c": [5], "v": [2**53 + 1]})
    gaps = pd.DataFrame({"v": [np.nan, 3.0], "c": [5, 5], "k": [2, 3]})
    wide = spec.transform(from_parts([gaps, whole], meta=whole[:0]))
    assert columns(wide.compute())["5"] == [2**53 + 1, None, 3]


@pytest.mark.parametrize("call", [LAST.transform, lambda data: pv.unpivot(data, "v")])
def test_a_partition_that_contradicts_the_meta_is_refused(call):
    whole = pd.DataFrame({"k": [1], "c": [5], "v": [1]})
    with pytest.raises(pv.SpecError, match=r'"v" is float64 in a partition.*int64.*meta'):
        call(from_parts([whole, whole.assign(v=0.5)])).compute()


@static_too
@pytest.mark.parametrize("index", ["k", []], ids=["index", "no index"])
@pytest.mark.parametrize("count", [1, 3])
def test_partitions_without_rows_give_the_result_of_no_rows(spec, index, count):
    spec, empty = spec.replace(index=index), sales(FEW)[:0]
    assert_gives(spec.transform(from_parts([empty] * count)), spec.transform(empty))


def test_an_index_and_labels_that_are_not_text_count_as_in_pandas():
    frame = pd.DataFrame({"c": [1, 2, 1], 2020: [4, 5, 6], "x": 0}, pd.Index([7, 7, 8], name="k"))
    source = dd.from_pandas(frame, 2)
    for call in (
        lambda data: pv.pivot(data, "c", index="k", values=2020),
        lambda data: pv.unpivot(data, 2020, index="k"),
        lambda data: pv.pivot(data.astype("int64[pyarrow]"), "c", index="x", agg="mean"),
    ):
        assert_gives(call(source), call(frame))


def test_only_the_columns_used_are_read_from_parquet(tmp_path, monkeypatch):
    sales(FEW).to_parquet(tmp_path / "0.parquet")
    source, read = dd.read_parquet(tmp_path), []
    engine = source.expr.engine
    original = engine.read_partition

    def spy(fs, pieces, columns, *arguments, **options):
        read.append(sorted(columns))
        return original(fs, pieces, columns, *arguments, **options)

    monkeypatch.setattr(engine, "read_partition", spy)
    LAST.transform(source).compute()
    LAST.fit(source)
    pv.unpivot(source, "f", index="g").compute()
    assert read == [["c", "k", "v"], ["c"], ["f", "g"]]


@pytest.mark.parametrize("output", ["arrow", "pandas", "polars", "stream"])
def test_another_output_is_collected(output):
    frame = sales(MANY)
    for call in LAST.replace(sort=False).transform, lambda data, **o: pv.unpivot(data, "v", **o):
        actual, expected = (call(data, output=output) for data in (from_parts(cut(frame)), frame))
        assert type(actual) is type(expected)
        assert_same(actual, expected)


def test_sparse_output_is_collected_and_has_no_column_limit():
    frame, options = sales(FEW), {"output": "sparse", "limits": pv.Limits(columns=2)}
    actual, expected = (LAST.transform(data, **options) for data in (from_parts(cut(frame)), frame))
    assert (actual.matrix != expected.matrix).nnz == 0
    assert actual.columns == expected.columns
    assert_same(actual.rows, expected.rows)


def never(part):
    raise AssertionError("a partition was read")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: pv.pivot(data, "cc", agg="len"), 'Did you mean "c"'),
        (lambda data: pv.pivot(data, "c", values="s", agg="sum"), '"s"'),
        (lambda data: pv.pivot(data, "c", agg="len", fill=0, output="sparse"), "fill"),
        (lambda data: pv.Spec("c", values="s", agg="sum").fit(data), '"s"'),
        (lambda data: pv.unpivot(data, ["v", "s"]), "dtypes="),
    ],
)
def test_a_wrong_call_is_refused_before_anything_is_read(call, message):
    with pytest.raises(pv.SpecError, match=message):
        call(from_parts([sales(FEW)], read=never))


def test_a_spec_is_checked_against_the_meta():
    source = from_parts([sales(FEW)], read=never)
    assert LAST.validate(source) == []
    assert LAST.replace(on_columns=[1]).schema(source).names == ["k", "1"]


@pytest.mark.parametrize(
    "options",
    [
        {"on": ["a_1", "b_1"], "variable_name": [".value", "n"], "sep": "_"},
        {"on": {"x": ["a_1", "t"], "y": ["b_1", "none"]}, "value_name": ["n", "text"]},
        {"on": ["a_1", "t"], "index": "kind", "dtypes": {"value": pa.string()}},
        {"on": ["kind", "sort"], "index": []},
        {"on": ["none", "o"], "index": "o2"},
    ],
    ids=["fields", "several values", "dtypes", "categories", "objects"],
)
def test_an_unpivot_has_its_meta_in_every_partition(options):
    frame = pd.DataFrame({"a_1": [1, 2, 3], "b_1": [0.5, None, 1.5], "t": ["x", None, "z"]})
    frame["none"] = pd.Series([None] * 3, dtype="str")
    frame["kind"] = frame["sort"] = pd.Categorical(["p", "q", "p"])
    frame["o"] = frame["o2"] = pd.Series([None, "u", "w"], dtype=object)
    long = pv.unpivot(from_parts([frame[:1], frame[:0], frame[1:]]), order="rows", **options)
    assert_gives(long, pv.unpivot(frame, order="rows", **options))


@both_routes
@static_too
def test_a_result_is_a_dask_dataframe_like_any_other(keys, spec):
    frame = sales(keys)
    wide, expected = spec.transform(from_parts(cut(frame))), spec.transform(frame)
    assert len(wide) == len(expected)
    assert_same(wide.head(3), expected.head(3))
    assert wide["7"].sum().compute() == expected["7"].sum()
    assert_same(wide[wide["7"] > 50][["k"]].compute(), expected[expected["7"] > 50][["k"]])
    again = pv.pivot(pv.unpivot(wide, index="k"), "variable", index="k", sort=True)
    assert_same(again.compute(), expected)
