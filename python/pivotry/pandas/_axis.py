"""The keys along one side of a result."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from pivotry.pandas._column import Arrow, Column, Mask, Positions, chain, to_positions
from pivotry.pandas._dtypes import Values, values_of
from pivotry.pandas._keys import Key

_TIMES = (pd.DatetimeIndex, pd.TimedeltaIndex, pd.PeriodIndex)


@dataclass(frozen=True)
class Axis:
    """Combinations of keys, as positions in each key's level of distinct values.

    Levels are sorted, so a key has the same level in every axis. With no keys there is one
    combination, the empty one.
    """

    names: list[Hashable]
    levels: "list[pd.Index[Any]]"
    codes: list[Positions]

    @classmethod
    def of(cls, keys: list[Key], found: list[Arrow], is_sorted: bool) -> Self:
        """From the distinct combinations that the engine found: an array for each key."""
        is_level = is_sorted and len(keys) == 1
        parts = [_level(key, array, is_level) for key, array in zip(keys, found, strict=True)]
        return cls([key.name for key in keys], [p[0] for p in parts], [p[1] for p in parts])

    def __len__(self) -> int:
        return len(self.codes[0]) if self.codes else 1

    def take(self, chosen: Positions | Mask) -> Self:
        return replace(self, codes=[codes[chosen] for codes in self.codes])

    def seen(self, sort: bool) -> list[Positions]:
        """The codes that occur in each level: first seen first, or sorted with null last."""
        distinct = [pd.unique(codes) for codes in self.codes]
        return [np.roll(np.sort(d), -int((d < 0).any())) for d in distinct] if sort else distinct

    def product(self, choices: list[Positions]) -> Self:
        """Every combination of one of the `choices` for each level."""
        grids = np.meshgrid(*choices, indexing="ij")
        return replace(self, codes=[grid.ravel() for grid in grids])

    def locate(self, wanted: "Axis") -> Positions:
        """Where each of the `wanted` combinations is. Levels beyond our own are ignored."""
        if not self.codes:
            return np.zeros(len(wanted), np.intp)
        levels = [pd.RangeIndex(len(level) + 1) for level in self.levels]
        own, other = (
            _multi_index(levels, [level.astype(np.intp) + 1 for level in codes], None)
            for codes in (self.codes, wanted.codes[: len(levels)])
        )
        return own.get_indexer(other)

    def under(self, labels: "pd.Index[Any]") -> "Axis":
        """These combinations once for each of `labels`, which become the outer levels."""
        outer = labels if isinstance(labels, pd.MultiIndex) else pd.MultiIndex.from_arrays([labels])
        repeated = [np.repeat(codes, len(self)) for codes in outer.codes]
        tiled = [np.tile(codes, len(labels)) for codes in self.codes]
        return Axis([*outer.names, *self.names], [*outer.levels, *self.levels], repeated + tiled)

    def with_total(self, name: str, *, keep_times: bool = False) -> Self:
        """With a last combination that is `name` in the first level and blank in the others.

        With `keep_times`, the blank of a level of times is NaT.
        """
        if len(self.levels) == 1:
            level, last = _with_label(self.to_index(), name)
            return replace(self, levels=[level], codes=[np.arange(last + 1)])
        parts = [_with_label(self.levels[0], name)] + [
            (level, -1) if keep_times and isinstance(level, _TIMES) else _with_label(level, "")
            for level in self.levels[1:]
        ]
        codes = [np.append(old, new) for old, (_, new) in zip(self.codes, parts, strict=True)]
        return replace(self, levels=[level for level, _ in parts], codes=codes)

    def with_subtotals(self, name: str, groups: "Axis") -> Self:
        """With a last combination for each of `groups`, which are keys of the first level."""
        repeated = np.minimum(np.arange(len(self) + len(groups)), len(self))
        if len(self.levels) == 1:
            return self.with_total(name).take(repeated)
        first = self.levels[0]
        levels = [first.categories if isinstance(first, pd.CategoricalIndex) else first]
        codes = [np.append(self.codes[0], groups.codes[0])]
        for depth in range(1, len(self.levels)):
            level, last = _with_label(self.levels[depth], name if depth == 1 else "")
            levels.append(level)
            codes.append(np.append(self.codes[depth], last)[repeated])
        return replace(self, levels=levels, codes=codes)

    def to_index(self) -> "pd.Index[Any]":
        if len(self.levels) > 1:
            return _multi_index(self.levels, self.codes, self.names)
        level, codes = self.levels[0], self.codes[0]
        if (codes < 0).any():
            index = _index(Column.of(values_of(level)).take(codes).to_pandas())
        else:
            index = level.take(codes)
        index.name = self.names[0]
        return index


def _level(key: Key, found: Arrow, is_level: bool) -> "tuple[pd.Index[Any], Positions]":
    if key.domain is not None:
        return key.domain, to_positions(found)
    if is_level and not found.null_count:
        distinct, codes = found, np.arange(len(found))
    else:
        encoded = pc.dictionary_encode(chain([found]).combine_chunks())
        order = pc.array_sort_indices(encoded.dictionary)
        ranks = np.append(np.argsort(np.asarray(order)), -1)
        distinct, codes = encoded.dictionary.take(order), ranks[to_positions(encoded.indices)]
    return _index(Column(distinct.cast(key.array.type), key.dtype).to_pandas()), codes


def _index(values: Values) -> "pd.Index[Any]":
    index: pd.Index[Any] = pd.Index(values, dtype=values.dtype, copy=False, tupleize_cols=False)
    return index


def _multi_index(levels: Any, codes: Any, names: Any) -> pd.MultiIndex:
    return pd.MultiIndex(levels, codes, names=names, verify_integrity=False)


def _with_label(level: "pd.Index[Any]", label: str) -> "tuple[pd.Index[Any], int]":
    """`level` with `label` in it, and its position."""
    is_text = isinstance(level.dtype, pd.StringDtype)
    level = level if is_text else pd.Index([*level, label], tupleize_cols=False)[:-1]
    if label in level:
        return level, level.tolist().index(label)
    return level.insert(len(level), label), len(level)
