"""Runs a native spec on a caller's table."""

from __future__ import annotations

from typing import Any, cast

from pivotry import _native, _sparse
from pivotry._frames import Frame, check_output, is_dask, wrap
from pivotry._options import Limits, PivotOutput
from pivotry._progress import Progress


def transform(
    spec: _native.Spec,
    data: object,
    limits: Limits | None,
    progress: bool | None,
    output: PivotOutput | None,
) -> Any:
    check_output(output, "sparse")
    spec, frame = narrow(spec, wrap_any(data))
    bar = Progress(progress, frame)
    if is_dask(data):
        from pivotry import _dask

        return _dask.transform(spec, cast(_dask.DaskFrame, frame), limits, output)
    with bar:
        if output == "sparse":
            return _sparse.build(lambda: spec.sparse(frame.source(), limits), frame.deliver)
        result = spec.pivot(frame.lend(output), limits)
    return frame.deliver(result, output)


def fit(
    spec: _native.Spec, data: object, limits: Limits | None, progress: bool | None
) -> _native.Spec:
    spec, frame = narrow(spec, wrap_any(data))
    bar = Progress(progress, frame)
    if is_dask(data):
        from pivotry import _dask

        return _dask.fit(spec, cast(_dask.DaskFrame, frame), limits)
    with bar:
        return spec.fit(frame.source(), limits)


def wrap_any(data: object) -> Frame:
    """As `wrap`, for a call that also runs on Dask. The frame of a Dask DataFrame has no rows."""
    if not is_dask(data):
        return wrap(data)
    from pivotry._dask import DaskFrame

    return DaskFrame(data)


def narrow(spec: _native.Spec, frame: Frame) -> tuple[_native.Spec, Frame]:
    """The spec with its defaults spelled out for `frame`, and just the columns that it reads."""
    spec, used, unread = select(spec, frame)
    if unread:
        spec.check(used.schema(), unread)
    return spec, used


def select(spec: _native.Spec, frame: Frame) -> tuple[_native.Spec, Frame, list[str]]:
    """As `narrow`. If the spec names a column wrongly, also the names that it may have meant."""
    spec, positions, is_complete = spec.select(frame.names, frame.levels)
    used = frame if len(positions) == len(frame.names) else frame.take(positions)
    if frame.kind == "pandas":
        spec = spec.for_pandas(used.schema()) or spec
    if is_complete:
        return spec, used, []
    read = set(positions)
    return spec, used, [name for at, name in enumerate(frame.names) if at not in read]
