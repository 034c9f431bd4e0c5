"""The exceptions. Each message names the column, the offending value and the way out."""


class PivotryError(ValueError):
    """The base of every error that pivotry raises about a call or its data."""

    __module__ = "pivotry"


class SpecError(PivotryError):
    """A bad option, column, type or name."""

    __module__ = "pivotry"


class DuplicateCellError(PivotryError):
    """Two rows for one cell, in a pivot without an aggregate."""

    __module__ = "pivotry"


class UnlistedValueError(PivotryError):
    """A row that matches no listed column, under ``unlisted="error"``."""

    __module__ = "pivotry"


class PrecisionError(PivotryError):
    """A value or total that its type cannot hold exactly."""

    __module__ = "pivotry"


class LimitError(PivotryError):
    """A call that would pass one of its `Limits`, or the memory that is free."""

    __module__ = "pivotry"


class QueryError(PivotryError):
    """A syntax or binding error in query text."""

    __module__ = "pivotry"
