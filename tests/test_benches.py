"""The benchmarks' checks can fail, and their figures mean what they say."""

import json
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

import matrix
import results
from check import agree, fingerprint

BENCHES = Path(__file__).parents[1] / "benches"
RIGHT = {"k": ["a", "b", "c"], "sum_x": [1.0, 2.0, None], "sum_y": ["p", "q", "r"]}


def fingerprint_of(columns):
    return fingerprint(pa.table(columns), ["k"])


@pytest.mark.parametrize(
    "wrong",
    [
        RIGHT | {"sum_x": [1.0, 2.00001, None]},
        RIGHT | {"sum_x": [2.0, 1.0, None]},
        RIGHT | {"sum_x": [1.0, None, None]},
        RIGHT | {"sum_x": [1.0, 2.0, float("nan")]},
        RIGHT | {"sum_y": ["p", "q", "R"]},
        RIGHT | {"k": ["a", "b", "d"]},
        RIGHT | {"sum_x": RIGHT["sum_y"], "sum_y": RIGHT["sum_x"]},
        RIGHT | {"sum_z": [0, 0, 0]},
        {name: values[:2] for name, values in RIGHT.items()},
    ],
)
def test_a_wrong_result_is_caught(wrong):
    assert not agree(fingerprint_of(RIGHT), fingerprint_of(wrong))


def test_order_and_layout_do_not_matter():
    keys = pa.array(["c", "b", "a"]).dictionary_encode()
    same = {"y_sum": ["r", "q", "p"], "x_sum": [None, 2, 1], "k": keys}
    assert agree(fingerprint_of(RIGHT), fingerprint_of(same))


@pytest.mark.parametrize(
    ("peers", "speed_up"),
    [
        ({"duckdb": (50, RIGHT), "polars": (30, RIGHT)}, "3.0x"),
        ({"duckdb": (50, RIGHT), "polars": {"error": "over 8 GiB"}}, "5.0x"),
        ({"duckdb": {"over_ms": 1000}}, ">100.0x"),
        ({"duckdb": (50, RIGHT | {"sum_x": [1, 2, 3]})}, "0.00x"),
    ],
)
def test_a_speed_up_is_over_the_fastest_peer_and_needs_a_right_result(peers, speed_up):
    engines = {
        engine: run
        if isinstance(run, dict)
        else {"ms": run[0], "fingerprint": fingerprint_of(run[1])}
        for engine, run in ({"pivotry": (10, RIGHT)} | peers).items()
    }
    row = {"engines": engines}
    assert str(results.speed_up(row, "pivotry", list(peers))) == speed_up
    assert bool(results.faults(row)) == (speed_up == "0.00x")


@pytest.mark.parametrize("seed", range(3))
def test_the_matrix_covers_every_dimension(seed):
    shapes = list(matrix.sample(seed))
    assert len({shape.name for shape in shapes}) == 40
    pivots = [shape for shape in shapes if isinstance(shape, matrix.PivotShape)]
    for field, values in {
        "columns": matrix.COLUMNS,
        "keys": matrix.KEYS,
        "spread": matrix.SPREADS,
        "key_type": matrix.KEY_TYPES,
        "null_percent": matrix.NULL_PERCENTS,
        "chunks": matrix.CHUNKS,
        "agg": matrix.AGGREGATES,
    }.items():
        assert {getattr(shape, field) for shape in pivots} == set(values)


@pytest.mark.skipif(sys.platform != "linux", reason="peak memory is read from /proc")
def test_a_run_becomes_tables_and_a_chart(tmp_path):
    def run(script, *arguments):
        command = [sys.executable, BENCHES / script, *arguments]
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout

    run("compare.py", "report", "--rows=2000", "--engines=pivotry,duckdb", "--json=run.json")
    row = json.loads((tmp_path / "run.json").read_text())["workloads"]["report"]
    assert results.agreeing(row, "pivotry") == ["duckdb"]
    assert b"| `report` |" in run("tables.py", "run.json", "--chart=speed.svg")
    assert "report" in (tmp_path / "speed.svg").read_text()
