"""Seeded random queries on random tables agree with DuckDB."""

import random

import pyarrow as pa
import pytest
from oracle import check, connect

# DuckDB drops a null ON value and renames labels that differ only in case, so keys have neither.
KEYS = {"s": ["x", "y", "x y", "é", "10"], "n": [-1, 2, 10, 300], "b": [True, False]}
VALUES = ["i", "j", "f"]
AGGREGATES = ["sum", "min", "max", "count", "avg", "median", "first", "last", "var_pop"]
TESTS = ["i > 0", "j IS NOT NULL", "f < 1 OR n = 2", "s <> 'x'", "g IN (1, 2)", "NOT b"]


def make_table(rng):
    rows = rng.choice([1, 5, 40, 300])

    def column(pool, data_type=None):
        return pa.array(rng.choices(pool, k=rows), data_type)

    table = pa.table(
        {name: column(pool) for name, pool in KEYS.items()}
        | {
            "g": column([1, 2, 3, None], pa.int64()),
            "h": column(["p", "q", None], pa.string()),
            "i": column([*range(-5, 6), None], pa.int64()),
            "j": column([*range(4), None], pa.int16()),
            "f": column([-1.5, 0.25, 2.0, 1e6, None], pa.float64()),
        }
    )
    return pa.Table.from_batches(table.to_batches(max_chunksize=rng.choice([7, 1000])))


def some(rng, pool, most):
    return rng.sample(list(pool), rng.randint(1, min(most, len(pool))))


def maybe(rng, text):
    return text if rng.random() < 0.4 else ""


def source(rng):
    return rng.choice(["t", "t", f"(FROM t WHERE {rng.choice(TESTS)})"])


def in_list(rng, key):
    entries = enumerate(some(rng, KEYS[key], 3))
    return f"IN ({', '.join(repr(v) + maybe(rng, f' AS {key}{at}') for at, v in entries)})"


def aggregates(rng):
    calls = [
        f"{name}({rng.choice(VALUES)})"
        + maybe(rng, f" FILTER (WHERE {rng.choice(TESTS)})")
        + maybe(rng, f" AS m{at}")
        for at, name in enumerate(some(rng, AGGREGATES, 3))
    ]
    return ", ".join(calls)


def pivot(rng):
    keys, groups = some(rng, KEYS, 2), "GROUP BY " + ", ".join(some(rng, "gh", 2))
    if rng.random() < 0.3:
        axes = " ".join(f"{key} {in_list(rng, key)}" for key in keys)
        return f"FROM {source(rng)} PIVOT ({aggregates(rng)} FOR {axes} {maybe(rng, groups)})"
    axes = ", ".join(f"{key} {maybe(rng, in_list(rng, key))}" for key in keys)
    return f"PIVOT {source(rng)} ON {axes} USING {aggregates(rng)} {groups}"


def unpivot(rng):
    names, items = "v", some(rng, [*VALUES, "g", "n", "i + 1", "COLUMNS('^[ij]$')"], 4)
    if rng.random() < 0.3:
        names, items = "(v, w)", some(rng, ["(i, f)", "(j, g)", "(n, i)"], 3)
    items = ", ".join(item + maybe(rng, f" AS item{at}") for at, item in enumerate(items))
    if rng.random() < 0.5:
        return f"UNPIVOT {source(rng)} ON {items} INTO NAME c VALUE {names}"
    return f"FROM {source(rng)} UNPIVOT {maybe(rng, 'INCLUDE NULLS')} ({names} FOR c IN ({items}))"


@pytest.mark.parametrize("seed", range(40))
def test_agrees_with_duckdb(seed, subtests):
    rng = random.Random(seed)
    tables = {"t": make_table(rng)}
    connection = connect(tables)
    unordered = [
        *(pivot(rng) for _ in range(3)),
        f"PIVOT ({unpivot(rng)}) ON c USING sum(v), count(*) GROUP BY h",
    ]
    ordered = [
        unpivot(rng) + maybe(rng, f" LIMIT {rng.randrange(50)}"),
        f"FROM ({unpivot(rng)}) ORDER BY ALL {maybe(rng, 'DESC')} LIMIT 20",
    ]
    for query in unordered + ordered:
        with subtests.test(query):
            check(connection, tables, query, ordered=query in ordered)
