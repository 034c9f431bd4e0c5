"""What a call needs from its input, whichever library it comes from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, get_args

import pyarrow as pa

from pivotry._errors import SpecError
from pivotry._native import Data, unknown_column

if TYPE_CHECKING:
    from pivotry._native import HasSchema

Output = Literal["arrow", "pandas", "polars", "stream"]

_OUTPUTS = get_args(Output)


def check_output(output: object, *others: str) -> None:
    """Refuse an unknown `output=` before any work is done."""
    if output is not None and output not in _OUTPUTS and output not in others:
        choices = ", ".join(map(repr, _OUTPUTS + others))
        raise SpecError(f"output={output!r} is not known. Choose from {choices}")


def column_name(label: Hashable) -> str:
    """The name of the column that pandas labels `label`."""
    if isinstance(label, tuple):
        return "_".join(str(part) for part in label if part != "")
    return str(label)


class Frame(ABC):
    """A caller's table. Nothing is converted or read until `schema` or `source` asks for it."""

    kind: Output = "arrow"
    names: list[str]
    levels = 0
    """How many of the first `names` are levels of a pandas index."""
    rows: int | None = None
    """None for a stream."""

    @abstractmethod
    def take(self, positions: Sequence[int]) -> Frame:
        """Only the columns at these ascending positions."""

    @abstractmethod
    def source(self) -> Data:
        """The rows, for a native call. A stream gives them once."""

    def lend(self, output: object) -> Data:
        """`source`, for a call that keeps nothing but a result that it delivers as `output`."""
        return self.source()

    def carrying(self, positions: Iterable[int]) -> Frame:
        """This frame, for a call that only copies these columns to a result of the frame's kind."""
        return self

    def schema(self) -> HasSchema:
        """The schema that `source` has."""
        return self.source()

    def select(self, names: Collection[str]) -> Frame:
        """Only the columns of these names, in the input's order."""
        if names == self.names:
            return self
        wanted, present = set(names), set(self.names)
        if wanted == present:
            return self
        if missing := wanted - present:
            first = next(name for name in names if name in missing)
            raise SpecError(unknown_column(self.names, first))
        return self.take([at for at, name in enumerate(self.names) if name in wanted])

    def deliver(self, result: Data, output: Output | None = None, *, lazy: bool = False) -> Any:
        """`result` as `output`, or as the input's kind. With `lazy`, a reader gives a reader."""
        kind = "arrow" if self.kind == "stream" and not lazy else self.kind
        return deliver(result, output or kind)


def deliver(result: Data, output: Output) -> Any:
    """Hand a result over, which may be done once."""
    if output == "arrow":
        return result.to_pyarrow()
    if output == "stream":
        parts = iter(result.next_batch, None)
        batches = (batch for part in parts for batch in part.to_pyarrow().to_batches())
        return pa.RecordBatchReader.from_batches(result.pyarrow_schema(), batches)
    if output == "pandas":
        from pivotry._frames.pandas_out import to_frame

        return to_frame(result)
    from pivotry._frames.polars import to_polars_frame

    return to_polars_frame(result)


def blame_column(
    columns: Iterable[tuple[str, object, Any]], convert: Callable[[Any], object], way_out: str
) -> None:
    """After a table failed to convert, raise for the first (name, type, data) that fails alone."""
    for name, data_type, column in columns:
        try:
            convert(column)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # as a panic inside polars is
            reason = str(error).partition("\n")[0]
            raise SpecError(
                f'column "{name}" of type {data_type} cannot be converted ({reason}). {way_out}'
            ) from error
