"""The tasks of a pivot. States pass between them packed, so that no task can change its input."""

from __future__ import annotations

import pickle
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from pivotry import _native
from pivotry._dask.dtypes import conform
from pivotry._dask.frame import Reader
from pivotry._dask.shuffle import box, received, unbox
from pivotry._frames import Output
from pivotry._options import Limits
from pivotry._spec import Spec

FEW_KEYS = 10_000
PART_BYTES = 64 * 2**20
"""A state with more index keys or more bytes than these is shuffled."""
FEWEST_PARTS = 8


class Survey(NamedTuple):
    """What the tree has learnt of some partitions. The figures count a shared key repeatedly."""

    state: bytes
    """Their merged state if `parts` is 1, and else its outline, which has no cells."""
    parts: int
    keys: int
    bytes: int


@dataclass(frozen=True, eq=False)
class Tasks:
    spec: Spec
    limits: Limits | None
    read: Reader
    most_parts: int
    """With 1, the tree merges whole states however large they are."""

    def aggregate(self, part: pd.DataFrame) -> pd.DataFrame:
        """The state of one partition, and its survey."""
        source = self.read(part).source()
        state = _native.Accumulator(self.spec._core, source, self.limits)
        state.update(source)
        packed = _pack(state)
        return box(packed, self._survey(state, packed))

    def combine(self, boxed: pd.DataFrame) -> pd.DataFrame:
        """One survey from those of consecutive partitions."""
        surveys: list[Survey] = unbox(boxed)
        if len(surveys) == 1:
            return boxed
        state = self._merge(survey.state for survey in surveys)
        if all(survey.parts == 1 for survey in surveys):
            return box(self._survey(state, _pack(state)))
        keys, size = sum(s.keys for s in surveys), sum(s.bytes for s in surveys)
        return box(self._outline(state, keys, size))

    def split(self, boxed: pd.DataFrame, root: pd.DataFrame, number: int) -> list[bytes]:
        """A partition's state by a hash of the index key, unless the tree has merged them all."""
        [packed, _], [survey] = unbox(boxed), unbox(root)
        if survey.parts == 1:
            return [survey.state] if number == 0 else []
        return list(map(_pack, self._unpack(packed).split(survey.parts, self.state_of(root))))

    def widen_pieces(self, pieces: pd.DataFrame, empty: pd.DataFrame) -> pd.DataFrame:
        if len(pieces) == 0:
            return empty.copy()
        return conform(self.result(self._merge(received(pieces))), empty, to_objects=True)

    def widen_root(self, root: pd.DataFrame, empty: pd.DataFrame) -> pd.DataFrame:
        return conform(self.result(self.state_of(root)), empty, to_objects=True)

    def describe(self, root: pd.DataFrame) -> pd.DataFrame:
        """The result without its rows, and how many partitions it should have."""
        [survey] = unbox(root)
        return box(self.result(self.state_of(root)).iloc[:0].copy(), survey.parts)

    def state_of(self, root: pd.DataFrame) -> _native.Accumulator:
        [survey] = unbox(root)
        return self._unpack(survey.state)

    def result(self, state: _native.Accumulator, output: Output | None = None) -> Any:
        model = self.read()
        model.schema()  # A frame learns here whether its results are Arrow-backed.
        return model.deliver(state.result(self.limits), output)

    def _survey(self, state: _native.Accumulator, packed: bytes) -> Survey:
        if self.most_parts == 1:
            return Survey(packed, 1, 0, 0)
        keys, width = state.shape()
        if keys <= FEW_KEYS and _weight(keys, width, len(packed)) <= PART_BYTES:
            return Survey(packed, 1, keys, len(packed))
        return self._outline(state, keys, len(packed))

    def _outline(self, state: _native.Accumulator, keys: int, size: int) -> Survey:
        parts = max(FEWEST_PARTS, _weight(keys, state.shape()[1], size) // PART_BYTES)
        return Survey(_pack(state.outline()), min(parts, self.most_parts), keys, size)

    def _merge(self, packed: Iterable[bytes]) -> _native.Accumulator:
        states = map(self._unpack, packed)
        merged = next(states)
        for state in states:
            merged.merge(state)
        return merged

    def _unpack(self, packed: bytes) -> _native.Accumulator:
        return _native.Accumulator.unpack(self.spec._core, self.limits, pickle.loads(packed))


def survey_of(aggregated: pd.DataFrame) -> pd.DataFrame:
    return aggregated.iloc[1:]


def _pack(state: _native.Accumulator) -> bytes:
    return pickle.dumps(state.pack())


def _weight(keys: int, width: int, state_bytes: int) -> int:
    """About what a state and its result take together."""
    return state_bytes + 8 * keys * width
