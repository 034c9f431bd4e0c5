"""Keys that could slow a hash table or a sampler down, each with ordinary keys of that count."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from inputs import draw, labels

Keys = Callable[[np.random.Generator, int], "np.ndarray | pa.Array"]


def _codes(rng: np.random.Generator, rows: int) -> np.ndarray:
    return rng.integers(0, max(rows // 100, 1), rows)


def ordinary(rng: np.random.Generator, rows: int) -> np.ndarray:
    return rng.integers(0, 2**62, rows)[_codes(rng, rows)]


def one_common(rng: np.random.Generator, rows: int) -> np.ndarray:
    return np.where(rng.random(rows) < 0.99, 7, rng.integers(0, 2**62, rows))


def shared_low_bits(rng: np.random.Generator, rows: int) -> np.ndarray:
    return _codes(rng, rows) << 40


def shared_high_bits(rng: np.random.Generator, rows: int) -> np.ndarray:
    return _codes(rng, rows) - 2**62


def _halves(first: Keys, second: Keys) -> Keys:
    return lambda rng, rows: np.append(
        first(rng, rows)[: rows // 2], second(rng, rows)[rows // 2 :]
    )


def _texts(*, prefix: str = "", suffix: str = "") -> Keys:
    def keys(rng: np.random.Generator, rows: int) -> pa.Array:
        digits = pc.utf8_lpad(pa.array(_codes(rng, rows)).cast(pa.string()), 8, "0")
        return pc.binary_join_element_wise(prefix, digits, suffix, "")

    return keys


def _few(rng: np.random.Generator, rows: int) -> np.ndarray:
    return rng.integers(0, 5, rows)


def _sorted(rng: np.random.Generator, rows: int) -> np.ndarray:
    return np.sort(ordinary(rng, rows))


PATH = "archive/europe/customers/accounts/"
CASES: dict[str, tuple[Keys, str | None]] = {
    "ordinary": (ordinary, None),
    "one_has_99%": (one_common, "ordinary"),
    "shared_low_bits": (shared_low_bits, "ordinary"),
    "shared_high_bits": (shared_high_bits, "ordinary"),
    "few_then_many": (_halves(_few, ordinary), "ordinary"),
    "many_then_few": (_halves(ordinary, _few), "ordinary"),
    "sorted_then_not": (_halves(_sorted, ordinary), "ordinary"),
    "long": (_texts(suffix=PATH), None),
    "long_with_one_prefix": (_texts(prefix=PATH), "long"),
    "drawn_from_as_many": (lambda rng, rows: rng.integers(0, rows, rows) * 7919, None),
    "all_distinct": (lambda rng, rows: rng.permutation(rows) * 7919, "drawn_from_as_many"),
}
"""Each case's keys, and the case with which its time is compared."""


def table(keys: Keys, rng: np.random.Generator, rows: int, columns: int = 4) -> pa.Table:
    on = draw(rng, labels("c", columns), rows)
    return pa.table({"key": keys(rng, rows), "on": on, "value": rng.random(rows)})


def one_row_chunks(rng: np.random.Generator, rows: int) -> pa.Table:
    return pa.Table.from_batches(table(ordinary, rng, rows).to_batches(1))


def wide(rng: np.random.Generator, rows: int) -> pa.Table:
    """A column for each thousand rows."""
    return table(lambda rng, rows: rng.integers(0, 1000, rows), rng, rows, max(rows // 1000, 1))
