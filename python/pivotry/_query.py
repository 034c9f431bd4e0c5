"""SQL and LiveQL queries."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast, overload

import pyarrow as pa

from pivotry import _native
from pivotry._errors import SpecError
from pivotry._frames import Frame, Output, check_output, deliver, is_dask
from pivotry._run import wrap_any

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

    from pivotry._dask import DaskFrame
    from pivotry._options import Limits


Tables = Mapping[str, object]
_Function = TypeVar("_Function")
_Frame = TypeVar("_Frame", "pd.DataFrame", "pl.DataFrame", pa.Table)


@overload
def sql(
    query: str,
    tables: Tables | None = None,
    *,
    limits: Limits | None = None,
    output: Literal["arrow"],
    **named_tables: object,
) -> pa.Table: ...
@overload
def sql(
    query: str,
    tables: Tables | None = None,
    *,
    limits: Limits | None = None,
    output: Literal["pandas"],
    **named_tables: object,
) -> pd.DataFrame: ...
@overload
def sql(
    query: str,
    tables: Tables | None = None,
    *,
    limits: Limits | None = None,
    output: Literal["polars"],
    **named_tables: object,
) -> pl.DataFrame: ...
@overload
def sql(
    query: str,
    tables: Tables | None = None,
    *,
    limits: Limits | None = None,
    output: Literal["stream"],
    **named_tables: object,
) -> pa.RecordBatchReader: ...
@overload
def sql(
    query: str,
    tables: Mapping[str, _Frame] | None = None,
    *,
    limits: Limits | None = None,
    output: None = None,
    **named_tables: _Frame,
) -> _Frame: ...
@overload
def sql(
    query: str,
    tables: Tables | None = None,
    *,
    limits: Limits | None = None,
    output: Output | None = None,
    **named_tables: object,
) -> Any: ...
def sql(
    query: str,
    tables: Tables | None = None,
    *,
    limits: Limits | None = None,
    output: Output | None = None,
    **named_tables: object,
) -> Any:
    """Run a query with PIVOT or UNPIVOT, in DuckDB's dialect.

    Args:
        query: One statement.
        tables: Tables by name. Keywords give tables too, as in `sales=frame`.
        limits: How large each pivot may grow, and how deeply dynamic ones may nest.
        output: The kind of result. By default it is that of the first table that the query names.

    Raises:
        QueryError: The text is wrong, or names something that is not there.
        PrecisionError: A value cannot be held exactly.
        LimitError: The query goes past one of `limits`.

    Examples:
        >>> import pyarrow as pa
        >>> import pivotry as pv
        >>> sales = pa.table({"shop": ["a", "a", "b"], "year": [2024, 2025, 2025], "n": [1, 2, 4]})
        >>> pv.sql("PIVOT sales ON year USING sum(n)", sales=sales).to_pydict()
        {'shop': ['a', 'b'], '2024': [1, None], '2025': [2, 4]}
    """
    return _run(*_parse(query, tables, named_tables, liveql=False), limits, output)


def _typed_as(_model: _Function) -> Callable[[Callable[..., Any]], _Function]:
    """Lends a function the overloads of another."""
    return lambda function: cast("_Function", function)


@_typed_as(sql)
def liveql(
    query: str,
    tables: Tables | None = None,
    *,
    limits: Limits | None = None,
    output: Output | None = None,
    **named_tables: object,
) -> Any:
    """Run a pivot query in LiveQL, the language of LiveView. The arguments are those of `sql`.

    Examples:
        >>> import pyarrow as pa
        >>> import pivotry as pv
        >>> sales = pa.table({"year": [2023, 2024, 2025], "n": [1, 2, 4]})
        >>> query = "SELECT * FROM t PIVOT sum(n) AS n FOR year VALUES [2025, year < 2025 AS old]"
        >>> pv.liveql(query, t=sales).to_pydict()
        {'n_2025': [4], 'n_old': [3]}
    """
    return _run(*_parse(query, tables, named_tables, liveql=True), limits, output)


@dataclass(frozen=True, repr=False)
class Plan:
    """What `explain` returns. It prints as the query's operator tree.

    Attributes:
        tree: An operator on each line, above its inputs.
        schema: The result's schema, or `None` if a dynamic pivot decides it.
    """

    tree: str
    schema: pa.Schema | None

    def __repr__(self) -> str:
        return self.tree


def explain(query: str, tables: Tables | None = None, **named_tables: object) -> Plan:
    """Plan a SQL query without reading a row. A table may be given as a `pyarrow.Schema`.

    Examples:
        >>> import pyarrow as pa
        >>> import pivotry as pv
        >>> sales = pa.schema({"shop": pa.string(), "year": pa.int64(), "n": pa.int64()})
        >>> plan = pv.explain("PIVOT sales ON year IN (2024, 2025) USING sum(n)", sales=sales)
        >>> plan
        Pivot static on=["year" IN (2024, 2025)] using=[sum(n)]
          Scan sales
        >>> plan.schema.names
        ['shop', '2024', '2025']
    """
    parsed, used = _parse(query, tables, named_tables, liveql=False)
    used = [pa.Table.from_batches([], t) if isinstance(t, pa.Schema) else t for t in used]
    schemas = [(names, frame.schema()) for names, frame in _narrow(parsed, used)]
    return Plan(str(parsed), parsed.schema(schemas))


def _parse(
    query: str, tables: Tables | None, named: Tables, *, liveql: bool
) -> tuple[_native.Query, list[object]]:
    """The query, and the tables that it reads."""
    if tables is not None:
        if not isinstance(tables, Mapping) or not all(isinstance(name, str) for name in tables):
            raise TypeError('tables= takes a dict from names to tables, as in {"t": frame}')
        if twice := [name for name in named if name in tables]:
            raise SpecError(f'the table "{twice[0]}" is given twice. Leave one out')
        named = {**tables, **named}
    parsed = _native.Query(query, list(named), liveql)
    return parsed, [named[name] for name in parsed.tables()]


def _narrow(query: _native.Query, tables: list[object]) -> list[tuple[list[str], Frame]]:
    """Each table's column names, and just the columns that the query uses."""
    narrowed = []
    for number, frame in enumerate(map(wrap_any, tables)):
        used = query.columns_used(number, frame.names)
        narrowed.append((frame.names, frame if len(used) == len(frame.names) else frame.take(used)))
    return narrowed


def _run(
    query: _native.Query, tables: list[object], limits: Limits | None, output: Output | None
) -> Any:
    check_output(output)
    readers = [id(table) for table in tables if isinstance(table, pa.RecordBatchReader)]
    if len(set(readers)) < len(readers):
        raise SpecError("one stream is given under two names. Give it once, and name it twice")
    frames = [
        (names, cast("DaskFrame", frame).gather() if is_dask(table) else frame)
        for table, (names, frame) in zip(tables, _narrow(query, tables), strict=True)
    ]
    first = frames[0][1] if frames else None
    kind = output or (first.kind if first else "arrow")
    inputs = [(names, frame.lend(kind)) for names, frame in frames]
    result, is_stream = query.run(inputs, limits, kind == "stream")
    delivered = first.deliver(result, output, lazy=is_stream) if first else deliver(result, kind)
    if output is None and tables and is_dask(tables[0]):
        from dask.dataframe import from_pandas

        return from_pandas(delivered, npartitions=1)
    return delivered
