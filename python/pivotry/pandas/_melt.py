"""`melt`: columns into rows."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

import pivotry as pv
from pivotry._errors import SpecError
from pivotry.pandas._column import is_native
from pivotry.pandas._dtypes import Dtype, Values, concatenate, exact_dtype, values_of


def melt(
    frame: pd.DataFrame,
    id_vars: Any = None,
    value_vars: Any = None,
    var_name: Any = None,
    value_name: Hashable = "value",
    col_level: Any = None,
    ignore_index: bool = True,
) -> pd.DataFrame:
    """Turn columns of `frame` into rows, as `pandas.melt` does.

    Args:
        frame: The wide frame.
        id_vars: The label, or labels, of the columns that are repeated on each row.
        value_vars: The label, or labels, of the columns to melt. By default, all others.
        var_name: The name for the column of labels, or a name for each level of them. By
            default, the name of `frame.columns`, or `"variable"`.
        value_name: The name for the column of values. Its dtype is the one that pandas gives
            it, or object if that would round an integer.
        col_level: The level of `frame.columns` to take labels from.
        ignore_index: If false, repeat `frame`'s index rather than number the rows.

    Examples:
        >>> import pandas as pd
        >>> from pivotry.pandas import melt
        >>> melt(pd.DataFrame({"shop": ["a"], "jan": [3], "feb": [4]}), id_vars="shop")
          shop variable  value
        0    a      jan      3
        1    a      feb      4
    """
    if value_name in frame.columns:
        raise SpecError(
            f"value_name ({value_name}) cannot match an element in the DataFrame columns; "
            "choose another value_name"
        )
    labels = frame.columns if col_level is None else frame.columns.get_level_values(col_level)
    id_labels = _labels("id_vars", id_vars, frame.columns)
    ids, melted = _positions(labels, id_labels, _labels("value_vars", value_vars, frame.columns))
    if value_vars is None:
        melted = np.delete(np.arange(len(labels)), ids)
    variables = _variable_names(labels, var_name)
    names = [*id_labels, *variables, value_name]
    if repeated := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise SpecError(
            f"melt output columns cannot contain duplicate names: {repeated}; "
            "choose another var_name or value_name"
        )
    levels = [labels.get_level_values(level).take(melted) for level in range(len(variables))]
    arrays = _melted(frame, ids, melted, levels)
    long = pd.DataFrame(dict(zip(names, arrays, strict=True)), copy=False)
    if not ignore_index:
        long.index = frame.index.take(np.tile(np.arange(len(frame)), len(melted)))
    return long


def _labels(parameter: str, given: Any, columns: "pd.Index[Any]") -> list[Hashable]:
    if given is None:
        return []
    if not pd.api.types.is_list_like(given):
        return [given]
    if isinstance(columns, pd.MultiIndex) and not isinstance(given, list):
        raise SpecError(f"{parameter} must be a list of tuples when columns are a MultiIndex")
    return list(given)


def _positions(
    labels: "pd.Index[Any]", ids: list[Hashable], values: list[Hashable]
) -> tuple[Values, Values]:
    """Where the columns to repeat are, and the other `values`."""
    wanted = [*ids, *values]
    if missing := [label for label in wanted if label not in labels]:
        raise KeyError(
            f"The following id_vars or value_vars are not present in the DataFrame: {missing}"
        )
    everywhere = np.arange(len(labels))
    found = [np.atleast_1d(everywhere[labels.get_loc(label)]).tolist() for label in wanted]
    for label, positions in zip(ids, found, strict=False):
        if len(positions) > 1:
            raise SpecError(f"id_vars cannot contain duplicate columns. Several are {label!r}")
    repeated = [positions[0] for positions in found[: len(ids)]]
    others = dict.fromkeys(p for positions in found for p in positions if p not in repeated)
    return np.array(repeated, np.intp), np.array(list(others), np.intp)


def _variable_names(labels: "pd.Index[Any]", given: Any) -> list[Hashable]:
    is_several = isinstance(given, Iterable) and pd.api.types.is_list_like(given)
    if not isinstance(labels, pd.MultiIndex):
        if is_several:
            raise SpecError(f"var_name={given!r} must be a scalar.")
        return [next(name for name in (given, labels.name, "variable") if name is not None)]
    if given is None:
        are_distinct = len(set(labels.names)) == labels.nlevels
        numbered: list[Hashable] = [f"variable_{level}" for level in range(labels.nlevels)]
        return list(labels.names) if are_distinct else numbered
    names = list(given) if is_several else [given]
    if len(names) > labels.nlevels:
        raise SpecError(
            f"var_name={names} has {len(names)} items, "
            f"but the dataframe columns only have {labels.nlevels} levels"
        )
    return names


def _melted(
    frame: pd.DataFrame, ids: Values, melted: Values, levels: "list[pd.Index[Any]]"
) -> list[Values]:
    """The result's arrays. The engine makes those that Arrow can hold."""
    dtypes = frame.dtypes.to_numpy()
    dtype = _native_value_dtype(frame, melted, dtypes[melted])
    made: dict[str, Values] = {}
    if dtype is not None:
        carried = [position for position in ids if is_native(dtypes[position])]
        made = _unpivot(frame, carried, melted, dtype, levels[0] if len(levels) == 1 else None)
    arrays = [
        made[str(position)] if str(position) in made else _tile(frame, position, len(melted))
        for position in ids
    ]
    if "variable" in made:
        arrays.append(made["variable"])
    else:
        arrays += [level.repeat(len(frame)) for level in levels]
    arrays.append(made["value"] if made else _stack(frame.take(melted, axis=1)))
    return arrays


def _native_value_dtype(frame: pd.DataFrame, melted: Values, dtypes: Values) -> Dtype | None:
    """pandas' dtype for the values, if the engine can make it without rounding."""
    distinct = list(dict.fromkeys(dtypes))
    if not (len(frame) and distinct and all(map(is_native, distinct))):
        return None
    if len(distinct) == 1:
        return distinct[0]
    samples = [frame.iloc[:1, melted[np.argmax([d == own for d in dtypes])]] for own in distinct]
    integers = [p for p, own in zip(melted, dtypes, strict=True) if own.kind in "iu"]
    dtype = exact_dtype(pd.concat(samples).dtype, (values_of(frame.iloc[:, p]) for p in integers))
    return dtype if is_native(dtype) else None


def _unpivot(
    frame: pd.DataFrame,
    ids: list[int],
    melted: Values,
    dtype: Dtype,
    labels: "pd.Index[Any] | None",
) -> dict[str, Values]:
    """`value`, each id under its position, and `variable` if `labels` are distinct text."""
    names = list(map(str, range(frame.shape[1])))
    wide = frame.set_axis(pd.Index(names, dtype=object), axis="columns").reset_index(drop=True)
    on: Any = [names[position] for position in melted]
    types: dict[str, pa.DataType] = {}
    if isinstance(dtype, np.dtype):
        types["value"] = pa.from_numpy_dtype(dtype)
    else:
        own = wide.dtypes.to_numpy()
        if casts := {names[position]: dtype for position in melted if own[position] != dtype}:
            wide = wide.astype(casts)
    wanted = {names[position]: frame.dtypes.iloc[position] for position in ids} | {"value": dtype}
    if labels is not None and _is_distinct_text(labels):
        on = dict(zip(labels.tolist(), on, strict=True))
        types["variable"], wanted["variable"] = pa.large_string(), labels.dtype
    long = pv.unpivot(wide, on, index=[names[position] for position in ids], dtypes=types)
    return {name: long[name].astype(own) for name, own in wanted.items()}


def _is_distinct_text(labels: "pd.Index[Any]") -> bool:
    is_text = isinstance(labels.dtype, pd.StringDtype) and is_native(labels.dtype)
    return is_text and labels.is_unique and not labels.hasnans


def _tile(frame: pd.DataFrame, position: int, times: int) -> Values:
    values = values_of(frame.iloc[:, position])
    return concatenate([values] * times or [values[:0]])


def _stack(wide: pd.DataFrame) -> Values:
    return concatenate([values_of(series) for _, series in wide.items()] or [np.empty(0)])
