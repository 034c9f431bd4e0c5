"""`Spec.validate`, and the same problems as errors from a run."""

import re

import pandas as pd
import pyarrow as pa
import pytest

import pivotry as pv

SCHEMA = pa.schema(
    {
        "country": pa.string(),
        "year": pa.int16(),
        "amount": pa.int64(),
        "note": pa.string(),
        "tags": pa.list_(pa.string()),
    }
)
GOOD = pv.Spec("year", index="country", values="amount", agg="sum", on_columns=[2000, 2001])
OLD = {"old": pv.expr("year < 2000")}

PROBLEMS = {
    "index twice, and absent": (
        {"index": ["country", "country", "contry"], "on": "nope"},
        ['index: "country" is given twice', 'index: .*"contry". Did you mean "country"'],
    ),
    "on not picked": ({"on": None, "agg": "nope"}, ["on: no column is picked"]),
    "on not picked for a key": ({"on": None, "on_columns": {**OLD, "y": 1}}, ["on: no column"]),
    "on absent, nested, in the index": (
        {"on": ["yaer", "tags", "country"], "on_columns": []},
        ['"yaer"', '"tags" .* list<string>', '"country" is also in the index'],
    ),
    "on twice": ({"on": ["year", "year"]}, ['on: "year" is given twice']),
    "no keys": ({"on_columns": [], "agg": "nope"}, ["at least one key"]),
    "keys of another type, and twice": (
        {"on_columns": ["x", 2000.5, 70000, True, 2000, 2000.0], "values": "nope"},
        ['"year" .* key .x.', "key 2000.5", "key 70000", "key true", "2000 is given twice"],
    ),
    "null twice": ({"on_columns": [None, None]}, ["null is given twice"]),
    "a key of two parts": ({"on_columns": [(1, 2)]}, [r"\(1, 2\) must have one value for each"]),
    "a key twice, and a taken name": (
        {"on_columns": {"a": 1, "b": 1, "country": 2}},
        ["1 is given twice", 'would be named "country"'],
    ),
    "bad predicates": (
        {"on_columns": {"p": pv.expr("note"), "q": pv.expr("yaer > 1")}},
        ['in "p"', 'in "q": .*"yaer"'],
    ),
    "top with listed keys": ({"on": pv.top("year", 2), "on_columns": [1]}, ["pv.top chooses"]),
    "measures": (
        {"values": ["note", "amont"], "agg": "sum"},
        ['values: .*"amont". Did you mean "amount"', "note.* cannot be computed.*values="],
    ),
    "an absent column, once": ({"values": "amont", "agg": ["min", "max"]}, ['values: .*"amont"']),
    "an unknown aggregate of an absent column": (
        {"values": "amont", "agg": "total"},
        ['agg: .*"total"', 'values: .*"amont"'],
    ),
    "an unknown aggregate of nothing": ({"values": [], "agg": "total"}, ["no column", '"total"']),
    "an unknown aggregate, once": ({"values": ["amount", "note"], "agg": "total"}, ['"total"']),
    "len of an absent column": ({"values": "amont", "agg": "len"}, ['"amont"']),
    "index and values left out": ({"index": None, "values": None}, ["both left out"]),
    "no values": ({"values": []}, ["no column to take cells from"]),
    "no aggregates": ({"agg": []}, ["agg: it is empty"]),
    "values twice": ({"values": ["amount", "amount"]}, ['values: "amount" is given twice']),
    "agg twice": ({"agg": ["sum", "sum"]}, ['agg: "sum" is given twice']),
    "absent values beside a dict": ({"values": "amont", "agg": {"n": "count(*)"}}, ['"amont"']),
    "calculated values beside a dict": (
        {"values": pv.expr("-amount AS amount"), "agg": {"s": "sum(amount)"}},
        ["cannot see .*AS amount"],
    ),
    "a dict as pandas has it": ({"values": None, "agg": {"amount": "sum"}}, [r"sum\(amount\)"]),
    "an aggregate as pandas calls it": ({"agg": "nunique"}, ['Did you mean "n_unique"']),
    "SQL as a plain string": ({"values": "abs(amount)"}, [r'pv.expr\("abs\(amount\)"\)']),
    "no aggregate in a dict": ({"values": None, "agg": {"a": "amount + 1"}}, ["no aggregate"]),
    "a fill that does not fit": ({"fill": 0.5}, ["fill: .*int64, which cannot hold 0.5"]),
    "text as the fill of numbers": ({"fill": "0"}, ['cannot hold "0"']),
    "a fill that would be rounded": (
        {"values": pv.expr("amount::FLOAT"), "agg": "max", "fill": 0.1},
        ["float32, which cannot hold 0.1"],
    ),
    "a list as the fill of numbers": ({"fill": [1]}, [r"cannot hold \[1\]"]),
    "totals of single values": ({"agg": None, "totals": "rows"}, ["totals: .*without an agg"]),
    "subtotals of lists": ({"agg": "list", "subtotals": True}, ["subtotals: .*list"]),
    "top of joined text": (
        {"on": pv.top("year", 1), "values": None, "agg": {"s": "string_agg(note)"}},
        ["pv.top: .*string_agg"],
    ),
    "top by no aggregate": ({"on": pv.top("year", 1, by="amount")}, ["pv.top, by"]),
    "shares of means": ({"agg": ["sum", "mean"], "normalize": "all"}, ['normalize: "mean"']),
    "shares of distinct counts": ({"agg": "n_unique", "normalize": "all"}, ["normalize"]),
    "shares of a ratio": (
        {"values": None, "agg": {"r": "sum(amount) / count(*)"}, "normalize": "index"},
        ['normalize: "r"'],
    ),
}


@pytest.mark.parametrize(("changes", "patterns"), PROBLEMS.values(), ids=PROBLEMS)
def test_every_problem_of_the_first_failing_part_is_reported(changes, patterns):
    spec = GOOD.replace(**changes)
    messages = spec.validate(SCHEMA)
    assert len(messages) == len(patterns), messages
    assert all(map(re.search, patterns, messages)), messages
    assert spec.schema(SCHEMA) is None
    with pytest.raises(pv.SpecError) as error:
        spec.transform(SCHEMA.empty_table())
    assert str(error.value) == "\n".join(messages)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"on": None, "on_columns": OLD},
        {"on_columns": None},
        {"index": []},
        {"index": "tags"},
        {"values": "year"},
        {"index": "note", "on": pv.expr("length(note)")},
        {"agg": "mean", "fill": 0.5},
        {"normalize": "all", "fill": 0.5},
    ],
    ids=str,
)
def test_a_valid_spec_has_no_problems(changes):
    assert GOOD.replace(**changes).validate(SCHEMA) == []


def test_an_empty_spec_asks_for_on():
    assert pv.Spec().validate(SCHEMA) == GOOD.replace(on=None).validate(SCHEMA) != []


def test_a_table_stands_for_its_schema():
    frame = pd.DataFrame({"country": ["a"], "year": [2000], "amount": [1], "z": [object()]})
    assert GOOD.validate(frame) == []
    assert GOOD.schema(frame).names == ["country", "2000", "2001"]
    assert 'Did you mean "z"' in GOOD.replace(values="zz").validate(frame)[0]


@pytest.mark.parametrize("options", [{"values": "v"}, {"index": []}, {"agg": "len"}])
def test_two_input_columns_of_one_name_cannot_be_used(options):
    table = pa.table([["x"], [1], [2]], names=["c", "v", "v"])
    with pytest.raises(pv.SpecError, match=r'^\w+: the input has several columns named "v".*$'):
        pv.pivot(table, "c", **options)
    assert pv.pivot(table, "c", index=[], agg="len").to_pydict() == {"x": [1]}


def test_an_error_shows_the_first_few_of_many_problems():
    spec = GOOD.replace(on_columns=[f"key {n}" for n in range(50)])
    assert len(spec.validate(SCHEMA)) == 50
    with pytest.raises(pv.SpecError, match=r"and 40 more problems$"):
        spec.transform(SCHEMA.empty_table())
