"""Calls from many threads, in child processes, and at the start and end of an interpreter."""

import gc
import itertools
import multiprocessing
import os
import subprocess
import sys
import textwrap
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import pivotry as pv
from conftest import to_arrow


def long_table(rows=200_000):
    """Large enough for the thread pool."""
    rng = np.random.default_rng(0)
    return pa.table(
        {"k": rng.integers(0, 500, rows), "c": rng.integers(0, 9, rows), "v": rng.random(rows)}
    )


def reshape(data):
    return pv.pivot(data, "c", values="v", agg="sum"), pv.unpivot(data, "v", order="rows")


def same(results, expected):
    return all(to_arrow(a).equals(to_arrow(b)) for a, b in zip(results, expected, strict=True))


def run_python(code):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


def test_a_call_on_arrow_data_does_not_import_pandas():
    code = """
        import io, sys, pyarrow.csv, pivotry as pv
        table = pyarrow.csv.read_csv(io.BytesIO(b"k,v\\na,1"))
        pv.unpivot(table, "v"), pv.pivot(table, "k", values="v"), pv.sql("PIVOT t ON k", t=table)
        print("pandas" in sys.modules)
    """
    assert run_python(code) == "False"


def test_many_threads_may_reshape_one_input_at_once(kind):
    data = kind(long_table())
    expected = reshape(data)
    with ThreadPoolExecutor(8) as threads:
        assert all(same(results, expected) for results in threads.map(reshape, [data] * 16))


def test_many_threads_may_each_read_a_generator_that_itself_pivots():
    table = long_table()

    def through_generator(_):
        def batches():
            for batch in table.to_batches(50_000):
                pv.pivot(batch, "c", index=[], agg="len")
                yield batch

        reader = pa.RecordBatchReader.from_batches(table.schema, batches())
        return pv.pivot(reader, "c", index="k", agg="len")

    expected = pv.pivot(table, "c", index="k", agg="len")
    with ThreadPoolExecutor(4) as threads:
        assert all(wide.equals(expected) for wide in threads.map(through_generator, range(8)))


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_child_process_reshapes_after_its_parent_has(method):
    table = long_table()
    expected = reshape(table)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as child:
        assert same(child.submit(reshape, table).result(timeout=120), expected)
        with pytest.raises(pv.SpecError, match='no column "c"'):
            child.submit(reshape, table.drop_columns("c")).result(timeout=120)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_in_the_middle_of_another_threads_call_is_harmless():
    code = """
        import os, signal, threading, warnings, pyarrow as pa, pivotry as pv
        warnings.simplefilter("ignore")
        table = pa.table({"k": range(200_000), "c": [1, 2] * 100_000})
        call = lambda: pv.pivot(table, "c", agg="len").num_rows
        call()
        stop = threading.Event()
        def work():
            while not stop.is_set():
                call()
        thread = threading.Thread(target=work)
        thread.start()
        codes = set()
        for _ in range(10):
            if os.fork() == 0:
                signal.alarm(60)
                os._exit(call() != 200_000)
            codes.add(os.wait()[1])
        stop.set()
        print(codes)
    """
    assert run_python(code) == "{0}"


ENDLESS_READER = """
    import itertools, threading, time, pyarrow as pa, pivotry as pv
    batch = pa.record_batch({"k": range(1000), "v": range(1000)})
    reader = pa.RecordBatchReader.from_batches(batch.schema, (batch for _ in itertools.count()))
"""


@pytest.mark.parametrize(
    "ending",
    [
        "long = pv.unpivot(reader, 'v'); long.read_next_batch()",
        "long = pv.sql('UNPIVOT t ON v', t=reader, output='stream'); long.read_next_batch()",
        "import polars as pl; lazy = pl.LazyFrame({'v': pl.arange(3_000_000, eager=True)});"
        "long = pv.unpivot(lazy, output='stream'); long.read_next_batch()",
    ],
    ids=["reader", "query", "lazy frame"],
)
def test_the_interpreter_exits_cleanly_with_work_half_done(ending):
    assert run_python(f"{ENDLESS_READER}    {ending}; print('done')") == "done"


@pytest.mark.parametrize(
    "call",
    [
        "pv.pivot(table, 'k', index=[], agg='len')",
        "pv.unpivot(table.slice(0, 5))",
        "pv.pivot(table, 'k', index=[], agg='len', names=lambda *key: slow(str(key)))",
        "pv.pivot(reader.from_batches(batch.schema, map(slow, batches)), 'k', agg='len')",
    ],
    ids=["pivot", "conversion", "callback", "stream"],
)
def test_the_interpreter_exits_cleanly_while_daemon_threads_are_in_a_call(call):
    code = f"""{ENDLESS_READER}
    table = pa.Table.from_batches([batch.slice(0, 5)] * 50)
    batches, slow = itertools.repeat(batch), lambda value: time.sleep(0.01) or value
    def work():
        while True:
            {call}
    class SlowToGo:  # gives the threads time to wake while the interpreter is going
        def __del__(self, sleep=time.sleep):
            sleep(0.1)
    time.slow_to_go = SlowToGo()
    for _ in range(4):
        threading.Thread(target=work, daemon=True).start()
    time.sleep(0.2)
    print("done")
    """
    assert run_python(code) == "done"


def test_an_exit_handler_may_still_wait_for_a_daemon_threads_call():
    code = """
        import atexit, threading
        go = threading.Event()
        atexit.register(lambda: (go.set(), worker.join()))
        import pyarrow as pa, pivotry as pv
        table = pa.table({"a": [1], "b": [2]})
        worker = threading.Thread(target=lambda: go.wait() and print(len(pv.unpivot(table))))
        worker.daemon = True
        worker.start()
    """
    assert run_python(code) == "2"


@pytest.mark.parametrize(
    "order", list(itertools.permutations(["pyarrow", "polars", "pivotry"])), ids="-".join
)
def test_the_libraries_may_be_imported_in_any_order(order):
    code = f"""
        import {", ".join(order)}
        table = pyarrow.table({{"a": range(100_000), "b": range(100_000)}})
        print(pivotry.unpivot(polars.DataFrame(table), order="rows")["value"].sum())
    """
    assert run_python(code) == str(2 * sum(range(100_000)))


def test_no_optional_library_is_imported_or_needed():
    code = """
        import sys
        class Refuse:
            def find_spec(name, path, target):
                if name in ("numpy", "pandas", "polars", "duckdb", "dask", "scipy", "tqdm"):
                    asked.add(name)
                    raise ModuleNotFoundError(name)
        asked = set()
        sys.meta_path.insert(0, Refuse)
        import pyarrow as pa
        asked.clear()
        import pivotry as pv
        print(asked)
        long = pv.unpivot(pa.table({"a": [1], "b": [2]}))
        print(pv.pivot(long, "variable", values="value").to_pydict())
    """
    assert run_python(code) == "set()\n{'a': [1], 'b': [2]}"


def test_results_outlive_their_input_and_leave_it_unchanged(kind):
    data, untouched = kind(long_table()), kind(long_table())
    results = [*reshape(data), pv.unpivot(data, "v")]
    assert data.equals(untouched)
    del data
    gc.collect()
    _ = [np.ones(200_000) for _ in range(8)]  # these would take over the input's memory
    assert same(results, [*reshape(untouched), pv.unpivot(untouched, "v")])


def test_an_input_is_let_go_with_its_result():
    gc.collect()
    before = pa.total_allocated_bytes()
    result = pv.unpivot(pa.table({"a": range(100_000), "b": range(100_000)}))
    assert pa.total_allocated_bytes() > before
    del result
    assert pa.total_allocated_bytes() <= before
