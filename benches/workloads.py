"""The suites: named workloads, each an input and a job to do on it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa

import hard_keys
import inputs
import matrix
from jobs import Flux, Job, MultiUnpivot, Pivot, Predicates, SameCall, Sparse, Totals, Unpivot


@dataclass(frozen=True)
class Workload:
    make: Callable[[np.random.Generator, int], pa.Table]
    job: Job
    max_rows: int | None = None
    baseline: str | None = None
    """A workload with which this one's time is compared."""
    engines: tuple[str, ...] | None = None
    """None for all that can do the job."""


# A baseline needs only our time, and a peer to check the result.
BASELINE = ("pivotry", "polars")


def _standard() -> dict[str, Workload]:
    report = Pivot(("country",), "month", "amount", ("sum",))
    sensors, melt = Pivot(("time",), "field", "value"), Unpivot(("id",))
    return {
        "report": Workload(inputs.sales, report),
        "three_aggs": Workload(
            inputs.sales, Pivot(("store",), "year", "amount", ("sum", "max", "mean"))
        ),
        "median": Workload(inputs.sales, replace(report, aggs=("median",))),
        "static": Workload(
            inputs.orders, Pivot(("region", "week"), "product", "amount", ("sum",), (1, 2, 3, 4))
        ),
        "sensors": Workload(inputs.sensors, sensors),
        "sensors_shuffled": Workload(partial(inputs.sensors, shuffle=True), sensors),
        "many_groups": Workload(inputs.events, Pivot(("user",), "event", "count", ("sum",))),
        "string_keys": Workload(inputs.sessions, Pivot(("session",), "page", "seconds", ("mean",))),
        "wide": Workload(inputs.prices, Pivot(("day",), "ticker", "close")),
        "small_pivot": Workload(inputs.sales, report, max_rows=1000),
        "melt": Workload(lambda rng, rows: inputs.grid(rng, 2 * rows, 20), melt),
        "melt_cast_nulls": Workload(inputs.survey, Unpivot(("id", "city"), drop_nulls=True)),
        "melt_strings": Workload(inputs.tags, melt),
        "melt_wide": Workload(partial(inputs.grid, width=5000), melt),
        "small_melt": Workload(partial(inputs.grid, width=10), melt, max_rows=1000),
    }


def _features() -> dict[str, Workload]:
    by_month = partial(Pivot, ("country",), "month")
    by_field = Pivot(("day", "shop"), "field", "value")
    spans = {f"from_{year}": (year, year + 5) for year in range(2005, 2021, 2)}
    quarters = {f"q{i}": [f"amount{i}", f"qty{i}"] for i in range(4)}
    return {
        "n_unique": Workload(inputs.visits, by_month("customer", ("n_unique",))),
        "std": Workload(inputs.sales, by_month("amount", ("std",))),
        "predicates": Workload(inputs.sales, Predicates(("country",), "year", "amount", spans)),
        "string_values": Workload(inputs.attributes, Pivot(("item",), "attribute", "text")),
        "decimals": Workload(inputs.ledger, by_month("amount", ("sum",))),
        "panel": Workload(inputs.panel, by_field),
        "panel_melted": Workload(partial(inputs.panel, melted=True), by_field),
        "melt_multi": Workload(inputs.quarters, MultiUnpivot(("id",), ("amount", "qty"), quarters)),
    }


def _reports() -> dict[str, Workload]:
    suite, cells = {}, (("country",), "month", "amount")
    for agg in ("sum", "mean"):
        plain = f"no_totals_{agg}"
        suite[plain] = Workload(inputs.sales, Pivot(*cells, (agg,)), engines=BASELINE)
        suite[f"totals_{agg}"] = Workload(inputs.sales, Totals(*cells, agg), baseline=plain)
    return suite | {"sparse": Workload(inputs.ratings, Sparse(("user",), "item", "rating"))}


def _flux() -> dict[str, Workload]:
    suite = {}
    for series in (10, 10_000):
        name, make = f"flux_{series}_series", partial(inputs.points, series=series)
        suite[f"{name}_tenth"] = Workload(
            lambda rng, n, make=make: make(rng, n // 10), Flux(), engines=BASELINE
        )
        suite[name] = Workload(make, Flux(), baseline=f"{name}_tenth")
    return suite


def _pandas() -> dict[str, Workload]:
    calls = {
        "pivot_table": (
            inputs.sales,
            ("country",),
            lambda pd, frame: pd.pivot_table(frame, "amount", "country", "month", "sum"),
        ),
        "pivot_table_aggs": (
            inputs.sales,
            ("store",),
            lambda pd, frame: pd.pivot_table(frame, "amount", "store", "year", ["mean", "max"]),
        ),
        "crosstab": (
            inputs.sales,
            ("country",),
            lambda pd, frame: pd.crosstab(frame["country"], frame["month"]),
        ),
        "pivot": (
            inputs.sensors,
            ("time",),
            lambda pd, frame: pd.pivot(frame, index="time", columns="field", values="value"),
        ),
        "melt": (
            partial(inputs.grid, width=10),
            ("id", "variable"),
            lambda pd, frame: pd.melt(frame, id_vars="id"),
        ),
    }
    return {
        f"{size}pd_{name}": Workload(make, SameCall(keys, call), max_rows)
        for size, max_rows in (("", None), ("small_", 1000))
        for name, (make, keys, call) in calls.items()
    }


def _hard() -> dict[str, Workload]:
    job = Pivot(("key",), "on", "value", ("sum",))
    checked = partial(Workload, job=job, engines=("pivotry", "polars_grouped"))
    suite = {
        f"keys_{name}": checked(partial(hard_keys.table, keys), baseline=usual and f"keys_{usual}")
        for name, (keys, usual) in hard_keys.CASES.items()
    }
    for name in ("keys_drawn_from_as_many", "keys_all_distinct"):  # few enough to be repeated
        suite[name] = replace(suite[name], max_rows=3_000_000)
    growing = {
        "rows": (partial(hard_keys.table, hard_keys.ordinary), None),
        "columns": (hard_keys.wide, None),
        "chunks": (hard_keys.one_row_chunks, 100_000),
    }
    for name, (make, most) in growing.items():
        tenth = f"{name}_tenth"
        suite[tenth] = checked(lambda rng, n, make=make: make(rng, n // 10), max_rows=most)
        suite[name] = checked(make, max_rows=most, baseline=tenth)
    return suite


def suites(seed: int) -> dict[str, dict[str, Workload]]:
    shapes = matrix.sample(seed)
    return {
        "standard": _standard(),
        "features": _features(),
        "reports": _reports(),
        "flux": _flux(),
        "pandas": _pandas(),
        "hard": _hard(),
        "matrix": {shape.name: Workload(shape.make, shape.job, shape.rows) for shape in shapes},
    }


def workloads(seed: int) -> dict[str, Workload]:
    return {name: each for suite in suites(seed).values() for name, each in suite.items()}
