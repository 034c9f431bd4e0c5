"""Python values as the partitions of a Dask DataFrame, which is what Dask knows how to move."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable
from typing import Any, Final

import numpy as np
import pandas as pd
import pyarrow as pa

# A state is mostly small numbers in wide fields, and a shuffle copies each byte many times.
CODEC: Final = "lz4"


def box(*values: object) -> pd.DataFrame:
    return pd.DataFrame({"value": pd.Series(np.fromiter(values, object), dtype=object)})


def unbox(boxed: pd.DataFrame) -> list[Any]:
    return boxed["value"].tolist()


def each(function: Callable[..., Any], *collections: Any, meta: pd.DataFrame, **more: Any) -> Any:
    """Maps partitions. Every call gets the one partition of a collection that has no more."""
    return collections[0].map_partitions(
        function, *collections[1:], meta=meta, enforce_metadata=False, clear_divisions=True, **more
    )


def exchange(
    collection: Any, shared: Any, cut: Callable[[Any, Any, int], Iterable[object]], parts: int
) -> Any:
    """Sends the `i`th piece of `cut(partition, shared, its number)` to partition `i` of `parts`."""
    pieces = each(_send, collection, shared, cut=cut, meta=_pieces([], 0))
    return pieces.set_index("target", divisions=list(range(parts + 1)))


def received(pieces: pd.DataFrame) -> Iterable[Any]:
    """The pieces in a partition of `exchange`, in the order of the partitions that sent them."""
    payloads = pa.table(pieces.sort_values("source")[["payload", "size"]]).columns
    for payload, size in zip(*payloads[:2], strict=True):
        yield pickle.loads(pa.decompress(payload.as_buffer(), size.as_py(), CODEC))


def _send(
    part: pd.DataFrame,
    shared: pd.DataFrame,
    cut: Callable[[Any, Any, int], Iterable[object]],
    partition_info: dict[str, Any],
) -> pd.DataFrame:
    source = partition_info["number"]
    return _pieces(cut(part, shared, source), source)


def _pieces(pieces: Iterable[object], source: int) -> pd.DataFrame:
    sizes, payloads = [], []
    for pickled in map(pickle.dumps, pieces):
        sizes.append(len(pickled))
        payloads.append(pa.compress(pickled, CODEC, asbytes=True))
    return pd.DataFrame(
        {
            "target": np.arange(len(payloads)),
            "source": np.full(len(payloads), source),
            "size": np.array(sizes, np.int64),
            "payload": pd.arrays.ArrowExtensionArray(pa.array(payloads, pa.large_binary())),
        }
    )
