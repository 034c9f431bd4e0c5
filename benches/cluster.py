"""Times pivotry beside Dask's own `pivot_table`, on one local cluster and the same partitions."""

from __future__ import annotations

import argparse
import gc
import sys
import time
from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import dask.dataframe as dd
import numpy as np
from dask.system import CPU_COUNT
from distributed import Client, LocalCluster, get_client, wait

import pivotry as pv
from check import agree, fingerprint
from engines import to_pandas
from measure import best_of
from workloads import workloads

WORKLOADS = ["report", "many_groups", "string_keys"]


def alone(graph: Callable[[], Any], partitions: int) -> tuple[Any, float]:
    """One call, once the cluster holds only the input. Dask would reuse an earlier call's tasks."""
    while len(get_client().who_has()) > partitions:
        gc.collect()
        time.sleep(0.05)
    return best_of(1, lambda: graph().compute())


def compare(name: str, rows: int, partitions: int, calls: int) -> bool:
    """Prints a line of times. Says whether the results agree."""
    workload = workloads(0)[name]
    job: Any = workload.job
    [index], [agg] = job.index, job.aggs
    frame = to_pandas(workload.make(np.random.default_rng(0), rows))[[index, job.on, job.value]]
    # `pivot_table` needs its keys as known categories. Finding them is not timed.
    frame[job.on] = frame[job.on].astype("category")
    data = dd.from_pandas(frame, partitions).persist()
    wait(data)

    ours = partial(pv.pivot, data, job.on, index=index, values=job.value, agg=agg)
    graphs = [
        lambda: data.pivot_table(index=index, columns=job.on, values=job.value, aggfunc=agg),
        ours,
        partial(ours, on_columns=frame[job.on].cat.categories.tolist()),
    ]
    timed = [
        min((alone(graph, partitions) for _ in range(calls)), key=itemgetter(1)) for graph in graphs
    ]
    theirs, *others = (fingerprint(job.tidy(result), job.keys) for result, _ in timed)
    is_right = all(agree(theirs, other) for other in others)
    peer, *times = (ms for _, ms in timed)
    figures = " | ".join(f"{ms:,.0f} ({peer / ms:.1f}x)" for ms in times)
    print(
        f"| {name} | {theirs['shape'][0]:,} | {peer:,.0f} | {figures} |" + " WRONG" * (not is_right)
    )
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=WORKLOADS, help=", ".join(WORKLOADS))
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--partitions", type=int, default=8)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--calls", type=int, default=3)
    options = parser.parse_args()
    cluster = LocalCluster(
        n_workers=options.workers,
        threads_per_worker=1,
        memory_limit=None,
        env={"PIVOTRY_MAX_THREADS": str(max(CPU_COUNT // options.workers, 1))},
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    print("| workload | index keys | pivot_table, ms | dynamic, ms | static, ms |")
    print("|---|--:|--:|--:|--:|")
    with cluster, Client(cluster):
        agreed = [
            compare(n, options.rows, options.partitions, options.calls) for n in options.names
        ]
    return int(not all(agreed))


if __name__ == "__main__":
    sys.exit(main())
