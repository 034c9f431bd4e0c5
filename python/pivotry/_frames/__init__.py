"""Tables of every kind, in and out.

frame = wrap(data)
result = native_call(frame.select(used_names).source())
return frame.deliver(result, output)
"""

from pivotry._frames.base import Frame, Kind, Output, check_output, column_name
from pivotry._frames.kinds import is_dask, wrap
from pivotry._frames.results import deliver

__all__ = ["Frame", "Kind", "Output", "check_output", "column_name", "deliver", "is_dask", "wrap"]
