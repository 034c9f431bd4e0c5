"""Pivot and unpivot on a Dask DataFrame. Dask schedules, shuffles and retries; tasks reshape."""

from pivotry._dask.frame import DaskFrame
from pivotry._dask.pivots import fit, transform
from pivotry._dask.unpivots import unpivot

__all__ = ["DaskFrame", "fit", "transform", "unpivot"]
