"""Every path through the engine gives DuckDB's answer, and the same bits at every thread count."""

import hashlib
import itertools
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pivotry as pv
from engine import child, oracle
from engine.shapes import (
    LISTS,
    MEASURES,
    SAMPLED_SHAPES,
    SHAPES,
    TASK,
    Measure,
    phases,
    spec,
    table_of,
    words,
)

each_shape = pytest.mark.parametrize("shape", SHAPES)
FEW = [MEASURES[at] for at in (0, 2, 7, 10)]


def results(plan, tables):
    """By one call, by an update for each phase, and by merging pickled halves."""
    whole = pa.concat_tables(tables)
    yield plan.transform(whole)
    if len(tables) > 1:
        yield fed(plan, tables).result()
    early, late = (
        fed(plan, [half]) for half in [whole[: len(whole) // 2], whole[len(whole) // 2 :]]
    )
    early.merge(pickle.loads(pickle.dumps(late)))
    yield early.result()


def fed(plan, tables):
    state = pv.Accumulator(plan)
    for table in tables:
        state.update(table)
    return state


@pytest.mark.parametrize("shape", SHAPES | SAMPLED_SHAPES)
def test_cells_equal_duckdbs(shape):
    expected = oracle.pivot(pa.concat_tables(phases(shape)), MEASURES + LISTS)
    for result in results(spec(MEASURES + LISTS), phases(shape)):
        expected.check(result)


REPORT = {"index": ["g", "k"], "totals": True, "subtotals": True}


@pytest.mark.parametrize(
    "shape", [*SHAPES, "clustered, then more", "scattered, then more", "sorted, and on it goes"]
)
def test_totals_and_subtotals_equal_grouping_sets(shape):
    expected = oracle.pivot(pa.concat_tables(phases(shape)), FEW, ["g", "k"], totals=True)
    for result in results(spec(FEW, **REPORT), phases(shape)):
        expected.check(result)


def test_totals_of_every_aggregate_equal_grouping_sets():
    table = pa.concat_tables(phases("tasks give up half way")).slice(0, TASK + 1)
    measures = [
        *MEASURES,
        *(Measure(f"{name}(v)") for name in ["count", "var_pop", "stddev_samp", "stddev_pop"]),
        *(Measure(f"{name}(DISTINCT v)") for name in ["sum", "avg", "median"]),
        *(Measure(f"{name}(v > -19)") for name in ["bool_and", "bool_or"]),
        *(Measure(f"{name}(s, x)") for name in ["arg_min", "arg_max"]),
        Measure("quantile_cont(x, 0.9)"),
        Measure("any_value(v)", "arg_min(v, n)"),
        Measure("sum(x) / count(v)", "sum(x) / count(v)"),
    ]
    expected = oracle.pivot(table, measures, ["g", "k"], totals=True)
    expected.check(spec(measures, **REPORT).transform(table))


LISTED = {"a": 2, "b": pv.expr("v > 30"), "c": None, "d": pv.expr("v > 40 OR c = 2")}
TESTS = {"a": "c = 2", "b": "v > 30", "c": "c IS NULL", "d": "v > 40 OR c = 2"}


@pytest.mark.parametrize(
    ("shape", "unlisted"),
    [*zip(SHAPES, itertools.cycle(["drop", "other"])), ("clustered, then more", "drop")],
)
def test_listed_and_predicate_columns_equal_duckdbs(shape, unlisted):
    tests = dict(TESTS)
    tests["total"] = " OR ".join(tests.values())
    if unlisted == "other":
        tests |= {"other": f"({tests['total']}) IS NOT TRUE", "total": "true"}
    source = " UNION ALL ".join(
        f"SELECT * REPLACE ('{name}' AS c) FROM input WHERE {test}" for name, test in tests.items()
    )
    expected = oracle.pivot(pa.concat_tables(phases(shape)), FEW, source=f"({source})")
    options = {"totals": "columns", "extra_names": {"Total": "total"}, "unlisted": unlisted}
    for result in results(spec(FEW, on_columns=LISTED, **options), phases(shape)):
        expected.check(result)


@each_shape
def test_top_keys_and_sparse_output_equal_duckdbs(shape):
    table, measures = pa.concat_tables(phases(shape)), [Measure("sum(n + 1)")]
    best = "SELECT c FROM input GROUP BY c ORDER BY count(*) DESC, c LIMIT 2"
    folded = f"""(
        SELECT k, n, CASE WHEN EXISTS (FROM ({best}) best WHERE best.c IS NOT DISTINCT FROM input.c)
            THEN c::TEXT ELSE 'other' END AS c FROM input)"""
    for on, source in [("c", "input"), (pv.top("c", 2), folded)]:
        expected = oracle.pivot(table, measures, source=source)
        result = spec(measures, on=on).transform(table, output="sparse")
        assert result.rows == expected.index
        cells = expected.cells[0].cast(pa.int64()).fill_null(0).to_numpy()
        assert result.matrix.nnz == np.count_nonzero(cells)
        order = [result.columns.index(f"m0_{label}") for label in expected.labels]
        assert np.array_equal(result.matrix.toarray().T[order].ravel(), cells)


@each_shape
@pytest.mark.parametrize("value", ["x", "s"])
def test_without_an_aggregate_each_cell_is_its_row_and_a_second_row_is_found(shape, value):
    table = pa.concat_tables(phases(shape))
    firsts = table.group_by(["k", "c"]).aggregate([("n", "min")])["n_min"]
    table = table.take(np.sort(firsts))
    plan = pv.Spec("c", index="k", values=value, names="m0_{label}")
    oracle.pivot(table, [Measure(f"min({value})")]).check(plan.transform(table))
    again = table.slice(0, 1)
    k, c = ("null" if key is None else key for key in again.select("kc").to_pylist()[0].values())
    with pytest.raises(pv.DuplicateCellError, match=rf'(?i)"k" = {k} and "c" = {c} '):
        plan.transform(pa.concat_tables([table, again]))


def per_chunk_dictionaries(k):
    return pa.chunked_array(
        words(k[start : start + 5000]).combine_chunks().dictionary_encode()
        for start in range(0, len(k), 5000)
    )


KEY_FORMS = {
    "shared low bits": lambda k: pc.shift_left(k, 40),
    "shared high bits": lambda k: pc.add(k, -(2**63)),
    "floats": lambda k: k.cast(pa.float64()),
    "decimals": lambda k: k.cast(pa.decimal128(30, 2)),
    "short strings": lambda k: k.cast(pa.string()),
    "short views": lambda k: k.cast(pa.string()).cast(pa.string_view()),
    "strings with one prefix": words,
    "views": lambda k: words(k).cast(pa.string_view()),
    "dictionaries": per_chunk_dictionaries,
    "runs": lambda k: pc.run_end_encode(words(k)),
    "structs": lambda k: pc.make_struct(k, words(k)),
}


@pytest.mark.parametrize("form", KEY_FORMS)
@pytest.mark.parametrize("shape", ["tasks aggregate", "tasks give up half way"])
@pytest.mark.parametrize("nulls", [False, True], ids=["no nulls", "nulls"])
def test_keys_of_every_form_group_as_integers_do(shape, form, nulls):
    tables, plan = phases(shape), spec(FEW[1:2])
    if not nulls:
        tables = [table.set_column(2, "k", table["k"].fill_null(2)) for table in tables]
    expected = plan.transform(pa.concat_tables(tables))
    keys = KEY_FORMS[form](expected["k"]).to_pylist()
    tables = [table.set_column(2, "k", KEY_FORMS[form](table["k"])) for table in tables]
    for result in results(plan, tables):
        assert result["k"].to_pylist() == keys
        for name in expected.column_names[1:]:
            oracle.assert_close(result[name], expected[name], name)


def test_cells_keep_their_values_over_several_runs_and_rounds_of_a_stream():
    rng, rows = np.random.default_rng(1), 2**21 + 2**17
    table = table_of(rng.integers(4, size=rows), rng.integers(3, size=rows), rng)
    expected = oracle.pivot(table, MEASURES + LISTS)
    for data in [table, table.to_reader(50_000)]:
        expected.check(spec(MEASURES + LISTS).transform(data))


def digests():
    floats = MEASURES[2:5]
    reports = [
        spec(floats, **REPORT),
        spec(floats[:1], on_columns=LISTED, unlisted="other", normalize="all"),
        spec(floats[:1], on=pv.top("c", 2, by="sum(x)")),
    ]

    def digest(tables):
        wide = [plan.transform(pa.concat_tables(tables)) for plan in reports]
        wide += results(spec(floats), tables)
        batches = (batch.serialize() for result in wide for batch in result.to_batches())
        return hashlib.sha1(b"".join(batches)).hexdigest()

    return {shape: digest(phases(shape)) for shape in SHAPES | SAMPLED_SHAPES}


def test_results_have_the_same_bits_at_every_thread_count():
    one, two, seven = (child.run(digests, PIVOTRY_MAX_THREADS=threads) for threads in "127")
    assert one == two == seven


@pytest.mark.parametrize("distinct", [3, 10**9])
def test_quantiles_of_millions_of_values_in_one_cell_equal_numpys(distinct):
    values = np.random.default_rng(2).integers(distinct, size=5_000_001)
    shares = [0, 0.1, 0.5, 0.6667, 1]
    table = pa.table({"c": np.zeros(len(values), "int8"), "v": values})
    wide = pv.pivot(table, "c", index=[], agg={f"q{q}": f"quantile_cont(v, {q})" for q in shares})
    assert list(wide.to_pylist()[0].values()) == pytest.approx(np.quantile(values, shares), 1e-12)


@pytest.mark.parametrize("pattern", ["random", "few", "ascending", "every ninth", "all but those"])
def test_quantiles_of_cells_of_every_size_equal_numpys(pattern):
    """A cell of 729 to 999 values is judged by every ninth, which the last two patterns mislead."""
    rng, sizes = np.random.default_rng(4), [*range(1, 40), *range(250, 260), *range(800, 820), 5000]
    patterns = {
        "random": lambda size: rng.normal(size=size),
        "few": lambda size: rng.integers(3, size=size) / 2,
        "ascending": lambda size: np.arange(size) / 2,
        "every ninth": lambda size: rng.random(size) + (np.arange(size) % 9 == 0),
        "all but those": lambda size: rng.random(size) + (np.arange(size) % 9 != 0),
    }
    cells, shares = [patterns[pattern](size) for size in sizes * 3], [0, 0.02, 0.5, 0.77, 1]
    keys = np.repeat(np.arange(len(cells)), sizes * 3)
    table = pa.table({"k": keys, "c": np.zeros_like(keys), "v": np.concatenate(cells)})
    wide = pv.pivot(table, "c", agg={f"q{q}": f"quantile_cont(v, {q})" for q in shares})
    expected = np.transpose([np.quantile(cell, shares) for cell in cells])
    np.testing.assert_allclose(wide.columns[1:], expected, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize(("normalize", "axis"), [("columns", 0), ("index", 1), ("all", None)])
def test_shares_of_a_result_in_panels_are_of_their_own_totals(normalize, axis):
    rng = np.random.default_rng(5)
    grid = rng.random((130, 700))
    k, c = np.divmod(rng.permutation(grid.size), grid.shape[1])
    table = pa.table({"k": k, "c": c, "v": grid[k, c]})
    wide = pv.pivot(table, "c", agg="sum", values="v", normalize=normalize, sort=True)
    expected = grid / grid.sum(axis, keepdims=True)
    np.testing.assert_allclose(wide.columns[1:], expected.T, rtol=1e-12)


@pytest.mark.parametrize("order", ["sorted", "shuffled"])
@pytest.mark.parametrize("repeat", [None, 1, 2**16, 69_999])
@pytest.mark.parametrize("text", [False, True], ids=["numbers", "text"])
def test_a_large_dictionary_groups_by_value_even_with_an_entry_twice(order, repeat, text):
    rng = np.random.default_rng(3)
    numbers = 10**6 + (np.arange(70_000) if order == "sorted" else rng.permutation(70_000))
    if repeat:
        numbers[repeat] = numbers[repeat - 1]
    entries = pa.array(numbers).cast(pa.string()) if text else pa.array(numbers)
    first = pa.DictionaryArray.from_arrays(rng.permutation(70_000).astype("int32"), entries)
    later = pa.concat_arrays([entries[5:9], pa.array([7]).cast(entries.type)]).dictionary_encode()
    for keys in [pa.chunked_array([first]), pa.chunked_array([first, later])]:
        table = pa.table({"k": keys, "c": np.zeros(len(keys), "int8")})
        plain = table.set_column(0, "k", keys.cast(entries.type))
        wide, expected = (pv.pivot(data, "c", agg="len") for data in (table, plain))
        assert wide.set_column(0, "k", wide["k"].cast(entries.type)) == expected
