from collections.abc import Sequence

from pivotry._native.frames import Data

def flux_pivot(
    tables: Sequence[Data],
    row_key: Sequence[str],
    column_key: Sequence[str],
    value_column: str,
    group_key: Sequence[str],
) -> tuple[list[Data], list[tuple[int, int, int]]]: ...
