"""Dresses a report as a pandas Styler."""

from __future__ import annotations

import html
import math
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

import pandas as pd
from pandas.io.formats.style import Styler

from pivotry._heatmap.report import Report, is_finite

PALE, WARM, COLD = (253, 250, 246), (196, 68, 22), (33, 102, 172)
RULE = "1px solid #8c959f"
TOTAL = "font-weight: 600; background: #e9ecef;"

# Text and background are both set everywhere, so that a dark theme leaves the table readable.
TABLE = {
    "": "border-collapse: collapse; font: 13px sans-serif; font-variant-numeric: tabular-nums;",
    "tr": "color: #1f2328; background: white;",
    "th, td": "padding: 3px 8px; white-space: nowrap;",
    "td, .col_heading": "text-align: right;",
    ".row_heading, .index_name": "text-align: left; vertical-align: top;",
    ".row_heading": "font-weight: normal;",
    "thead": f"border-bottom: {RULE};",
    "caption": "caption-side: bottom; text-align: left; padding: 6px 8px; color: #6e7781;",
}


def style(report: Report) -> Styler:
    # A Styler needs distinct labels, so a hidden last level numbers the rows.
    labels = [(*label, row) for row, label in enumerate(report.labels)]
    names = [*map(html.escape, report.index), None]
    rows = pd.MultiIndex.from_tuples(labels, names=names)
    cells = pd.DataFrame(report.cells, index=rows, dtype=object)

    styler = Styler(cells, cell_ids=False).hide(level=len(report.index))
    styler.format_index(escape="html").format_index(escape="html", axis="columns")
    colours: dict[str, list[str]] = {}
    for measure in report.measures:
        values = [value for name in measure for value in report.cells[name]]
        styler.format(partial(_text, decimals=_decimals(values)), subset=pd.Index(measure))
        colours |= _colours({name: report.coloured(name) for name in measure})
    styler.apply(lambda _: pd.DataFrame(colours, index=rows), axis=None)

    rules: Any = [{"selector": where, "props": css} for where, css in _rules(report).items()]
    styler.set_table_styles(rules)
    # Without these classes, a notebook reads the text between two dollar signs as mathematics.
    styler.set_table_attributes('class="tex2jax_ignore mathjax_ignore"')
    scales = "Each block of columns has its own colour scale." if len(report.measures) > 1 else ""
    caption = f"{report.note} {scales}".strip()
    return styler.set_caption(caption) if caption else styler


def _rules(report: Report) -> dict[str, str]:
    rules = dict(TABLE)
    starts = {measure[0] for measure in report.measures[1:]}
    for at, name in enumerate(report.cells):
        if name in report.totals:
            rules[f".col{at}"] = f"{TOTAL} border-left: {RULE};"
        elif name in starts:
            rules[f".col{at}"] = "border-left: 12px solid white;"
    for at, level in enumerate(report.levels):
        if level:
            weight = 2 if level == len(report.index) else 1
            rules[f".row{at}"] = f"{TOTAL} border-top: {weight}px solid #8c959f;"
    return rules


def _scale(body: list[float]) -> Callable[[float], float]:
    """From a value to its strength: 0 to 1, or -1 to 1 around zero if there are both signs."""
    low, high = min(body, default=0), max(body, default=0)
    if low < 0 < high:
        return lambda value: value / max(-low, high)
    return lambda value: (value - low) / (high - low) if low < high else 0.5


def _colours(columns: dict[str, list[float | None]]) -> dict[str, list[str]]:
    """The CSS of each cell, on one scale for all these columns."""
    scale = _scale([value for cells in columns.values() for value in cells if value is not None])
    return {
        name: ["" if value is None else _colour(scale(value)) for value in cells]
        for name, cells in columns.items()
    }


def _colour(strength: float) -> str:
    ends = zip(PALE, WARM if strength >= 0 else COLD, strict=True)
    share = abs(strength)
    mix = bytes(round(pale + (full - pale) * share) for pale, full in ends)
    return f"background-color: #{mix.hex()}; color: {'white' if share > 0.8 else 'black'};"


def _decimals(values: list[Any]) -> int:
    """Enough for three digits of a typical value."""
    sizes = sorted(abs(float(value)) for value in values if is_finite(value) and value)
    if all(size.is_integer() for size in sizes):
        return 0
    return max(0, 2 - math.floor(math.log10(sizes[(len(sizes) - 1) * 3 // 4])))


def _text(value: object, decimals: int) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        if decimals > 6 or abs(value) >= 1e15:
            return f"{value:.3g}"
        return f"{value:,.{decimals}f}"
    if isinstance(value, (int, Decimal)) and not isinstance(value, bool):
        return f"{value:,}"
    return html.escape(str(value))
