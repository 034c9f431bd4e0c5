"""The demo's results on real flights and weather, against DuckDB's."""

import duckdb
import pyarrow as pa
import pytest

import demo
from conftest import assert_same, to_arrow


@pytest.fixture(scope="module")
def flights():
    return to_arrow(demo.load_flights())


@pytest.fixture(scope="module")
def weather():
    return to_arrow(demo.load_weather())


def test_mean_delays_are_duckdbs(kind, flights):
    assert flights.num_rows == 336_776
    months = ", ".join(map(str, range(1, 13)))
    query = f"PIVOT flights ON month IN ({months}) USING avg(arr_delay) GROUP BY carrier ORDER BY 1"
    delays = demo.delays_by_month(kind(flights))
    assert isinstance(delays, kind.type)
    assert_same(delays, duckdb.sql(query))


def test_unpivoted_weather_is_duckdbs(kind, weather):
    query = (
        f"FROM weather UNPIVOT INCLUDE NULLS (value FOR reading IN ({', '.join(demo.READINGS)}))"
    )
    expected = pa.table(duckdb.sql(query))
    readings = to_arrow(demo.one_reading_a_row(kind(weather))).cast(expected.schema)
    order = [(name, "ascending") for name in ["origin", "time_hour", "reading"]]
    assert readings.sort_by(order).equals(expected.sort_by(order))


def test_weather_pivots_back_to_itself(kind, weather):
    data = kind(weather)
    assert demo.one_hour_a_row(demo.one_reading_a_row(data)).equals(data)


def test_the_demo_prints_its_tables_and_times(capsys):
    demo.main()
    printed = capsys.readouterr().out
    for text in "336,776 flights", "they equal the input", "pivot it back":
        assert text in printed
