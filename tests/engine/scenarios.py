"""Small random tables with random options, each as a spec and as the model's answer."""

import math
import random
import statistics
from dataclasses import dataclass
from itertools import pairwise

import pyarrow as pa
import pytest

import pivotry as pv
from engine import model
from engine.model import NAMED, Predicate, best, distinct, exact, of, present, quantile


def is_positive(row):
    return row["v"] is not None and row["v"] > 0


def once(function):
    return lambda values: NAMED[function](distinct(values))


def spread(rows):
    least, greatest = of("v", "min")(rows), of("v", "max")(rows)
    return None if least is None else greatest - least


ADDITIVE = {
    "count(*)": len,
    "sum(v)": of("v", "sum"),
    "count(v)": of("v", "count"),
    "sum(v) FILTER (WHERE v > 0)": of("v", "sum", is_positive),
}
NUMERIC = ADDITIVE | {
    "count(*) FILTER (WHERE v > 0)": of("v", "len", is_positive),
    "count(DISTINCT s)": of("s", "n_unique"),
    "count(DISTINCT x)": of("x", "n_unique"),
    "count(DISTINCT v) FILTER (WHERE v > 0)": of("v", "n_unique", is_positive),
    "sum(x)": of("x", "sum"),
    "sum(b)": of("b", "sum"),
    "sum(DISTINCT v)": of("v", once("sum")),
    "avg(v)": of("v", "mean"),
    "avg(x)": of("x", "mean"),
    "avg(DISTINCT x)": of("x", once("mean")),
    "min(x)": of("x", "min"),
    "max(x)": of("x", "max"),
    "max(DISTINCT v)": of("v", "max"),
    "median(v)": of("v", "median"),
    "median(x)": of("x", "median"),
    "median(DISTINCT v)": of("v", once("median")),
    "quantile_cont(v, 0.25)": of("v", present(lambda values: quantile(values, 0.25))),
    "var_samp(x)": of("x", "var"),
    "var_samp(DISTINCT v)": of("v", once("var")),
    "var_pop(v)": of("v", exact(statistics.pvariance)),
    "stddev_samp(v)": of("v", "std"),
    "stddev_pop(x)": of("x", exact(statistics.pstdev)),
    "first(v)": of("v", "first"),
    "last(x)": of("x", "last"),
    "last(x) FILTER (WHERE v > 0)": of("x", "last", is_positive),
    "any_value(v)": of("v", present(NAMED["first"])),
    "arg_max(v, x)": best("v", "x", max),
    "arg_min(x, s)": best("x", "s", min),
    "max(v) - min(v)": spread,
    "coalesce(sum(v), 0)": lambda rows: of("v", "sum")(rows) or 0,
}
WITH_TOTALS = NUMERIC | {
    "min(s)": of("s", "min"),
    "max(s)": of("s", "max"),
    "max(b)": of("b", "max"),
    "first(s)": of("s", "first"),
    "last(s)": of("s", "last"),
    "last(b)": of("b", "last"),
    "any_value(s)": of("s", present(NAMED["first"])),
    "arg_min(s, v)": best("s", "v", min),
    "bool_and(b)": of("b", "all"),
    "bool_or(b)": of("b", "any"),
}
MEASURES = WITH_TOTALS | {
    "list(v)": of("v", "list"),
    "list(s) FILTER (WHERE v > 0)": of("s", "list", is_positive),
    "list(DISTINCT v)": of("v", once("list")),
    "string_agg(s, '|')": of("s", present("|".join)),
    "string_agg(DISTINCT s, '|')": of("s", present(lambda values: "|".join(distinct(values)))),
}

PREDICATES = [
    Predicate("v > 0", is_positive),
    Predicate("b", lambda row: row["b"] is True),
    Predicate("s IS NULL", lambda row: row["s"] is None),
    Predicate("c <= 2", lambda row: row["c"] is not None and row["c"] <= 2),
    Predicate("v > 99", lambda row: False),
]

WORDS = ["", "a", "A", "é", "twelve bytes", "fifteen bytes.!", "sixteen bytes..!", "long " * 9]
COLUMNS = {
    "i": (pa.int16(), [-300, -1, 0, 2, 10]),
    "j": (pa.string(), WORDS),
    "k": (pa.bool_(), [False, True]),
    "c": (pa.int64(), [-1, 1, 2, 10, 2**40]),
    "d": (pa.string(), ["p", "q", "a much longer key"]),
    "v": (pa.int32(), range(-4, 7)),
    "x": (pa.float64(), [-2.5, 0.0, 0.1, 1.0, 3.75, 1e3, 1e-3, 7.0, 8.0, math.nan]),
    "s": (pa.string(), WORDS),
    "b": (pa.bool_(), [False, True]),
}


def random_table(rng):
    rows = rng.choice([0, 1, 2, 7, 30, 64, 130])

    def column(data_type, pool):
        pool = rng.sample(pool, rng.randint(1, len(pool)))
        nulls = rng.choice([0, 0, 0.1, 0.1, 0.5, 0.5, 1])
        values = [None if rng.random() < nulls else rng.choice(pool) for _ in range(rows)]
        return pa.array(values, data_type)

    return pa.table({name: column(*source) for name, source in COLUMNS.items()})


def pieces(table, rng, most=5):
    """Consecutive slices, some of which may be empty."""
    cuts = sorted(rng.randint(0, len(table)) for _ in range(rng.randrange(most)))
    return [table.slice(start, end - start) for start, end in pairwise([0, *cuts, len(table)])]


@dataclass
class Scenario:
    table: pa.Table
    spec: pv.Spec
    options: dict

    def expected(self):
        return model.pivot(self.table.to_pylist(), **self.options)

    def check(self, run):
        """`run()` gives the model's result, or its error."""
        try:
            expected = self.expected()
        except pv.UnlistedValueError:
            with pytest.raises(pv.UnlistedValueError):
                run()
        else:
            model.assert_equals(run(), expected)


def scenario(seed, *, reports=False):
    rng = random.Random(seed)
    table = random_table(rng)
    on = rng.sample(["c", "d"], rng.choice([1, 1, 2]))
    shared = {
        "index": rng.sample(["i", "j", "k"], rng.choice([0, 1, 1, 2, 2, 3])),
        "sort": rng.choice(["columns", "rows", True, False]),
    }
    measures = MEASURES
    if reports:
        shared |= random_reports(rng, shared["index"])
        measures = ADDITIVE if shared["normalize"] else WITH_TOTALS
    chosen = rng.sample(list(measures), rng.randint(1, 4))
    if set(chosen) <= set(NUMERIC) and rng.random() < 0.5:
        shared["fill"] = -7
    ours = {"on": on, "agg": {f"m{at}": sql for at, sql in enumerate(chosen)}}
    models = {"on": on, "agg": {name: measures[sql] for name, sql in ours["agg"].items()}}

    style = rng.choice(["dynamic", "listed", "top"] if reports else ["dynamic", "listed"])
    if style == "top":
        count, by = rng.randint(1, 4), rng.choice([None, "sum(v)", "count(DISTINCT s)"])
        ours["on"] = pv.top(on[0], count, by=by)
        models |= {"on": on[:1], "top": (count, NUMERIC.get(by, len))}
    if style == "listed":
        models["on_columns"] = entries = random_entries(rng, on)
        ours["on_columns"] = {name: public(entry) for name, entry in entries.items()}
        shared["unlisted"] = rng.choice(["ignore", "drop", "other", "ignore", "drop", "error"])
        if all(isinstance(entry, Predicate) for entry in entries.values()):
            ours["on"] = None
    return Scenario(table, pv.Spec(**ours, **shared), models | shared)


def random_reports(rng, index):
    return {
        "totals": rng.choice([False, True, "rows", "columns"] if index else [False, "columns"]),
        "subtotals": len(index) > 1 and rng.random() < 0.5,
        "normalize": rng.choice([None, None, None, "all", "index", "columns"]),
    }


def random_entries(rng, on):
    keys = [tuple(rng.choice([*COLUMNS[name][1], None]) for name in on) for _ in range(4)]
    entries = list(dict.fromkeys(keys[: rng.randint(0, 4)]))
    entries += rng.sample(PREDICATES, rng.randint(not entries, 3) * rng.choice([not entries, 1]))
    rng.shuffle(entries)
    return {f"e{at}": entry for at, entry in enumerate(entries)}


def public(entry):
    if isinstance(entry, Predicate):
        return pv.expr(entry.sql)
    return entry if len(entry) > 1 else entry[0]
