"""Columns of text in each layout."""

import itertools

import numpy as np
import pyarrow as pa

LAYOUTS = ["string", "large_string", "string_view", "binary"]
# Either side of the bounds of a view, a head, and the entries of one, two and three words.
LENGTHS = [0, 1, 2, 12, 13, 14, 15, 16, 17, 29, 30, 31, 32, 33, 45, 46, 47, 48, 49, 50]


def column_of(pool, picks, dtype="string", nulls=None):
    """The keys as a slice of a longer array. Nulls hide keys that other rows have."""
    array = pa.array(pool, "binary" if dtype == "binary" else "string").take(np.r_[0, 0, 0, picks])
    array = array.cast(dtype)
    if nulls is not None:
        validity = pa.array(np.r_[True, True, True, ~nulls]).buffers()[1]
        array = pa.Array.from_buffers(array.type, len(array), [validity, *array.buffers()[1:]])
    return array[3:]


def chunked(array, rng):
    cuts = [0, *sorted(rng.integers(len(array), size=4)), len(array)]
    return pa.chunked_array(array[start:end] for start, end in itertools.pairwise(cuts))
