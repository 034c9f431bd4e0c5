"""Ctrl-C stops a call within a second, and the next call works.

Time is the calling thread's own CPU time, which does not grow when the machine is busy.
"""

import gc
import itertools
import signal
import time
from contextlib import contextmanager
from functools import cache

import numpy as np
import pyarrow as pa
import pytest

import pivotry as pv
from engine import child

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")


@contextmanager
def ticking(handler):
    """Calls `handler` whenever Python would answer Ctrl-C, about 20 times a second at most."""
    # Python drops an exception that is raised in a collector's callback, and Dask installs one.
    gc.disable()
    before = signal.signal(signal.SIGPROF, lambda *_: handler())
    signal.setitimer(signal.ITIMER_PROF, 0.05, 0.05)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
        gc.enable()


def assert_stops(call):
    def press():
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.raise_signal(signal.SIGINT)

    start = time.thread_time()
    with pytest.raises(KeyboardInterrupt), ticking(press):
        call()
    assert time.thread_time() - start < 1
    counts = pv.pivot(block(), "c", index=[], agg="len")
    assert sum(counts.to_pylist()[0].values()) == len(block())


@cache
def block(rows=2**18):
    rng = np.random.default_rng(0)
    k = pa.array(rng.permutation(rows))
    return pa.table(
        {"k": k, "s": k.cast(pa.string()), "c": rng.integers(4, size=rows), "v": rng.random(rows)}
    )


@cache
def huge():
    """A quarter of a billion rows, in the memory of one block."""
    return pa.concat_tables([block()] * 1000)


def endless(rows=2**18):
    """Long enough, yet a lost interrupt fails a test and does not hang it."""
    batches = itertools.repeat(block().slice(0, rows).to_batches()[0], 2000 + 2**20 // rows)
    return pa.RecordBatchReader.from_batches(block().schema, batches)


def total(data, **options):
    return pv.pivot(data, **{"on": "c", "index": "k", "values": "v", "agg": "sum"} | options)


LONG_CALLS = {
    "few keys": lambda: total(huge(), index=[], agg=["sum", "var", "max"]),
    "many keys": lambda: total(huge(), index="s"),
    "listed": lambda: total(huge(), on_columns=[1, pv.expr("v > 0.5")], unlisted="drop"),
    "median": lambda: total(huge(), agg="median"),
    "top": lambda: total(huge(), on=pv.top("s", 3), index="c"),
    "sparse": lambda: total(huge(), on="s", output="sparse"),
    "fit": lambda: pv.Spec(pv.expr("upper(s) > '5'"), index=[], agg="len").fit(huge()),
    "stream": lambda: total(endless()),
    "stream of single rows": lambda: total(endless(1)),
    "unpivot": lambda: pv.unpivot(huge()[: 2**26], ["k", "v"], index=[], order="rows"),
    "sql pivot": lambda: pv.sql("PIVOT t ON c USING sum(v) GROUP BY s", t=huge()),
    "sql filter": lambda: pv.sql(
        "FROM (UNPIVOT t ON k, v) WHERE value < 0", t=endless(), output="arrow"
    ),
}


@pytest.mark.parametrize("name", LONG_CALLS)
def test_ctrl_c_stops_a_call_and_the_next_one_works(name):
    huge()
    assert_stops(LONG_CALLS[name])


def test_an_interrupted_accumulator_never_answers_from_half_an_update():
    state = pv.Accumulator(pv.Spec("c", index="s", agg="len"))
    state.update(block())
    data = huge()
    assert_stops(lambda: state.update(data))
    with pytest.raises(pv.PivotryError, match="unusable"):
        state.result()


# Calls that spend long after they have read their input.
LATE_WORK = {
    "one median": lambda t: total(
        pa.concat_tables([t] * 24), on_columns=[9], unlisted="other", index=[], agg="median"
    ),
    "one distinct count": lambda t: total(
        t, index=[], values="s", agg="n_unique", totals="columns"
    ),
    "lists": lambda t: total(t, index=[], values="s", agg="list"),
    "sorted rows": lambda t: total(t, index="s", sort=True),
    "a large dictionary": lambda t: total(t, index="d"),
    "a large dictionary of values": lambda t: total(t, index="k", values="d", agg="first"),
    "top of many keys": lambda t: total(t, on=pv.top("s", 3), index="c"),
    "totals of many keys": lambda t: total(t, index=["s", "k"], totals=True, subtotals=True),
    "sparse with many columns": lambda t: total(t, on="s", index="c", output="sparse"),
}


def longest_silence(name):
    table = block(2**24)
    entries = pa.DictionaryArray.from_arrays(table["k"].chunk(0), table["s"].chunk(0))
    table = table.append_column("d", entries)
    times = [time.thread_time()]
    with ticking(lambda: times.append(time.thread_time())):
        LATE_WORK[name](table)
    return max(np.diff([*times, time.thread_time()]))


@pytest.mark.slow
@pytest.mark.parametrize("name", LATE_WORK)
def test_ctrl_c_would_be_answered_at_any_moment_of_a_large_call(name):
    assert child.run(longest_silence, name, PIVOTRY_MAX_THREADS="1") < 1
