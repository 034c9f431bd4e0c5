"""The progress bar of a long call."""

from __future__ import annotations

import sys
import time
import warnings
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from pivotry._errors import SpecError

if TYPE_CHECKING:
    from pivotry._frames import Frame

QUIET_SECONDS = 2.0

_current: ContextVar[Progress | None] = ContextVar("pivotry.progress", default=None)


class Progress:
    """Shows a bar for the native calls made inside its `with` block.

    A stream's bar counts its rows. A table in memory is worked on whole, so its bar shows the time.
    """

    def __init__(self, show: bool | None, frame: Frame) -> None:
        if show is not None and not isinstance(show, bool):
            raise SpecError(f"progress={show!r} is not known. Choose from None, True and False")
        self._show, self._total = show, frame.rows
        self._read = 0
        self._bar: Any = None

    def __enter__(self) -> None:
        self._start = time.time()
        if self._show:
            self._open()
        self._outer = _current.set(self)

    def __exit__(self, *exception: object) -> None:
        _current.reset(self._outer)
        if self._bar is not None:
            self._bar.close()

    def advance(self, rows: int) -> None:
        self._read += rows
        if self._bar is not None:
            self._bar.update(rows)
        elif self._show is None and time.time() - self._start >= QUIET_SECONDS:
            self._show = _is_watched()
            if self._show:
                self._open()

    def _open(self) -> None:
        try:
            from tqdm.auto import tqdm
        except ImportError:
            warnings.warn("pip install 'pivotry[progress]' to see a progress bar", stacklevel=4)
            return
        layout = None if self._total is None else f"{{desc}}: {self._total:,} rows [{{elapsed}}]"
        self._bar = tqdm(
            desc="pivot",
            initial=self._read,
            unit=" rows",
            unit_scale=True,
            bar_format=layout,
            miniters=0,
        )
        self._bar.start_t = self._start


def advance(rows: int = 0) -> None:
    """Move this thread's bar. Streams call it for each batch, and the engine ten times a second."""
    if (progress := _current.get()) is not None:
        progress.advance(rows)


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
