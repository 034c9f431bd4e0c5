"""`Accumulator`: a pivot that is fed piece by piece."""

from __future__ import annotations

import threading
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, overload

from pivotry import _native, _run, _sparse
from pivotry._errors import SpecError
from pivotry._frames import Output, check_output, deliver, wrap
from pivotry._options import Limits, PivotOutput, of_any_width
from pivotry._spec import Spec

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa


_ANY_WIDTH = of_any_width(None)


class Accumulator:
    """A pivot that is fed piece by piece. It holds its cells, not its input.

    Several threads may share one. It pickles, for processes with the same version of pivotry.

    >>> import pyarrow as pa, pivotry as pv
    >>> live = pv.Accumulator(pv.Spec("side", values="size", agg="sum"))
    >>> live.update(pa.table({"side": ["buy", "sell"], "size": [5, 2]}))
    >>> live.update(pa.table({"side": ["buy"], "size": [1]}))
    >>> live.result().to_pylist()
    [{'buy': 6, 'sell': 2}]
    """

    def __init__(self, spec: Spec, *, limits: Limits | None = None) -> None:
        if not isinstance(spec, Spec):
            raise TypeError(f"an Accumulator takes a pv.Spec, not {type(spec).__name__}")
        self._spec, self._limits = spec, limits
        self._state: _native.Accumulator | None = None
        self._kind: Output = "arrow"
        self._lock = threading.RLock()

    @property
    def spec(self) -> Spec:
        """The spec that it was made with."""
        return self._spec

    @property
    def _while_fed(self) -> Limits:
        """The result may be a sparse one, so the default column limit waits for a dense one."""
        return self._limits or _ANY_WIDTH

    def update(self, data: object) -> None:
        """Add the rows of a table or stream.

        Columns may come in another order or layout than before. After an error, the accumulator
        is either as it was or refuses all further use.

        >>> import pyarrow as pa, pivotry as pv
        >>> counts = pv.Accumulator(pv.Spec("c", agg="len"))
        >>> counts.update(pa.table({"c": ["x", "x"]}))
        >>> counts
        <Accumulator of 2 rows: Pivot "c">
        """
        spec, frame = _run.narrow(self._spec._core, wrap(data))
        source = frame.source()
        with self._lock:
            if self._state is not None:
                self._state.update(source)
                return
            state = _native.Accumulator(spec, source, self._while_fed)
            state.update(source)
            self._state, self._kind = state, "arrow" if frame.kind == "stream" else frame.kind

    def merge(self, other: Accumulator) -> None:
        """Add the rows that `other` has had, as later ones. `other` does not change.

        >>> import pyarrow as pa, pivotry as pv
        >>> spec = pv.Spec("c", values="v", agg="last")
        >>> early, late = pv.Accumulator(spec), pv.Accumulator(spec)
        >>> early.update(pa.table({"c": ["x"], "v": [1]}))
        >>> late.update(pa.table({"c": ["x"], "v": [2]}))
        >>> early.merge(late)
        >>> early.result().to_pylist()
        [{'x': 2}]
        """
        if not isinstance(other, Accumulator):
            raise TypeError(f"merge takes an Accumulator, not {type(other).__name__}. Use update")
        if other._spec is not self._spec and other._spec != self._spec:
            raise SpecError(
                f"accumulators of different specs cannot be merged: {self._spec} and "
                f"{other._spec}. Make both from one spec"
            )
        # One order of locking everywhere, so that a.merge(b) and b.merge(a) cannot deadlock.
        first, second = sorted((self, other), key=id)
        with first._lock, second._lock:
            if other._state is None:
                return
            if self._state is None:
                self._state, self._kind = other._state.copy(self._while_fed), other._kind
            else:
                self._state.merge(
                    other._state.copy(self._while_fed) if other is self else other._state
                )

    @overload
    def result(self, output: Literal["arrow"]) -> pa.Table: ...
    @overload
    def result(self, output: Literal["pandas"]) -> pd.DataFrame: ...
    @overload
    def result(self, output: Literal["polars"]) -> pl.DataFrame: ...
    @overload
    def result(self, output: Literal["stream"]) -> pa.RecordBatchReader: ...
    @overload
    def result(self, output: Literal["sparse"]) -> _sparse.Sparse: ...
    @overload
    def result(self, output: PivotOutput | None = None) -> Any: ...
    def result(self, output: PivotOutput | None = None) -> Any:
        """The pivot of all rows so far, by default of the same kind as the first of them.

        >>> import pivotry as pv
        >>> pv.Accumulator(pv.Spec("c", on_columns=["x"], agg="len")).result().to_pylist()
        [{'x': 0}]
        """
        check_output(output, "sparse")
        with self._lock:
            state = self._state or _native.Accumulator(self._spec._core, None, self._while_fed)
            if output == "sparse":
                return _sparse.build(state.sparse, partial(deliver, output=self._kind))
            result = state.result(self._limits)
        return deliver(result, output or self._kind)

    def __getstate__(self) -> tuple[Any, ...]:
        with self._lock:
            state = self._state and (Spec._of(self._state.spec()), self._state.pack())
            return self._spec, self._limits, self._kind, state

    def __setstate__(self, pickled: tuple[Any, ...]) -> None:
        self._spec, self._limits, self._kind, state = pickled
        self._state = state and _native.Accumulator.unpack(
            state[0]._core, self._while_fed, state[1]
        )
        self._lock = threading.RLock()

    def __repr__(self) -> str:
        with self._lock:
            rows = self._state.rows() if self._state else 0
        return f"<Accumulator of {rows:,} row{'s' * (rows != 1)}: {self._spec.describe()}>"
