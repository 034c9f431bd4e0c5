"""`pivot_table`: each cell aggregates its rows."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from pivotry._errors import SpecError
from pivotry.pandas._aggfunc import function_name, pair_up
from pivotry.pandas._aggregation import Aggregation
from pivotry.pandas._dtypes import nullable, rounded_as_float
from pivotry.pandas._keys import Key, listed, resolve
from pivotry.pandas._measures import Measure, measure
from pivotry.pandas._report import Report, Section


def pivot_table(
    data: pd.DataFrame,
    values: Any = None,
    index: Any = None,
    columns: Any = None,
    aggfunc: Any = "mean",
    fill_value: Any = None,
    margins: bool = False,
    dropna: bool = True,
    margins_name: Hashable = "All",
    observed: bool = True,
    sort: bool = True,
    **kwargs: Any,
) -> pd.DataFrame:
    """Aggregate `data` into a spreadsheet-style table, as `pandas.pivot_table` does.

    Args:
        data: The long frame.
        values: The label, or labels, to aggregate. By default, all that are not keys. If there
            are none, and no `columns`, the result is a Series.
        index: The keys that go down: a label, `Grouper`, array or function of the index, or a
            list of them.
        columns: The keys that go across, in the same forms.
        aggfunc: An aggregate's name or a function of a Series; a list of them; or a dict from
            label to either. Names are much faster than functions.
        fill_value: What replaces missing cells, after aggregation.
        margins: Add a last row and column of totals, over the rows that the body covers.
        dropna: Leave out missing keys, and rows and columns without a value. If false, an axis
            with several keys has every combination of them.
        margins_name: The label of the totals.
        observed: If false, include the categories that no row has.
        sort: Sort keys and labels, rather than keep them in the order that they are first seen.
        **kwargs: Passed to `aggfunc`.

    Raises:
        PrecisionError: An integer total does not fit in 64 bits. It is a `ValueError`.

    Examples:
        >>> import pandas as pd
        >>> from pivotry.pandas import pivot_table
        >>> sales = pd.DataFrame({"shop": [1, 1, 2], "item": ["a", "a", "b"], "sold": [3, 4, 5]})
        >>> pivot_table(sales, "sold", "shop", "item", "sum", fill_value=0).to_dict("index")
        {1: {'a': 7, 'b': 0}, 2: {'a': 0, 'b': 5}}
    """
    if isinstance(fill_value, dict | pd.Series | pd.DataFrame):
        raise SpecError("fill_value must be a scalar; to fill by column, call fillna on the result")
    down, across = listed(index), listed(columns)
    resolved = [resolve(data, key) for key in [*down, *across]]
    if values is None:
        chosen = data.drop(columns=[label for _, used in resolved for label in used])
    else:
        chosen = _select(data, list(values) if _is_several(data, values) else [values])
    table: pd.DataFrame = tabulate(
        [key for key, _ in resolved],
        len(down),
        None if values is None and chosen.columns.empty else chosen,
        is_labelled=values is None or _is_several(data, values) or not (down and across),
        aggfunc=aggfunc,
        fill_value=None if pd.isna(fill_value) is True else fill_value,
        margins_name=total_name(margins, margins_name),
        dropna=dropna,
        observed=observed,
        sort=sort,
        options=kwargs,
    )
    return table


def total_name(margins: bool, margins_name: Hashable) -> str | None:
    if not margins:
        return None
    if not isinstance(margins_name, str):
        raise SpecError(f"margins_name argument must be a string, not {margins_name!r}")
    return margins_name


def tabulate(
    keys: list[Key],
    depth: int,
    values: pd.DataFrame | None,
    *,
    is_labelled: bool,
    aggfunc: Any,
    fill_value: object,
    margins_name: str | None,
    dropna: bool,
    observed: bool,
    sort: bool,
    options: dict[str, Any],
) -> Any:
    """The table of `values` by `keys`, of which the first `depth` go down.

    With `is_labelled`, the labels of `values` are a level of the result.
    """
    if not keys:
        raise SpecError("No group keys passed: give index, columns or both")
    if isinstance(aggfunc, list | tuple | dict) and not aggfunc:
        raise SpecError("aggfunc is empty; give at least one function")
    if values is not None and options.pop("numeric_only", False):
        values = values.select_dtypes(["number", "bool", "boolean"], exclude="timedelta")
    is_crossed = 0 < depth < len(keys)
    measures: list[Measure] = []
    sections = []
    for function in aggfunc if isinstance(aggfunc, list) else [aggfunc]:
        pairs, labels = pair_up(values, function, len(keys[0].array))
        if labels is not None and (sort or (is_crossed and margins_name is not None)):
            order = np.argsort(pd.factorize(labels, sort=True)[0], kind="stable")
            pairs, labels = [pairs[position] for position in order], labels[order]
        if labels is not None and not is_labelled:
            labels = labels.droplevel(0) if isinstance(labels, pd.MultiIndex) else None
        sections.append(Section(range(len(measures), len(measures) + len(pairs)), labels))
        measures += [measure(series, function, options) for series, function in pairs]
    aggregation = Aggregation([key.inferred() for key in keys], measures, dropna, sort)
    report = Report(aggregation, depth, observed, fill_value, margins_name, values is not None)
    tables = [report.frame(section) for section in sections]
    if isinstance(aggfunc, list):
        return _joined(tables, [function_name(function) for function in aggfunc])
    return tables[0]


def _is_several(data: pd.DataFrame, values: Any) -> bool:
    is_label = isinstance(values, tuple) and values in data.columns
    return pd.api.types.is_list_like(values) and not is_label


def _select(data: pd.DataFrame, labels: list[Hashable]) -> pd.DataFrame:
    for label in labels:
        if label not in data.columns:
            raise KeyError(label)
    return data[list(dict.fromkeys(labels))]


def _joined(tables: list[Any], names: list[Any]) -> pd.DataFrame:
    if not all(table.index.equals(tables[0].index) for table in tables):
        tables = [_gap_proof(pd.DataFrame(table)) for table in tables]
    joined: pd.DataFrame = pd.concat(tables, keys=names, axis=1)
    return joined


def _gap_proof(table: pd.DataFrame) -> pd.DataFrame:
    """With nullable integers where gaps, which make floats of plain ones, would round any."""
    for position, (_, series) in enumerate(table.items()):
        if isinstance(series.dtype, np.dtype) and rounded_as_float(series.to_numpy()) is not None:
            table.isetitem(position, series.astype(nullable(series.dtype)).array)
    return table
