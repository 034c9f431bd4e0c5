"""One call, made to pandas and to `pivotry.pandas`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import ModuleType

import pandas as pd

import pivotry.pandas
from jobs.base import Call, Job


@dataclass(frozen=True)
class SameCall(Job):
    index: tuple[str, ...]
    call: Callable[[ModuleType, pd.DataFrame], pd.DataFrame]

    def calls(self) -> dict[str, Call]:
        return {
            "pivotry_pandas": partial(self.call, pivotry.pandas),
            "pandas": partial(self.call, pd),
        }
