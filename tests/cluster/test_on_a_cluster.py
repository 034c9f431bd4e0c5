"""Pivots and unpivots on two worker processes give what one machine gives."""

import os
from contextlib import suppress

import dask
import pytest
from cluster_helpers import (
    FEW,
    MANY,
    Reads,
    assert_gives,
    both_routes,
    cut,
    from_parts,
    partitions,
    sales,
)
from distributed import Client, LocalCluster, get_worker

import pivotry as pv

SUM = pv.Spec("c", index=["g", "k"], values="v", agg="sum")
KEYS = [9, 5, 6, 7, 8, 0]


@pytest.fixture(scope="module", autouse=True)
def client():
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # The scheduler serves HTTP without a dashboard too, by default on a fixed port.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    # Some time after a restart, the cluster gives up on that worker if it is away, as in another.
    patient = dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"})
    with patient, cluster, Client(cluster) as client:
        yield client


def assert_as_on_one_machine(spec, frame, source=None):
    result = spec.transform(from_parts(cut(frame)) if source is None else source)
    order = () if spec.sort in ("rows", True) or spec.subtotals else spec.index
    return assert_gives(result, spec.transform(frame), any_order_of=order)


@both_routes
@pytest.mark.parametrize(
    "changes",
    [
        {"agg": ["len", "count", "n_unique", "sum", "mean", "min", "max", "median", "var", "std"]},
        {"values": ["v", "s"], "agg": ["first", "last", "list"]},
        {"values": None, "agg": {"x": "sum(f) / count(*) FILTER (WHERE v > 9)"}, "sort": False},
        {"on": ["c", pv.expr("v > 9 AS big")], "fill": 0, "names": lambda key, _: f"{key}"},
        {"on_columns": {"late": pv.expr("c < 7"), "six": 6}, "unlisted": "other"},
        {"on_columns": [5], "unlisted": "drop", "sort": "rows"},
        {"totals": "columns", "normalize": "index", "sort": True},
    ],
    ids=["aggregates", "ordered", "sql", "two keys", "predicates", "static", "row totals"],
)
def test_a_pivot_is_that_of_one_machine(keys, changes):
    assert_as_on_one_machine(SUM.replace(**changes), sales(keys))


@pytest.mark.parametrize(
    "changes",
    [
        {"agg": "median", "totals": True, "subtotals": True},
        {"normalize": "columns"},
        {"on": pv.top("c", 2, by="sum(f)")},
        {"index": [], "on_columns": KEYS},
    ],
    ids=["totals", "normalize", "top", "no index"],
)
def test_a_report_covers_all_partitions(changes):
    assert len(assert_as_on_one_machine(SUM.replace(**changes), sales(MANY))) == 1


@pytest.mark.parametrize("on_columns", [None, KEYS], ids=["dynamic", "static"])
@pytest.mark.parametrize("sort", ["columns", "rows"])
def test_only_many_keys_are_spread_over_partitions(on_columns, sort):
    spec = SUM.replace(on_columns=on_columns, sort=sort)
    few, many = (
        list(map(len, partitions(spec.transform(from_parts(cut(sales(keys)))))))
        for keys in (FEW, MANY)
    )
    assert few[0] == sum(few) == FEW
    assert max(many) < sum(many) / 4


@both_routes
@pytest.mark.parametrize("sort", ["columns", True])
def test_a_dynamic_pivot_reads_its_source_once(keys, sort, tmp_path):
    reads = Reads(tmp_path)
    wide = SUM.replace(sort=sort).transform(from_parts(cut(sales(keys)), read=reads))
    assert reads.count == 10
    assert len(wide.compute()) == len(wide)
    assert reads.count == 10


@both_routes
@pytest.mark.parametrize(
    "call",
    [SUM.replace(on_columns=KEYS, sort="rows").transform, lambda data: pv.unpivot(data, "v")],
    ids=["static pivot", "unpivot"],
)
def test_nothing_is_read_until_a_lazy_result_is_computed(keys, call, tmp_path):
    reads = Reads(tmp_path)
    result = call(from_parts(cut(sales(keys)), read=reads))
    assert reads.count == 0
    result.compute()
    assert reads.count == 10


@pytest.mark.parametrize("on", ["c", ["s", "c"], pv.top("s", 3)], ids=["one", "two", "top"])
def test_fit_finds_the_keys_of_all_partitions(on, tmp_path):
    frame, reads, spec = sales(FEW), Reads(tmp_path), SUM.replace(on=on, sort=False)
    fitted = spec.fit(from_parts(cut(frame), read=reads))
    assert fitted == spec.fit(frame)
    assert fitted.fit(from_parts(cut(frame), read=reads)) == fitted
    assert reads.count == 10


def test_an_unpivot_is_that_of_one_machine():
    frame, options = sales(FEW), {"index": ["k", "g"], "drop_nulls": True, "order": "rows"}
    long = pv.unpivot(from_parts(cut(frame)), ["v", "f", "c"], **options)
    assert len(assert_gives(long, pv.unpivot(frame, ["v", "f", "c"], **options))) == 10


@both_routes
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"agg": None}, pv.DuplicateCellError, "agg"),
        ({"on_columns": [9], "unlisted": "error"}, pv.UnlistedValueError, '"c"'),
        ({"values": pv.expr("g + 9223372036854775000")}, pv.PrecisionError, "sum"),
        ({"limits": pv.Limits(columns=4)}, pv.LimitError, "5 columns"),
        ({"limits": pv.Limits(rows=35_999)}, pv.LimitError, "36000 rows"),
        ({"limits": pv.Limits(bytes=100)}, pv.LimitError, "bytes"),
    ],
    ids=["duplicate", "unlisted", "precision", "columns", "rows", "bytes"],
)
def test_our_errors_reach_the_caller(keys, options, error, message):
    options = {"index": "k", "values": "v", "agg": "sum", **options}
    with pytest.raises(error, match=message):
        pv.pivot(from_parts(cut(sales(keys))), "c", **options).compute()


@both_routes
def test_a_worker_may_die_with_its_states_in_mid_run(client, keys, tmp_path):
    frame, spec = sales(keys), SUM.replace(agg=["sum", "list"], on_columns=KEYS)
    death = tmp_path / "death"

    def read(part):
        if any("aggregate" in str(key) for key in list(get_worker().data)):
            with suppress(FileExistsError):
                death.touch(exist_ok=False)
                os._exit(1)
        return part

    wide = spec.transform(from_parts(cut(frame), read=read))
    assert_gives(wide, spec.transform(frame), any_order_of=spec.index)
    assert death.exists()
    client.wait_for_workers(2)


@both_routes
def test_a_dynamic_result_outlives_the_worker_that_held_its_states(client, keys):
    frame = sales(keys)
    wide = SUM.transform(from_parts(cut(frame)))
    client.restart_workers([max(client.has_what().items(), key=lambda held: len(held[1]))[0]])
    assert_gives(wide, SUM.transform(frame), any_order_of=SUM.index)
