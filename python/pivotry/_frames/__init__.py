"""Tables of every kind, in and out: `wrap` one, `select` its columns, and `deliver` the result."""

from pivotry._frames.base import Frame, Output, check_output, column_name, deliver
from pivotry._frames.kinds import is_dask, wrap

__all__ = ["Frame", "Output", "check_output", "column_name", "deliver", "is_dask", "wrap"]
