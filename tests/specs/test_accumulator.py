"""`Accumulator`: update, merge, result and pickle."""

import copy
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pivotry as pv
from conftest import assert_same, columns

SUM = pv.Spec("c", index="k", values="v", agg="sum")
FIRST = pa.table({"k": ["a", "b"], "c": ["x", "y"], "v": [1, 2]})
SECOND = pa.table({"k": ["b", "c"], "c": ["y", "x"], "v": [4, 8]})
BOTH = {"k": ["a", "b", "c"], "x": [1, None, 8], "y": [None, 6, None]}


def fed(spec, *parts):
    accumulator = pv.Accumulator(spec)
    for part in parts:
        accumulator.update(part)
    return accumulator


def merged(spec, *parts):
    accumulator = pv.Accumulator(spec)
    for part in parts:
        accumulator.merge(pickle.loads(pickle.dumps(fed(spec, part))))
    return accumulator


@pytest.fixture(params=[fed, merged])
def combine(request):
    return request.param


@pytest.mark.parametrize(
    "changes",
    [
        {"agg": ["len", "count", "n_unique", "sum", "mean", "min", "max", "median", "var", "std"]},
        {"agg": ["first", "last", "any", "all", "list"], "sort": False},
        {"on_columns": {"x": "x", "big": pv.expr("v > 2")}, "unlisted": "other", "totals": True},
        {"on": pv.top("c", 2), "normalize": "index", "sort": "rows"},
        {"values": None, "agg": {"m": "sum(DISTINCT v) FILTER (WHERE v > 1) / count(*)"}},
    ],
)
def test_any_split_of_the_input_gives_the_result_of_one_call(combine, changes):
    spec = SUM.replace(**changes)
    for seed in range(10):
        rng = random.Random(seed)
        choices = {"k": ["a", "b", "c", None], "c": ["x", "y", "z", None], "v": [0, 3, 9, None]}
        table = pa.table({name: rng.choices(of, k=40) for name, of in choices.items()})
        cuts = [0, *sorted(rng.choices([0, 1, 2, 3, 20, 39], k=4)), 40]
        parts = [table[start:end] for start, end in pairwise(cuts)]
        assert_same(combine(spec, *parts).result(), spec.transform(table))


def test_a_result_is_of_the_first_kind_and_is_not_changed_by_later_rows(kind):
    accumulator = fed(SUM, kind(FIRST))
    early = accumulator.result()
    accumulator.update(SECOND.to_reader())
    assert isinstance(accumulator.result(), kind.type)
    assert columns(accumulator.result()) == columns(accumulator.result("arrow")) == BOTH
    assert_same(early, SUM.transform(FIRST))


def test_there_is_a_result_before_any_data():
    assert pv.Accumulator(SUM).result().to_pydict() == {"k": []}
    assert pv.Accumulator(SUM.replace(values=None)).result().to_pydict() == {"k": []}
    static = SUM.replace(on_columns=["x"], agg="max", fill=0)
    assert pv.Accumulator(static).result().to_pydict() == {"k": [], "x": []}


def test_a_later_change_to_a_pandas_frame_changes_nothing():
    frame = pd.DataFrame({"k": [1], "c": [2], "v": [3]})
    accumulator = fed(SUM.replace(agg="first"), frame)
    frame.iloc[0] = 0
    assert columns(accumulator.result()) == {"k": [1], "2": [3]}


def with_types(table, **types):
    return pa.table(
        {name: table[name].cast(types.get(name, table[name].type)) for name in table.column_names}
    )


SAME_ROWS = {
    "column order": lambda table: table.select(["v", "k", "c"]),
    "an unused column": lambda table: table.append_column("z", [[0, 0]]),
    "string layouts": lambda table: with_types(table, k="large_string", c="string_view"),
    "no nulls": lambda table: table.cast(pa.schema(f.with_nullable(False) for f in table.schema)),
    "pandas": pa.Table.to_pandas,
    "polars": pl.DataFrame,
}


@pytest.mark.parametrize("change", SAME_ROWS.values(), ids=SAME_ROWS)
def test_harmless_differences_between_parts_do_not_matter(combine, change):
    assert columns(combine(SUM, FIRST, change(SECOND)).result()) == BOTH
    assert columns(combine(SUM, change(FIRST), SECOND).result()) == BOTH


@pytest.mark.parametrize("guess", [pa.null(), pa.float64(), pa.bool_()], ids=str)
@pytest.mark.parametrize("name", FIRST.column_names)
def test_a_column_of_only_nulls_may_have_any_type(combine, name, guess):
    position = FIRST.column_names.index(name)
    blank = FIRST.set_column(position, name, pa.nulls(2, guess))
    typed = FIRST.set_column(position, name, pa.nulls(2, FIRST[name].type))
    assert combine(SUM, blank, SECOND).result() == fed(SUM, typed, SECOND).result()
    assert combine(SUM, SECOND, blank).result() == fed(SUM, SECOND, typed).result()


def test_an_empty_first_frame_does_not_fix_the_types(combine):
    empty = pd.DataFrame(columns=["k", "c", "v"])
    assert columns(combine(SUM, empty, FIRST.to_pandas(), SECOND.to_pandas()).result()) == BOTH


def test_nulls_may_come_to_a_column_that_had_none(combine):
    plain = pd.DataFrame({"k": [1], "c": ["x"], "v": [1]})
    gaps = pd.DataFrame({"k": pd.array([None, 1], "Int64"), "c": ["x", "x"], "v": [2, 4]})
    assert columns(combine(SUM, plain, gaps).result()) == {"k": [1, None], "x": [5, 2]}


def test_categories_may_differ_between_parts(combine):
    small = with_types(FIRST, c=pa.dictionary(pa.int8(), pa.string()))
    large = with_types(SECOND, c=pa.dictionary(pa.int32(), pa.string()))
    assert columns(combine(SUM, small, large).result()) == BOTH


@pytest.mark.parametrize("agg", ["first", "max", "n_unique", "list"])
@pytest.mark.parametrize("keys", [None, ["y", None, "x"]])
@pytest.mark.parametrize("name", ["k", "c", "v"])
@pytest.mark.parametrize("entries", [["x", "y", "z"], [2**40, -1, 0]])
def test_plain_columns_and_categories_mix(combine, agg, keys, name, entries):
    rng = random.Random(0)
    parts = [pa.table({n: rng.choices([*entries, None], k=30) for n in "kcv"}) for _ in range(2)]
    keys = keys and [dict(zip("xyz", entries, strict=True)).get(key) for key in keys]
    spec = pv.Spec("c", index="k", values="v", agg=agg, on_columns=keys, unlisted="other")
    expected = columns(spec.transform(pa.concat_tables(parts)))
    for at, part in enumerate(parts):
        mixed = parts.copy()
        mixed[at] = part.set_column("kcv".index(name), name, part[name].dictionary_encode())
        assert columns(combine(spec, *mixed).result()) == expected


def test_keys_may_be_narrower_or_in_another_unit(combine):
    def part(number, unit, ticks):
        times = pa.array([ticks], pa.timestamp(unit))
        return pa.table({"k": times, "c": pa.array([-1], number), "v": [1]})

    early = part("int64", "s", 1)
    assert columns(combine(SUM, early, part("int8", "ms", 1000)).result())["-1"] == [2]
    with pytest.raises(pv.PrecisionError, match='"k"'):
        combine(SUM, early, part("int8", "ms", 1001))


def test_narrower_numbers_may_follow_wider_ones():
    assert columns(fed(SUM, FIRST, with_types(SECOND, v="int8")).result()) == BOTH


@pytest.mark.parametrize(
    ("later", "message"),
    [
        (with_types(SECOND, v="float64"), '"v" is of type float64 .* but was int64'),
        (SECOND.set_column(0, "k", [[1, 2]]), '"k" is of type int64 .* but was string'),
        (SECOND.drop_columns("k"), 'lacks the column "k"'),
        (SECOND.append_column("z", [[0, 0]]), 'has a column "z"'),
        (SECOND.drop_columns("v"), 'column "v"'),
    ],
)
def test_data_that_does_not_fit_is_refused_and_changes_nothing(later, message):
    spec = SUM.replace(index=None)
    accumulator = fed(spec, FIRST)
    with pytest.raises(pv.SpecError, match=message):
        accumulator.update(later)
    with pytest.raises(pv.SpecError, match=message):
        accumulator.merge(fed(spec, later))
    accumulator.update(SECOND)
    assert columns(accumulator.result()) == BOTH


def test_default_columns_in_another_order_are_never_mixed_up():
    table = pa.table({"a": [1], "b": [2], "c": ["x"]})
    spec, turned = pv.Spec("c", agg="len"), table.select(["c", "b", "a"])
    assert fed(spec, table, turned).result().to_pylist() == [{"a": 1, "b": 2, "x": 2}]
    with pytest.raises(pv.SpecError, match="different orders"):
        merged(spec, table, turned)


def test_only_accumulators_of_one_spec_merge():
    with pytest.raises(pv.SpecError, match=r"different specs.*agg='sum'.*agg='max'"):
        fed(SUM, FIRST).merge(fed(SUM.replace(agg="max"), SECOND))
    with pytest.raises(TypeError, match="Use update"):
        fed(SUM, FIRST).merge(SECOND)


def test_merging_shares_no_state():
    source, target = fed(SUM, FIRST), pv.Accumulator(SUM)
    target.merge(source)
    target.update(SECOND)
    copy.copy(source).update(SECOND)
    assert (source.result(), columns(target.result())) == (SUM.transform(FIRST), BOTH)


def test_merging_with_itself_doubles_the_rows():
    accumulator = fed(SUM, FIRST)
    accumulator.merge(accumulator)
    assert accumulator.result() == fed(SUM, FIRST, FIRST).result()
    assert repr(accumulator) == '<Accumulator of 4 rows: Pivot "c">'


def test_an_update_that_fails_half_way_leaves_no_answer():
    def batches():
        yield from SECOND.to_batches()
        raise OSError("the disk is gone")

    accumulator = fed(SUM, FIRST)
    with pytest.raises(OSError, match="the disk is gone"):
        accumulator.update(pa.RecordBatchReader.from_batches(SECOND.schema, batches()))
    uses = [accumulator.result, lambda: accumulator.update(FIRST), lambda: copy.copy(accumulator)]
    for use in [*uses, lambda: fed(SUM, FIRST).merge(accumulator)]:
        with pytest.raises(pv.PivotryError):
            use()


def test_limits_count_all_updates():
    accumulator = pv.Accumulator(SUM, limits=pv.Limits(rows=3))
    accumulator.update(FIRST)
    with pytest.raises(pv.LimitError):
        pickle.loads(pickle.dumps(accumulator)).update(SECOND)


def test_threads_may_share_accumulators():
    shared, empty = pv.Accumulator(SUM), fed(SUM, FIRST[:0])

    def work(_):
        shared.update(FIRST)
        shared.merge(fed(SUM, FIRST))
        shared.merge(empty)
        first, second = shared.result().to_pylist()
        assert second["y"] == 2 * first["x"]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(100)))
    assert shared.result()["x"][0].as_py() == 200
