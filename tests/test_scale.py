"""Small runs of what the benchmarks of streams and clusters measure."""

import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import pivotry as pv

BENCHES = Path(__file__).parents[1] / "benches"


def test_a_dataset_decodes_only_the_columns_used(tmp_path):
    pq.write_table(pa.table({"bad": ["not a number"], "c": ["x"]}), tmp_path / "0.parquet")
    dataset = ds.dataset(tmp_path, pa.schema({"bad": pa.int8(), "c": pa.string()}))
    assert pv.pivot(dataset, "c", index=[], agg="len").to_pylist() == [{"x": 1}]
    with pytest.raises(pa.ArrowInvalid, match="not a number"):
        pv.pivot(dataset, "c", agg="len")


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("streams.py memory --stream-rows 20000000", id="memory"),
        pytest.param("streams.py many_groups --rows 9000", id="parquet", marks=pytest.mark.slow),
        pytest.param("cluster.py report --rows 9000", id="cluster", marks=pytest.mark.slow),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="the benchmarks read /proc")
def test_a_benchmark_finds_its_results_right(command):
    run = subprocess.run([sys.executable, *command.split()], cwd=BENCHES, capture_output=True)
    assert run.returncode == 0, (run.stdout + run.stderr).decode()
