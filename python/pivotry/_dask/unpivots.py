"""The graph of an unpivot: a task for each partition."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import pandas as pd

from pivotry._dask.dtypes import conform, to_meta
from pivotry._dask.frame import DaskFrame, Reader
from pivotry._dask.shuffle import each
from pivotry._frames import Frame, Output
from pivotry._frames.streams import StreamFrame

Run: TypeAlias = Callable[[Frame, Output | None], Any]


def unpivot(frame: DaskFrame, run: Run, output: Output | None) -> Any:
    # As in a stream, the types alone must mix: a column of nulls here has values elsewhere.
    run(StreamFrame("stream", frame, lambda _: ()), "pandas")
    if output:
        return run(frame.gather(), output)
    empty = run(frame.read(), None)
    return each(
        _unpivot, frame.collection, read=frame.read, run=run, empty=empty, meta=to_meta(empty)
    )


def _unpivot(part: pd.DataFrame, read: Reader, run: Run, empty: pd.DataFrame) -> pd.DataFrame:
    return conform(run(read(part), None), empty, to_objects=True)
