import re
from pathlib import Path

TESTS = Path(__file__).parents[1]


def test_every_guarantee_names_a_test_that_exists():
    page = (TESTS.parent / "docs/guarantees.md").read_text("utf-8")
    cited = re.findall(r"`([\w/]+\.py)::(\w+)`", page)
    assert len(cited) == page.count("::")
    for file, name in cited:
        assert f"def test_{name}(" in (TESTS / file).read_text("utf-8")
