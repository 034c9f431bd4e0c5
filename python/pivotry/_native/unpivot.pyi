from pivotry._native.frames import Data, HasSchema
from pivotry._unpivot.layout import Layout

def unpivot(
    source: Data,
    layout: Layout,
    *,
    types: HasSchema | None,
    drop_nulls: str | None,
    by_row: bool,
    collect: bool,
    lazy: bool,
) -> Data: ...
