"""Lets the interpreter exit while daemon threads are in a call.

Before 3.14, Python ends such a thread by unwinding its stack, which aborts the process if Rust has
called back into Python there. So those threads are first halted where they cannot be woken.
"""

from __future__ import annotations

import atexit
import sys
import threading
import time
import traceback

from pivotry._native import halt_other_threads

_PATIENCE_SECONDS = 2.0
"""A thread may be waiting for its stream's next batch, which need never come."""


def _threads_in_a_call() -> int:
    stacks = sys._current_frames()
    del stacks[threading.get_ident()]
    return sum(
        any(
            str(frame.f_globals.get("__name__")).startswith("pivotry.")
            for frame, _ in traceback.walk_stack(top)
        )
        for top in stacks.values()
    )


class _AfterExitHandlers:
    """`atexit` drops this only after all its handlers, which may need those threads, have run."""

    def __del__(self) -> None:
        if threading.main_thread().is_alive():
            return  # a child process has cleared its parent's handlers
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while halt_other_threads() < _threads_in_a_call() and time.monotonic() < deadline:
            time.sleep(0.001)


def register() -> None:
    atexit.register(id, _AfterExitHandlers())
