"""Turns unpivot's options into columns and labels."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count, filterfalse
from typing import Any, TypeAlias

from pivotry._errors import SpecError
from pivotry._frames import Frame, column_name

Columns: TypeAlias = Hashable | Iterable[Hashable]
Fields: TypeAlias = tuple[str | None, ...]

VALUE_FIELD = ".value"


@dataclass(slots=True)
class Layout:
    """Input columns by position. Each name and value column has an entry for each item."""

    index: list[int]
    names: Sequence[tuple[str, Sequence[str | None]]]
    values: Sequence[tuple[str, Sequence[int | None]]]


def lay_out(
    frame: Frame,
    on: Columns,
    index: Columns,
    variable_name: str | Sequence[str],
    value_name: str | Sequence[str],
    sep: str | None,
    pattern: str | re.Pattern[str] | None,
) -> tuple[Frame, Layout]:
    """The columns of `frame` that are used, and what becomes of them."""
    fields, value_names = _names("variable_name", variable_name), _names("value_name", value_name)
    kept = None if index is None else _columns(frame, "index", index)
    labels, sources = _items(frame, on, kept or [], len(value_names))
    used = list(chain(*sources))
    if kept is None:
        kept = _others(frame.names, used)
    frame = frame.select(kept + used)
    position = dict(zip(frame.names, count()))
    if len(position) < len(frame.names):
        raise SpecError(
            f'the input has several columns named "{_repeated(frame.names)}". '
            "Rename or drop all but one"
        )
    kept_at, *sources_at = [list(map(position.__getitem__, names)) for names in (kept, *sources)]
    values = list(zip(value_names, sources_at, strict=True))
    if sep is None and pattern is None:
        if len(fields) > 1 or VALUE_FIELD in fields:
            raise SpecError(f"variable_name={fields} needs sep= or pattern= to split the names")
        return frame, Layout(kept_at, [(fields[0], labels)], values)
    rows = _split(labels, fields, sep, pattern)
    if VALUE_FIELD not in fields:
        return frame, Layout(kept_at, _name_columns(fields, rows), values)
    if len(values) > 1:
        raise SpecError('".value" names the value columns, so leave out the list in value_name=')
    return frame, _by_value_field(kept_at, fields, rows, sources_at[0])


def _names(option: str, given: str | Sequence[str]) -> list[str]:
    if isinstance(given, str):
        return [given]
    names: list[Any] = list(given) if isinstance(given, list | tuple) else []
    if not names or not all(isinstance(name, str) for name in names):
        raise SpecError(f"{option}={given!r} is not a name or a list of names")
    if len(set(names)) < len(names):
        raise SpecError(f'{option}= has "{_repeated(names)}" twice. Give each column its own name')
    return names


def _repeated(names: Iterable[str]) -> str:
    return Counter(names).most_common(1)[0][0]


def _others(names: Sequence[str], taken: Iterable[str]) -> list[str]:
    return list(filterfalse(set(taken).__contains__, names))


def _columns(frame: Frame, option: str, given: Any) -> list[str]:
    # A tuple is a list of columns, unless it is the label of one.
    is_label = isinstance(given, tuple) and column_name(given) in frame.names
    if is_label or isinstance(given, (str, bytes)) or not isinstance(given, Iterable):
        return [column_name(given)]
    names = list(map(column_name, given))
    if isinstance(given, (set, frozenset)):
        rank = {name: at for at, name in enumerate(frame.names)}
        names.sort(key=lambda name: rank.get(name, -1))
    if len(set(names)) < len(names):
        raise SpecError(f'{option}= has the column "{_repeated(names)}" twice. List it once')
    return names


def _items(
    frame: Frame, on: Columns, index: list[str], width: int
) -> tuple[list[str], list[list[str]]]:
    """The items' labels, and for each of `width` value columns the items' source columns."""
    if isinstance(on, Mapping):
        groups = [_group(frame, label, columns, width) for label, columns in on.items()]
        return [column_name(label) for label in on], [
            [g[at] for g in groups] for at in range(width)
        ]
    if width > 1:
        raise SpecError(
            f"value_name= has {width} names, so on= must give {width} columns for each label, "
            'as in on={"H1": ["a1", "q1"], "H2": ["a2", "q2"]}'
        )
    if on is None or isinstance(on, re.Pattern):
        names = _others(frame.names[frame.levels :], index)
        if on is not None and not (names := [name for name in names if on.search(name)]):
            raise SpecError(
                f"on={on!r} matches no column outside the index. Correct it, or list the columns"
            )
    else:
        names = _columns(frame, "on", on)
    return names, [names]


def _group(frame: Frame, label: Hashable, given: Columns, width: int) -> list[str]:
    names = (
        [column_name(c) for c in given] if isinstance(given, list) else _columns(frame, "on", given)
    )
    if len(names) != width:
        raise SpecError(
            f"on= gives {len(names)} columns for {label!r}, but value_name= names {width}. "
            "Give each label one column for each name in value_name="
        )
    return names


def _split(
    labels: list[str], fields: list[str], sep: str | None, pattern: str | re.Pattern[str] | None
) -> list[Fields]:
    rows: list[Fields]
    if pattern is None:
        if not sep or not isinstance(sep, str):
            raise SpecError(f"sep={sep!r} cannot split a name. Give some text, or use pattern=")
        rule, rows = f"sep={sep!r}", [tuple(label.split(sep)) for label in labels]
    elif sep is None:
        regex = _compile(pattern, len(fields))
        matches = (regex.fullmatch(label) or regex.search(label) for label in labels)
        rule, rows = f"pattern={regex.pattern!r}", [m.groups() if m else () for m in matches]
    else:
        raise SpecError("sep= and pattern= both split the names. Give only one")
    seen: dict[Fields, str] = {}
    for label, row in zip(labels, rows, strict=True):
        if (
            len(row) != len(fields)
            or dict(zip(fields, row, strict=True)).get(VALUE_FIELD, "") is None
        ):
            raise SpecError(
                f'the name "{label}" does not split into {fields} with {rule}. Move the column to '
                "index=, leave it out of on=, or give a pattern= that fits it"
            )
        if seen.setdefault(row, label) != label:
            raise SpecError(
                f'the names "{seen[row]}" and "{label}" both split into {list(row)} with {rule}. '
                "Give a pattern= that tells them apart"
            )
    return rows


def _compile(pattern: str | re.Pattern[str], groups: int) -> re.Pattern[str]:
    try:
        regex = re.compile(pattern)
    except (re.error, TypeError) as error:
        raise SpecError(f"pattern={pattern!r} is not a regular expression: {error}") from None
    if regex.groups != groups:
        raise SpecError(
            f"pattern={regex.pattern!r} has {regex.groups} groups, but variable_name= names "
            f"{groups}. Give it one group for each name"
        )
    return regex


def _name_columns(fields: list[str], rows: list[Fields]) -> list[tuple[str, list[str | None]]]:
    return [(field, [row[at] for row in rows]) for at, field in enumerate(fields)]


def _by_value_field(
    index: list[int], fields: list[str], rows: list[Fields], sources: list[int]
) -> Layout:
    """One field of each name says which value column it feeds, and the others which item."""
    at = fields.index(VALUE_FIELD)
    keys = [row[:at] + row[at + 1 :] for row in rows]
    items = list(dict.fromkeys(keys))
    feeds: dict[str, dict[Fields, int]] = {}
    for row, key, source in zip(rows, keys, sources, strict=True):
        feeds.setdefault(str(row[at]), {})[key] = source
    values = [(name, [feed.get(item) for item in items]) for name, feed in feeds.items()]
    return Layout(index, _name_columns(fields[:at] + fields[at + 1 :], items), values)
