"""The reshape tests that ship in pandas' wheel pass on `pivotry.pandas`, but for those listed."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest

PANDAS = "3.1.2"
SELECTED = 342

LAST_DIGIT = "it compares a mean with `==`, and compensated summation differs in the last digit"
KNOWN_FAILURES = {
    "test_margins": LAST_DIGIT,
    "test_no_col": LAST_DIGIT,
    "test_margins_no_values_no_cols": "it expects margins to erase the names of the index levels",
    "test_pivot_index_is_none": "it expects a column labelled None to name the index None in one "
    "call and NaN in the next",
}


@pytest.mark.skipif(pd.__version__ != PANDAS, reason=f"the list is for pandas {PANDAS}")
def test_only_the_listed_tests_fail(tmp_path):
    report = tmp_path / "report.xml"
    runner = Path(__file__).with_name("run.py")
    command = [sys.executable, runner, "pivotry.pandas", f"--junitxml={report}"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    cases = list(ElementTree.parse(report).iter("testcase"))
    failed = {c.get("name") for c in cases if {"failure", "error"} & {child.tag for child in c}}
    assert (len(cases), failed) == (SELECTED, set(KNOWN_FAILURES)), output.stdout
