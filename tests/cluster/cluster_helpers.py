"""Inputs and comparisons for the tests on Dask."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

FEW, MANY = 40, 40_000
both_routes = pytest.mark.parametrize("keys", [FEW, MANY], ids=["tree", "shuffle"])


def sales(keys, rows=36_000):
    """Pivot keys come and go with the rows, so that no partition has them all."""
    rng = np.random.default_rng(keys)
    number = rng.integers(0, keys, rows)
    return pd.DataFrame(
        {
            "k": pd.Series(number).astype("str").where(number > 0),
            "g": number % 3,
            "c": 9 - np.arange(rows) * 4 // rows - rng.integers(0, 2, rows),
            "v": pd.Series(rng.integers(-9, 99, rows), dtype="Int64").where(rng.random(rows) < 0.9),
            "f": rng.random(rows),
            "s": pd.Series(rng.integers(0, 9, rows)).astype("str"),
        }
    )


def cut(frame, count=10):
    """Uneven parts, of which the first and two others are empty."""
    inner = np.random.default_rng(count).integers(0, len(frame), count - 4)
    ends = sorted([0, 0, *inner, inner[0], len(frame), len(frame)])
    return [frame.iloc[ends[at] : ends[at + 1]] for at in range(count)]


def from_parts(parts, meta=None, read=lambda part: part):
    """A Dask DataFrame of exactly these partitions, which Dask neither converts nor checks."""
    meta = parts[0].iloc[:0] if meta is None else meta
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_map(read, parts, meta=meta, enforce_metadata=False)


def partitions(result):
    """The computed partitions, each of which must be as the meta says."""
    parts = dask.compute(*result.to_delayed())
    for part in parts:
        assert part.columns.tolist() == result.columns.tolist()
        assert list(map(str, part.dtypes)) == list(map(str, result.dtypes))
    return parts


def assert_gives(result, expected, *, any_order_of=()):
    parts = partitions(result)
    actual = pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)
    if any_order_of:
        actual, expected = (
            frame.sort_values(list(any_order_of), ignore_index=True) for frame in (actual, expected)
        )
    pd.testing.assert_frame_equal(actual, expected, rtol=1e-12)
    return parts


class Reads:
    """Passes partitions through, and counts them in a file that all processes see."""

    def __init__(self, folder):
        self.path = folder / "reads"
        self.path.touch()

    def __call__(self, part):
        with self.path.open("a") as log:
            log.write(".")
        return part

    @property
    def count(self):
        return len(self.path.read_text())
