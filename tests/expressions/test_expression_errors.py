"""Faults in the text of an expression, and the limits on its size."""

import threading

import pyarrow as pa
import pytest
from expression_helpers import ours, values

import pivotry as pv


@pytest.mark.parametrize(
    ("expression", "says", "points_at"),
    [
        ("i + tinny", 'Did you mean "tiny"', "tinny"),
        ("1 + lenght(s)", "Did you mean length", "lenght"),
        ("other.i", 'no table "other"', "other"),
        ("i + * 2", "Expected: an expression", "* 2"),
        ("i, 'open", "Unterminated", "'open"),
        ("abs(i, j)", "takes 1 argument, not 2", "abs"),
        ("1 + upper(i)", 'column "i" (int32)', "upper"),
        ("b AND s + 1 > 0", 'column "s" (string)', "s + 1"),
        ("b OR i", "true or false", "b OR"),
        ("i > 'abc'", "cannot be compared", "i >"),
        ("b = 'maybe'", "cannot be compared", "b ="),
        ("s > 9", "cannot be compared", "s >"),
        ("ts = tz", "cannot be compared", "ts ="),
        ("ts = '2020-01-01 00:00+02'", "cannot be compared", "ts ="),
        ("coalesce(i, s)", 'column "i" (int32) and column "s" (string)', "coalesce"),
        ("d + '1'", "a date with days", "d +"),
        ("d::INT", "cannot be cast to INTEGER", "d::"),
        ("i::GEOMETRY", "type GEOMETRY is not supported", "i::"),
        ("date_trunc('fortnight', d)", 'no part "fortnight"', "date_trunc"),
        ("strftime(d, '%Q')", "%Q", "strftime"),
        ("ts AT TIME ZONE 'Mars'", 'no time zone "Mars"', "ts AT"),
        ("regexp_extract(s, '(')", "unclosed group", "regexp_extract"),
        ("regexp_extract(s, 'a', 'i', 'c')", "group before its options", "regexp_extract"),
        ("i::CHARM", "type CHARM is not supported", "i::"),
        ("date_part('hourss', ts)", 'no part "hourss"', "date_part"),
        ("sum(s)", 'column "s" (string)', "sum"),
        ("sum(max(i))", "aggregate max(i) cannot be used here", "max"),
        ("sum(i) + j", 'column "j" must be inside an aggregate', "j FROM"),
        ("quantile_cont(i, 2)", "from 0 to 1", "quantile_cont"),
        ("sum(i) OVER ()", "window", "sum"),
        ("first(i ORDER BY j)", "ORDER BY", "first"),
        ("i + (SELECT 1)", "subquery", "(SELECT 1"),
        ("1e999", "too large", "1e999"),
    ],
)
def test_a_fault_is_shown_with_a_caret(expression, says, points_at):
    with pytest.raises(pv.QueryError) as raised:
        ours(f"'é',\n  {expression}")
    *message, line, caret = str(raised.value).splitlines()
    assert says in " ".join(message)
    assert line.startswith("LINE 2: ")
    assert line[caret.index("^") :].startswith(points_at)


def test_a_long_line_is_cut_around_the_caret():
    with pytest.raises(pv.QueryError) as raised:
        ours("i + " * 200 + "missing" + " + i" * 200)
    *_, line, caret = str(raised.value).splitlines()
    assert len(line) < 150
    assert line[caret.index("^") :].startswith("missing")


def test_unreadable_text_is_named_with_its_column():
    with pytest.raises(pv.SpecError, match=r'"abc" of column "a".*TRY_CAST'):
        values("a::INT", a=["1", "abc"])


def test_names_match_exactly_else_in_any_case_if_that_is_unambiguous():
    columns = {"ab": [1], "AB": [2], "Cd": [3], "user": [4], "interval": [5], "a.b": [6]}
    assert values('ab + 10 * AB + 100 * "cD"', **columns) == [321]
    assert values('user + interval + "a.b" + `a.b`', **columns) == [21]
    with pytest.raises(pv.QueryError, match='"ab" or "AB"'):
        values("Ab", **columns)


@pytest.mark.parametrize(
    ("measure", "says"),
    [("v + 1", "has no aggregate"), ("sum(v) + v", "inside an aggregate"), ("sum(w)", '"w"')],
)
def test_a_measure_is_an_expression_over_aggregates(measure, says):
    with pytest.raises(pv.SpecError, match=says):
        pv.pivot(pa.table({"c": ["x"], "v": [1]}), "c", index=[], agg={"m": measure})


def on_a_small_stack(work):
    outcome = []

    def run():
        try:
            outcome.append(work())
        except pv.PivotryError as error:
            outcome.append(error)

    usual = threading.stack_size(2 << 20)
    try:
        thread = threading.Thread(target=run)
        thread.start()
    finally:
        threading.stack_size(usual)
    thread.join()
    return outcome[0]


SHAPES = {
    "chain": lambda n: "a" + " + a - a" * (n // 2),
    "right chain": lambda n: "0 + (" * n + "a" + ")" * n,
    "parentheses": lambda n: "(" * n + "a" + ")" * n,
    "signs": lambda n: "- " * n + "a",
    "calls": lambda n: "abs(" * n + "a" + ")" * n,
    "casts": lambda n: "a" + "::INT::BIGINT" * (n // 2),
    "cases": lambda n: "CASE WHEN a > 0 THEN " * n + "a" + " END" * n,
    "nots": lambda n: "(" + "NOT " * n + "a = 1)::INT",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_deep_expression_runs_and_can_be_saved(shape):
    def work():
        spec = pv.Spec("c", index=pv.expr(f"{SHAPES[shape](990)} AS k"), agg="len")
        return (
            pv.Spec.from_json(spec.to_json())
            .transform(pa.table({"a": [1], "c": [1]}))["k"]
            .to_pylist()
        )

    assert on_a_small_stack(work) == [1]


@pytest.mark.parametrize("ending", ["", " +"], ids=["whole", "cut short"])
@pytest.mark.parametrize("shape", SHAPES)
def test_too_deep_an_expression_is_refused(shape, ending):
    refusal = on_a_small_stack(lambda: values(SHAPES[shape](50_000) + ending, a=[1]))
    assert isinstance(refusal, pv.QueryError)


def test_long_lists_and_chains_of_tests_are_not_deep():
    numbers = range(0, 20_000, 2)
    assert values(" OR ".join(f"a = {n}" for n in numbers), a=[8, 9]) == [True, False]
    assert values(f"a IN ({', '.join(map(str, numbers))})", a=[8, 9]) == [True, False]


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("'" + "x" * (2 << 20) + "'", pv.QueryError),
        ("CASE " * 40 + "1" + " WHEN 1 THEN 1 WHEN 2 THEN 2 END" * 40, pv.QueryError),
        ("replace(" * 20 + "'a'" + f", 'a', '{'a' * 100}')" * 20, pv.LimitError),
    ],
    ids=["long text", "repeated operand", "nested replace"],
)
def test_what_would_grow_without_bound_is_refused(expression, error):
    with pytest.raises(error):
        values(expression)
