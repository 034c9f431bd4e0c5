"""`heatmap`: a result as a colour-scaled table."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING

from pivotry._errors import SpecError
from pivotry._frames import column_name, wrap
from pivotry._heatmap.report import read_report

if TYPE_CHECKING:
    from pandas.io.formats.style import Styler


def heatmap(
    wide: object,
    *,
    index: Hashable | Sequence[Hashable] | None = None,
    extra_names: Mapping[str, str] | None = None,
) -> Styler:
    """Show a pivot's result in a notebook, with each cell coloured by its value.

    Totals are labelled, set apart and left out of the colour scale. A result of more than 200 rows
    or 50 columns is cut, with a note; its total columns and last total row stay.

    Args:
        wide: A pyarrow, pandas or polars table.
        index: The columns that label the rows. By default, the leading ones that tell rows apart.
        extra_names: The pivot's own `extra_names`, if it had any.

    Returns:
        A pandas `Styler`, which a notebook displays and `to_html` saves.

    >>> import pyarrow as pa, pivotry as pv
    >>> sales = pa.table({"shop": ["a", "a", "b"], "year": [2024, 2025, 2025], "sold": [3, 4, 5]})
    >>> report = pv.pivot(sales, "year", index="shop", values="sold", agg="sum", totals=True)
    >>> "background-color" in pv.heatmap(report).to_html()
    True
    """
    if not (find_spec("pandas") and find_spec("jinja2")):
        raise ImportError('heatmap needs pandas and Jinja2: pip install "pivotry[notebook]"')
    from pivotry._heatmap.style import style

    added = {"other": "other", "Total": "Total", "level": "level"}
    renamed = extra_names or {}
    if not isinstance(renamed, Mapping) or renamed.keys() - added:
        raise SpecError(f'extra_names={renamed!r} is not a dict of "other", "Total" or "level"')
    added |= renamed

    frame = wrap(wide)
    if index is None:
        names = frame.names[: frame.levels] or None
    else:
        labels = index if isinstance(index, (list, tuple)) else [index]
        names = list(dict.fromkeys(map(column_name, labels)))
        frame.select(names)  # refuses an unknown name
    table = frame.deliver(frame.source(), "arrow")
    return style(read_report(table, names, added))
