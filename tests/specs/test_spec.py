"""`Spec` as a value, and `fit`, `schema` and `describe`."""

import copy
import datetime as dt
import pickle
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest

import pivotry as pv
from conftest import columns

OPTIONS = {
    "on": "year",
    "index": ["shop", pv.expr("upper(area) AS area")],
    "values": "sold",
    "agg": ["sum", "len"],
    "on_columns": {"old": pv.expr("year < 2020"), "new": 2025},
    "unlisted": "other",
    "fill": 0,
    "sort": True,
    "names": "{agg}:{label}",
    "totals": "rows",
    "subtotals": True,
    "normalize": "all",
    "extra_names": {"Total": "All"},
    "portable": True,
}
TRAIN = {"user": [1, 1, 2, 2], "page": ["home", "cart", "home", None], "time": [1, 2, 3, 4]}
LATER = {"time": [5, 6], "page": ["new", "home"], "user": [3, 3], "added": [0, 1]}


def shout(key, measure):
    return str(key[0]).upper()


def test_options_show_as_they_were_given():
    spec = pv.Spec(**OPTIONS)
    assert {name: getattr(spec, name) for name in OPTIONS} == OPTIONS
    assert eval(repr(spec), vars(pv).copy()) == spec
    changes = {"on": ["year"], "index": 2020, "agg": {"price": "sum(paid)/sum(sold)"}}
    assert {name: getattr(spec.replace(**changes), name) for name in changes} == changes


def test_options_that_were_left_out_show_their_defaults():
    shown = {name: getattr(pv.Spec(), name) for name in OPTIONS}
    flags = {"totals": False, "subtotals": False, "portable": False}
    assert shown == dict.fromkeys(OPTIONS) | flags | {"sort": "columns"}


@pytest.mark.parametrize("option", ["limits", "progress", "output", "idnex"])
def test_a_spec_takes_no_other_option(option):
    with pytest.raises(TypeError, match=option):
        pv.Spec("c", **{option: None})


def test_nothing_changes_a_spec():
    keys = [1]
    spec = pv.Spec("c", on_columns=keys)
    keys.append(2)
    spec.on_columns.append(3)
    spec.replace(on_columns=[4])
    for name in ["on_columns", "extra", "anything"]:
        with pytest.raises(AttributeError):
            setattr(spec, name, [5])
    assert spec.on_columns == [1]


@pytest.mark.parametrize("options", [OPTIONS, {"names": shout}, {"on_columns": [float("nan")]}])
def test_a_spec_equals_its_copies(options):
    spec = pv.Spec(**options)
    for same in pv.Spec(**options), pickle.loads(pickle.dumps(spec)), copy.deepcopy(spec):
        assert same == spec
        assert hash(same) == hash(spec)
        assert repr(same) == repr(spec)


def test_specs_are_equal_by_meaning_and_exact_type():
    assert pv.Spec("c", index="k", agg="sum") == pv.Spec(["c"], index=("k",), agg=["sum"])
    assert pv.Spec(pv.expr("a+1 as b")) == pv.Spec(pv.expr("a + 1 AS b"))
    different = [pv.Spec(on_columns=[key]) for key in [1, 1.0, True, "1", Decimal(1)]]
    different += [pv.Spec(**{name: value}) for name, value in OPTIONS.items()]
    different += [pv.Spec(), pv.Spec(index=[]), pv.Spec(names=shout), pv.Spec(names=print)]
    assert len(set(different)) == len(different)


def test_changing_on_clears_the_listed_keys():
    spec = pv.Spec("year", on_columns=[2000])
    assert spec.replace(on="month").on_columns is None
    assert spec.replace(on="month", on_columns=[1]).on_columns == [1]
    assert spec.replace(on=["year"], agg="sum").on_columns == [2000]


def test_a_long_list_of_keys_is_cut_short_in_the_repr():
    assert repr(pv.Spec(on_columns=range(1000))).endswith("18, 19, ... 980 more])")


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"on_columns": [2000, 2011, 2012, 2013, 2014]}, " into 2000, 2011, 2012 and 2 more"),
        ({"on_columns": [2000, 2011, 2012]}, " into 2000, 2011, 2012"),
        ({"on_columns": {"old": pv.expr("YEAR < 9"), "new": 9}}, " into old, new"),
        ({"on_columns": []}, ""),
        ({}, ""),
    ],
)
def test_describe_shows_keys_only_when_it_may(options, text):
    spec = pv.Spec("YEAR", **options)
    assert spec.describe() == f'Pivot "YEAR"{text}'
    assert spec.describe(values=False) == 'Pivot "YEAR"'


def test_column_names_need_no_data():
    spec = pv.Spec("c", values="v", agg=["sum", "max"], on_columns=[1], unlisted="other")
    assert spec.column_names == ["sum_1", "sum_other", "max_1", "max_other"]
    assert spec.replace(on_columns=None).column_names is None
    assert spec.replace(values=None, index="k").column_names is None


def test_fit_spells_out_what_the_data_decided(kind):
    fitted = pv.Spec("page", index="user", agg="sum").fit(kind(TRAIN))
    assert (fitted.on_columns, fitted.values) == (["cart", "home", None], ["time"])
    assert pv.Spec("page", values="time").fit(kind(TRAIN)).index == ["user"]
    assert fitted.column_names == ["cart", "home", "null"]


def test_a_fitted_spec_loses_no_row_unnoticed(kind):
    spec = pv.Spec("page", values="time", agg="sum")
    with pytest.raises(pv.UnlistedValueError, match="new"):
        spec.fit(kind(TRAIN)).transform(kind(LATER))
    result = spec.replace(unlisted="other").fit(kind(TRAIN)).transform(kind(LATER))
    assert columns(result) == {
        "user": [3],
        "cart": [None],
        "home": [6],
        "null": [None],
        "other": [5],
    }


def test_fit_keeps_the_top_keys_in_rank_order():
    spec = pv.Spec(pv.top("page", 2, by="max(time)"), index="user", agg="len")
    fitted = spec.fit(pa.table(TRAIN))
    assert (fitted.on, fitted.on_columns, fitted.unlisted) == ("page", [None, "home"], "other")
    assert fitted.transform(pa.table(TRAIN)) == spec.transform(pa.table(TRAIN))


def test_fit_keeps_listed_keys_and_the_order_of_categories():
    assert pv.Spec("page", agg="len", on_columns=["z"]).fit(pa.table(TRAIN)).on_columns == ["z"]
    frame = pd.DataFrame({"size": pd.Categorical(["L", "S"], categories=["S", "M", "L"])})
    assert pv.Spec("size", agg="len").fit(frame).on_columns == ["S", "L"]


@pytest.mark.parametrize(
    ("options", "data", "error"),
    [
        ({"values": "page", "agg": "sum"}, pa.table(TRAIN), pv.SpecError),
        ({"agg": "len"}, pa.table(TRAIN)[:0], pv.SpecError),
        ({"agg": "len"}, pa.table({"k": [1], "page": ["k"]}), pv.SpecError),
        ({"values": "time", "agg": ["min", "max"]}, pa.table(TRAIN), pv.LimitError),
    ],
)
def test_fit_makes_no_spec_that_cannot_run(options, data, error):
    with pytest.raises(error):
        pv.Spec("page", **options).fit(data, limits=pv.Limits(columns=5))


def ticks(data_type):
    return pa.array([1, 86_000, None, 1], pa.int32() if data_type.bit_width == 32 else None).view(
        data_type
    )


NUMBERS = pa.array([1, 20, None, 1])
TEXTS = pa.array(["p", "", None, "p"])
PLAIN_COLUMNS = [
    pa.nulls(4),
    pa.array([True, False, None, True]),
    *(NUMBERS.cast(name) for name in ["int8", "int64", "uint16", "uint64", "float16"]),
    *(pa.array([0.1, -0.0, None, float("nan")], name) for name in ["float32", "float64"]),
    pa.array([-2.5, 16777216.0, 1e-30, float("inf")], "float32"),
    *(
        pa.array([Decimal("1.50"), Decimal(-2), None, Decimal(0)], decimal(9, 2))
        for decimal in [pa.decimal32, pa.decimal64, pa.decimal128, pa.decimal256]
    ),
    *(TEXTS.cast(name) for name in ["string", "large_string", "string_view", "binary"]),
    pa.array([b"\x00\xff", b"ab", None, b"ab"], pa.binary(2)),
    TEXTS.dictionary_encode(),
    pa.RunEndEncodedArray.from_arrays([1, 4], ["p", "q"]),
    pa.array([dt.date(1, 1, 1), dt.date(2020, 1, 2), None, dt.date(9999, 12, 31)], pa.date64()),
    *map(ticks, [pa.date32(), pa.time32("s"), pa.time64("ns"), pa.duration("ms")]),
    *map(ticks, [pa.timestamp("s"), pa.timestamp("ns", "Asia/Kolkata")]),
    pa.array([(1, 2, 3), (0, 0, 0), None, (1, 2, 3)], pa.month_day_nano_interval()),
]
NESTED_COLUMNS = [pa.array([[1], [], None, [1]]), pa.array([{"a": 1}, {"a": 2}, None, {"a": 1}])]
AGGREGATES = "len count n_unique sum mean min max median var std first last any all list".split()  # noqa: SIM905


@pytest.mark.parametrize("keys", PLAIN_COLUMNS, ids=lambda column: str(column.type))
def test_a_fitted_and_saved_spec_gives_the_dynamic_result_for_every_key_type(keys):
    table = pa.table({"k": [1, 1, 2, 3], "c": keys})
    spec = pv.Spec("c", agg="len")
    fitted = pv.Spec.from_json(spec.fit(table).to_json())
    assert fitted.transform(table) == spec.transform(table)
    assert fitted.replace(on_columns=fitted.on_columns).transform(table) == spec.transform(table)
    assert fitted.column_names == spec.transform(table).column_names[1:]


@pytest.mark.parametrize(
    "values", PLAIN_COLUMNS + NESTED_COLUMNS, ids=lambda column: str(column.type)
)
def test_schema_is_that_of_the_result_for_every_aggregate_and_type(values):
    table = pa.table({"k": values, "row": [1, 2, 3, 4], "c": ["x", "y", "x", "z"], "v": values})
    reports = [{}, {"totals": True, "subtotals": True}, {"normalize": "index"}, {"fill": 1}]
    valid = 0
    for agg in [None, *AGGREGATES]:
        for report in reports:
            spec = pv.Spec("c", values="v", agg=agg, on_columns=["x", "absent"], **report)
            schema = spec.schema(table.schema)
            assert (schema is None) == bool(spec.validate(table.schema))
            if schema is not None:
                valid += 1
                for data in table, table[:0]:
                    result = spec.transform(data)
                    result.validate(full=True)
                    assert result.schema.equals(schema, check_metadata=True), (agg, report)
    assert valid > len(reports)


def test_a_dynamic_spec_has_no_schema():
    assert pv.Spec("page", agg="len").schema(pa.table(TRAIN).schema) is None


@pytest.mark.parametrize(
    ("column", "key", "name"),
    [
        (pa.array([2005]), 2005.0, "2005"),
        (pa.array([1.0]), 1, "1.0"),
        (pa.array([1]).cast(pa.decimal128(21, 2)), 1, "1.00"),
        (pa.array([0], pa.timestamp("s")), "1970-01-01", "1970-01-01 00:00:00"),
    ],
)
def test_a_fitted_spec_names_listed_keys_as_its_result_does(column, key, name):
    table = pa.table({"c": column})
    fitted = pv.Spec("c", on_columns=[pv.expr("true AS every"), key], agg="len").fit(table)
    assert fitted.column_names == fitted.transform(table).column_names == ["every", name]


def test_labels_that_are_not_text_show_as_they_were_given():
    spec = pv.Spec(2020, index=[1, ("a", "b")], values=0.5)
    assert (spec.on, spec.index, spec.values) == (2020, [1, ("a", "b")], 0.5)


def test_a_fit_for_sparse_output_may_have_any_number_of_keys():
    table, narrow = pa.table({"c": ["x", "y", "z"]}), pv.Limits(columns=2)
    with pytest.raises(pv.LimitError):
        pv.Spec("c", agg="len").fit(table, limits=narrow, output="arrow")
    fitted = pv.Spec("c", agg="len").fit(table, limits=narrow, output="sparse")
    assert fitted.transform(table, limits=narrow, output="sparse").columns == ["x", "y", "z"]


def test_a_top_in_a_list_is_gone_after_fit():
    assert pv.Spec([pv.top("c", 1)], agg="len").fit(pa.table({"c": ["x"]})).on == "c"


@pytest.mark.parametrize("dtypes", [None, pd.ArrowDtype])
def test_a_spec_fitted_on_nan_keys_runs_on_its_own_data(dtypes):
    frame = pa.table({"c": [1.5, float("nan")]}).to_pandas(types_mapper=dtypes)
    spec = pv.Spec("c", agg="len")
    assert spec.fit(frame).transform(frame).equals(spec.transform(frame))


def test_normalize_may_be_switched_off_as_totals_are():
    assert pv.Spec(normalize=False, totals=False) == pv.Spec()


@pytest.mark.parametrize(("dtype", "ticks"), [(pa.date32(), 10**7), (pa.duration("s"), 10**15)])
def test_a_time_beyond_pythons_range_has_a_repr(dtype, ticks):
    far, shown = pa.scalar(ticks, dtype), f"<{dtype}: {ticks}>"
    assert f"[{shown}, 1]" in repr(pv.Spec("c", on_columns=[far, 1]))
    assert f"{{'x': ({shown}, 1)}}" in repr(pv.Spec(["c", "d"], on_columns={"x": (far, 1)}))
    assert f"{shown}, ... 10 more]" in repr(pv.Spec("c", on_columns=[far] * 30))
