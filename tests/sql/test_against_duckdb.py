"""Each form of the grammar gives DuckDB's names, order of columns and values."""

import pytest
from oracle import TABLES, check, connect


def queries(text):
    return [query.strip() for query in text.split(";") if query.strip()]


SIMPLIFIED_PIVOTS = queries("""
    PIVOT sales ON item;
    PIVOT sales ON item GROUP BY shop;
    PIVOT sales ON item USING sum(qty);
    PIVOT sales ON item USING sum(qty) GROUP BY shop;
    PIVOT sales ON item USING sum(qty) GROUP BY yr, shop;
    PIVOT sales ON yr USING sum(qty) GROUP BY shop;
    PIVOT sales ON item USING fsum(price), favg(qty) GROUP BY (shop, yr);
    PIVOT sales ON yr IN (2, 7), item USING count(*), first(qty), list(qty) GROUP BY shop;
    PIVOT sales ON item, yr IN (10) USING sum(qty) FILTER (WHERE qty > 1) GROUP BY shop;
    PIVOT sales ON yr USING sum(qty) AS total GROUP BY shop;
    PIVOT sales ON yr USING sum(qty) total, max(price) "top price" GROUP BY shop;
    PIVOT sales ON yr USING sum(qty), count(*), count(price), count() AS n GROUP BY shop;
    PIVOT sales ON yr USING SUM(QTY), Max("Price") GROUP BY SHOP;
    PIVOT sales ON yr USING sum(qty), sum(qty) GROUP BY shop;
    PIVOT sales ON item USING sum(qty * 2), count(DISTINCT yr), sum(qty::INT) GROUP BY shop;
    PIVOT sales ON item USING sum(qty) FILTER (WHERE yr > 2), min(qty) GROUP BY shop;
    PIVOT sales ON item USING sum(qty) + 1 GROUP BY shop;
    PIVOT sales ON item USING coalesce(sum(qty), 0) GROUP BY shop;
    PIVOT sales ON item USING round(avg(qty), 1) AS mean GROUP BY shop;
    PIVOT sales ON item USING median(qty), quantile_cont(qty, 0.25) q GROUP BY shop;
    PIVOT sales ON item USING var_samp(qty), var_pop(qty), stddev(qty) GROUP BY shop;
    PIVOT sales ON item USING first(qty), last(qty), any_value(qty) GROUP BY shop;
    PIVOT sales ON item USING arg_min(yr, qty), arg_max(yr, qty) GROUP BY shop;
    PIVOT sales ON item USING bool_and(qty > 2) a, bool_or(qty > 5) o GROUP BY shop;
    PIVOT sales ON item USING list(qty) GROUP BY shop;
    PIVOT sales ON yr USING string_agg(item, '-') GROUP BY shop;
    PIVOT sales ON item, yr USING sum(qty) GROUP BY shop;
    PIVOT sales ON yr, item USING sum(qty) s, count(*) n GROUP BY shop;
    PIVOT sales ON item, item USING sum(qty) GROUP BY shop;
    PIVOT sales ON (item, yr) USING sum(qty) GROUP BY shop;
    PIVOT sales ON item || '_' || yr USING sum(qty) GROUP BY shop;
    PIVOT sales ON upper(item) USING sum(qty);
    PIVOT sales ON yr > 2 USING sum(qty) GROUP BY shop;
    PIVOT sales ON (yr + 1) * 2 USING sum(qty) GROUP BY shop;
    PIVOT sales ON qty IS NULL GROUP BY shop;
    PIVOT sales ON (yr IN (2, 10)) GROUP BY shop;
    PIVOT sales ON CASE WHEN yr < 5 THEN 'old' ELSE 'new' END USING sum(qty) GROUP BY shop;
    PIVOT sales ON (yr % 2 = 0) IN (true AS even, false AS odd) GROUP BY shop;
    PIVOT sales ON item IN ('tea', 'jam') USING sum(qty) GROUP BY shop;
    PIVOT sales ON item IN ('oil') USING sum(qty) GROUP BY shop;
    PIVOT sales ON item IN (tea, "jam", rum) USING sum(qty) GROUP BY shop;
    PIVOT sales ON item IN ('tea' AS t, 'jam' j, 'oil' AS 'o o') GROUP BY shop;
    PIVOT sales ON item IN ('tea' AS shop, 'jam', 'oil' AS jam) GROUP BY shop;
    PIVOT sales ON shop IN ('a', NULL) USING sum(qty) GROUP BY item;
    PIVOT sales ON yr IN (10, -1, 7) USING count(*), sum(qty) GROUP BY shop;
    PIVOT sales ON yr IN ('10', 'abc', 2.5, 1 + 1) USING sum(qty) GROUP BY shop;
    PIVOT sales ON yr IN ('abc') USING count(*) GROUP BY shop;
    PIVOT sales ON yr IN (10, 2), item IN ('tea', 'rum') USING sum(qty) GROUP BY shop;
    PIVOT sales ON yr IN (2 AS two, 'abc', 7), item USING count(*) GROUP BY shop;
    PIVOT sales ON item, yr IN (-1) USING sum(qty) GROUP BY shop;
    PIVOT sales ON yr IN (SELECT yr FROM sales ORDER BY yr DESC) USING sum(qty) GROUP BY shop;
    PIVOT sales ON yr IN (SELECT id FROM wide) USING sum(qty) GROUP BY shop;
    PIVOT sales ON yr IN (SELECT id::VARCHAR FROM wide), item GROUP BY shop;
    PIVOT sales ON item IN (SELECT item FROM sales WHERE false) GROUP BY shop;
    PIVOT sales ON item IN (SELECT item FROM sales GROUP BY 1 ORDER BY sum(qty) DESC LIMIT 2);
    PIVOT sales ON item USING sum(qty) GROUP BY item;
    PIVOT sales ON item USING sum(qty) GROUP BY qty;
    PIVOT sales ON item GROUP BY shop, shop;
    PIVOT sales USING sum(qty);
    PIVOT sales USING sum(qty), count(*), max(yr) AS latest GROUP BY shop;
    PIVOT sales GROUP BY shop, item;
    PIVOT (SELECT item, qty FROM sales) ON item USING sum(qty);
    PIVOT (FROM sales WHERE false) ON item USING sum(qty) GROUP BY shop;
    PIVOT (SELECT item, qty FROM sales WHERE false) ON item IN ('tea') USING count(*), sum(qty);
    PIVOT (FROM sales WHERE price IS NOT NULL) ON price USING sum(qty) GROUP BY shop;
    PIVOT_WIDER sales ON item, USING sum(qty), GROUP BY shop,;
    PIVOT typed ON flag USING sum(v) GROUP BY k;
    PIVOT typed ON d USING sum(v) GROUP BY k;
    PIVOT typed ON d IN ('2020-01-02', DATE '2019-12-31') USING sum(v) GROUP BY k;
    PIVOT typed ON ts USING sum(v) GROUP BY k;
    PIVOT typed ON year(d) USING sum(money) GROUP BY k;
    PIVOT typed ON money USING max(d) GROUP BY k;
    PIVOT typed ON word USING sum(v) GROUP BY k;
    PIVOT typed ON word IN ('', 'Z') USING sum(v) AS s GROUP BY k;
    PIVOT typed ON cat USING min(word) GROUP BY flag;
    PIVOT typed ON cat IN ('x') USING sum(v);
""")

PIVOT_CLAUSES = queries("""
    FROM sales PIVOT (sum(qty) FOR item IN ('tea', 'jam'));
    SELECT * FROM sales PIVOT (sum(qty) FOR item IN ('tea', 'jam') GROUP BY shop);
    FROM sales PIVOT (sum(qty) AS s, count(*) FOR yr IN (2 AS two, 10) GROUP BY shop, item);
    FROM sales PIVOT (sum(qty) FOR item IN ('tea', 'jam') yr IN (10, 2 two) GROUP BY shop);
    FROM sales PIVOT (sum(qty) FOR (item, yr) IN (('tea', 10), ('jam', 2) AS j2) GROUP BY shop);
    FROM sales PIVOT (count(*) FOR (shop, yr) IN ((NULL, 10), (a, 2), ('a', 'x')) GROUP BY item);
    FROM sales PIVOT (sum(qty) FOR upper(item) IN ('TEA',) GROUP BY shop,);
    SELECT p.shop, p.tea FROM sales PIVOT (sum(qty) FOR item IN ('tea') GROUP BY shop) AS p;
    FROM sales PIVOT (sum(qty) FOR item IN ('tea', 'jam') GROUP BY shop) p(s, t) WHERE t > 7;
    FROM (SELECT shop, item, qty FROM sales) s PIVOT (avg(qty) FOR item IN ('tea', 'oil'));
    FROM sales PIVOT (sum(qty) FOR item IN ('tea') GROUP BY shop) PIVOT (max(tea) FOR shop IN (a));
    FROM sales PIVOT (sum(qty) FOR item IN (tea, jam) GROUP BY shop) UNPIVOT (v FOR n IN (jam));
""")

UNPIVOTS = queries("""
    UNPIVOT wide ON jan;
    UNPIVOT wide ON jan, feb, mar;
    UNPIVOT wide ON mar, JAN INTO NAME month VALUE amount;
    UNPIVOT wide ON jan AS January, 'FEB', 2020, mar AS 'the third';
    UNPIVOT wide ON jan, jan;
    UNPIVOT wide ON jan AS q, feb AS q;
    UNPIVOT wide ON jan * 2, feb::BIGINT, (mar + 1) AS late;
    UNPIVOT wide ON 2 * jan, coalesce(feb, 0);
    UNPIVOT wide ON *;
    UNPIVOT wide ON * EXCLUDE id;
    UNPIVOT wide ON * EXCLUDE (ID, mar);
    UNPIVOT wide ON COLUMNS(*);
    UNPIVOT wide ON COLUMNS(* EXCLUDE (id)) INTO NAME 'a b' VALUE "c d";
    UNPIVOT wide ON COLUMNS('a'), feb;
    UNPIVOT wide ON COLUMNS('^\\d+$') AS yr;
    UNPIVOT sales ON COLUMNS(* EXCLUDE (shop, price))::VARCHAR;
    UNPIVOT wide ON CAST(COLUMNS('jan|Feb') AS DOUBLE);
    UNPIVOT wide ON (jan, mar), (feb, "2020") AS other INTO NAME n VALUE x, y;
    UNPIVOT wide ON (jan, feb) INTO NAME n VALUES (x, y);
    UNPIVOT wide ON jan INTO NAME id VALUE id;
    UNPIVOT sales ON shop, item;
    UNPIVOT typed ON d, ts;
    UNPIVOT typed ON money, v;
    UNPIVOT typed ON word, cat;
    UNPIVOT (FROM wide WHERE false) ON jan, feb;
    UNPIVOT (VALUES (1, 2, 3), (4, NULL, 6)) t(k, a, b) ON a, b;
    PIVOT_LONGER wide ON jan, feb, INTO NAME n VALUE v;
    UNPIVOT wide ON jan, feb LIMIT 3;
    UNPIVOT wide ON jan, feb LIMIT 2 OFFSET 1;
    UNPIVOT wide ON jan, feb, mar ORDER BY value DESC LIMIT 4;
    UNPIVOT wide ON jan, feb, mar ORDER BY name, id DESC;
    UNPIVOT (FROM wide LIMIT 2) ON jan, feb;
    FROM wide UNPIVOT (v FOR n IN (jan, feb));
    FROM wide UNPIVOT EXCLUDE NULLS (v FOR n IN (jan AS 'J', feb f));
    FROM wide UNPIVOT INCLUDE NULLS (v FOR n IN (jan, feb, mar));
    FROM wide UNPIVOT ((x, y) FOR n IN ((jan, feb), (mar, "2020") AS late));
    FROM wide UNPIVOT INCLUDE NULLS ((x, y) FOR n IN ((jan, feb), (mar, "2020")));
    SELECT u.n, v + 1 FROM wide UNPIVOT (v FOR n IN (COLUMNS(* EXCLUDE id))) u WHERE u.v > 3;
    SELECT upper(n) || '!' AS n FROM wide UNPIVOT (v FOR n IN (jan, feb)) WHERE n LIKE 'F%';
    FROM wide UNPIVOT (v FOR n IN (jan, feb)) UNPIVOT (w FOR m IN (mar, "2020"));
""")

NESTED = queries("""
    WITH p AS (PIVOT sales ON item USING sum(qty) GROUP BY shop) SELECT shop, tea + jam FROM p;
    WITH p AS MATERIALIZED (PIVOT sales ON item GROUP BY shop) FROM p UNION ALL FROM p;
    WITH s(a, b) AS NOT MATERIALIZED (SELECT shop, item FROM sales) PIVOT s ON b;
    WITH sales AS (FROM sales WHERE qty > 5), p AS (PIVOT sales ON yr GROUP BY item) FROM p;
    WITH a AS (SELECT 1 AS x) FROM (WITH a AS (SELECT x + 1 AS x FROM a) FROM a) UNION ALL FROM a;
    SELECT * EXCLUDE (oil) FROM (PIVOT sales ON item USING max(qty) GROUP BY shop) WHERE tea > 6;
    SELECT sum("10") FROM (PIVOT sales ON yr USING sum(qty));
    UNPIVOT (PIVOT sales ON item USING sum(qty) GROUP BY shop) ON COLUMNS(* EXCLUDE shop);
    PIVOT (UNPIVOT wide ON jan, feb, mar) ON name USING sum(value) GROUP BY id;
    PIVOT (UNPIVOT wide ON * EXCLUDE id) ON id USING first(value);
    PIVOT (PIVOT sales ON item USING sum(qty) GROUP BY shop, yr) ON yr USING sum(tea) GROUP BY shop;
    PIVOT sales ON yr IN (2, 10) GROUP BY shop UNION ALL SELECT 'all', 4, 4;
    SELECT name, avg(value), count(*) FROM (UNPIVOT wide ON jan, feb) GROUP BY name;
    SELECT count(*) FROM (UNPIVOT wide ON jan, feb);
    SELECT count(*) FROM sales;
    UNPIVOT wide ON (COLUMNS(* EXCLUDE id)::VARCHAR);
    FROM wide UNPIVOT ((v) FOR (n) IN ((jan), ('feb')));
    SELECT qty_1, shop FROM (SELECT 0 AS qty, * FROM sales);
    SELECT twice, yr FROM (SELECT * EXCLUDE (shop), qty * 2 AS twice FROM sales ORDER BY price);
    SELECT count(*), sum(qty) FROM sales WHERE false;
    SELECT shop, count(*) FROM sales WHERE false GROUP BY shop;
    SELECT shop, sum(qty) / count(*) AS mean FROM sales GROUP BY ALL HAVING count(*) > 1;
    SELECT upper(item), yr > 2 AS late, max(qty) FROM sales GROUP BY upper(ITEM), late;
    SELECT count(*), yr FROM sales GROUP BY 2;
    SELECT 1 FROM sales GROUP BY ALL;
    SELECT 1 FROM sales WHERE false GROUP BY ALL;
    SELECT 1 FROM sales GROUP BY ALL ORDER BY qty;
    SELECT 1 FROM sales GROUP BY ALL HAVING true;
    SELECT 1 FROM sales GROUP BY ALL ORDER BY count(*);
    SELECT 1, count(*) FROM sales GROUP BY ALL;
    SELECT shop, sum(qty) AS qty FROM sales GROUP BY shop HAVING qty > 8;
    SELECT DISTINCT shop, yr > 2 FROM sales;
    SELECT DISTINCT * FROM (SELECT item FROM sales);
    SELECT item FROM (SELECT DISTINCT * FROM sales);
""")

ORDERED = queries("""
    FROM (SELECT qty, -qty AS qty FROM sales WHERE qty IS NOT NULL ORDER BY qty);
    FROM (SELECT -qty AS qty, qty FROM sales WHERE qty IS NOT NULL ORDER BY qty);
    FROM (SELECT qty, qty FROM sales WHERE qty IS NOT NULL ORDER BY qty);
    PIVOT sales ON item USING sum(qty) GROUP BY shop ORDER BY shop;
    PIVOT sales ON item USING sum(qty) GROUP BY shop ORDER BY tea DESC NULLS FIRST, 1 LIMIT 3;
    PIVOT sales ON yr USING sum(qty) GROUP BY item ORDER BY ALL DESC;
    SELECT SHOP, s.Qty, qty + 1, -qty, 'x', 1 FROM sales s;
    SELECT s.*, qty AS again FROM sales AS s WHERE yr BETWEEN 0 AND 5;
    FROM sales SELECT item, WHERE shop IS NULL;
    SELECT COLUMNS('^(shop|qty)$') FROM sales;
    SELECT qty + 1 AS a, a * 2 AS b FROM sales WHERE b > 10;
    SELECT -qty AS qty FROM sales ORDER BY qty;
    SELECT -qty AS qty FROM sales ORDER BY qty + 0;
    SELECT item FROM sales ORDER BY price DESC;
    SELECT item FROM (FROM sales ORDER BY 4 DESC LIMIT 3);
    SELECT item FROM (FROM sales ORDER BY ALL LIMIT 3);
    SELECT item FROM sales GROUP BY item ORDER BY sum(qty) DESC;
    SELECT DISTINCT yr FROM sales ORDER BY yr DESC;
    FROM sales OFFSET 8;
    FROM sales LIMIT 0;
    FROM sales OFFSET 1 LIMIT 1 + 1;
    FROM sales LIMIT ALL;
    (FROM sales LIMIT 4) ORDER BY qty DESC;
    SELECT jan FROM wide UNION ALL SELECT mar FROM wide UNION ALL SELECT NULL ORDER BY 1;
    (SELECT id FROM wide LIMIT 1) UNION ALL (SELECT yr FROM sales ORDER BY yr LIMIT 1);
    VALUES (1, 'a'), (2.5, NULL);
    FROM VALUES (1, 'a'), (2, 'b') t(n) WHERE t.n > 1;
    SELECT 1 + 1 AS two;
""")

# Spellings that DuckDB lacks, each beside one that it has.
SAME_AS = {
    "SELECT * EXCEPT (id) FROM wide UNPIVOT (v FOR n IN (jan 'J'))": (
        "SELECT * EXCLUDE (id) FROM wide UNPIVOT (v FOR n IN (jan AS 'J'))"
    ),
    "PIVOT sales ON yr % 2 = 0 IN (true AS even)": "PIVOT sales ON (yr % 2 = 0) IN (true AS even)",
    "FROM sales PIVOT (sum(qty) FOR yr IN (ANY) GROUP BY shop)": (
        "PIVOT sales ON yr USING sum(qty) GROUP BY shop"
    ),
    "FROM sales PIVOT (sum(qty) FOR yr IN (ANY ORDER BY yr DESC))": (
        "PIVOT sales ON yr IN (10, 2, -1) USING sum(qty)"
    ),
    "FROM sales PIVOT (sum(qty) FOR yr IN (SELECT DISTINCT yr FROM sales ORDER BY yr))": (
        "PIVOT sales ON yr IN (-1, 2, 10) USING sum(qty)"
    ),
    "FROM sales PIVOT (sum(qty) FOR yr IN (2, 7) DEFAULT ON NULL (NULL))": (
        "FROM sales PIVOT (sum(qty) FOR yr IN (2, 7))"
    ),
    "FROM sales PIVOT (sum(qty) FOR yr IN (2, 7) DEFAULT ON NULL (0))": (
        "PIVOT sales ON yr IN (2, 7) USING coalesce(sum(qty), 0)"
    ),
    "FROM sales AS s PIVOT (sum(s.qty) FOR s.yr IN (2) GROUP BY s.shop)": (
        "PIVOT sales ON yr IN (2) USING sum(qty) GROUP BY shop"
    ),
    "FROM wide UNPIVOT (v FOR n IN (`jan` 1, `2020` AS 2))": (
        "FROM wide UNPIVOT (v FOR n IN (jan AS '1', 2020 AS '2'))"
    ),
}


@pytest.fixture(scope="module")
def connection():
    return connect(TABLES)


@pytest.mark.parametrize("query", SIMPLIFIED_PIVOTS + PIVOT_CLAUSES + NESTED)
def test_has_the_same_rows(connection, query):
    check(connection, TABLES, query)


@pytest.mark.parametrize("query", UNPIVOTS + ORDERED)
def test_has_the_same_rows_in_the_same_order(connection, query):
    check(connection, TABLES, query, ordered=True)


@pytest.mark.parametrize(("ours", "theirs"), SAME_AS.items())
def test_other_databases_spellings_mean_the_same(connection, ours, theirs):
    check(connection, TABLES, ours, theirs=theirs)
