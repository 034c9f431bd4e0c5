from pivotry._native.flux import *
from pivotry._native.frames import *
from pivotry._native.pivot import *
from pivotry._native.query import *
from pivotry._native.unpivot import *

__version__: str
