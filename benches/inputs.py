"""Seeded inputs. `rows` scales one; its groups grow with it unless the shape fixes them."""

from __future__ import annotations

import numpy as np
import pyarrow as pa


def labels(prefix: str, count: int) -> pa.Array:
    return pa.array([f"{prefix}{i}" for i in range(count)])


def draw(rng: np.random.Generator, pool: pa.Array, rows: int) -> pa.Array:
    return pool.take(rng.integers(0, len(pool), rows))


def sales(rng: np.random.Generator, rows: int, stores: int = 5000) -> pa.Table:
    return pa.table(
        {
            "country": draw(rng, labels("country_", 200), rows),
            "store": rng.integers(0, stores, rows) * 7919 + 13,
            "month": draw(rng, labels("m", 12), rows),
            "year": rng.integers(2005, 2025, rows),
            "amount": rng.random(rows) * 1000,
        }
    )


def sensors(rng: np.random.Generator, rows: int, shuffle: bool = False) -> pa.Table:
    fields = 20
    at = rng.permutation(rows) if shuffle else np.arange(rows)
    time = (1_700_000_000 + at // fields) * 1_000_000_000
    return pa.table(
        {
            "time": pa.array(time, pa.timestamp("ns")),
            "field": labels("sensor_", fields).take(at % fields),
            "value": rng.random(rows),
        }
    )


def panel(rng: np.random.Generator, rows: int, melted: bool = False) -> pa.Table:
    """Day by day and then field by field; or, as an unpivot leaves it, the other way round."""
    shops, fields, at = 400, 10, np.arange(rows)
    days = -(-rows // (shops * fields))
    outer, inner = np.divmod(at // shops, days if melted else fields)
    day, field = (inner, outer) if melted else (outer, inner)
    return pa.table(
        {
            "day": pa.array(day.astype("int32"), pa.date32()),
            "shop": labels("shop_", shops).take(at % shops),
            "field": labels("field_", fields).take(field),
            "value": rng.random(rows),
        }
    )


def events(rng: np.random.Generator, rows: int) -> pa.Table:
    users = rng.integers(0, 2**62, max(rows // 10, 1))
    return pa.table(
        {
            "user": users[rng.integers(0, len(users), rows)],
            "event": draw(rng, labels("event_", 16), rows),
            "count": rng.integers(0, 100, rows),
        }
    )


def sessions(rng: np.random.Generator, rows: int) -> pa.Table:
    ids = pa.array([rng.bytes(16).hex() for _ in range(max(rows // 20, 1))])
    return pa.table(
        {
            "session": draw(rng, ids, rows),
            "page": draw(rng, labels("page_", 10), rows),
            "seconds": pa.array(rng.random(rows), mask=rng.random(rows) < 0.05),
        }
    )


def prices(rng: np.random.Generator, rows: int) -> pa.Table:
    tickers = 2000
    at = np.arange(rows // 2)
    return pa.table(
        {
            "day": pa.array((at // tickers).astype("int32"), pa.date32()),
            "ticker": labels("T", tickers).take(at % tickers),
            "close": rng.random(len(at)),
        }
    )


def orders(rng: np.random.Generator, rows: int) -> pa.Table:
    return pa.table(
        {
            "region": draw(rng, labels("region_", 50), rows),
            "week": rng.integers(0, 520, rows).astype("int32"),
            "product": (rng.zipf(1.3, rows) % 100).astype("int64"),
            "amount": rng.random(rows),
        }
    )


def grid(rng: np.random.Generator, cells: int, width: int) -> pa.Table:
    rows = max(cells // width, 1)
    return pa.table({"id": np.arange(rows)} | {f"c{i}": rng.random(rows) for i in range(width)})


def survey(rng: np.random.Generator, cells: int) -> pa.Table:
    rows, types = max(cells // 12, 1), ("int32", "int16", "float32", "float64")
    answers = {
        f"q{i}": pa.array(
            (rng.random(rows) * 100).astype(types[i % 4]), mask=rng.random(rows) < 0.3
        )
        for i in range(12)
    }
    return pa.table(
        {"id": np.arange(rows), "city": draw(rng, labels("city_", 500), rows)} | answers
    )


def tags(rng: np.random.Generator, cells: int) -> pa.Table:
    rows, words = max(cells // 10, 1), labels("a free text answer number ", 1000)
    return pa.table({"id": np.arange(rows)} | {f"t{i}": draw(rng, words, rows) for i in range(10)})


def visits(rng: np.random.Generator, rows: int) -> pa.Table:
    return sales(rng, rows).append_column("customer", pa.array(rng.integers(0, 100_000, rows)))


def attributes(rng: np.random.Generator, rows: int) -> pa.Table:
    at = rng.permutation(rows)
    return pa.table(
        {
            "item": at // 10,
            "attribute": labels("attribute_", 10).take(at % 10),
            "text": draw(rng, labels("a free text answer number ", 1000), rows),
        }
    )


def ledger(rng: np.random.Generator, rows: int) -> pa.Table:
    table = sales(rng, rows)
    return table.drop_columns("amount").append_column(
        "amount", table["amount"].cast(pa.decimal128(12, 2), safe=False)
    )


def quarters(rng: np.random.Generator, cells: int) -> pa.Table:
    rows = max(cells // 8, 1)
    amounts = {f"amount{i}": rng.random(rows) for i in range(4)}
    quantities = {f"qty{i}": rng.integers(0, 100, rows) for i in range(4)}
    return pa.table({"id": np.arange(rows)} | amounts | quantities)


def ratings(rng: np.random.Generator, rows: int) -> pa.Table:
    return pa.table(
        {
            "user": rng.integers(0, max(rows // 10, 1), rows) * 7919 + 13,
            "item": rng.integers(0, 50_000, rows) * 104_729 + 7,
            "rating": rng.random(rows),
        }
    )


def points(rng: np.random.Generator, rows: int, series: int) -> pa.Table:
    """As InfluxDB returns them: host by host, field by field, in time order."""
    fields = 4
    times = max(rows // (series * fields), 1)
    at = np.arange(series * fields * times)
    return pa.table(
        {
            "_time": pa.array((1_700_000_000 + at % times) * 10**9, pa.timestamp("ns", "UTC")),
            "_value": rng.random(len(at)),
            "_field": labels("usage_", fields).take(at // times % fields),
            "host": labels("host_", series).take(at // (times * fields)),
        }
    )
