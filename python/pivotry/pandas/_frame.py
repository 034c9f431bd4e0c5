"""Cells into DataFrames."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pivotry.pandas._column import Column, chain


def block(cells: Column, height: int, width: int) -> pd.DataFrame:
    """`cells`, which go column by column, as a frame without labels."""
    if not isinstance(cells.dtype, np.dtype):
        # Each slice of an array in many chunks would search them all.
        cells = replace(cells, array=chain([cells.array]).combine_chunks())
    values = cells.to_pandas()
    if isinstance(values, np.ndarray):
        return pd.DataFrame(values.reshape(width, height).T, dtype=values.dtype, copy=False)
    columns = {i: values[i * height : (i + 1) * height] for i in range(width)}
    return pd.DataFrame(columns, index=pd.RangeIndex(height), copy=False)


def side_by_side(blocks: list[pd.DataFrame], height: int) -> pd.DataFrame:
    if not blocks:
        return pd.DataFrame(index=pd.RangeIndex(height))
    return blocks[0] if len(blocks) == 1 else pd.concat(blocks, axis=1, ignore_index=True)
