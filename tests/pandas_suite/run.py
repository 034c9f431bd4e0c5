"""Run the reshape tests that ship in the pandas wheel against another module.

    run.py [MODULE [PYTEST OPTIONS ...]]        MODULE defaults to pivotry.pandas

MODULE's pivot, pivot_table, melt and crosstab replace pandas' own. A test fails if MODULE falls
back on those four. With pandas 3.1.2, 342 tests are selected: 3 are expected failures, and 7 pass
whatever MODULE does. Needs pandas, pytest and hypothesis.
"""

from __future__ import annotations

import functools
import importlib
import sys
from collections.abc import Callable, Generator
from pathlib import Path
from types import FrameType
from typing import Any

import pandas as pd
import pytest

NAMES = ("pivot", "pivot_table", "melt", "crosstab")
FILES = ("pivot", "pivot_multilevel", "melt", "crosstab")
PANDAS = Path(pd.__file__).parent


class Replacement:
    def __init__(self, module: str) -> None:
        self.module = importlib.import_module(module)
        self.originals = {name: getattr(pd, name) for name in NAMES}
        self.forbidden = {function.__code__ for function in self.originals.values()}
        self.fell_back = False

    def watch(self, frame: FrameType, event: str, _: object) -> None:
        self.fell_back |= event == "call" and frame.f_code in self.forbidden

    def watched(self, name: str) -> Callable[..., Any]:
        @functools.wraps(self.originals[name])
        def call(*args: Any, **kwargs: Any) -> Any:
            previous = sys.getprofile()
            sys.setprofile(self.watch)
            try:
                return getattr(self.module, name)(*args, **kwargs)
            finally:
                sys.setprofile(previous)

        # pandas attributes a warning to the first frame outside its own folder.
        call.__code__ = call.__code__.replace(co_filename=str(PANDAS / "<replacement>"))
        return call

    def pytest_configure(self) -> None:
        modules = [m for key, m in sys.modules.items() if key.split(".")[0] == "pandas"]
        for name, original in self.originals.items():
            replacement = self.watched(name)
            for module in modules:
                if vars(module).get(name) is original:
                    setattr(module, name, replacement)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        self.fell_back = False
        yield
        if self.fell_back:
            pytest.fail("fell back on pandas' own function", pytrace=False)


if __name__ == "__main__":
    module, *options = sys.argv[1:] or ["pivotry.pandas"]
    files = [str(PANDAS / "tests" / "reshape" / f"test_{name}.py") for name in FILES]
    setup = ["-c", str(PANDAS / "pyproject.toml"), "-o", "addopts=", "-p", "no:cacheprovider"]
    # The two deselected tests rely on mocking a pandas internal to avoid a 34 GB pivot.
    selection = ["-k", "not larger_than_int32", "-q", "--tb=line"]
    sys.exit(pytest.main([*setup, *selection, *options, *files], plugins=[Replacement(module)]))
