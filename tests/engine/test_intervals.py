"""Input that goes through many keys in order, again and again, gives what pandas does."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import pivotry as pv
from engine.texts import chunked

ROWS, KEYS = 300_000, 90_000


def blocks(rng, sizes):
    return np.concatenate([np.sort(rng.integers(KEYS, size=size)) for size in sizes])


ORDERS = {
    "ascending": lambda rng: blocks(rng, [ROWS // 4] * 4),
    "descending": lambda rng: KEYS - blocks(rng, [ROWS // 4] * 4),
    "tiny blocks among long ones": lambda rng: blocks(rng, [ROWS // 3, 1, 2, 50] * 3),
    "nearly sorted": lambda rng: np.arange(ROWS) // 3 + rng.integers(20, size=ROWS),
    "a shuffled stretch": lambda rng: np.insert(
        blocks(rng, [ROWS // 3] * 3), ROWS // 2, rng.integers(-99, KEYS + 99, size=3000)
    ),
}


def texts(k, prefix):
    """A few end within the prefix, or do not have it."""
    digits = pc.utf8_lpad(pa.array(k).cast(pa.string()), 6, "0")
    whole = pc.binary_join_element_wise(prefix, digits, "")
    odd = pa.array([prefix[:at] for at in range(20)] + ["other", "other" * 9]).take(k // 997 % 22)
    return pc.if_else(k % 997 == 0, odd, whole)


FORMS = {
    "signed": lambda k: pa.array(k - KEYS // 2),
    "extreme": lambda k: pa.array(np.where(k % 5000, k + 1, k % 2000 // 1000 - 1) * 10**14 - 1),
    "floats": lambda k: pa.array((k - KEYS // 2) / 4),
    "dates with nulls": lambda k: pa.array(k.astype("int32"), pa.date32(), mask=k % 500 == 0),
    "short texts": lambda k: texts(k, "id"),
    "texts of 15 bytes": lambda k: texts(k, "customer ").cast(pa.large_string()),
    "texts of 16 bytes": lambda k: texts(k, "customers ").cast(pa.string_view()),
    "long texts with nulls": lambda k: pc.if_else(k % 500 == 0, None, texts(k, "a/b/c/" * 5)),
}


@pytest.mark.parametrize(
    ("order", "form"),
    [*(("ascending", form) for form in FORMS), *((order, "short texts") for order in ORDERS)],
)
def test_cells_have_their_rows_and_keys_are_in_first_seen_order(order, form):
    rng = np.random.default_rng(0)
    keys = FORMS[form](ORDERS[order](rng))
    on, rows = rng.integers(3, size=len(keys)), np.arange(len(keys))
    table = pa.table({"k": chunked(keys, rng), "c": on, "row": rows})
    aggs = ["first", "last", "sum"]
    wide = pv.pivot(table, "c", values="row", agg=aggs, names="{label} {agg}", fill=-1)

    encoded = keys.dictionary_encode("encode")
    assert wide["k"].combine_chunks() == encoded.dictionary
    cells = table.select(["row"]).to_pandas().groupby([encoded.indices.to_numpy(), on])["row"]
    for agg in aggs:
        expected = cells.agg(agg).unstack(fill_value=-1)
        for label in range(3):
            assert np.array_equal(wide[f"{label} {agg}"], expected[label])
