"""The graph of a pivot.

Each partition becomes a state, and a tree merges the states while they are small. If they all are,
its root is the result. Otherwise the root has only an outline, which decides the columns, and the
states are shuffled on their index keys. Tasks make that choice, so a static pivot stays lazy.
"""

from __future__ import annotations

from typing import Any

import pandas as pd

from pivotry import _native, _sparse
from pivotry._dask.dtypes import to_meta
from pivotry._dask.frame import DaskFrame
from pivotry._dask.shuffle import box, each, exchange, unbox
from pivotry._dask.sorting import sort_rows
from pivotry._dask.states import Tasks, survey_of
from pivotry._options import Limits, PivotOutput, Top, of_any_width
from pivotry._spec import Spec


def transform(
    core: _native.Spec, frame: DaskFrame, limits: Limits | None, output: PivotOutput | None
) -> Any:
    spec = Spec._of(core)
    # The pivot of no rows finds a wrong option before any partition is read.
    if output == "sparse":
        core.sparse(frame.source(), limits)
        whole = Tasks(spec, of_any_width(limits), frame.read, 1)
        return _sparse.build(lambda: _collect(whole, frame).sparse(), frame.deliver)
    no_rows = _native.Accumulator(core, frame.source(), limits)
    most_parts = 1 if output or _needs_all_rows(spec) else frame.collection.npartitions
    tasks = Tasks(spec, limits, frame.read, most_parts)
    if output:
        return tasks.result(_collect(tasks, frame), output)

    states = each(tasks.aggregate, frame.collection, meta=box())
    if spec.on_columns is not None:
        no_rows.update(frame.source())
        empty = tasks.result(no_rows).iloc[:0]
        return _widen(tasks, states, _tree(tasks, states), empty, most_parts)
    if most_parts > 1:
        states = states.persist()
    root = _tree(tasks, states).persist()
    empty, parts = unbox(each(tasks.describe, root, meta=box()).compute())
    return _widen(tasks, states, root, empty, parts)


def fit(core: _native.Spec, frame: DaskFrame, limits: Limits | None) -> _native.Spec:
    discovery = core.discovery(frame.schema())
    if discovery is None:
        return core.fit(frame.source(), limits)
    discovery, positions, _ = discovery.select(frame.names, frame.levels)
    used = frame.take(positions)
    found = _collect(Tasks(Spec._of(discovery), limits, used.read, 1), used)
    return found.fit(core, frame.schema(), limits)


def _needs_all_rows(spec: Spec) -> bool:
    """Whether a row of the result depends on other index keys than its own."""
    return bool(
        not spec.index
        or isinstance(spec.on, Top)
        or spec.totals in ("rows", True)
        or spec.subtotals
        or spec.normalize in ("all", "columns")
    )


def _tree(tasks: Tasks, states: Any) -> Any:
    # Dask's tree combines neighbours in order, which `first`, `last` and `list` depend on.
    surveys = each(survey_of, states, meta=box())
    return surveys.reduction(pd.DataFrame.copy, tasks.combine, meta=box(), split_every=8)


def _collect(tasks: Tasks, frame: DaskFrame) -> _native.Accumulator:
    states = each(tasks.aggregate, frame.collection, meta=box())
    return tasks.state_of(_tree(tasks, states).compute())


def _widen(tasks: Tasks, states: Any, root: Any, empty: pd.DataFrame, parts: int) -> Any:
    if parts == 1:
        return each(tasks.widen_root, root, empty=empty, meta=to_meta(empty))
    pieces = exchange(states, root, tasks.split, parts)
    wide = each(tasks.widen_pieces, pieces, empty=empty, meta=to_meta(empty))
    is_sorted = tasks.spec.sort in ("rows", True)
    return sort_rows(wide, len(tasks.spec.index)) if is_sorted else wide
