"""The progress bar of a long call."""

from __future__ import annotations

from pivotry._frames import Frame


class Progress:
    """Shows a bar for the native calls made inside its `with` block."""

    def __init__(self, show: bool | None, frame: Frame) -> None:
        self._show, self._total = show, frame.rows

    def __enter__(self) -> None:
        pass

    def __exit__(self, *exception: object) -> None:
        pass
