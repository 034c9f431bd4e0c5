"""The result of `output="sparse"`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from pivotry._native import Data, SparseParts


@dataclass(frozen=True, eq=False, repr=False)
class Sparse:
    """A pivot's cells as a sparse matrix. An empty or null cell is not stored.

    Attributes:
        matrix: A SciPy CSR array.
        rows: A table with the index key of each of its rows, of the input's kind.
        columns: The name of each of its columns.

    >>> import pyarrow as pa, pivotry as pv
    >>> visits = pa.table({"user": [7, 7, 9], "page": ["a", "b", "b"]})
    >>> counts = pv.pivot(visits, "page", agg="len", output="sparse")
    >>> counts.matrix.toarray().tolist(), counts.rows.to_pydict(), counts.columns
    ([[1, 1], [0, 1]], {'user': [7, 9]}, ['a', 'b'])
    """

    matrix: csr_array
    rows: Any
    columns: list[str]

    def __repr__(self) -> str:
        height, width = self.matrix.shape
        cells = f"{self.matrix.nnz:,} stored cells of {self.matrix.dtype}"
        return f"<Sparse: {height:,} rows, {width:,} columns, {cells}>"


def build(pivot: Callable[[], SparseParts], deliver: Callable[[Data], Any]) -> Sparse:
    """Runs `pivot` only once SciPy is known to be there."""
    try:
        from scipy.sparse import csr_array
    except ImportError as error:
        raise ImportError('output="sparse" needs SciPy: pip install "pivotry[sparse]"') from error

    rows, columns, (dtype, value_bytes), index_bytes, start_bytes = pivot()
    values, indices, starts = (
        value_bytes.view(dtype),
        index_bytes.view("i4"),
        start_bytes.view("i8"),
    )
    if values.dtype == "float16":
        values = values.astype("float32")
    if starts[-1] < 2**31:
        starts = starts.astype(indices.dtype)
    matrix = csr_array((values, indices, starts), shape=(len(starts) - 1, len(columns)))
    return Sparse(matrix, deliver(rows), columns)
