"""Large pivots by DuckDB: it aggregates and numbers the cells, and `take` puts them in a grid."""

from dataclasses import dataclass

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


@dataclass
class Grid:
    index: pa.Table
    labels: list
    # Each measure's cells, column after column.
    cells: list

    def check(self, result):
        result.validate(full=True)
        names = [[f"m{at}_{label}" for label in self.labels] for at in range(len(self.cells))]
        assert result.column_names == self.index.column_names + [n for of in names for n in of]
        assert result.select(self.index.column_names).columns == self.index.columns
        for of_measure, expected in zip(names, self.cells, strict=True):
            actual = pa.chunked_array(chunk for name in of_measure for chunk in result[name].chunks)
            assert_close(actual, expected.cast(actual.type), of_measure[0])


def assert_close(actual, expected, name):
    if pa.types.is_floating(actual.type):
        assert actual.is_null().equals(expected.is_null()), name
        np.testing.assert_allclose(
            actual.drop_null(), expected.drop_null(), rtol=1e-8, atol=1e-9, err_msg=name
        )
    else:
        assert actual.equals(expected), name


def pivot(table, measures, index=("k",), *, totals=False, source="input"):
    """Pivots on `c`. Rows come as `n` first sees them or, with all totals, sorted.

    `source` is SQL over the table `input`.
    """
    keys = ", ".join(index)
    if totals:
        groups = f"ROLLUP ({keys}), ROLLUP (c)"
        order = ", ".join(f"grouping({key}), {key}" for key in index)
        level = f", ({' + '.join(f'grouping({key})' for key in index)})::BIGINT AS level"
    else:
        groups, order, level = f"{keys}, c", "min(min(n))", ""
    calls = ", ".join(f"{m.duckdb or m.sql} AS m{at}" for at, m in enumerate(measures))
    row = (
        f"dense_rank() OVER (ORDER BY {order})" if totals else f"{order} OVER (PARTITION BY {keys})"
    )
    query = f"""
        SELECT {keys} {level}, {calls}, {row} AS line,
            dense_rank() OVER (ORDER BY grouping(c), c) AS place,
            CASE grouping(c) WHEN 1 THEN 'Total' ELSE coalesce(c::TEXT, 'null') END AS label
        FROM {source} GROUP BY {groups}"""
    with duckdb.connect(config={"threads": 1}) as connection:
        long = connection.register("input", table).sql(query).to_arrow_table()

    (_, row_starts, rows), (_, column_starts, columns) = (
        np.unique(long[name], return_index=True, return_inverse=True) for name in ["line", "place"]
    )
    places = np.full((len(column_starts), len(row_starts)), -1)
    places[columns, rows] = np.arange(len(long))
    places = pa.array(places.ravel(), mask=places.ravel() < 0)

    def cells(at, measure):
        values = long[f"m{at}"].take(places)
        return pc.fill_null(values, 0) if measure.sql.startswith("count") else values

    return Grid(
        long.select([*index, *["level"] * totals]).take(row_starts),
        long["label"].take(column_starts).to_pylist(),
        [cells(at, measure) for at, measure in enumerate(measures)],
    )
