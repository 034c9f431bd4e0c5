"""Wide to long."""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack, cast, overload

import pyarrow as pa

from pivotry import _native
from pivotry._errors import SpecError
from pivotry._frames import Frame, Output, check_output, column_name, is_dask
from pivotry._run import wrap_any
from pivotry._unpivot.layout import Columns, Layout, lay_out

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


class _Options(TypedDict, total=False):
    index: Columns
    variable_name: str | Sequence[str]
    value_name: str | Sequence[str]
    sep: str | None
    pattern: str | re.Pattern[str] | None
    dtypes: Mapping[Any, pa.DataType] | None
    drop_nulls: bool | Literal["any"]
    order: Literal["columns", "rows"]


@overload
def unpivot(
    data: object, on: Columns = None, *, output: Literal["pandas"], **options: Unpack[_Options]
) -> pd.DataFrame: ...
@overload
def unpivot(
    data: object, on: Columns = None, *, output: Literal["polars"], **options: Unpack[_Options]
) -> pl.DataFrame: ...
@overload
def unpivot(
    data: object, on: Columns = None, *, output: Literal["arrow"], **options: Unpack[_Options]
) -> pa.Table: ...
@overload
def unpivot(
    data: object, on: Columns = None, *, output: Literal["stream"], **options: Unpack[_Options]
) -> pa.RecordBatchReader: ...
@overload
def unpivot(
    data: pd.DataFrame, on: Columns = None, *, output: None = None, **options: Unpack[_Options]
) -> pd.DataFrame: ...
@overload
def unpivot(
    data: pl.DataFrame | pl.LazyFrame,
    on: Columns = None,
    *,
    output: None = None,
    **options: Unpack[_Options],
) -> pl.DataFrame: ...
@overload
def unpivot(
    data: pa.Table | pa.RecordBatch,
    on: Columns = None,
    *,
    output: None = None,
    **options: Unpack[_Options],
) -> pa.Table: ...
@overload
def unpivot(
    data: pa.RecordBatchReader,
    on: Columns = None,
    *,
    output: None = None,
    **options: Unpack[_Options],
) -> pa.RecordBatchReader: ...
@overload
def unpivot(
    data: object, on: Columns = None, *, output: Output | None = None, **options: Unpack[_Options]
) -> Any: ...
def unpivot(
    data: object,
    on: Columns = None,
    *,
    index: Columns = None,
    variable_name: str | Sequence[str] = "variable",
    value_name: str | Sequence[str] = "value",
    sep: str | None = None,
    pattern: str | re.Pattern[str] | None = None,
    dtypes: Mapping[Any, pa.DataType] | None = None,
    drop_nulls: bool | Literal["any"] = False,
    order: Literal["columns", "rows"] = "columns",
    output: Output | None = None,
) -> Any:
    """Turn columns into rows: the index columns, a column of names and a column of values.

    Args:
        data: A pyarrow, pandas, polars or Dask table, or a stream of Arrow batches.
        on: The columns to unpivot: a list, a compiled regex, or a dict from a label to a column
            (or to a list of columns, one for each `value_name`). By default, all but `index`.
        index: The columns to keep. By default, all but `on`.
        variable_name: The column of names, or one for each field that `sep` or `pattern` splits a
            name into. The field `".value"` names the value column that a source column feeds.
        value_name: The column of values, or several.
        sep: The text between the fields of a name.
        pattern: A regex with one group for each field of a name.
        dtypes: Arrow types for columns of the result. These casts may round.
        drop_nulls: `True` drops a row whose values are all null, and `"any"` if one is.
        order: `"columns"` goes column by column, and `"rows"` input row by input row.
        output: The kind of result. By default it is the input's, and lazy for a reader.

    Raises:
        SpecError: An option or column is wrong, or the columns have no common type.
        PrecisionError: The common type cannot hold a value exactly.
        LimitError: The result would not fit in memory.

    Examples:
        >>> import pyarrow as pa
        >>> import pivotry as pv
        >>> wide = pa.table({"city": ["Oslo"], "jan": [-4], "feb": [-3.5]})
        >>> pv.unpivot(wide, index="city").to_pydict()
        {'city': ['Oslo', 'Oslo'], 'variable': ['jan', 'feb'], 'value': [-4.0, -3.5]}
    """
    check_output(output)
    if drop_nulls not in (False, True, "any"):
        raise SpecError(f"drop_nulls={drop_nulls!r} is not known. Choose from False, True, 'any'")
    if order not in ("columns", "rows"):
        raise SpecError(f"order={order!r} is not known. Choose from 'columns', 'rows'")
    frame, layout = lay_out(wrap_any(data), on, index, variable_name, value_name, sep, pattern)
    run = partial(_unpivot, layout, dtypes, drop_nulls, order)
    if is_dask(data):
        from pivotry import _dask

        return _dask.unpivot(cast(_dask.DaskFrame, frame), run, output)
    return run(frame, output)


def _unpivot(
    layout: Layout,
    dtypes: Mapping[Hashable, pa.DataType] | None,
    drop_nulls: bool | Literal["any"],
    order: Literal["columns", "rows"],
    frame: Frame,
    output: Output | None,
) -> Any:
    kind = output or frame.kind
    types = _types(dtypes, layout, kind)
    if kind == frame.kind == "polars" and not dtypes:
        frame = frame.carrying(set(layout.index).difference(*(at for _, at in layout.values)))
    result = _native.unpivot(
        frame.lend(kind),
        layout,
        types=types,
        drop_nulls="any" if drop_nulls == "any" else "all" if drop_nulls else None,
        by_row=order == "rows",
        collect="stream" not in (kind, frame.kind),
        lazy=kind == "stream",
    )
    return frame.deliver(result, output, lazy=True)


def _types(
    dtypes: Mapping[Hashable, pa.DataType] | None, layout: Layout, kind: Output
) -> pa.Schema | None:
    # polars' categoricals do not join or concatenate with strings.
    as_text = layout.names if kind == "polars" else ()
    types: dict[str, pa.DataType] = {name: pa.string_view() for name, _ in as_text}
    if dtypes is not None:
        if not isinstance(dtypes, Mapping):
            raise SpecError(f'dtypes={dtypes!r} is not a dict such as {{"value": pa.string()}}')
        types |= {column_name(label): dtype for label, dtype in dtypes.items()}
    # In pandas, an integer column that cannot be null stays a NumPy one.
    fields = [_field(name, dtype, nullable=kind != "pandas") for name, dtype in types.items()]
    return pa.schema(fields) if fields else None


def _field(name: str, dtype: pa.DataType, *, nullable: bool) -> pa.Field[Any]:
    try:
        return pa.field(name, dtype, nullable=nullable or dtype == pa.null())
    except (TypeError, ValueError):
        raise SpecError(
            f'dtypes= gives {dtype!r} for "{name}", which is no Arrow type such as pa.int16()'
        ) from None
