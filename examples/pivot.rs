//! Pivots a table from Rust, with no Python: `cargo run --example pivot`.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use pivotry::label::labels;
use pivotry::spec::{Agg, Named, PivotSpec};
use pivotry::table::Source;
use pivotry::{Limits, Result};

fn main() -> Result<()> {
    let sales = RecordBatch::try_from_iter([
        ("shop", Arc::new(StringArray::from(vec!["north", "north", "south", "north"])) as ArrayRef),
        ("year", Arc::new(Int64Array::from(vec![2024, 2025, 2025, 2025]))),
        ("sold", Arc::new(Int64Array::from(vec![3, 4, 5, 6]))),
    ])?;
    let spec = PivotSpec {
        on: vec![Named::column("year")],
        index: Some(vec![Named::column("shop")]),
        agg: Agg::Functions(vec!["sum".into()]),
        ..PivotSpec::default()
    };
    let wide = pivotry::pivot::pivot(Source::Table(sales.into()), &spec, Limits::default())?;
    for batch in &wide.batches {
        for (field, column) in wide.schema.fields().iter().zip(batch.columns()) {
            println!("{}: {}", field.name(), labels(column)?.join(", "));
        }
    }
    Ok(())
}
