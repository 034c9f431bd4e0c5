"""`output="sparse"`."""

import sys
from decimal import Decimal

import pyarrow as pa
import pytest
import scipy.sparse

import pivotry as pv
from conftest import columns

DATA = {"k": ["b", "a", "b", "c"], "c": ["y", "x", "x", "x"], "v": [2**53 + 1, 2, 3, None]}


def test_a_sparse_result_has_a_matrix_its_rows_and_its_columns(kind):
    result = pv.pivot(kind(DATA), "c", index="k", output="sparse")
    assert isinstance(result.matrix, scipy.sparse.csr_array)
    assert result.matrix.toarray().tolist() == [[3, 2**53 + 1], [2, 0], [0, 0]]
    assert isinstance(result.rows, kind.type)
    assert (columns(result.rows), result.columns) == ({"k": ["b", "a", "c"]}, ["x", "y"])
    assert repr(result) == "<Sparse: 3 rows, 2 columns, 3 stored cells of int64>"


def test_the_matrix_can_be_changed_in_place():
    matrix = pv.pivot(pa.table(DATA), "c", index="k", agg="len", output="sparse").matrix
    matrix *= 2
    matrix.eliminate_zeros()
    assert matrix.sum() == 8


@pytest.mark.parametrize("data_type", ["float16", "float32", "uint8"])
def test_narrow_numbers_keep_their_values(data_type):
    table = pa.table({"c": ["x"], "v": pa.array([3]).cast(data_type)})
    assert pv.pivot(table, "c", index=[], output="sparse").matrix.toarray().tolist() == [[3]]


def test_no_rows_give_an_empty_matrix():
    assert pv.pivot(pa.table(DATA)[:0], "c", index="k", output="sparse").matrix.shape == (0, 0)


def test_sparse_columns_do_not_count_against_the_limit():
    table = pa.table({"k": range(50), "c": range(50)})
    result = pv.pivot(table, "c", agg="len", limits=pv.Limits(columns=3), output="sparse")
    assert (result.matrix.shape, result.matrix.nnz) == ((50, 50), 50)


def test_an_accumulator_gives_a_sparse_result_too():
    accumulator = pv.Accumulator(pv.Spec("c", index="k", agg="len"))
    accumulator.update(pa.table(DATA))
    assert accumulator.result("sparse").matrix.toarray().tolist() == [[1, 1], [1, 0], [1, 0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agg": ["sum", "max"]}, "one measure, not 2"),
        ({"values": "text"}, "integers or floats"),
        ({"values": "money"}, "integers or floats"),
        ({"fill": 0}, "Leave out fill"),
        ({"agg": "sum", "totals": "columns"}, "no totals"),
        ({"agg": "sum", "subtotals": True}, "no totals"),
    ],
)
def test_what_is_no_matrix_is_refused(options, message):
    table = pa.table(DATA | {"text": ["t"] * 4, "money": [Decimal("0.1")] * 4})
    with pytest.raises(pv.SpecError, match=message):
        pv.pivot(table, "c", index="k", output="sparse", **{"values": "v", **options})


def test_without_scipy_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "scipy.sparse", None)
    with pytest.raises(ImportError, match=r"pivotry\[sparse\]"):
        pv.pivot(pa.table(DATA), "c", index="k", output="sparse")


def test_only_an_accumulators_dense_result_meets_the_default_column_limit():
    accumulator = pv.Accumulator(pv.Spec("c", agg="len"))
    accumulator.update(pa.table({"c": range(100_001)}))
    assert accumulator.result("sparse").matrix.shape == (1, 100_001)
    with pytest.raises(pv.LimitError, match="100001 columns"):
        accumulator.result()
