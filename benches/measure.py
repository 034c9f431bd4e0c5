"""Runs one engine on one workload, in a process of its own and under caps. Linux only."""

from __future__ import annotations

import gc
import multiprocessing
import signal
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil
import pyarrow as pa

from check import fingerprint
from engines import LOADERS
from workloads import workloads

MEMORY_CAP_GIB = 8

Figures = dict[str, Any]
"""`ms`, `first_ms`, `calls`, `peak_mib`, `result_mib` and `fingerprint`; or only `over_ms`, for a
call that passed the time cap; or only `error`."""

# A fork has imported the libraries, which saves a second for each run, but has never called one.
# Not polars: imported before a fork, it gets fresh memory for every call and is many times slower.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["pandas", "pivotry.pandas", "scipy.sparse"])


def measure_apart(name: str, engine: str, path: Path, seed: int, seconds: float) -> Figures:
    answer, sender = PROCESSES.Pipe(duplex=False)
    child = PROCESSES.Process(target=_answer, args=(sender, name, engine, path, seed, seconds))
    child.start()
    sender.close()
    try:
        while not answer.poll(0.1):
            if psutil.Process(child.pid).memory_info().rss > MEMORY_CAP_GIB * 2**30:
                return {"error": f"over {MEMORY_CAP_GIB} GiB"}
        return answer.recv()
    except (EOFError, psutil.NoSuchProcess):
        child.join()
        timed_out = child.exitcode == -signal.SIGALRM
        return {"over_ms": seconds * 1e3} if timed_out else {"error": f"exit {child.exitcode}"}
    finally:
        child.kill()
        child.join()


def _answer(sender: Connection, *arguments: Any) -> None:
    try:
        sender.send(_measure(*arguments))
    except Exception as error:
        sender.send({"error": f"{type(error).__name__}: {error}".splitlines()[0][:200]})


def _measure(name: str, engine: str, path: Path, seed: int, seconds: float) -> Figures:
    job = workloads(seed)[name].job
    # Aligned as a table that pyarrow has built, not as the file happens to lie.
    aligned = pa.ipc.IpcReadOptions(ensure_alignment=pa.ipc.Alignment.At64Byte)
    table = pa.ipc.open_file(pa.OSFile(str(path)), options=aligned).read_all()
    call, data = job.calls()[engine], LOADERS[engine](table)

    def timed() -> tuple[Any, float]:
        start = time.perf_counter()
        return call(data), time.perf_counter() - start

    gc.collect()
    pa.default_memory_pool().release_unused()
    Path("/proc/self/clear_refs").write_text("5")  # restarts the peak counter
    before = peak_mib()
    signal.setitimer(signal.ITIMER_REAL, seconds)  # Unhandled, its signal ends the process.
    result, first = timed()
    signal.setitimer(signal.ITIMER_REAL, 0)
    peak, times = peak_mib() - before, [first]
    while sum(times) < (1.0 if len(times) < 3 else 0.2):
        del result
        result, again = timed()
        times.append(again)

    tidy = job.tidy(result)
    checked = {"fingerprint": fingerprint(tidy, job.keys)} if job.is_repeatable(engine) else {}
    return checked | {
        "ms": min(times) * 1e3,
        "first_ms": first * 1e3,
        "calls": len(times),
        "peak_mib": peak,
        "result_mib": tidy.get_total_buffer_size() / 2**20,
    }


def peak_mib() -> float:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def best_of(calls: int, call: Callable[[], Any]) -> tuple[Any, float]:
    """The last result, and the least time in ms."""
    times = []
    for _ in range(calls):
        result, start = None, time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return result, min(times) * 1e3
