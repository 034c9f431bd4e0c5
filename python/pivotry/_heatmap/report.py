"""Finds the labels, totals and measures in a table, which carries no record of its pivot."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import pyarrow as pa

from pivotry._errors import SpecError
from pivotry._query import sql

MAX_ROWS = 200
MAX_COLUMNS = 50


@dataclass(frozen=True)
class Report:
    """The part of a result that is shown."""

    index: list[str]
    labels: list[list[str]]
    """For each row."""
    levels: list[int]
    """For each row, how many of `index` are rolled up."""
    cells: dict[str, list[Any]]
    totals: set[str]
    off_scale: set[str]
    """The totals, and an `other` that would make all the rest look pale."""
    measures: list[list[str]]
    """Runs of columns that share a colour scale."""
    note: str

    def coloured(self, name: str) -> list[float | None]:
        """A column's values, with `None` for each that gets no colour."""
        is_on_scale = name not in self.off_scale
        return [
            float(value) if is_on_scale and not level and is_finite(value) else None
            for value, level in zip(self.cells[name], self.levels, strict=True)
        ]


def is_finite(value: object) -> bool:
    return isinstance(value, (int, float, Decimal)) and math.isfinite(value)


def read_report(table: pa.Table, index: list[str] | None, added: dict[str, str]) -> Report:
    """`added` has the names in use for `other`, `Total` and `level`."""
    names, total, level = table.column_names, added["Total"], added["level"]
    for name, count in Counter(names).items():
        if count > 1:
            raise SpecError(f'{count} columns are called "{name}". Give each a name of its own')

    shown = table.slice(0, MAX_ROWS)
    rolled_up = _rolled_up(table, level)
    if rolled_up and len(table) > MAX_ROWS and table[level][-1].as_py() == len(rolled_up):
        shown = pa.concat_tables([table.slice(0, MAX_ROWS - 1), table.slice(len(table) - 1)])
    if index is None:
        index = rolled_up or _leading_columns(shown)
    levels: list[Any] = shown[level].to_pylist() if rolled_up else [0] * len(shown)

    taken = {*index, level} if rolled_up else set(index)
    columns = [name for name in names if name not in taken]
    totals = {name for name in columns if _has_label(name, total)}
    kept = set(sorted(columns, key=lambda name: name not in totals)[:MAX_COLUMNS])
    cells = {name: _values(shown[name]) for name in columns if name in kept}
    runs = _measures(columns, totals, shown)
    measures = list(filter(None, ([name for name in run if name in kept] for run in runs)))
    keyed = ([name for name in measure if name not in totals] for measure in measures)
    off_scale = totals | {run[-1] for run in keyed if _ends_in_outlier(run, added["other"], shown)}

    keys = {name: _values(shown[name]) for name in index}
    labels = [
        _label({name: keys[name][row] for name in index}, rolled_up[-up:] if up else [], total)
        for row, up in enumerate(levels)
    ]
    sizes = (("rows", len(shown), len(table)), ("columns", len(cells), len(columns)))
    cuts = [f"{part:,} of {whole:,} {what}" for what, part, whole in sizes if part < whole]
    note = f"Showing {' and '.join(cuts)}. Filter or sort to see others." if cuts else ""
    return Report(index, labels, levels, cells, totals, off_scale, measures, note)


def _values(column: pa.ChunkedArray[Any]) -> list[Any]:
    """A column with a time beyond Python's range comes as text."""
    try:
        return column.to_pylist()
    except OverflowError:
        return sql("SELECT x::VARCHAR FROM t", t=pa.table([column], ["x"]))[0].to_pylist()


def _has_label(name: str, label: str) -> bool:
    return f"_{name}".endswith(f"_{label}")


def _rolled_up(table: pa.Table, level: str) -> list[str]:
    """The index columns, if `level` follows them and counts the nulls of total rows."""
    import pyarrow.compute as pc

    names = table.column_names
    if level not in names or not pa.types.is_integer(table[level].type) or table[level].null_count:
        return []
    index = names[: names.index(level)]
    counts: list[Any] = table[level].unique().to_pylist()
    if not all(0 <= count <= len(index) for count in counts):
        return []
    for up, name in enumerate(reversed(index)):
        is_rolled_up = pc.greater(table[level], pa.scalar(up))
        if pc.any(pc.and_(is_rolled_up, table[name].is_valid())).as_py():
            return []
    return index


def _leading_columns(table: pa.Table) -> list[str]:
    """As many as it takes to tell the rows apart, and all before the last run of numbers."""
    numeric = [_is_number(field.type) for field in table.schema]
    others = [at + 1 for at, is_number in enumerate(numeric) if not is_number]
    count = others[-1] if others and numeric[-1] else int(len(table) > 1 or bool(others))
    keys: list[tuple[str, ...]] = [()] * len(table)
    for at, column in enumerate(table.columns[: min(len(numeric), MAX_COLUMNS)]):
        if len(set(keys)) == len(table):
            return table.column_names[: max(at, count)]
        keys = [(*key, repr(value)) for key, value in zip(keys, _values(column), strict=True)]
    return table.column_names[:count]


def _is_number(data_type: pa.DataType) -> bool:
    tests = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean)
    return any(test(data_type) for test in (*tests, pa.types.is_null))


def _measures(columns: list[str], totals: set[str], table: pa.Table) -> list[list[str]]:
    """Runs named `{measure}_{label}` with the same labels, or else all columns as one run."""
    for count in range(2, min(len(columns), MAX_COLUMNS) + 1):
        size, rest = divmod(len(columns), count)
        runs = [columns[at : at + size] for at in range(0, len(columns), size)]
        if rest or len({_labels(run) for run in runs}) > 1 or not _labels(runs[0]):
            continue
        # A pivot on two columns has such names too, and its cells belong on one scale.
        if all(run[-1] in totals for run in runs) or _differ_in_kind(runs, table):
            return runs
    return [columns]


def _labels(run: list[str]) -> tuple[str, ...]:
    """The names without the measure that they all begin with, if there is one."""
    shared = itertools.takewhile(
        lambda parts: len(set(parts)) == 1, zip(*(n.split("_")[:-1] for n in run), strict=False)
    )
    skip = sum(len(parts[0]) + 1 for parts in shared)
    return tuple(name[skip:] for name in run) if skip else ()


def _differ_in_kind(runs: list[list[str]], table: pa.Table) -> bool:
    """Whether the runs differ in type, or one's values are ten times another's."""
    if len({table[run[0]].type for run in runs}) > 1:
        return True
    sizes = [_size(table, run[:MAX_COLUMNS]) for run in runs]
    return max(sizes) > 10 * min(sizes)


def _ends_in_outlier(run: list[str], label: str, table: pa.Table) -> bool:
    if len(run) < 2 or not _has_label(run[-1], label):
        return False
    return _size(table, run[-1:]) > 2 * _size(table, run[:-1])


def _size(table: pa.Table, names: list[str]) -> float:
    values = itertools.chain.from_iterable(_values(table[name]) for name in names)
    return max((abs(float(value)) for value in values if is_finite(value)), default=0)


def _label(key: dict[str, Any], rolled_up: list[str], total: str) -> list[str]:
    texts = {name: "null" if value is None else str(value) for name, value in key.items()}
    words = itertools.chain([total], itertools.repeat(""))
    return [next(words) if name in rolled_up else text for name, text in texts.items()]
