"""The tasks of a pivot. None changes a state that it is given, since Dask may run it again."""

from __future__ import annotations

import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import pandas as pd
from dask.sizeof import sizeof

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

Packed: TypeAlias = object


class Survey(NamedTuple):
    """What the tree has learnt of some partitions. The figures count a shared key repeatedly."""

    state: Packed
    """Their merged state if `parts` is 1, and else its outline, which has no cells."""
    parts: int
    keys: int
    bytes: int


@dataclass(frozen=True, eq=False)
class Aggregated:
    """The state of one partition. It is packed only if Dask moves it or spills it."""

    tasks: Tasks
    state: _native.Accumulator
    survey: Survey

    def __reduce__(self) -> tuple[Any, ...]:
        return self.tasks.restore, (self.state.pack(), self.survey)

    def __sizeof__(self) -> int:
        return self.survey.bytes

    def __dask_tokenize__(self) -> str:
        return uuid.uuid4().hex


@dataclass(frozen=True, eq=False)
class Tasks:
    spec: Spec
    limits: Limits | None
    read: Reader
    most_parts: int
    """With 1, the tree merges whole states however large they are."""

    def aggregate(self, part: pd.DataFrame) -> Aggregated:
        source = self.read(part).lend("pandas")  # Dask never changes a partition
        state = _native.Accumulator(self.spec._core, source, self.limits)
        state.update(source)
        # Packing a state with many keys just to weigh it would take as long as making it.
        return Aggregated(self, state, self._survey(state, 2 * part.memory_usage().sum()))

    def restore(self, packed: Packed, survey: Survey) -> Aggregated:
        return Aggregated(self, self._unpack(packed), survey)

    def combine(self, boxed: pd.DataFrame) -> pd.DataFrame:
        """One survey from those of consecutive partitions."""
        surveys: list[Survey] = unbox(boxed)
        if len(surveys) == 1:
            return boxed
        state = self._merge(survey.state for survey in surveys)
        keys, size = sum(s.keys for s in surveys), sum(s.bytes for s in surveys)
        if all(survey.parts == 1 for survey in surveys):
            return box(self._survey(state, size))
        return box(self._outline(state, keys, size))

    def split(self, own: Aggregated, root: pd.DataFrame, number: int) -> Iterator[Packed]:
        """A partition's state by a hash of the index key, unless the tree has merged them all."""
        [survey] = unbox(root)
        if survey.parts > 1:
            yield from (part.pack() for part in own.state.split(survey.parts, self.state_of(root)))
        elif number == 0:
            yield survey.state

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

    def _survey(self, state: _native.Accumulator, about_bytes: int) -> Survey:
        if self.most_parts == 1:
            return Survey(state.pack(), 1, 0, 0)
        keys, width = state.shape()
        if keys > FEW_KEYS:
            return self._outline(state, keys, int(about_bytes))
        size = sizeof(packed := state.pack())
        is_small = _weight(keys, width, size) <= PART_BYTES
        return Survey(packed, 1, keys, size) if is_small else self._outline(state, keys, size)

    def _outline(self, state: _native.Accumulator, keys: int, size: int) -> Survey:
        parts = max(FEWEST_PARTS, _weight(keys, state.shape()[1], size) // PART_BYTES)
        return Survey(state.outline().pack(), min(parts, self.most_parts), keys, size)

    def _merge(self, packed: Iterable[Packed]) -> _native.Accumulator:
        states = map(self._unpack, packed)
        merged = next(states)
        for state in states:
            merged.merge(state)
        return merged

    def _unpack(self, packed: Packed) -> _native.Accumulator:
        return _native.Accumulator.unpack(self.spec._core, self.limits, packed)


def survey_of(aggregated: Aggregated) -> pd.DataFrame:
    return box(aggregated.survey)


def _weight(keys: int, width: int, state_bytes: int) -> int:
    """About what a state and its result take together."""
    return state_bytes + 8 * keys * width
