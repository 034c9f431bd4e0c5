"""Fast, lossless pivot and unpivot for pyarrow, pandas and polars tables."""

from pivotry._errors import *
from pivotry._heatmap import *
from pivotry._native import __version__ as __version__
from pivotry._options import *
from pivotry._pivot import *
from pivotry._query import *
from pivotry._spec import *
from pivotry._accumulator import *
from pivotry._unpivot import *
