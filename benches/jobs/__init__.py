"""What a workload asks for, written for each engine in the fastest way that we know."""

from jobs.base import Call, Job
from jobs.flux import Flux
from jobs.pivots import Pivot, Predicates
from jobs.reports import Sparse, Totals
from jobs.same_call import SameCall
from jobs.unpivots import MultiUnpivot, Unpivot

__all__ = [
    "Call",
    "Flux",
    "Job",
    "MultiUnpivot",
    "Pivot",
    "Predicates",
    "SameCall",
    "Sparse",
    "Totals",
    "Unpivot",
]
