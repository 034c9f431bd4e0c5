"""`Spec`: a pivot as a value."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from pivotry import _native, _run
from pivotry._errors import SpecError
from pivotry._frames import check_output
from pivotry._options import Columns, Limits, Options, PivotOutput, RunOptions, Top, of_any_width

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

    from pivotry._sparse import Sparse


class _SpecOptions(Options, total=False):
    portable: bool


class _Changes(_SpecOptions, total=False):
    on: Columns


class _Option:
    """Shows an option as a read-only attribute. Lists and dicts are copies."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, spec: Spec | None, owner: type) -> Any:
        if spec is None:
            return self
        if self._name in spec._given:
            return copy.copy(spec._given[self._name])
        value = spec._core.option(self._name)
        is_one = self._name in ("on", "agg") and isinstance(value, list) and len(value) == 1
        return value[0] if is_one else value


def _as_given(core: _native.Spec, options: Mapping[str, object]) -> dict[str, object]:
    """The options whose form `core` forgets: a list of one, pandas' labels, the spelling of SQL."""
    given: dict[str, object] = {}
    for name in ("on", "index", "values", "agg"):
        value = options.get(name)
        if value is None or isinstance(kept := core.option(name), Top):
            continue
        if isinstance(value, Mapping):
            given[name] = dict(value)
        elif isinstance(value, list | tuple):
            given[name] = list(value)
        elif isinstance(value, Iterable) and not isinstance(value, str):
            given[name] = kept  # it may be an iterator, which is spent
        else:
            given[name] = value
    return given


class Spec:
    """A pivot as an immutable value, to validate, save, fit and run.

    It takes the options of `pivot`, but for `limits`, `progress` and `output`, and shows them as
    attributes. It may be unfinished. `portable=True` keeps to names that a case-blind database
    can hold.

    >>> import pyarrow as pa, pivotry as pv
    >>> train = pa.table({"user": [1, 1, 2], "page": ["home", "cart", "home"]})
    >>> spec = pv.Spec("page", index="user", agg="len").fit(train)
    >>> spec.on_columns
    ['cart', 'home']
    >>> spec.transform(pa.table({"user": [3], "page": ["home"]})).to_pylist()
    [{'user': 3, 'cart': 0, 'home': 1}]
    """

    __slots__ = ("__weakref__", "_core", "_given")

    on = _Option()
    index = _Option()
    values = _Option()
    agg = _Option()
    on_columns = _Option()
    unlisted = _Option()
    fill = _Option()
    sort = _Option()
    names = _Option()
    totals = _Option()
    subtotals = _Option()
    normalize = _Option()
    extra_names = _Option()
    portable = _Option()

    def __init__(self, on: Columns = None, **options: Unpack[_SpecOptions]) -> None:
        changes = {"on": on, **options}
        self._core = _native.Spec(changes)
        self._given = _as_given(self._core, changes)

    @classmethod
    def _of(cls, core: _native.Spec, given: dict[str, object] | None = None) -> Spec:
        spec = cls.__new__(cls)
        spec._core, spec._given = core, given or {}
        return spec

    @overload
    def transform(
        self, data: object, *, output: Literal["arrow"], **options: Unpack[RunOptions]
    ) -> pa.Table: ...
    @overload
    def transform(
        self, data: object, *, output: Literal["pandas"], **options: Unpack[RunOptions]
    ) -> pd.DataFrame: ...
    @overload
    def transform(
        self, data: object, *, output: Literal["polars"], **options: Unpack[RunOptions]
    ) -> pl.DataFrame: ...
    @overload
    def transform(
        self, data: object, *, output: Literal["stream"], **options: Unpack[RunOptions]
    ) -> pa.RecordBatchReader: ...
    @overload
    def transform(
        self, data: object, *, output: Literal["sparse"], **options: Unpack[RunOptions]
    ) -> Sparse: ...
    @overload
    def transform(
        self, data: pd.DataFrame, *, output: None = None, **options: Unpack[RunOptions]
    ) -> pd.DataFrame: ...
    @overload
    def transform(
        self,
        data: pl.DataFrame | pl.LazyFrame,
        *,
        output: None = None,
        **options: Unpack[RunOptions],
    ) -> pl.DataFrame: ...
    @overload
    def transform(
        self,
        data: pa.Table | pa.RecordBatch | pa.RecordBatchReader,
        *,
        output: None = None,
        **options: Unpack[RunOptions],
    ) -> pa.Table: ...
    @overload
    def transform(
        self, data: object, *, output: PivotOutput | None = None, **options: Unpack[RunOptions]
    ) -> Any: ...
    def transform(
        self,
        data: object,
        *,
        limits: Limits | None = None,
        progress: bool | None = None,
        output: PivotOutput | None = None,
    ) -> Any:
        """Pivot `data`, as `pivot` does with these options.

        >>> import pyarrow as pa, pivotry as pv
        >>> pv.Spec("c", agg="len").transform(pa.table({"c": ["x", "y", "x"]})).to_pylist()
        [{'x': 2, 'y': 1}]
        """
        return _run.transform(self._core, data, limits, progress, output)

    def fit(
        self,
        data: object,
        *,
        limits: Limits | None = None,
        progress: bool | None = None,
        output: PivotOutput | None = None,
    ) -> Spec:
        """A static spec with the keys that `data` has, and `index` and `values` spelled out.

        Unless `unlisted` is set, a key that later data adds is an error, or after `top` goes to
        `other`. `output` is what `transform` will be asked for: with `"sparse"`, the limit on
        columns does not apply.

        >>> import pyarrow as pa, pivotry as pv
        >>> spec = pv.Spec("c", values="v").fit(pa.table({"k": [1], "c": ["x"], "v": [0.5]}))
        >>> spec
        Spec(on='c', index=['k'], values='v', on_columns=['x'], unlisted='error')
        """
        check_output(output, "sparse")
        limits = of_any_width(limits) if output == "sparse" else limits
        return self._of(_run.fit(self._core, data, limits, progress), self._given)

    def replace(self, **options: Unpack[_Changes]) -> Spec:
        """A copy with these options changed. Changing `on` clears `on_columns`.

        >>> import pivotry as pv
        >>> pv.Spec("year", on_columns=[2024], agg="len").replace(on="month")
        Spec(on='month', agg='len')
        """
        core = self._core.replace(dict(options))
        kept = {name: value for name, value in self._given.items() if name not in options}
        return self._of(core, kept | _as_given(core, options))

    def schema(self, input_schema: object) -> pa.Schema | None:
        """The result's exact schema, or `None` if the spec is dynamic or not valid.

        `input_schema` is an Arrow schema, or a table that has it.

        >>> import pyarrow as pa, pivotry as pv
        >>> pv.Spec("c", on_columns=["x"], agg="len").schema(pa.schema({"c": pa.string()}))
        x: int64 not null
        """
        core, schema, unread = self._beside(input_schema)
        return None if unread else core.schema(schema)

    def validate(self, input_schema: object) -> list[str]:
        """Every problem of the first part that has one: index, `on`, keys, then measures.

        >>> import pyarrow as pa, pivotry as pv
        >>> pv.Spec("yaer", agg="len").validate(pa.schema({"year": pa.int64()}))
        ['on: there is no column "yaer". Did you mean "year"?']
        """
        core, schema, unread = self._beside(input_schema)
        return core.validate(schema, unread)

    def _beside(self, source: Any) -> tuple[_native.Spec, _native.HasSchema, list[str]]:
        if hasattr(source, "__arrow_c_schema__") and not hasattr(source, "__arrow_c_stream__"):
            return self._core, source, []
        core, frame, unread = _run.select(self._core, _run.wrap_any(source))
        return core, frame.schema(), unread

    @property
    def column_names(self) -> list[str] | None:
        """The names of a static spec's columns of cells. `None` if the input decides them.

        >>> import pivotry as pv
        >>> pv.Spec("c", values="v", agg=["min", "max"], on_columns=["x"]).column_names
        ['min_x', 'max_x']
        """
        return self._core.column_names()

    def describe(self, values: bool = True) -> str:
        """One line for a person. With `values=False` it shows nothing from the data.

        >>> import pivotry as pv
        >>> pv.Spec("YEAR", on_columns=[2000, 2011, 2012, 2013, 2014]).describe()
        'Pivot "YEAR" into 2000, 2011, 2012 and 2 more'
        """
        return self._core.describe(bool(values))

    @property
    def extra(self) -> Mapping[str, Any]:
        """The keys of a loaded document that are not options. Saving writes them back.

        >>> import pivotry as pv
        >>> dict(pv.Spec.from_json('{"version": 1, "owner": "sales"}').extra)
        {'owner': 'sales'}
        """
        return MappingProxyType(json.loads(self._core.extra_json()))

    def to_json(self) -> str:
        """The spec as a JSON document, which every later version of pivotry opens.

        >>> import pivotry as pv
        >>> print(pv.Spec(unlisted="other").to_json())
        {
          "version": 1,
          "unlisted": "other"
        }
        """
        return self._core.to_json()

    @classmethod
    def from_json(cls, text: str | bytes) -> Spec:
        """Open what `to_json` wrote.

        >>> import pivotry as pv
        >>> pv.Spec.from_json('{"version": 1, "on": ["year"], "agg": ["len"]}')
        Spec(on='year', agg='len')
        """
        return cls._of(_native.Spec.from_json(_document(text)))

    def to_cube(self) -> str:
        """The spec as a Legend Cube pivot node. Refuses what a node cannot express.

        >>> import json, pivotry as pv
        >>> spec = pv.Spec.from_cube('{"kind": "pivot"}').replace(on="YEAR", on_columns=[2000])
        >>> json.loads(spec.to_cube())["values"]
        [{'kind': 'integer', 'value': '2000'}]
        """
        return self._core.to_cube()

    @classmethod
    def from_cube(cls, text: str | bytes) -> Spec:
        """Open a Legend Cube pivot node.

        >>> import pivotry as pv
        >>> pv.Spec.from_cube('{"kind": "pivot", "rows": ["COUNTRY"], "column": "YEAR"}').describe()
        'Pivot "YEAR"'
        """
        return cls._of(_native.Spec.from_cube(_document(text)))

    def _apart_from_function(self) -> tuple[_native.Spec, object]:
        """The part that can be saved, and the names function, if there is one."""
        if callable(function := self.names):
            return self._core.replace({"names": None}), function
        return self._core, None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Spec):
            return NotImplemented
        ours, function = self._apart_from_function()
        theirs, other_function = other._apart_from_function()
        return function == other_function and ours.identity() == theirs.identity()

    def __hash__(self) -> int:
        return hash(self._apart_from_function()[0].identity())

    def __getstate__(self) -> tuple[str, object, dict[str, object]]:
        core, function = self._apart_from_function()
        return core.to_json(), function, self._given

    def __setstate__(self, state: tuple[str, object, dict[str, object]]) -> None:
        text, function, self._given = state
        core = _native.Spec.from_json(text)
        self._core = core if function is None else core.replace({"names": function})

    def __repr__(self) -> str:
        default = Spec()
        names = [name for name, member in vars(Spec).items() if isinstance(member, _Option)]
        shown = {name: _abridged(getattr(self, name)) for name in names}
        changed = [name for name in names if shown[name] != repr(getattr(default, name))]
        return f"Spec({', '.join(f'{name}={shown[name]}' for name in changed)})"


def _abridged(value: object, most: int = 20) -> str:
    if isinstance(value, list | dict) and len(value) > most:
        start = _repr(value[:most] if isinstance(value, list) else dict(list(value.items())[:most]))
        return f"{start[:-1]}, ... {len(value) - most} more{start[-1]}"
    return _repr(value)


def _repr(value: Any) -> str:
    """pyarrow cannot print a time that is beyond Python's range, so its count of ticks is shown."""
    with suppress(OverflowError):
        return repr(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{label!r}: {_repr(key)}" for label, key in value.items()) + "}"
    if isinstance(value, list | tuple):
        items = ", ".join(map(_repr, value))
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    return f"<{value.type}: {value.value}>"


def _document(text: str | bytes) -> str:
    if not isinstance(text, str | bytes):
        raise SpecError(f"a document is JSON text, not {type(text).__name__}. Use json.dumps")
    try:
        return (text.encode() if isinstance(text, str) else text).decode()
    except UnicodeError as error:
        raise SpecError(f"the document is not valid Unicode text: {error}") from None
