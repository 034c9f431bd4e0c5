"""What cannot fit is refused before it is allocated, and nothing leaks."""

import contextlib
import gc
import itertools
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pytest

import pivotry as pv
from engine import child
from engine.shapes import LISTS, MEASURES, phases, spec

MIB = 2**20
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's memory figures")


def diagonal(size):
    return pa.table({"k": np.arange(size), "c": np.arange(size), "v": np.ones(size)})


def stream(batches, rows=2**18):
    """Each row has its own `k`."""

    def batch(start):
        k = np.arange(start, start + rows)
        return pa.record_batch({"k": k, "c": k % 4, "v": k * 0.5})

    return pa.RecordBatchReader.from_batches(
        batch(0).schema, map(batch, range(0, batches * rows, rows))
    )


def keeping(agg, **options):
    return pv.pivot(stream(2000), "c", index=[], values="v", agg=agg, **options)


def long_text(rows):
    """A megabyte in each row, all in the memory of one."""
    return pa.DictionaryArray.from_arrays(np.zeros(rows, "int8"), pa.array(["x" * MIB]))


# Each would take 4 GiB or more.
TOO_LARGE = {
    "wide": lambda **o: pv.pivot(diagonal(30_000), "c", values="v", **o),
    "wide counts": lambda **o: pv.pivot(diagonal(30_000), "c", index="k", agg="len", **o),
    "listed": lambda **o: pv.pivot(
        diagonal(200_000), "c", values="v", on_columns=list(range(5000)), **o
    ),
    "cross product": lambda **o: pv.sql(
        "PIVOT t ON c % 200, k % 199 USING sum(v) GROUP BY v, k", t=diagonal(30_000), **o
    ),
    "long fill": lambda **o: pv.pivot(
        diagonal(300), "c", index="k", values=pv.expr("v::TEXT"), fill="x" * 2**16, **o
    ),
    "long values": lambda **o: pv.pivot(
        diagonal(5000).append_column("s", long_text(5000)), "v", index="k", values="s", **o
    ),
    "index": lambda **o: pv.pivot(stream(2000), "c", values="v", **o),
    "median": lambda **o: keeping("median", **o),
    "list": lambda **o: keeping("list", **o),
    "n_unique": lambda **o: keeping("n_unique", **o),
}


def peak():
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def cap_address_space(room):
    import resource

    pv.pivot(stream(1), "c", index=[], agg="len")
    cap = psutil.Process().memory_info().vms + room
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))


def refuse(calls, **options):
    for name, call in calls.items():
        print(name, file=sys.stderr)
        with pytest.raises(pv.LimitError, match=r"\d bytes"):
            call(**options)


def growth_until_refused():
    cap_address_space(3 * 2**30)
    before = peak()
    refuse(TOO_LARGE, limits=pv.Limits(bytes=32 * MIB))
    return peak() - before


@linux_only
def test_a_pivot_over_the_byte_limit_is_refused_before_it_is_allocated():
    assert child.run(growth_until_refused, PIVOTRY_MAX_THREADS="2") < 500 * MIB


def exploding_unpivot():
    cells = {f"v{at}": np.zeros(2000) for at in range(2000)}
    return pv.unpivot(pa.table({"k": ["x" * 2000] * 2000} | cells), index="k", order="rows")


def rows_after_refusals():
    cap_address_space(256 * MIB)
    refuse(TOO_LARGE | {"unpivot": exploding_unpivot})
    return len(pv.pivot(diagonal(100), "c", values="v"))


@linux_only
def test_under_a_memory_cap_calls_are_refused_and_the_process_lives():
    assert child.run(rows_after_refusals, PIVOTRY_MAX_THREADS="2") == 100


def mock_container(folder, room):
    """A command under which a process, and no other, sees control groups with so much room."""
    used = 2**30
    figures = dict.fromkeys(["memory.max", "memory.limit_in_bytes"], used + room)
    figures |= dict.fromkeys(["memory.current", "memory.usage_in_bytes"], used + room)
    figures["memory.stat"] = f"anon {used}\ntotal_rss {used}"  # the rest is file cache
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        own = folder / line.split(":", 2)[2].lstrip("/")
        own.mkdir(parents=True, exist_ok=True)
        for group, (name, figure) in itertools.product([own, *own.parents], figures.items()):
            if group.is_relative_to(folder):
                (group / name).write_text(f"{figure}\n")
    script = """groups=$(findmnt -nl -t cgroup,cgroup2 -o TARGET)
        for at in $groups; do mount --bind "$0" $at; done
        exec "$@"
    """
    return ["unshare", "--map-root-user", "--mount", "sh", "-ec", script, folder]


def refuses_a_gigabyte():
    assert len(pv.pivot(diagonal(3000), "c", values="v")) == 3000
    with pytest.raises(pv.LimitError, match="free memory"):
        pv.pivot(diagonal(11_000), "c", values="v")
    return True


@linux_only
def test_a_containers_limit_counts_and_its_file_cache_does_not(tmp_path):
    under = mock_container(tmp_path, 400 * MIB)
    if not shutil.which(under[0]) or subprocess.run([*under, "true"], check=False).returncode:
        pytest.skip("needs control groups and a mount namespace")
    assert child.run(refuses_a_gigabyte, under=under)


def test_a_grid_larger_than_any_machine_is_refused_by_default():
    numbers = np.arange(2_000_000)
    table = pa.table({"k": numbers, "c": numbers % 99_000})
    with pytest.raises(pv.LimitError, match="free memory"):
        pv.pivot(table, "c", agg="len")


@pytest.mark.parametrize(
    ("limits", "message"),
    [(pv.Limits(columns=1000), r"1000.*Limits\(columns="), (pv.Limits(rows=9), r"Limits\(rows=")],
)
def test_discovery_stops_at_a_limit_without_reading_on(limits, message):
    reader = stream(100)
    with pytest.raises(pv.LimitError, match=message):
        pv.pivot(reader, "k", index=[], agg="len", limits=limits)
    assert reader.read_next_batch()["k"][0].as_py() < 10 * 2**18


@pytest.mark.parametrize(("limit", "figure"), [("columns", 20), ("rows", 10)])
def test_a_limit_allows_exactly_its_figure(limit, figure):
    plan = pv.Spec("c", index=[], values="v", agg=["min", "max"])
    assert plan.transform(diagonal(10), limits=pv.Limits(**{limit: figure})).shape == (1, 20)
    with pytest.raises(pv.LimitError):
        plan.transform(diagonal(10), limits=pv.Limits(**{limit: figure - 1}))


def test_folded_keys_and_sparse_output_do_not_count_as_columns():
    table, limits = diagonal(50_000), pv.Limits(columns=4, bytes=32 * MIB)
    options = {"index": "k", "agg": "len", "limits": limits}
    assert pv.pivot(table, pv.top("c", 3), **options).shape == (50_000, 5)
    assert pv.pivot(table, "c", output="sparse", **options).matrix.nnz == 50_000


@pytest.mark.parametrize("agg", ["sum", "last", "max", "n_unique"])
def test_a_state_holds_its_cells_not_its_input(agg):
    k = np.arange(2**17) % 1000
    batch = pa.record_batch({"k": k, "c": k % 2, "v": k if agg == "sum" else k.astype(str)})
    state = pv.Accumulator(pv.Spec("c", values="v", agg=agg), limits=pv.Limits(bytes=2 * MIB))
    for _ in range(25):
        state.update(batch)
    assert state.result().shape == (1000, 3)


def one_round_of_calls():
    table = pa.concat_tables(phases("direct")).take(np.arange(1000))
    state = pv.Accumulator(spec(MEASURES[5:] + LISTS))
    state.update(table)
    state.merge(pickle.loads(pickle.dumps(state)))
    pv.unpivot(state.result().select(range(4)), index="k")
    pv.pivot(table.to_reader(), "s", index="g", values="x", agg="mean", totals=True)
    pv.sql("PIVOT t ON c USING max(s) GROUP BY k", t=table)
    for failing in [
        lambda: pv.pivot(table, "c", index="k", values="s"),
        lambda: pv.pivot(table, "n", index="k", agg="len", limits=pv.Limits(columns=9)),
        lambda: pv.pivot(table.to_reader(), "c", agg="len", on_columns=[0], unlisted="error"),
        lambda: pv.pivot(table, "missing", agg="len"),
    ]:
        with contextlib.suppress(pv.PivotryError):
            failing()


def growth_over_many_calls():
    def held():
        gc.collect()
        return np.array(
            [psutil.Process().memory_info().rss, pa.total_allocated_bytes(), len(gc.get_objects())]
        )

    for _ in range(40):
        one_round_of_calls()
    before = held()
    for _ in range(200):
        one_round_of_calls()
    return (held() - before).tolist()


def test_a_thousand_calls_leak_nothing_even_when_they_fail():
    resident, arrow, objects = child.run(growth_over_many_calls)
    assert resident < 4 * MIB
    assert arrow == 0
    assert objects < 100
