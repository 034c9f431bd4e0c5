"""The saved JSON format. The files in `saved/` must open in every release: never edit them."""

import datetime as dt
import json
import pickle
import random
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

import pivotry as pv

SAVED = Path(__file__).parent / "saved"

KEYS = [
    None,
    True,
    2005,
    -(2**53) - 1,
    2**64 - 1,
    1.0,
    -0.0,
    1e-5,
    float("nan"),
    float("-inf"),
    Decimal("1.50"),
    "2005",
    'é "\\\0😀',
    b"\x00\xff",
    dt.date(2020, 1, 2),
    pa.scalar(-(2**31), pa.date32()),
    dt.time(3, 4, 5, 6),
    pa.scalar(1, pa.time64("ns")),
    dt.datetime(1, 1, 1),
    pd.Timestamp("2020-01-02 03:04:05.000000006", tz="Europe/Paris"),
    dt.timedelta(days=-1),
    pd.Timedelta(1),
    pa.MonthDayNano([1, -2, 3]),
]
SAMPLES = {
    "v1_keys.json": pv.Spec("c", on_columns=KEYS),
    "v1_options.json": pv.Spec(
        ["year", pv.expr("quarter(day) AS q")],
        index=["shop", "order no."],
        values=["sold"],
        agg=["sum", "len"],
        on_columns={"first": (2024, 1), "late": pv.expr("day >= DATE '2025-07-01'")},
        unlisted="other",
        fill=0.0,
        sort=True,
        names="{agg}:{label}",
        totals="columns",
        subtotals=True,
        normalize="index",
        extra_names={"other": "Rest", "Total": "All", "level": "depth"},
        portable=True,
    ),
    "v1_top.json": pv.Spec(
        pv.top("dest", 5, by="sum(distance)"),
        index=[],
        agg={"speed": "sum(distance) / sum(hours)", "late": "count(*) FILTER (WHERE delay > 15)"},
    ),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_version_1_file_opens_and_is_written_the_same(name):
    document = (SAVED / name).read_bytes()
    assert pv.Spec.from_json(document) == SAMPLES[name]
    assert json.loads(SAMPLES[name].to_json()) == json.loads(document)


@pytest.mark.parametrize("key", KEYS, ids=lambda key: type(key).__name__)
def test_a_key_comes_back_with_its_exact_type(key):
    # As a JavaScript tool or a database would rewrite it.
    document = json.loads(pv.Spec(on_columns=[key]).to_json(), parse_int=lambda n: int(float(n)))
    [loaded] = pv.Spec.from_json(json.dumps(document, sort_keys=True, allow_nan=False)).on_columns
    assert type(loaded) is type(key)
    assert loaded.equals(key) if isinstance(key, pa.Scalar) else str(loaded) == str(key)


NAMES = ["a", "B", "two words", 'q"uote', "select", "1", "é", "a.b", "sum(v)"]
TERMS = [
    *('"{}"'.format(name.replace('"', '""')) for name in NAMES),
    *["1", "-1", "1.50", "1e-5", "'it''s'", "NULL", "TRUE", "DATE '2020-01-02'"],
]
FORMS = [
    *(f"({{}} {op} {{}})" for op in ["+", "-", "*", "/", "||", "<", "=", "AND", "OR", "LIKE"]),
    *["(- {})", "(NOT {})", "({} IS NULL)", "({} NOT IN ({}, {}))", "({} BETWEEN {} AND {})"],
    *["coalesce({}, {})", "CAST({} AS DECIMAL(9, 2))", "CASE WHEN {} THEN {} END"],
    *["({} AT TIME ZONE 'UTC')", "extract(year FROM {})", "({} IS DISTINCT FROM {})"],
]


def random_spec(rng):
    def sql(depth=2):
        if depth == 0 or rng.random() < 0.3:
            return rng.choice(TERMS)
        return rng.choice(FORMS).format(*(sql(depth - 1) for _ in range(3)))

    def some(make):
        return [make() for _ in range(rng.randrange(4))]

    def column():
        return rng.choice([rng.choice(NAMES), pv.expr(sql()), pv.expr(f'{sql()} AS "x y"')])

    def entry():
        return rng.choice([rng.choice(KEYS), tuple(rng.sample(KEYS, 2)), pv.expr(sql())])

    choices = {
        "on": [column(), some(column), pv.top(column(), 3, by=f"sum({sql()})")],
        "index": [some(column)],
        "values": [some(column)],
        "agg": ["sum", ["min", "nope"], {}, {"m": f"count(DISTINCT a) FILTER (WHERE {sql()})"}],
        "on_columns": [some(entry), {name: entry() for name in rng.sample(NAMES, 3)}],
        "unlisted": ["ignore", "drop", "error", "other"],
        "fill": [*KEYS, [], KEYS],
        "sort": ["rows", "columns", True, False],
        "names": ["{label}", ""],
        "totals": ["rows", "columns", True, False],
        "subtotals": [True, False],
        "normalize": ["all", "index", "columns"],
        "extra_names": [{}, {"level": rng.choice(NAMES)}],
        "portable": [True, False],
    }
    return pv.Spec(**{name: rng.choice(of) for name, of in choices.items() if rng.random() < 0.6})


def test_any_spec_loads_as_it_was_saved():
    for seed in range(300):
        spec = random_spec(random.Random(seed))
        loaded = pv.Spec.from_json(spec.to_json())
        assert loaded == spec, seed
        # Expressions compare as trees, which the text alone would not show.
        assert loaded.replace(index=loaded.index).index == spec.index, seed


def test_unknown_keys_survive_a_load_an_edit_a_fit_and_a_save():
    extra = {"ui": {"open": [True, None]}, "id": 2**80, "extra": "ours too"}
    spec = pv.Spec.from_json(json.dumps({"version": 1, "on": ["c"], **extra}))
    spec = spec.replace(agg="len").fit(pa.table({"c": [1]}))
    assert pv.Spec.from_json(spec.to_json()).extra == spec.extra == extra
    assert json.loads(spec.to_json())["ui"] == extra["ui"]


def test_a_byte_order_mark_is_skipped():
    assert pv.Spec.from_json('{"version": 1}'.encode("utf-8-sig")) == pv.Spec()


def test_a_spec_with_a_function_cannot_be_saved():
    with pytest.raises(pv.SpecError, match="Python function in it cannot be saved"):
        pv.Spec(names=print).to_json()


def version_1(**keys):
    return json.dumps({"version": 1, **keys})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 2, "on": {"new": 1}}', "version 2, which is newer"),
        ('{"version": "1"}', "spec.version: expected the number 1"),
        ("{}", '"version" is missing'),
        ('{"kind": "pivot"}', "from_cube"),
        ("[]", "expected an object"),
        ('{"version": 1', "not valid JSON.*line 1"),
        (b"\xff", "not valid Unicode"),
        ({"version": 1}, "JSON text, not dict"),
        ('{"version": 1, "x": ' + "[" * 100_000, "nested too deeply"),
        (version_1(on="c"), "spec.on: expected a list"),
        (version_1(index=["a", 1]), r"spec.index\[1\]: expected a string"),
        (version_1(on=[{"name": "x", "sql": "1 +"}]), r"spec.on\[0\].sql: "),
        (version_1(on=[{"name": "x", "sql": "(" * 100_000}]), r"spec.on\[0\].sql: "),
        (version_1(on=["c"], top={"n": 0}), "1 key or more"),
        (version_1(agg=[], measures=[]), "not both"),
        (version_1(sort="up"), "spec.sort: expected one of"),
        (version_1(on_columns=[{"key": [1.5]}]), r"spec.on_columns\[0\].key\[0\]"),
        (version_1(on_columns=[{}]), '"key" is missing'),
        (version_1(fill={"type": "timestamp", "ticks": "0", "unit": "s", "zone": "Mars"}), "zone"),
        (version_1(fill={"type": "money"}), "spec.fill.type"),
        (version_1(fill={"type": "date", "value": "2020-02-30"}), "a date such as"),
        (version_1(fill={"type": "decimal", "digits": "1", "scale": 999}), "spec.fill.scale"),
        (version_1(fill={"type": "decimal", "digits": "1", "scale": 99}), "spec.fill"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_document_says_where_it_is_wrong(text, message):
    with pytest.raises(pv.SpecError, match=message):
        pv.Spec.from_json(text)


def test_unknown_keys_further_in_stay_with_their_entries():
    options = {
        "on": [{"name": "x", "sql": "a + 1", "width": 9}],
        "on_columns": [{"key": [1]}, {"key": [{"type": "float", "value": "2.5", "unit": "m"}]}],
        "fill": {"type": "decimal", "digits": "0", "scale": 0, "note": ["none"]},
        "extra_names": {"Subtotal": "Part"},
    }
    spec = pickle.loads(pickle.dumps(pv.Spec.from_json(version_1(**options))))
    assert json.loads(spec.to_json()) == {"version": 1, **options}
    changed = json.loads(spec.replace(on_columns=[2.5, 3], fill=None).to_json())
    assert changed["on"] == options["on"]
    assert changed["on_columns"] == [options["on_columns"][1], {"key": [3]}]
    assert "fill" not in changed


def test_entries_with_the_same_label_are_all_shown():
    entries = [{"key": [1], "label": "x"}, {"key": [2], "label": "x"}]
    spec = pv.Spec.from_json(version_1(on=["c"], agg=["len"], on_columns=entries))
    assert spec.on_columns == [1, 2]
    with pytest.raises(pv.SpecError, match='two columns would be named "x"'):
        spec.transform(pa.table({"c": [1]}))
    predicates = [pv.expr("c > 1 AS x"), pv.expr("c > 2 AS x")]
    assert pv.Spec("c", on_columns=predicates).on_columns == predicates
