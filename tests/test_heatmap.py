"""`heatmap`, judged by the HTML that a notebook gets."""

import datetime as dt
import re
import sys
from decimal import Decimal
from xml.etree import ElementTree

import pandas as pd
import pyarrow as pa
import pytest

import pivotry as pv

SALES = {
    "region": ["north", "north", "north", "south", None],
    "shop": ["a", "a", "b", "c", "d"],
    "year": [2024, 2025, 2025, 2024, 2025],
    "sold": [1, 2, 3, 5, 4],
}


class Page:
    """A heatmap's table. `cells` and `shades` are by row; a darker cell has a greater shade."""

    def __init__(self, wide, **options):
        self.html = pv.heatmap(wide, **options)._repr_html_()
        css, _, markup = self.html.partition("</style>")
        self.table = ElementTree.fromstring(markup.replace("&nbsp;", ""))
        self.colours = {
            cell: tuple(bytes.fromhex(colour))
            for cells, colour in re.findall(r"([^{}]*)\{\s*background-color: #(\w+)", css)
            for cell in re.findall(r"#(\w+)", cells)
        }
        rows = self.table.findall("tbody/tr")
        self.index, self.columns = self.texts("index_name"), self.texts("col_heading")
        self.labels = [[th.text or "" for th in row.findall("th")] for row in rows]
        self.cells = [[td.text or "" for td in row.findall("td")] for row in rows]
        self.shades = [[self.shade(td) for td in row.findall("td")] for row in rows]
        self.caption = self.table.findtext("caption")

    def texts(self, name):
        heads = self.table.iterfind("thead/tr/th")
        return [th.text for th in heads if name in th.get("class") and th.text]

    def shade(self, td):
        colour = self.colours.get(td.get("id"))
        return colour and 765 - sum(colour)


def sales(kind=pa.table, index="shop", agg="sum", **options):
    return pv.pivot(kind(SALES), "year", index=index, values="sold", agg=agg, **options)


def test_greater_values_are_darker_and_gaps_are_blank(kind):
    page = Page(sales(kind))
    assert (page.index, page.columns) == (["shop"], ["2024", "2025"])
    assert page.labels == [["a"], ["b"], ["c"], ["d"]]
    assert page.cells == [["1", "2"], ["", "3"], ["5", ""], ["", "4"]]
    (one, two), (gap, three), (five, _), (_, four) = page.shades
    assert gap is None
    assert one < two < three < four < five
    assert page.caption is None


@pytest.mark.parametrize("names", [None, {"Total": "All", "level": "depth"}])
def test_totals_are_labelled_and_leave_the_colours_alone(kind, names):
    page = Page(sales(kind, totals=True, extra_names=names), extra_names=names)
    total = "All" if names else "Total"
    assert page.columns == ["2024", "2025", total]
    assert (page.labels[-1], page.cells[-1]) == ([total], ["6", "9", "15"])
    assert page.shades == [[*row, None] for row in Page(sales(kind)).shades] + [[None] * 3]
    assert re.search(r"\.col2 \{[^}]*border-left", page.html)
    assert re.search(r"\.row4 \{[^}]*border-top", page.html)


def test_a_subtotal_differs_from_a_null_key(kind):
    page = Page(sales(kind, ["region", "shop"], totals="rows", subtotals=True))
    assert page.labels == [
        *(["north", "a"], ["b"], ["Total"]),
        *(["south", "c"], ["Total"]),
        *(["null", "d"], ["Total"]),
        ["Total", ""],
    ]
    assert [at for at, row in enumerate(page.shades) if any(row)] == [0, 1, 3, 5]


@pytest.mark.parametrize("level", [[0, 1], [3, 7], ["low", "high"]])
def test_a_column_that_is_only_called_level_stays(level):
    page = Page(pa.table({"k": ["a", "b"], "level": level, "x": [1, 2]}))
    assert "level" in page.index + page.columns
    assert [label[0] for label in page.labels] == ["a", "b"]


@pytest.mark.parametrize(
    ("table", "index"),
    [
        ({"month": [1, 2], "x": [5, 6]}, ["month"]),
        ({"year": [1, 1, 2], "month": [1, 2, 1], "x": [5, 6, 7]}, ["year", "month"]),
        ({"id": [1, 2], "name": ["a", "b"], "x": [5, 6]}, ["id", "name"]),
        ({"day": [dt.date(2020, 1, 2)], "x": [5], "y": [6]}, ["day"]),
        ({"k": ["a", "b"], "x": ["p", "q"], "y": ["r", None]}, ["k"]),
        ({"k": ["a", "a"], "x": [1, 1]}, ["k"]),
        ({"x": [5], "y": [6]}, []),
    ],
)
def test_the_index_is_found(kind, table, index):
    page = Page(kind(table))
    assert (page.index, page.columns) == (index, list(table)[len(index) :])


def test_the_index_can_be_given_or_be_that_of_pandas():
    frame = pd.DataFrame({"x": [5, 6], 2020: [1, 1], "y": [7, 8]})
    for page in (Page(frame, index=2020), Page(frame.set_index(2020))):
        assert (page.index, page.columns) == (["2020"], ["x", "y"])
    assert Page(frame, index=[]).columns == ["x", "2020", "y"]


@pytest.mark.parametrize("totals", [False, "columns"])
def test_each_measure_has_its_own_scale(totals):
    agg = {"few": "sum(sold)", "many": "sum(sold) * 1000"}
    page = Page(pv.pivot(pa.table(SALES), "year", index="shop", agg=agg, totals=totals))
    half = len(page.columns) // 2
    assert [row[:half] for row in page.shades] == [row[half:] for row in page.shades]
    assert "own colour scale" in page.caption


def test_a_pivot_on_two_columns_has_one_scale():
    page = Page(pa.table({"k": ["a"], "p_x": [1], "p_y": [2], "q_x": [3], "q_y": [4]}))
    assert page.shades[0] == sorted(set(page.shades[0]))


def test_other_does_not_make_the_rest_pale():
    table = pa.table({"k": ["a"], "x": [1], "y": [2]})
    low, high = Page(table).shades[0]
    assert Page(table.append_column("other", [[900]])).shades == [[low, high, None]]
    assert Page(table.append_column("other", [[2]])).shades == [[low, high, high]]


def test_signs_differ_in_hue():
    page = Page(pa.table({"k": ["a"], "x": [-2], "y": [2]}))
    cold, warm = (page.colours[td.get("id")] for td in page.table.iter("td"))
    assert cold[0] < cold[2]
    assert warm[0] > warm[2]


@pytest.mark.parametrize(
    ("values", "texts", "coloured"),
    [
        ([2**53 + 1, None], ["9,007,199,254,740,993", ""], [True, False]),
        ([12.345, 20.0], ["12.3", "20.0"], [True, True]),
        ([1e-9, 1e308, 2e-9], ["1e-09", "1e+308", "2e-09"], [True] * 3),
        ([float("nan"), float("inf"), 1.0], ["nan", "inf", "1"], [False, False, True]),
        ([Decimal("1234.50"), Decimal("0.10")], ["1,234.50", "0.10"], [True, True]),
        ([True, False], ["True", "False"], [True, True]),
        ([[1], []], ["[1]", "[]"], [False, False]),
        ([None, None], ["", ""], [False, False]),
        ([], [], []),
    ],
)
def test_cells_of_any_type_are_shown(values, texts, coloured):
    page = Page(pa.table({"k": pa.array(range(len(values)), pa.int8()), "x": values}), index="k")
    assert [text for (text,) in page.cells] == texts
    assert [bool(shade) for (shade,) in page.shades] == coloured


def test_a_result_without_cells_is_shown(kind):
    assert Page(kind({"k": ["a", "b"]})).labels == [["a"], ["b"]]
    assert Page(pv.pivot(kind(SALES)[:0], "year", index="shop", agg="len")).labels == []


def test_html_in_labels_stays_text(kind):
    text = "<script>alert('{x} &amp;')</script>"
    page = Page(kind({text: [text, "b"], f"{text}!": [text, None]}), index=text)
    assert "<script" not in page.html
    assert (page.index, page.columns) == ([text], [f"{text}!"])
    assert page.labels[0] == page.cells[0] == [text]


def test_a_huge_result_is_cut_but_keeps_its_totals(kind):
    long = kind({"k": range(3000), "c": [at % 300 for at in range(3000)]})
    page = Page(pv.pivot(long, "c", index="k", agg="len", totals=True))
    assert (len(page.cells), len(page.columns)) == (200, 50)
    assert (page.labels[-1], page.columns[-1], page.cells[-1][-1]) == (["Total"], "Total", "3,000")
    assert "200 of 3,001 rows and 50 of 301 columns" in page.caption


@pytest.mark.parametrize(
    ("wide", "options", "error", "message"),
    [
        (pa.table(SALES), {"index": "shops"}, pv.SpecError, '"shops".*"shop"'),
        (pa.table(SALES), {"extra_names": {"total": "All"}}, pv.SpecError, "extra_names"),
        (pa.table([[1], [2]], ["x", "x"]), {}, pv.SpecError, '2 columns are called "x"'),
        ([1, 2], {}, TypeError, "expected a table"),
    ],
)
def test_bad_input_is_named(wide, options, error, message):
    with pytest.raises(error, match=message):
        pv.heatmap(wide, **options)


def test_a_missing_library_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(ImportError, match=r"pivotry\[notebook\]"):
        pv.heatmap(sales())


def test_a_measure_called_total_is_no_total():
    page = Page(pa.table({"k": ["a"], "Total_2024": [1], "Total_2025": [2]}))
    assert all(page.shades[0])


@pytest.mark.parametrize(("dtype", "day"), [(pa.date32(), 1), (pa.timestamp("s", "UTC"), 86_400)])
def test_a_date_beyond_pythons_range_is_shown(dtype, day):
    days = pa.array([10**7 * day, day], dtype)
    page = Page(pa.table({"k": days, "x": days, "other": days}))
    assert page.html.count("29349-01-26") == page.html.count("1970-01-02") == 3
