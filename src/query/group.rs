//! GROUP BY and DISTINCT, which are pivots without ON.

use arrow::datatypes::SchemaRef;

use crate::expr::{Aggregate, Bound, Place};
use crate::keys::is_groupable;
use crate::pivot::{CellColumn, Pivot};
use crate::spec::{Columns, Heading, Measure, Naming, Plan, Sort, Totals};
use crate::table::Source;
use crate::types::type_name;
use crate::{Limits, Result};

/// A plan with a row for each of `index` in first-seen order, and as yet no cells.
pub(super) fn plan(input: SchemaRef, index: Vec<Bound>) -> Plan {
    Plan {
        input,
        index,
        on: Vec::new(),
        columns: Columns::Discovered,
        calls: Vec::new(),
        measures: Vec::new(),
        sort: Sort { rows: false, columns: false },
        totals: Totals::default(),
        subtotals: false,
        normalize: None,
        naming: Naming::default(),
    }
}

/// A row for each group: its `keys`, then its `calls`.
pub(super) fn group(
    input: Source,
    keys: Vec<Bound>,
    calls: Vec<Aggregate<Bound>>,
    limits: Limits,
) -> Result<Source> {
    let measure = |(at, call): (usize, &Aggregate<Bound>)| {
        let arguments: Vec<_> = call.arguments.iter().map(|part| part.field.clone()).collect();
        let field = call.function.result_field(&arguments)?;
        Some(Measure {
            name: field.name().clone(),
            expr: Bound::column(at, field.into()),
            fill: None,
        })
    };
    let measures: Vec<_> = calls.iter().enumerate().filter_map(measure).collect();
    let heading = Some(Heading::Key(0));
    let columns: Vec<_> = (measures.iter().enumerate())
        .map(|(at, measure)| CellColumn { name: measure.name.clone(), measure: at, heading })
        .collect();
    let plan = Plan { calls, measures, ..plan(input.schema().clone(), keys) };
    let limits = Limits { columns: usize::MAX, rows: None, ..limits };
    Pivot::of(plan, input, limits)?.arrange(&columns).map(Source::Table)
}

/// Refuses a key of a type that cannot be grouped or sorted.
pub(super) fn check_keys<'a>(
    keys: impl IntoIterator<Item = &'a Bound>,
    place: &Place,
) -> Result<()> {
    match keys.into_iter().find(|key| !is_groupable(key.field.data_type())) {
        Some(key) => Err(place.error(format!(
            "the column \"{}\" ({}) cannot be grouped or sorted. Leave it out, or cast it",
            key.field.name(),
            type_name(key.field.data_type())
        ))),
        None => Ok(()),
    }
}
