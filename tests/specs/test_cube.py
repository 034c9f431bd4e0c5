"""Legend Cube pivot nodes, and the portable rules that come with them."""

import datetime as dt
import json

import pyarrow as pa
import pytest

import pivotry as pv

NODE = {
    "kind": "pivot",
    "id": "pivot101",
    "inputs": ["source1"],
    "rows": ["COUNTRY"],
    "column": "YEAR",
    "values": [{"kind": "integer", "value": "2000"}],
    "aggregation": {"column": "AMOUNT", "function": "Sum"},
}
TABLE = pa.table(
    {"COUNTRY": ["a", "a", "a", "b"], "YEAR": [2000, 2000, 2000, 1999], "AMOUNT": [2, 2, None, 9]}
)


def load(**changes):
    return pv.Spec.from_cube(json.dumps(NODE | changes))


def test_a_node_is_a_portable_spec_that_drops_unlisted_rows():
    spec = load()
    assert (spec.on, spec.index, spec.values, spec.agg) == ("YEAR", ["COUNTRY"], ["AMOUNT"], "sum")
    assert (spec.on_columns, spec.unlisted, spec.portable) == ([2000], "drop", True)
    assert spec.extra == {"id": "pivot101", "inputs": ["source1"]}
    with pytest.raises(TypeError):
        spec.extra["id"] = "other"


@pytest.mark.parametrize(
    ("function", "cell"),
    {"Count": 2, "DistinctCount": 1, "Sum": 4, "Average": 2.0, "Min": 2, "Max": 2}.items(),
)
def test_each_function_aggregates(function, cell):
    spec = load(aggregation={"column": "AMOUNT", "function": function})
    assert spec.transform(TABLE).to_pylist() == [{"COUNTRY": "a", "2000": cell}]


@pytest.mark.parametrize("aggregation", [None, {}, {"function": "CountRows"}])
def test_rows_are_counted_by_default(aggregation):
    assert load(aggregation=aggregation).transform(TABLE)["2000"].to_pylist() == [3]


ALL_KINDS = [
    {"kind": "string", "value": "2000"},
    {"kind": "integer", "value": "-9007199254740993"},
    {"kind": "strictDate", "value": "2020-01-02"},
    {"kind": "boolean", "value": False},
]


def test_each_kind_of_value_has_its_type():
    assert load(values=ALL_KINDS).on_columns == ["2000", -(2**53) - 1, dt.date(2020, 1, 2), False]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"values": ALL_KINDS},
        {"rows": [], "column": "", "values": [], "aggregation": {"function": "CountRows"}},
        {"aggregation": {"column": "AMOUNT", "function": "DistinctValue"}},
        {"aggregation": {"function": "Sum"}},
        {"position": {"x": 1.5}, "version": 7, "index": "theirs"},
        {"aggregation": NODE["aggregation"] | {"format": "0.0"}},
        {"values": [ALL_KINDS[0] | {"colour": "red"}, ALL_KINDS[1]]},
    ],
    ids=str,
)
def test_a_node_is_written_back_whole_even_by_way_of_our_own_format(changes):
    spec = load(**changes)
    for same in spec, pv.Spec.from_json(spec.to_json()):
        assert json.loads(same.to_cube()) == NODE | changes


def test_picking_another_column_clears_the_values_and_keeps_the_rest():
    node = json.loads(load().replace(on="MONTH").to_cube())
    assert node == NODE | {"column": "MONTH", "values": []}


def test_fit_lists_the_keys_of_a_node_that_has_none():
    assert load(values=[]).fit(TABLE) == load().replace(on_columns=[1999, 2000])


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"column": ""}, "no column is picked"),
        ({"values": []}, "at least one key"),
        ({"aggregation": {"column": "AMOUNT", "function": "DistinctValue"}}, "DistinctValue"),
        ({"aggregation": {"function": "Sum"}}, "no column to take cells from"),
        ({"aggregation": {"column": "YEAR", "function": "Max"}}, '"YEAR" is also in on'),
        ({"aggregation": {"column": "COUNTRY", "function": "Max"}}, '"COUNTRY" is also in index'),
    ],
)
def test_an_unfinished_node_loads_but_does_not_validate(changes, problem):
    [message] = load(**changes).validate(TABLE.schema)
    assert problem in message


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kind": "filter"}, 'node.kind: expected "pivot"'),
        ({"rows": "COUNTRY"}, "node.rows: expected a list"),
        ({"values": [{"kind": "float", "value": 1.5}]}, r"node.values\[0\].kind"),
        ({"values": [{"kind": "integer", "value": 2000}]}, "a string with a whole number"),
        ({"values": [{"kind": "boolean", "value": "true"}]}, "true or false"),
        ({"values": [{"kind": "strictDate", "value": "2020-1-2"}]}, "a date such as"),
        ({"aggregation": {"function": "Median"}}, "node.aggregation.function"),
    ],
)
def test_a_bad_node_says_where_it_is_wrong(changes, message):
    with pytest.raises(pv.SpecError, match=message):
        load(**changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"on": ["YEAR", "MONTH"]},
        {"on": pv.expr("YEAR + 1")},
        {"on": pv.top("YEAR", 3)},
        {"index": None},
        {"values": None},
        {"values": ["AMOUNT", "TAX"]},
        {"agg": None},
        {"agg": "median"},
        {"agg": ["sum", "max"]},
        {"on_columns": [1.5]},
        {"on_columns": [None]},
        {"on_columns": {"label": 2000}},
        {"on_columns": [pv.expr("YEAR > 1")]},
        {"unlisted": "other"},
        {"portable": False},
        {"fill": 0},
        {"sort": "rows"},
        {"names": "y{label}"},
        {"totals": True},
        {"subtotals": True},
        {"normalize": "all"},
    ],
    ids=str,
)
def test_what_a_node_cannot_express_is_refused(changes):
    with pytest.raises(pv.SpecError, match="a Cube node cannot express"):
        load().replace(**changes).to_cube()


TEXT = pa.schema({"Key": pa.string(), "c": pa.string()})
PORTABLE = pv.Spec("c", index="Key", agg="len", portable=True)


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ([str(n) for n in range(101)], "at most 100 keys, not 101"),
        (["a", "A"], "equal but for case"),
        (["straße", "STRASSE"], "equal but for case"),
        (["ﬁ", "FI"], "equal but for case"),
        (["\u00e9", "e\u0301"], "equal but for case"),
        ([""], "is empty"),
        (["a "], "white space"),
        (["é" * 129], "longer than 128"),
        *(([f"a{character}b"], "contains the character") for character in '"\\\n\x7f'),
    ],
)
def test_portable_keys_must_suit_a_case_blind_database(keys, problem):
    spec = PORTABLE.replace(on_columns=keys)
    [message] = spec.validate(TEXT)
    assert problem in message
    assert spec.replace(portable=False).validate(TEXT) == []
    with pytest.raises(pv.SpecError, match=problem):
        PORTABLE.transform(pa.table({"Key": keys, "c": keys}))


@pytest.mark.parametrize(
    ("keys", "names"),
    [
        ([str(n) for n in range(100)], [str(n) for n in range(100)]),
        (["é" * 128], ["é" * 128]),
        (["KEY", "x"], ["KEY_2", "x"]),
        (["key_2", "KEY"], ["key_2", "KEY_3"]),
        (["Key", "key_2"], ["Key_2", "key_2_2"]),
        ({"n": "a", "N": "b", "ｎ": "c"}, ["n", "N_2", "ｎ_3"]),
    ],
)
def test_a_portable_name_that_is_taken_gets_a_number(keys, names):
    spec = PORTABLE.replace(on_columns=keys)
    assert spec.column_names == spec.schema(TEXT).names[1:] == names
