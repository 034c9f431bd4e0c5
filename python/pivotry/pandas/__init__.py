"""pandas' `pivot`, `pivot_table`, `melt` and `crosstab`, computed by pivotry's engine.

They take pandas 3's parameters and give its result shapes. Where pandas would wrap a sum, round
an integer or give a margin that disagrees with the body, they give the right answer or an error.
"""

from pivotry.pandas._crosstab import crosstab
from pivotry.pandas._melt import melt
from pivotry.pandas._pivot import pivot
from pivotry.pandas._pivot_table import pivot_table

__all__ = ["crosstab", "melt", "pivot", "pivot_table"]
