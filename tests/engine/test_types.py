"""Every Arrow type and layout gives the answer that integer codes for its values give."""

import pickle
import random

import pyarrow as pa
import pytest

import pivotry as pv
from engine import model
from engine.arrow_types import FLAT, LAYOUTS, NESTED, dictionary, pick, run_end, scalars

ROWS = 40
METADATA = {"unit": "km"}


def cases(pools):
    """Extension types are left out as entries and runs, where Arrow's C interface drops them."""
    return pytest.mark.parametrize(
        ("pool", "layout"),
        [
            pytest.param(pool, layout, id=f"{pool.type}-{layout.__name__}")
            for pool in pools
            for layout in LAYOUTS
            if not (isinstance(pool, pa.ExtensionArray) and layout in (dictionary, run_end))
        ],
    )


def tables(pool, layout):
    """The model's rows, where `t` is a position in `pool`, and the table where it is that value."""
    rng = random.Random(f"{pool.type} {layout.__name__}")
    codes = rng.choices([None, *range(len(pool))], k=ROWS)
    coded = pa.table(
        {
            "k": rng.choices(range(6), k=ROWS),
            "c": rng.choices("xyz", k=ROWS),
            "n": range(ROWS),
            "t": codes,
        }
    )
    column = layout(pool, codes, rng)
    typed = coded.set_column(3, pa.field("t", column.type, metadata=METADATA), column)
    return coded.to_pylist(), typed


def results(table, on, **options):
    """The result of one call, and that of two halves that met through a pickle."""
    spec = pv.Spec(on, **options)
    early, late = pv.Accumulator(spec), pv.Accumulator(spec)
    early.update(table.slice(0, ROWS // 2))
    late.update(table.slice(ROWS // 2))
    early.merge(pickle.loads(pickle.dumps(late)))
    for result in [spec.transform(table), early.result()]:
        result.validate(full=True)
        yield result


def assert_holds(result, name, typed, pool, codes):
    field = result.schema.field(name)
    assert field.type == typed["t"].type
    assert field.metadata == typed.schema.field("t").metadata
    assert scalars(result[name]) == scalars(pick(pool, codes))


@cases(FLAT + NESTED)
def test_an_index_keeps_its_type_and_sorts_by_value(pool, layout):
    rows, typed = tables(pool, layout)
    for options in [
        {"index": ["t"]},
        {"index": ["t"], "sort": True, "totals": True},
        {"index": ["k", "t"], "subtotals": True},
    ]:
        expected = model.pivot(rows, ["c"], agg={"sum": model.of("n", "sum")}, **options)
        codes = expected.pop("t")
        for result in results(typed, "c", values="n", agg="sum", **options):
            assert_holds(result, "t", typed, pool, codes)
            model.assert_equals(result.drop_columns("t"), expected)


@cases(FLAT)
def test_on_gives_each_value_a_column_in_order(pool, layout):
    rows, typed = tables(pool, layout)
    for sort in ["columns", False]:
        agg = {"sum": model.of("n", "sum")}
        expected = model.pivot(rows, ["t"], index=["k"], agg=agg, sort=sort)
        options = {"index": "k", "values": "n", "agg": "sum", "sort": sort}
        for result in results(typed, "t", **options):
            model.assert_equals(result.rename_columns(list(expected)), expected)
        assert pv.Spec("t", **options).fit(typed).transform(typed) == result


@cases(FLAT + NESTED)
def test_a_picked_value_keeps_its_type(pool, layout):
    rows, typed = tables(pool, layout)
    for name in ["first", "last", "min", "max", None]:
        options = {"index": ["k"], "totals": True} if name else {"index": ["n"]}
        expected = model.pivot(rows, ["c"], agg={"m": model.of("t", name or "first")}, **options)
        for result in results(typed, "c", values="t", agg=name, **options):
            assert result.column_names == list(expected)
            for column in ["x", "y", "z", *["Total"] * bool(name)]:
                assert_holds(result, column, typed, pool, expected[column])


@cases(FLAT + NESTED)
def test_values_are_counted_compared_and_listed(pool, layout):
    rows, typed = tables(pool, layout)
    measures = {
        "count(t)": model.of("t", "count"),
        "count(DISTINCT t)": model.of("t", "n_unique"),
        "arg_max(n, t)": model.best("n", "t", max),
    }
    expected = model.pivot(rows, ["c"], index=["k"], agg=measures, totals=True)
    for result in results(typed, "c", index="k", agg={sql: sql for sql in measures}, totals=True):
        model.assert_equals(result, expected)

    expected = model.pivot(rows, ["c"], index=["k"], agg={"list": model.of("t", "list")})
    for result in results(typed, "c", index="k", values="t", agg="list"):
        for name in "xyz":
            lists = [codes and scalars(pick(pool, codes)) for codes in expected[name]]
            assert scalars(result[name]) == lists
