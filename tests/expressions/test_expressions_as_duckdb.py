"""Expressions give DuckDB's values, and are named as DuckDB names them."""

import random

import duckdb
import pytest
from expression_helpers import TABLE, comparable, oracle, ours, theirs

import pivotry as pv


def listed(text):
    return [item.strip() for line in text.splitlines() for item in line.split(";") if item.strip()]


ARITHMETIC = listed("""
    i + j; i - 1; -i; i * j; i / j; 1 / i; i // 2; i % 4; j // -3; u + j; u // (j + 20); tiny + 1000
    x + y; x * 2; x / y; y % 2; y // 2; -x; f + 1; f * 0.5; f / 2; f + y; i + y; 2 + 3 * 4 - -1
    m + 1; m * m; m - i; m * j; m / 2; m % 2; m + y; i * 1.5; -m; 0.1 + 0.2; 1e3 + i; 1_000 + i
    NULL + i; NULL / NULL; 9223372036854775807; -9223372036854775808; 2147483648 + i
    abs(i); abs(x); abs(m); abs(u); round(x); round(y, 2); round(y, -1); round(f); round(y, 400)
    round(m); round(m, 1); round(m, 5); round(m, -1); round(i, -1); round(j, 2); round(j, -30)
    round(y, -400); round(y, NULL); floor(x); ceil(y); floor(m); ceil(m); floor(i); ceiling(f)
""")
TESTS = listed("""
    i = j; i <> j; i != 2; i == 7; i < 2.5; 2.5 >= i; tiny < 1000; u > -1; u <= j; x = y; x > y
    x = 0; x >= 'nan'::DOUBLE; x = 0.1; f = 0.1; f < y; j < y; m = 2.55; m > i; m <= 2.5; m < y
    i = '7'; b = 1; b = 't'; b < true; s < 'b'; s = r; '' = s; i = NULL; NULL < NULL
    d > '2021-01-03'; d = DATE '2021-1-3'; d < ts; ts >= '2021-10-31 01:30'; ts < '9999-12-31'
    tz > '2021-03-28'; tz = '2021-10-31 02:30:00'; tz = '2021-10-31 02:30:00+02'; tm < '12:00'
    tz >= '2021-03-28 02:30:00'; tz < TIMESTAMP '2021-01-03 13:00:01'; tz < DATE '2021-10-31'
    i IS NULL; s IS NOT NULL; NULL IS NULL; i NOTNULL; b IS TRUE; b IS NOT FALSE; i = j IS NULL
    i IS DISTINCT FROM j; x IS NOT DISTINCT FROM y; i IS DISTINCT FROM NULL
    i IS DISTINCT FROM 7 AND b; i IS NOT DISTINCT FROM j OR b
    b AND i > 0; b OR i > 0; NOT b; NOT i = 7 OR b AND j > 2; b AND NULL; true OR b; NOT NULL
    i IN (7, 2); i NOT IN (7, NULL); i IN (j, 7); i IN (1, 2, 3, 4, 5, 6, 7.0, 15.5); 2 IN (i, j)
    s IN ('', 'a', 'b', 'c', 'd', 'héllo', NULL); x IN (0, 1, 2, 3, 0.1, 'nan'::DOUBLE); NULL IN (1)
    m IN (1, 2, 3, 4, 2.55); d IN ('2021-01-03', '2020-02-29'); u IN (1, 2, 3, 4, 5, -1)
    i BETWEEN 0 AND 7; i NOT BETWEEN j AND 7; 2 BETWEEN j AND i; i BETWEEN NULL AND 3
    1 BETWEEN 0 AND i; i ISNULL
    d BETWEEN '2021-01-01' AND '2021-06-30'; i BETWEEN 1 AND 8 AND b
    s LIKE 'h_llo'; s LIKE '%'; s NOT LIKE '%b%'; s ILIKE '%PAD%'; s NOT ILIKE 'HÉ%'; s LIKE r
    s LIKE 'a\\b'; s LIKE '%e_İ'; s LIKE 'a$%%' ESCAPE '$'; s NOT ILIKE 'A%$_C' ESCAPE '$'
    s LIKE NULL; s || 'x' LIKE '%ox'; 'x5' LIKE r
""")
BRANCHES = listed("""
    CASE WHEN b THEN i END; CASE WHEN i > 5 THEN 'big' WHEN i > 0 THEN s ELSE r END
    CASE i WHEN 7 THEN 1.5 WHEN 2 THEN j ELSE 0 END; CASE WHEN j != 0 THEN i // j END
    CASE WHEN b THEN y ELSE i END; CASE WHEN NULL THEN 1 ELSE 2 END; CASE WHEN b THEN NULL END
    CASE WHEN j = 0 THEN 0 WHEN 10 // j > 2 THEN 1 ELSE 10 % j END; if(b, d, ts)
    coalesce(i, j); coalesce(x, 0); coalesce(NULL, s, r); coalesce(m, 0.125); ifnull(b, false)
    coalesce(d, '2000-01-01'); coalesce(i + 1, j * 2, 0); coalesce(NULL, NULL); coalesce(f, 0.1)
    nullif(i, 7); nullif(i, 7.5); nullif(s, ''); nullif(2, j); nullif(x, y); nullif(i, NULL)
    least(i, j); greatest(i, j, 3); greatest(x, y); least(x, 1); least(s, r); greatest(d, ts)
    least(i, NULL); greatest(m, i); least(1, 2)
""")
TEXT = listed(r"""
    lower(s); upper(s); length(s); len(s); s || r; s || 1 + 2; i || '-' || b || m || d; s || NULL
    concat(s, NULL, i); substr(s, 2); substr(s, 0, 2); substr(s, -2); substr(s, -10, 7)
    substr(s, 3, -2); substr(s, i, j); substring(s FROM 2 FOR 3); substr(s, NULL); lower(NULL)
    trim(s); ltrim(s); rtrim(s); trim(s, 'ho'); trim(LEADING 'x' FROM s); trim(s, r); 'it''s'
    replace(s, 'l', 'LL'); replace(s, '', 'x'); replace(s, r, '')
    regexp_replace(s, '\d', '#'); regexp_replace(s, '\d+', '<\0>', 'g')
    regexp_replace(s, '(L)(x)?', '\2\1$1\\', 'gi'); regexp_replace(s, '\W', '', 'g')
    regexp_extract(s, '\w+'); regexp_extract(s, '(\d)(\d+)', 2); regexp_extract(s, '(l)', 5)
    regexp_extract(s, '[^\d\s]+'); regexp_extract(s, 'P.D', 0, 'i'); regexp_extract(s, NULL)
    regexp_extract(s, '[a&&%]+'); regexp_extract(s, '[l~~l]+'); regexp_extract(n, '[+--]\d')
    regexp_extract(n, '[--.]'); regexp_extract(s, '[[a]'); regexp_extract(s, '[^]a-h]+')
    regexp_extract(s, '[[:upper:]_-]'); regexp_extract(s, '[\]\\[]b')
""")
CASTS = listed("""
    y::INT; CAST(m AS BIGINT); TRY_CAST(x AS INT); TRY_CAST(i AS UTINYINT); i::DOUBLE; m::DOUBLE
    y::FLOAT; TRY_CAST(1e300 AS FLOAT); m::DECIMAL(5, 1); TRY_CAST(m AS DECIMAL(3, 1)); i::DECIMAL
    y::DECIMAL(6, 1); i::BOOLEAN; m::BOOL; b::INT; b::DECIMAL(3, 1); b::DOUBLE; NULL::INT
    j::HUGEINT
    i::TEXT; y::VARCHAR; f::VARCHAR; m::VARCHAR; b::VARCHAR; d::VARCHAR; ts::VARCHAR; tz::VARCHAR
    tm::VARCHAR; TRY_CAST(n AS INT); TRY_CAST(n AS DOUBLE); TRY_CAST(n AS DECIMAL(5, 1)); s::VARCHAR
    TRY_CAST(n AS DATE); 'yes'::BOOLEAN; '2020/1/2'::DATE; '2020-01-01 23:00:00-05'::DATE
    '2020-01-01T10:00'::TIMESTAMP; '2020-01-01 10:00:00.5+05:30'::TIMESTAMPTZ; TIME '01:02:03.5'
    ts::DATE; tz::DATE; ts::TIME; tz::TIMESTAMP; d::TIMESTAMP; ts::TIMESTAMP_S
    ts::VARCHAR::TIMESTAMP
    'ab'::BLOB; -i::VARCHAR::INT; '1969-12-31 23:59:59.0000019'::TIMESTAMP_NS::TIMESTAMP
    '2020-01-01 00:00:00.0000019'::TIMESTAMP_NS::TIMESTAMP; TRY_CAST(s AS BOOLEAN)
    '2020-01-01 00:00:00.9'::TIMESTAMP_S; '2020-01-01 00:00:00.0009'::TIMESTAMP_MS
    '90'::INTERVAL; '01:30'::INTERVAL; '-2 days -00:01:02.5'::INTERVAL; (ts - d)::VARCHAR::INTERVAL
    'a\\xFF\\x5cx'::BLOB; 'a\\xFF'::BLOB = 'a\\xff'
""")
PARTS = ["year", "quarter", "month", "week", "day", "hour", "minute", "second"]
OTHER_PARTS = ["decade", "century", "isoyear", "dow", "isodow", "doy", "millisecond", "epoch"]
DATES = [
    *(f"{part}({column})" for part in PARTS for column in ["d", "ts", "tz"]),
    *(f"date_trunc('{part}', {column})" for part in PARTS for column in ["d", "ts"]),
    # DuckDB moves the first pass of a repeated hour forward, to the second.
    *(f"date_trunc('{part}', tz)" for part in PARTS[:5]),
    *(f"extract({part} FROM {column})" for part in OTHER_PARTS for column in ["d", "tz"]),
    *listed("""
        hour(tm); date_part('Years', ts); extract('month' FROM d); date_trunc('decade', ts)
        strftime(d, '%Y-%m'); strftime('%a %A %b %B %-d %j %y', d); strftime(d, '%H:%M')
        strftime(tz, '%c|%x|%X|%f|%g|%n|%z|%Z|%I%p|%%'); strftime(tz, '%G-W%V-%u %U %W %w')
        d + 1; 2 + d; d - i; d - DATE '2020-01-01'; ts - d; ts - TIMESTAMP '2020-01-01'; d + NULL
        d + INTERVAL 1 MONTH; ts - INTERVAL '1 year 2 days 3 hours'; tz + INTERVAL 1 DAY
        tz + INTERVAL '24' HOUR; INTERVAL (j) DAYS + ts; ts + INTERVAL 1 DAY * 2; d + (ts - d)
        ts - d > INTERVAL 1 HOUR; INTERVAL 1 DAY = INTERVAL 24 HOURS; d + INTERVAL 1 DAY > ts
        tz AT TIME ZONE 'Asia/Kolkata'; ts AT TIME ZONE 'America/New_York'; tz AT TIME ZONE 'utc'
        (ts + INTERVAL 1 HOUR) AT TIME ZONE 'Europe/Berlin'; tz AT TIME ZONE 'asia/tokyo'
        hour(ts AT TIME ZONE 'UTC' AT TIME ZONE 'Asia/Tokyo'); date(tz); ts + '1 day'
        ts + '1'; ts - d > '2'; d + INTERVAL (NULL) DAY; INTERVAL 1e1 DAY; INTERVAL 1 DAY + (ts - d)
    """),
]
MANY = ", ".join(map(str, range(14)))
LONG_LISTS = [f"{value} IN ({MANY}, 0.1, 2.55, -7)" for value in ["i", "u", "x", "m"]] + [
    f"x NOT IN ({MANY}, 'nan'::DOUBLE, NULL)"
]
EVERY = LONG_LISTS + ARITHMETIC + TESTS + BRANCHES + TEXT + CASTS + DATES
AGGREGATES = listed("""
    count(*); count(); count(1); count(DISTINCT j); SUM(i); mean(y); avg(i * 2); sum(i) / count(*)
    sum(i) FILTER (WHERE j > 2); count(*) FILTER (b); coalesce(sum(i) FILTER (WHERE false), 0)
    median(y); quantile_cont(y, 0.25); first(s); last(s); any_value(i); arg_max(s, y); min_by(s, i)
    bool_and(b); bool_or(b); list(i); array_agg(s); string_agg(r, '|'); group_concat(r)
    round(stddev(y), 6); round(variance(i), 6); round(var_pop(i), 6); round(stddev_pop(y), 6)
    max(ts) - min(ts); sum(DISTINCT j); CASE WHEN count(i) > 1 THEN max(s) END
""")


@pytest.fixture(scope="module")
def duck():
    return oracle()


@pytest.mark.parametrize("expression", EVERY + AGGREGATES)
def test_values_are_duckdbs(duck, expression):
    assert comparable(ours(expression)) == comparable(theirs(duck, expression))


@pytest.mark.parametrize(
    "expression",
    listed("""
        1; 1.50; 1e3; tiny + 1; tiny + 1000; i + j; i / j; f + 1; f / 2; f + y; m + y; round(f)
        round(m, 1); round(i, -1); floor(m); coalesce(tiny, 0); coalesce(f, 0.1); coalesce(i, 0.5)
        nullif(i, 7.5); year(d); length(s); date_trunc('month', d); d + 1; d - d; d + INTERVAL 1 DAY
    """),
)
def test_types_are_duckdbs(duck, expression):
    assert ours(expression).schema.types == theirs(duck, expression).schema.types


@pytest.mark.parametrize(
    "expression",
    listed("""
        i + 1; -i; -1.50; i // 2; i <> 1; NOT b; b AND b AND i = 1; i IS NULL; b IS TRUE; t.i + I
        i IS NOT DISTINCT FROM 1; i NOT IN (1, 2); i BETWEEN 1 AND 2; s NOT ILIKE 'a'; s || r || s
        s LIKE 'a' ESCAPE '$'; CASE i WHEN 1 THEN 2 END; i::INT; TRY_CAST(i AS DECIMAL(5, 2)); t.i
        ifnull(i, 1); nullif(i, 1); ABS(i); trim(s); substring(s FROM 1 FOR 2); year(d); 'it''s'
        extract(year FROM d); tz AT TIME ZONE 'UTC'; true; NULL; (i); 1e3
    """)
    + AGGREGATES,
)
def test_an_unaliased_expression_has_duckdbs_name(duck, expression):
    assert ours(expression).column_names == theirs(duck, expression).column_names


@pytest.mark.parametrize("expression", EVERY + AGGREGATES)
def test_an_expressions_name_is_sql_that_means_the_same(expression):
    result = ours(expression)
    again = ours(result.column_names[0])
    assert (again.schema, comparable(again)) == (result.schema, comparable(result))


@pytest.mark.parametrize("expression", ["year(tz)", "i % 2 = 0", "upper(r) || b", "round(m)"])
def test_the_keyword_api_takes_the_same_expressions(duck, expression):
    index = pv.expr(f"{expression} AS k")
    wide = pv.pivot(TABLE, "b", index=index, agg="len", totals="columns")
    expected = duck.sql(f"SELECT {expression}, count(*) FROM t GROUP BY 1").fetchall()
    assert dict(zip(wide["k"].to_pylist(), wide["Total"].to_pylist(), strict=True)) == dict(
        expected
    )


# For each kind of value: its leaves, and its forms with the kinds of their parts in braces.
GRAMMAR = {
    "integer": (
        "i; j; tiny; 0; 1; -3; 40; NULL::INT",
        """({integer} + {integer}); ({integer} - {integer}); ({integer} * {integer}); abs({integer})
        ({integer} // nullif({integer}, 0)); ({integer} % nullif({integer}, 0)); length({text})
        round({integer}, -1); TRY_CAST({float} AS INT); TRY_CAST({decimal} AS SMALLINT)
        week({time}); hour({time}); {test}::INT""",
    ),
    "decimal": (
        "m; 1.5; -0.25",
        """({decimal} + {integer}); ({decimal} * {decimal}); ({decimal} - {decimal})
        round({decimal}, 1); floor({decimal}); ceil({decimal}); abs({decimal})""",
    ),
    "float": (
        "x; y; 2e0",
        """({float} + {integer}); ({float} * {float}); ({integer} / {integer}); (- {float})
        round({float}, 1); floor({float}); abs({float})""",
    ),
    "text": (
        "s; r; n; 'a'; ''",
        """({text} || {text}); upper({text}); lower({text}); trim({text}); ({integer})::TEXT
        substr({text}, {integer}, {integer}); replace({text}, {text}, {text})
        strftime({time}, '%Y %j %H')""",
    ),
    "time": (
        "ts; d::TIMESTAMP; (tz AT TIME ZONE 'America/St_Johns')",
        """date_trunc('week', {time}); date_trunc('hour', {time}); ({time} + INTERVAL 13 MONTH)
        ({time} - INTERVAL 90 MINUTE)""",
    ),
    "test": (
        "b; true; false",
        """({test} AND {test}); ({test} OR {test}); (NOT {test}); ({integer} < {float})
        ({integer} = {decimal}); ({float} >= {float}); ({text} <= {text}); ({time} > {time})
        ({integer} IN ({integer}, 2, 7)); ({float} BETWEEN {integer} AND {float})
        ({text} LIKE {text}); ({text} IS NULL); ({integer} IS DISTINCT FROM {integer})""",
    ),
}
FOR_ANY_KIND = "CASE WHEN {test} THEN {_} ELSE {_} END; coalesce({_}, {_}); least({_}, {_})"


def generate(chance, kind, depth):
    leaves, forms = GRAMMAR[kind]
    if depth == 0 or chance.random() < 0.15:
        return chance.choice(listed(leaves))

    class Parts(dict):
        def __missing__(self, part):
            return generate(chance, kind if part == "_" else part, depth - 1)

    return chance.choice(listed(forms) + listed(FOR_ANY_KIND)).format_map(Parts())


@pytest.mark.parametrize("seed", range(10))
def test_random_expressions_give_duckdbs_values(duck, seed):
    chance, compared = random.Random(seed), 0
    for _ in range(100):
        expression = generate(chance, chance.choice(list(GRAMMAR)), depth=4)
        try:
            expected = comparable(theirs(duck, expression))
        except (duckdb.OutOfRangeException, duckdb.ConversionException):
            continue
        assert comparable(ours(expression)) == expected, expression
        compared += 1
    assert compared > 80
