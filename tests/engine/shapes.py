"""Inputs that lead the engine down each of its paths.

Up to 2^15 rows are read directly, and up to 2^18 if the first 2^11 have many keys. Others are cut
into tasks of 2^15 rows or more, which aggregate while their keys repeat and otherwise scatter rows
to shards. A grid is dense while one cell in eight is occupied. From 2^18 rows on, a
sample decides the tasks, and those of input that is clustered by key become the shards. Sorted
blocks of many keys are scattered by intervals of the keys. Kept values
become a run at 2^17 rows or more, and a stream is read in rounds that grow from its first batch.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import pivotry as pv

TASK = 2**15
SAMPLED = 2**18


def uniform(rows, keys, columns):
    return lambda rng: (rng.integers(keys, size=rows), rng.integers(columns, size=rows))


def ascending(rows, per_key, per_column, columns, first=0):
    at = np.arange(rows)
    return lambda rng: (first + at // per_key, at // per_column % columns)


def one_common_key(rows, share):
    return lambda rng: (
        np.where(rng.random(rows) < share, 1, np.arange(rows)),
        rng.integers(3, size=rows),
    )


def diagonal(rows, columns):
    return lambda rng: (np.arange(rows), np.arange(rows) % columns)


FEW_AT_FIRST = uniform(2**11, 9, 3)

# Each is a series of phases, which give the index and pivot keys of some rows.
SHAPES = {
    "direct": [uniform(TASK, 50, 8)],
    "direct and sparse": [uniform(3000, 1000, 200)],
    "direct for many keys": [uniform(TASK + 1, 9000, 3)],
    "a wide result in panels": [uniform(TASK, 70, 500)],
    "tasks aggregate": [uniform(3 * TASK + 1, 100, 10)],
    "tasks scatter": [FEW_AT_FIRST, uniform(2 * TASK + 1, 15_000, 3)],
    "tasks scatter to sparse grids": [FEW_AT_FIRST, uniform(TASK + 1, 12_000, 40)],
    "tasks give up half way": [uniform(TASK // 2, 9, 3), ascending(TASK // 2, 2, 1, 3)] * 2,
    "each task finds new columns": [ascending(4 * TASK, 20_000, 1000, 1000)],
    "sorted keys": [FEW_AT_FIRST, ascending(2 * TASK, 5, 1, 5)],
    "all keys distinct": [FEW_AT_FIRST, diagonal(TASK + 999, 3)],
    "one key has 99% of the rows": [one_common_key(4 * TASK, 0.99)],
    "grid widens": [uniform(500, 30, columns) for columns in range(1, 24)],
    "dense, sparse, dense": [uniform(200, 5, 5), diagonal(900, 60), uniform(TASK, 900, 60)],
    "more and more shards": [
        FEW_AT_FIRST,
        *(uniform(rows, 14_000, 3) for rows in (TASK + 1, 3 * TASK, 600)),
    ],
    "the same cells again and again": [uniform(3000, 10, 3)] * 12,
}
SAMPLED_SHAPES = {
    "clustered, then more": [ascending(SAMPLED, 200, 30_000, 5), uniform(999, 3000, 7)],
    "sorted, and on it goes": [
        ascending(SAMPLED, 200, 30_000, 5, 600),
        ascending(9, 4, 1, 2, 600 + SAMPLED // 200),
        ascending(3000, 7, 1, 9, 2000),
        ascending(TASK + 1, 30, 1, 3, 2000 + 2999 // 7),
        ascending(50, 1, 1, 3, 3000),
    ],
    "clustered, but keys come back": [ascending(SAMPLED // 2, 200, 1, 3)] * 2,
    "sorted blocks": [ascending(SAMPLED // 16, 3, 1, 3)] * 16,
    "sorted blocks of many keys": [ascending(SAMPLED // 4, 2, 1, 3)] * 4,
    "sorted blocks, then others": [
        *[ascending(SAMPLED // 4, 1, 9, 2)] * 4,
        uniform(5000, 10**5, 3),
    ],
    "clustered only at first": [ascending(TASK, 9, 1, 3), uniform(SAMPLED - TASK, 2000, 3)],
    "scattered, then more": [
        uniform(SAMPLED, 20_000, 2),
        uniform(TASK + 1, 900, 3),
        diagonal(9, 4),
    ],
}


def words(numbers):
    """Text for each number, short for some and long for others, in no particular order."""
    text = pc.cast(numbers, pa.string())
    is_odd = pc.equal(pc.bit_wise_and(numbers, 1), 1)
    return pc.if_else(
        is_odd, pc.binary_join_element_wise("one long shared prefix", text, " "), text
    )


def table_of(k, c, rng, start=0):
    def with_nulls(values):
        return pa.array(values, mask=rng.random(len(k)) < 0.1)

    return pa.table(
        {
            "n": np.arange(start, start + len(k)),
            "g": pa.array(k % 7, mask=k % 7 == 3),
            "k": pa.array(k, mask=k == 2),
            "c": pa.array(c, mask=c == 1),
            "v": with_nulls(rng.integers(-20, 50, size=len(k))),
            "x": with_nulls(rng.lognormal(0, 3, size=len(k))),
            "s": words(with_nulls(rng.integers(40, size=len(k)))),
        }
    )


@cache
def phases(shape):
    rng, tables = np.random.default_rng(0), []
    for phase in (SHAPES | SAMPLED_SHAPES)[shape]:
        tables.append(table_of(*phase(rng), rng, sum(map(len, tables))))
    return tables


@dataclass(frozen=True)
class Measure:
    sql: str
    duckdb: str = ""


MEASURES = [
    Measure("count(*)"),
    Measure("sum(v) FILTER (WHERE x > 1)"),
    Measure("sum(x)"),
    Measure("avg(x)"),
    Measure("var_samp(x)"),
    Measure("min(v)"),
    Measure("max(s)"),
    Measure("median(x)"),
    Measure("count(DISTINCT s)"),
    Measure("first(v)", "arg_min_null(v, n)"),
    Measure("last(s)", "arg_max_null(s, n)"),
]
LISTS = [Measure("list(n)", "list_sort(list(n))")]


def spec(measures, **options):
    agg = {f"m{at}": measure.sql for at, measure in enumerate(measures)}
    return pv.Spec(**{"on": "c", "index": "k", "agg": agg, "names": "{measure}_{label}"} | options)
