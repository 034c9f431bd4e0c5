"""Where DuckDB would round, fail or use the session's zone, and a plain model is the oracle."""

import datetime as dt
import itertools
import operator
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from expression_helpers import INF, NAN, TABLE, comparable, ours, values

import pivotry as pv

NUMBERS = [
    pa.array([-(2**63), -1, 0, 2**53, 2**53 + 1, 2**63 - 1]),
    pa.array([0, 2**53 + 1, 2**63 - 1, 2**63, 2**64 - 1], pa.uint64()),
    pa.array([-128, 0, 1], pa.int8()),
    pa.array([-INF, -(2.0**63), -0.0, 5e-324, 0.1, 0.5, 2.0**53, 2.0**63, 2.0**64, 1e37, NAN]),
    pa.array([0.0, 0.1, 0.5, 2.0**63, -NAN], pa.float32()),
    pa.array([0, 2**53 + 1, 2**64, 10**37, int(1e37), 1 - 10**38], pa.decimal128(38, 0)),
    pa.array([Decimal("0.1"), Decimal("0.5"), Decimal("-1e-38")], pa.decimal128(38, 38)),
    pa.array([10**75, 2**63, 0], pa.decimal256(76, 0)),
    pa.array([Decimal("0.1"), Decimal(0.1), Decimal("1e-75"), 0], pa.decimal256(76, 75)),  # noqa: RUF032
]
COMPARISONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}


def rank(number):
    if number != number:
        return (2, 0)
    return {INF: (1, 0), -INF: (-1, 0)}.get(number) or (0, Fraction(number))


@pytest.mark.parametrize(
    ("left", "right"), list(itertools.product(NUMBERS, repeat=2)), ids=lambda side: str(side.type)
)
def test_any_two_numbers_compare_exactly(left, right):
    at_left, at_right = zip(*itertools.product(range(len(left)), range(len(right))), strict=True)
    a, b = left.take(list(at_left)), right.take(list(at_right))
    pairs = list(zip(map(rank, a.to_pylist()), map(rank, b.to_pylist()), strict=True))
    for symbol, holds in COMPARISONS.items():
        assert values(f"a {symbol} b", a=a, b=b) == [holds(*pair) for pair in pairs], symbol
    assert values("a IN (b)", a=a, b=b) == [x == y for x, y in pairs]


@pytest.mark.parametrize(
    ("expression", "column", "expected"),
    [
        ("a = 9007199254740993", [2.0**53], [False]),
        ("a < 9007199254740993", [2.0**53], [True]),
        ("a = 9007199254740992e0", [2**53, 2**53 + 1], [True, False]),
        ("a IN (1, 2, 3, 4, 5, 9007199254740993)", [2.0**53, 5.0], [False, True]),
        ("a < 99999999999999999999999999999999999999999", [2**63 - 1], [True]),
        ("a = '7.4'", [7], [False]),
        ("a > '7.4'", [7, 8], [False, True]),
        ("a = 2015", ["2015", "x"], [True, False]),
        ("a < '2020-01-01 01:00'", [dt.date(2020, 1, 1)], [True]),
        ("a < '9999-12-31'", pa.array([2**63 - 1], pa.timestamp("ns")), [True]),
        ("a < '1970-01-01 00:00:00.5'", pa.array([0, 1], pa.timestamp("s")), [True, False]),
        ("a = '1970-01-01 00:00:00.000000001'", pa.array([0, 1], pa.timestamp("ns")), [0, 1]),
        ("a = '1970-01-01 09:00'", pa.array([0], pa.timestamp("s", "Asia/Tokyo")), [True]),
        ("a > INTERVAL 1500 MILLISECOND", pa.array([1, 2], pa.duration("s")), [False, True]),
        ("a = a", [[1, None], None], [True, None]),
    ],
)
def test_a_literal_takes_the_other_sides_type_without_being_rounded(expression, column, expected):
    assert values(expression, a=column) == expected


@pytest.mark.parametrize(
    ("expression", "column", "value"),
    [
        ("a + 1", [1, 2**63 - 1, 3], 2**63 - 1),
        ("a - 1", pa.array([1, 0], pa.uint8()), "0 - 1"),
        ("a * a", pa.array([2, 50_000], pa.int32()), 50_000),
        ("-a", [-(2**63)], -(2**63)),
        ("-a", pa.array([0, 7], pa.uint8()), 7),
        ("abs(a)", pa.array([-128], pa.int8()), -128),
        ("a // -1", [-(2**63)], -(2**63)),
        ("a + a", pa.array([6 * 10**37], pa.decimal128(38, 0)), 6 * 10**37),
        ("a * a", pa.array([10**20], pa.decimal128(38, 0)), 10**20),
        ("round(a, -1)", pa.array([127], pa.int8()), 127),
        ("round(a, -1)", pa.array([10**38 - 1], pa.decimal128(38, 0)), 10**38 - 1),
        ("a::TINYINT", [1, 300], 300),
        ("a::BIGINT", [NAN], "nan"),
        ("a::FLOAT", [1e300], "1e+300"),
        ("a::TIMESTAMP_NS", [dt.date(9999, 12, 31)], "9999-12-31"),
        ("a + INTERVAL 300 YEARS", pa.array([0], pa.timestamp("ns")), "1970-01-01"),
        ("a + 3000000000", [dt.date(2020, 1, 2)], "2020-01-02"),
        ("coalesce(a, 5e-1)", [2**53 + 1], 2**53 + 1),
        ("7 // a", [1, 0], "7 // 0"),
        ("7 % a", [1, 0], "7 % 0"),
    ],
)
def test_what_cannot_be_exact_names_the_column_and_the_value(expression, column, value):
    with pytest.raises(pv.PrecisionError) as raised:
        values(expression, a=column)
    assert '"a"' in str(raised.value)
    assert str(value) in str(raised.value)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("CASE WHEN a < 10 THEN a + 1 END", [1, None, None]),
        ("CASE WHEN a > 10 THEN 0 WHEN a + 1 > 0 THEN 1 ELSE a + 1 END", [1, 0, None]),
        ("CASE WHEN a < 0 THEN 1 // 0 ELSE 5 END", [5, 5, 5]),
        ("CASE WHEN a < 10 THEN a ELSE 5e-1 END", [0.0, 0.5, 0.5]),
        ("coalesce(a, a + 1, 3)", [0, 2**63 - 1, 3]),
        ("a != 0 AND 5 // a = 0", [False, True, None]),
        ("a > 10 OR a + 1 = 1", [True, True, None]),
    ],
)
def test_a_branch_runs_on_its_own_rows_only(expression, expected):
    assert values(expression, a=[0, 2**63 - 1, None]) == expected


@pytest.mark.parametrize("target", ["DATE", "TIME", "TIMESTAMP"])
def test_try_cast_gives_null_for_a_time_out_of_range(target):
    column = pa.array([2**63 - 1], pa.timestamp("s", "Asia/Tokyo"))
    assert values(f"TRY_CAST(a AS {target})", a=column) == [None]


def test_the_value_under_a_null_cannot_overflow():
    hidden = pa.array([2**63 - 1, 1]).buffers()[1]
    column = pa.Array.from_buffers(pa.int64(), 2, [pa.py_buffer(b"\x02"), hidden])
    assert values("abs(a + 1)::TINYINT", a=column) == [None, 2]


@pytest.mark.parametrize("unit", ["s", "ns"])
@pytest.mark.parametrize(
    "zone", ["America/Sao_Paulo", "America/Havana", "Australia/Lord_Howe", "Asia/Kathmandu"]
)
def test_date_functions_use_the_columns_zone_through_its_changes(zone, unit):
    seconds = range(1_483_228_800, 1_514_764_800, 3000)
    column = pa.array(seconds, pa.timestamp("s", zone)).cast(pa.timestamp(unit, zone))
    local = [dt.datetime.fromtimestamp(second, ZoneInfo(zone)) for second in seconds]
    assert values("hour(a)", a=column) == [time.hour for time in local]
    assert values("week(a)", a=column) == [time.isocalendar().week for time in local]
    assert values("a::DATE", a=column) == [time.date() for time in local]
    assert values("strftime(a, '%m-%d')", a=column) == [f"{time:%m-%d}" for time in local]
    days = ours("date_trunc('day', a)", pa.table({"a": column})).column(0)
    assert days.type == column.type
    starts = [int(start) for start in values("epoch(a)", a=days)]
    assert len(set(starts)) == len({time.date() for time in local})
    for start, time in zip(starts, local, strict=True):
        before, at = (dt.datetime.fromtimestamp(s, ZoneInfo(zone)) for s in [start - 1, start])
        assert before.date() < at.date() == time.date()


def test_date_functions_follow_batches_that_cover_other_days():
    spans = [(100, 120), (105, 110), (95, 125), (9000, 9020), (100, 120), (-50, 50_000)]
    batches = [[first, last, None, first + 3] * 30 for first, last in spans]
    column = pa.chunked_array(batches, pa.int32()).cast(pa.date32())
    for expression, model in [
        ("day(a)", lambda day: day.day),
        ("strftime(a, '%Y %j')", lambda day: f"{day:%Y %j}"),
    ]:
        expected = [day and model(day) for day in column.to_pylist()]
        stream = pa.table({"a": column}).to_reader()
        assert pa.table(pv.sql(f"SELECT {expression} FROM t", t=stream))[0].to_pylist() == expected


def test_the_two_passes_of_a_repeated_hour_stay_apart():
    first = 1_635_638_400
    column = pa.array([first + 1800, first + 5400], pa.timestamp("s", "Europe/Berlin"))
    assert values("hour(a)", a=column) == [2, 2]
    assert values("epoch(date_trunc('hour', a))", a=column) == [first, first + 3600]


def with_odd_dictionary(column):
    """Each entry twice, a null entry, null keys, and many more rows than entries."""
    entries = pa.concat_arrays([column[:8], column[:8]])
    keys = [
        None if row % 3 and not column[row].is_valid else row % 16 for row in range(len(column))
    ]
    return pa.DictionaryArray.from_arrays(pa.array(keys, pa.int8()), entries)


def as_text(layout):
    return lambda column: column.cast(layout) if column.type == pa.string() else column


LAYOUTS = {
    "dictionary": with_odd_dictionary,
    "run-end": lambda column: pc.run_end_encode(pa.concat_arrays([column[:3], column]))[3:],
    "sliced": lambda column: pa.concat_arrays([column[:3], column])[3:],
    "chunked": lambda column: pa.chunked_array([column[:5], column[5:5], column[5:]]),
    "view": as_text(pa.string_view()),
    "large": as_text(pa.large_string()),
}
ON_EACH_LAYOUT = [
    *["i + j", "-m", "round(y, 1)", "x > 0", "i IS NULL", "s = r", "s < 'b'", "b AND i > 0"],
    *["NOT b", "coalesce(s, 'none')", "coalesce(s, r)", "i IS DISTINCT FROM 7", "least(s, r)"],
    *["s IN ('', 'a', 'b', 'c', 'héllo')", "s ILIKE '%PAD%'", "s LIKE r", "upper(s) || r"],
    *["CASE WHEN b THEN s ELSE lower(r) END", "CASE WHEN j != 0 THEN 10 // j END", "length(s)"],
    *["TRY_CAST(n AS INT)", "nullif(s, '')", "year(tz)", "date_trunc('month', d)", "m::VARCHAR"],
    *["regexp_extract(s, '[a-z]+')", "d > '2021-01-03'", "substr(s, j, 2)", "if(b, 1, 2)"],
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_answer_of_a_plain_one(layout):
    plain = pa.concat_tables([TABLE] * 6).combine_chunks()
    columns = [LAYOUTS[layout](column.chunk(0)) for column in plain.columns]
    other = pa.table(columns, names=plain.column_names)
    for expression in ON_EACH_LAYOUT:
        assert comparable(ours(expression, other)) == comparable(ours(expression, plain)), (
            expression
        )


def test_a_dictionary_entry_that_no_row_has_cannot_fail():
    column = pa.DictionaryArray.from_arrays([0, 0, 0, None], ["12", "abc"])
    assert values("a::INT", a=column) == [12, 12, 12, None]


@pytest.mark.parametrize(
    "expression",
    [
        *["a + 1", "-a", "a / a", "round(a)", "a = 1", "a < a", "a IN ('x')", "a LIKE 'x'"],
        *["NOT a", "a AND a", "a || 'x'", "upper(a)", "year(a)", "date_trunc('day', a)"],
        *["a::DATE", "coalesce(a, a)", "least(a, a)", "nullif(a, 1)", "strftime(a, '%Y')"],
    ],
)
def test_a_column_of_the_null_type_gives_nulls(expression):
    assert values(expression, a=pa.nulls(3)) == [None] * 3


@pytest.mark.parametrize("key", [b"a\xff\\x41", dt.timedelta(days=-1, seconds=90.5)])
def test_a_label_lists_its_own_key(key):
    table = pa.table({"c": [key]})
    labels = pv.pivot(table, "c", agg="len").column_names
    assert pv.pivot(table, "c", agg="len", on_columns=labels).to_pylist() == [{labels[0]: 1}]


def test_unpivot_reads_a_bare_number_as_an_interval_of_seconds():
    long = pv.unpivot(pa.table({"a": ["5"]}), "a", dtypes={"value": pa.month_day_nano_interval()})
    assert long["value"].to_pylist() == [pa.MonthDayNano([0, 0, 5 * 10**9])]


def test_an_alias_may_be_the_expressions_own_text():
    spec = pv.Spec("b", index=pv.expr('lower(s) AS "lower(s)"'), agg="len")
    assert spec.transform(TABLE).column_names[0] == "lower(s)"
    assert pv.Spec.from_json(spec.to_json()) == spec
