"""Small random pivots equal the plain model, however their rows arrive."""

import pickle
import random

import pyarrow as pa
import pytest

import pivotry as pv
from engine import model
from engine.scenarios import ADDITIVE, pieces, random_table, scenario

SEEDS = range(100)


def in_chunks(spec, parts, rng):
    return spec.transform(pa.concat_tables(parts))


def as_stream(spec, parts, rng):
    batches = (batch for part in parts for batch in part.to_batches())
    return spec.transform(pa.RecordBatchReader.from_batches(parts[0].schema, batches))


def by_updates(spec, parts, rng):
    """Reading or pickling the state on the way changes nothing."""
    state = pv.Accumulator(spec)
    for part in parts:
        state.update(part)
        state.result()
        state = maybe_pickled(state, rng)
    return state.result()


def by_merges(spec, parts, rng):
    """Neighbours are merged in any order."""
    states = [pv.Accumulator(spec) for _ in parts]
    for state, part in zip(states, parts, strict=True):
        state.update(part)
    while len(states) > 1:
        at = rng.randrange(len(states) - 1)
        states[at] = maybe_pickled(states[at], rng)
        states[at].merge(maybe_pickled(states.pop(at + 1), rng))
    return states[0].result()


def maybe_pickled(state, rng):
    return pickle.loads(pickle.dumps(state)) if rng.random() < 0.5 else state


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("reports", [False, True], ids=["plain", "reports"])
def test_pivot_equals_the_model_however_its_rows_arrive(reports, seed):
    case, rng = scenario(2 * seed + reports, reports=reports), random.Random(seed)
    for route in [in_chunks, as_stream, by_updates, by_merges]:
        case.check(lambda route=route: route(case.spec, pieces(case.table, rng), rng))


@pytest.mark.parametrize("name", model.NAMED)
def test_named_aggregates_equal_the_model(name):
    for seed in range(12):
        table = random_table(random.Random(seed))
        values = ["b"] if name in ("any", "all") else ["v", "x"]
        for value in values:
            result = pv.pivot(table, "c", index="j", values=value, agg=name)
            agg = {name: model.of(value, name)}
            model.assert_equals(result, model.pivot(table.to_pylist(), ["c"], index=["j"], agg=agg))


@pytest.mark.parametrize("seed", range(60))
def test_sparse_output_holds_the_models_cells(seed):
    rng = random.Random(seed)
    table, sql = random_table(rng), rng.choice(list(ADDITIVE))
    top = rng.choice([None, (2, len)])
    options = {
        "index": ["i", "j"],
        "sort": rng.choice(["columns", True, False]),
        "normalize": rng.choice([None, "all", "index", "columns"]),
    }
    on = pv.top("c", 2) if top else "c"
    result = pv.pivot(table, on, agg={"m": sql}, output="sparse", **options)

    agg = {"m": ADDITIVE[sql]}
    expected = model.pivot(table.to_pylist(), ["c"], agg=agg, top=top, fill=0, **options)
    assert result.matrix.has_canonical_format
    cells = dict(zip(result.columns, result.matrix.toarray().T, strict=True))
    model.assert_equals(pa.table(result.rows.to_pydict() | cells), expected)


@pytest.mark.parametrize("seed", range(30))
def test_unpivot_after_pivot_gives_the_input_back(seed):
    rng = random.Random(seed)
    value = rng.choice("vsb")
    table = random_table(rng).select(["i", "j", "d", value])
    cells = {(row["i"], row["j"], row["d"]): row for row in table.to_pylist()}
    rows = [row for row in cells.values() if row["d"] is not None and row[value] is not None]
    long = pa.Table.from_pylist(rows, table.schema)

    wide = pv.pivot(long, "d", values=value, on_columns=["p", "q", "a much longer key"])
    back = pv.unpivot(wide, index=["i", "j"], variable_name="d", value_name=value, drop_nulls=True)
    assert back.schema.field(value) == long.schema.field(value)
    assert sorted(back.to_pylist(), key=repr) == sorted(rows, key=repr)
