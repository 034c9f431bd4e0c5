"""What a pivot means, row by row in plain Python. A row is a dict, and None is null."""

import math
import statistics
from dataclasses import dataclass
from fractions import Fraction

import pyarrow as pa

import pivotry as pv


def rank(value):
    """Sorts by value, then NaN, then null. Equal keys have equal ranks."""
    return (2, 0) if value is None else (1, 0) if value != value else (0, value)


def ranks(key):
    return tuple(map(rank, key))


def label(key):
    return "_".join("null" if part is None else str(part) for part in key)


def distinct(values):
    return list({rank(value): value for value in values}.values())


def present(function, least=1):
    """`function` over the values that are not null, if there are at least so many."""

    def aggregate(values):
        values = [value for value in values if value is not None]
        return function(values) if len(values) >= least else None

    return aggregate


def exact(function, least=1):
    """A float from exact arithmetic. One NaN makes it NaN."""
    return present(
        lambda values: (
            math.nan
            if any(value != value for value in values)
            else float(function([Fraction(value) for value in values]))
        ),
        least,
    )


def quantile(values, fraction):
    values = sorted(values, key=rank)
    low, share = divmod((len(values) - 1) * fraction, 1)
    low, high = float(values[int(low)]), float(values[int(low) + (share > 0)])
    return low + (high - low) * share


NAMED = {
    "len": len,
    "count": present(len, 0),
    "n_unique": present(lambda values: len(distinct(values)), 0),
    "sum": present(lambda values: (math.fsum if isinstance(values[0], float) else sum)(values)),
    "mean": exact(statistics.mean),
    "min": present(lambda values: min(values, key=rank)),
    "max": present(lambda values: max(values, key=rank)),
    "median": present(lambda values: quantile(values, 0.5)),
    "var": exact(statistics.variance, 2),
    "std": exact(statistics.stdev, 2),
    "first": lambda values: values[0] if values else None,
    "last": lambda values: values[-1] if values else None,
    "any": present(any),
    "all": present(all),
    "list": lambda values: values or None,
}


def of(column, function, where=lambda row: True):
    """A measure: `function`, or the aggregate of that name, over one column of some rows."""
    function = NAMED.get(function, function)
    return lambda rows: function([row[column] for row in rows if where(row)])


def best(column, by, choose):
    def measure(rows):
        rows = [row for row in rows if row[column] is not None and row[by] is not None]
        return choose(rows, key=lambda row: rank(row[by]))[column] if rows else None

    return measure


@dataclass(frozen=True)
class Predicate:
    sql: str
    holds: object


def pivot(
    rows,
    on,
    *,
    index,
    agg,
    on_columns=None,
    top=None,
    unlisted="ignore",
    sort="columns",
    fill=None,
    totals=False,
    subtotals=False,
    normalize=None,
):
    """The result as a dict of lists.

    `agg` maps names to measures, `on_columns` labels to keys or predicates, and `top` is a count
    with the measure that ranks the keys.
    """
    if top:
        on_columns, unlisted = top_keys(rows, on, *top), "other"
    elif on_columns is None:
        keys = list(groups(rows, on))
        keys = sorted(keys, key=ranks) if sort in (True, "columns") else keys
        on_columns = {label(key): key for key in keys}
    tests = {name: matcher(on, entry) for name, entry in on_columns.items()}
    listed = list(tests.values())

    def is_listed(row):
        return any(test(row) for test in listed)

    if unlisted == "error" and not all(map(is_listed, rows)):
        raise pv.UnlistedValueError
    if unlisted == "drop":
        rows = list(filter(is_listed, rows))
    if unlisted == "other":
        tests["other"] = lambda row: not is_listed(row)
    counted = (lambda row: True) if unlisted == "other" else is_listed
    if totals in (True, "columns"):
        tests["Total"] = counted

    lines = result_rows(rows, index, sort in (True, "rows"), subtotals)
    if totals in (True, "rows"):
        lines.append(((), rows))
    result = {
        name: [key[at] if at < len(key) else None for key, _ in lines]
        for at, name in enumerate(index)
    }
    if totals in (True, "rows") or (subtotals and len(index) > 1):
        result["level"] = [len(index) - len(key) for key, _ in lines]

    def cell(measure, line, test):
        value = measure(list(filter(test, line)))
        if normalize:
            scope = line if normalize == "index" else rows
            total = measure(list(filter(test if normalize == "columns" else counted, scope)))
            value = value / total if value is not None and total else None
        return fill if value is None else value

    for name, measure in agg.items():
        for heading, test in tests.items():
            title = f"{name}_{heading}" if len(agg) > 1 else heading
            result[title] = [cell(measure, line, test) for _, line in lines]
    return result


def groups(rows, columns):
    found = {} if columns else {(): []}
    for row in rows:
        found.setdefault(tuple(row[column] for column in columns), []).append(row)
    return found


def matcher(on, entry):
    if isinstance(entry, Predicate):
        return entry.holds
    return lambda row: tuple(row[column] for column in on) == entry


def top_keys(rows, on, count, by):
    scores = {key: by(group) for key, group in groups(rows, on).items()}
    order = sorted(scores, key=lambda key: (scores[key] is None, -(scores[key] or 0), ranks(key)))
    return {label(key): key for key in order[:count]}


def result_rows(rows, index, is_sorted, subtotals):
    """Each row's key, which is shorter in a subtotal, with its input rows."""
    lines = list(groups(rows, index).items())
    for length in range(1, len(index) if subtotals else 0):
        lines += groups(rows, index[:length]).items()
    if is_sorted or subtotals:
        lines.sort(key=lambda line: (*ranks(line[0]), (3, 0)))
    return lines


def same(a, b):
    """Equal, but for float rounding. NaN equals NaN."""
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(same, a, b))
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-11, abs_tol=1e-12) or (a != a and b != b)
    return a == b


def assert_equals(result: pa.Table, expected: dict):
    result.validate(full=True)
    assert result.column_names == list(expected)
    for name, column in result.to_pydict().items():
        assert same(column, expected[name]), (name, column, expected[name])
