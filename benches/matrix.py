"""A seeded sample of shapes, spread over every dimension on which speed depends."""

from __future__ import annotations

import itertools
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jobs import Pivot, Unpivot

PIVOTS = {10_000_000: 16, 100_000: 12, 1000: 4}
UNPIVOTS = {10_000_000: 4, 100_000: 2, 1000: 2}
COLUMNS = (2, 10, 100, 1000, 10_000)
KEYS = (10, 300, 10_000, 500_000, 5_000_000)
SPREADS = ("uniform", "skewed", "sorted", "blocks")
KEY_TYPES = ("int", "short", "long", "dict", "time", "composite")
NULL_PERCENTS = (0, 1, 50)
CHUNKS = (1, 1, 2000)
AGGREGATES = (
    *("none", "len", "count", "n_unique", "sum", "mean", "min", "max"),
    *("median", "var", "std", "first", "last", "any", "all", "list"),
)


@dataclass(frozen=True)
class Shape:
    rows: int  # in the long form
    columns: int
    key_type: str
    null_percent: int
    chunks: int

    @property
    def index(self) -> tuple[str, ...]:
        return ("group", "key") if self.key_type == "composite" else ("key",)

    def _name(self, kind: str, keys: int) -> str:
        size = f"{_short(self.rows)}-{_short(keys)}x{_short(self.columns)}"
        nulls = f"-{self.null_percent}%null" if self.null_percent else ""
        return f"{kind}-{size}-{self.key_type}{nulls}{'-chunked' if self.chunks > 1 else ''}"

    def _index_columns(self, codes: np.ndarray) -> dict[str, Any]:
        """Keys that sort as their codes do."""
        if self.key_type == "int":
            return {"key": codes * 7919 + 13}
        if self.key_type == "time":
            return {"key": pa.array((1_700_000_000 + codes) * 10**6, pa.timestamp("us"))}
        if self.key_type == "composite":
            return {"group": _texts("g", codes.max() // 5 + 1).take(codes // 5), "key": codes % 5}
        prefix = "customers/europe/accounts/" if self.key_type == "long" else "k"
        keys = pa.DictionaryArray.from_arrays(
            codes.astype("int32"), _texts(prefix, codes.max() + 1)
        )
        return {"key": keys if self.key_type == "dict" else keys.dictionary_decode()}

    def _with_nulls(self, rng: np.random.Generator, values: np.ndarray) -> pa.Array:
        share = self.null_percent / 100
        return pa.array(values, mask=rng.random(len(values)) < share if share else None)

    def _table(self, columns: dict[str, Any]) -> pa.Table:
        table = pa.table(columns)
        return pa.Table.from_batches(table.to_batches(max(len(table) // self.chunks, 100)))


@dataclass(frozen=True)
class PivotShape(Shape):
    keys: int
    spread: str
    agg: str

    @property
    def name(self) -> str:
        keys = self.rows // self.columns if self.agg == "none" else self.keys
        return f"{self._name(self.agg, keys)}-{self.spread}"

    @property
    def job(self) -> Pivot:
        return Pivot(self.index, "on", "value", () if self.agg == "none" else (self.agg,))

    def make(self, rng: np.random.Generator, rows: int) -> pa.Table:
        key, on = self._codes(rng, rows)
        if self.spread in ("sorted", "blocks"):
            block = np.arange(rows) * (64 if self.spread == "blocks" else 1) // rows
            # Packed into one word, rows sort several times faster than by argsort.
            packed = np.sort((block * rows + key) * self.columns + on)
            key, on = packed // self.columns % rows, packed % self.columns
        values = self._with_nulls(rng, self._values(rng, rows))
        labels = _texts("c", self.columns).take(on)
        return self._table(self._index_columns(key) | {"on": labels, "value": values})

    def _codes(self, rng: np.random.Generator, rows: int) -> tuple[np.ndarray, np.ndarray]:
        if self.agg == "none":
            return np.divmod(rng.permutation(rows), self.columns)
        keys = max(self.keys * rows // self.rows, min(self.keys, 10))
        share = rng.random(rows) ** (6 if self.spread == "skewed" else 1)
        return (share * keys).astype("int64"), rng.integers(0, self.columns, rows)

    def _values(self, rng: np.random.Generator, rows: int) -> np.ndarray:
        if self.agg in ("any", "all"):
            return rng.random(rows) < (0.01 if self.agg == "any" else 0.99)
        return rng.integers(0, 1000, rows) if self.agg == "n_unique" else rng.random(rows)


@dataclass(frozen=True)
class UnpivotShape(Shape):
    order: Literal["columns", "rows"]

    @property
    def name(self) -> str:
        return self._name(f"melt_{self.order}", self.rows // self.columns)

    @property
    def job(self) -> Unpivot:
        return Unpivot(self.index, drop_nulls=self.null_percent >= 50, order=self.order)

    def make(self, rng: np.random.Generator, cells: int) -> pa.Table:
        rows = max(cells // self.columns, 1)
        values = {f"c{i}": self._with_nulls(rng, rng.random(rows)) for i in range(self.columns)}
        return self._table(self._index_columns(np.arange(rows)) | values)


def sample(seed: int) -> Iterator[PivotShape | UnpivotShape]:
    """Each value of a dimension comes up about as often as the others that fit."""
    rng = random.Random(seed)
    common = [_deal(rng, values) for values in (KEY_TYPES, NULL_PERCENTS, CHUNKS)]
    spreads, aggs = _deal(rng, SPREADS), _deal(rng, AGGREGATES)
    for rows, count in PIVOTS.items():
        for keys, columns in itertools.islice(_grids(rng, rows), count):
            agg, spread = next(aggs), next(spreads)
            if (agg, spread) == ("none", "skewed"):  # With one row for each cell, there is no skew.
                spread = "uniform"
            yield PivotShape(rows, columns, *map(next, common), keys, spread, agg)
    orders = itertools.cycle(("columns", "rows"))
    for rows, count in UNPIVOTS.items():
        widths = _deal(rng, [columns for columns in COLUMNS if columns <= rows // 10])
        for columns in itertools.islice(widths, count):
            yield UnpivotShape(rows, columns, *map(next, common), next(orders))


def _deal(rng: random.Random, values: Sequence[Any]) -> Iterator[Any]:
    while True:
        yield from rng.sample(values, len(values))


def _grids(rng: random.Random, rows: int) -> Iterator[tuple[int, int]]:
    """(keys, columns) of at most ten cells for each row and 10M in all, the least used first."""
    fitting = [
        (keys, columns)
        for keys, columns in itertools.product(KEYS, COLUMNS)
        if max(keys, columns) <= rows // 2 and keys * columns <= min(10 * rows, 10_000_000)
    ]
    used: Counter[Any] = Counter()
    while True:
        rng.shuffle(fitting)
        keys, columns = min(
            fitting, key=lambda grid: used[grid] + used["keys", grid[0]] + used["columns", grid[1]]
        )
        used.update([(keys, columns), ("keys", keys), ("columns", columns)])
        yield keys, columns


def _texts(prefix: str, count: int) -> pa.Array:
    digits = pc.utf8_lpad(pa.array(np.arange(count)).cast(pa.string()), len(str(count)), "0")
    return pc.binary_join_element_wise(prefix, digits, "")


def _short(number: int) -> str:
    for size, unit in ((10**6, "M"), (1000, "k")):
        if number >= size:
            return f"{number // size}{unit}"
    return str(number)
