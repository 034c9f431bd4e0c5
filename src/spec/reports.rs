//! Refuses the reports that have no meaning.

use super::problems::Problems;
use super::{Measure, PivotSpec, Plan};
use crate::aggregate::Function;
use crate::types::{decoded_type, type_name};
use crate::{Error, Result};

pub fn check(spec: &PivotSpec, plan: &Plan, problems: &mut Problems) {
    let roll_ups = [
        ("totals", spec.totals.rows || spec.totals.columns),
        ("subtotals", spec.subtotals),
        ("pv.top", spec.top.is_some()),
    ];
    for (option, _) in roll_ups.iter().filter(|(_, is_set)| *is_set) {
        for call in plan.calls.iter().filter(|call| !call.function.rolls_up()) {
            let reason = match call.function {
                Function::Single => "without an aggregate",
                Function::List => "of list",
                _ => "of string_agg",
            };
            problems.add(format!(
                "{option}: cells {reason} cannot be combined. Choose an aggregate such as \
                 agg=\"sum\""
            ));
        }
    }
    if spec.normalize.is_some() {
        for measure in plan.measures.iter().filter(|measure| !is_additive(plan, measure)) {
            problems.add(format!(
                "normalize: \"{}\" is neither a sum of numbers nor a count of rows, so a cell is \
                 no share of its total. Use agg=\"sum\" or \"len\"",
                measure.name
            ));
        }
    }
}

fn is_additive(plan: &Plan, measure: &Measure) -> bool {
    let call = measure.expr.as_column().and_then(|position| plan.calls.get(position));
    measure.expr.field.data_type().is_numeric()
        && call.is_some_and(|call| {
            !call.distinct
                && matches!(call.function, Function::Sum | Function::Len | Function::Count)
        })
}

impl Plan {
    /// Refuses a plan whose result is no sparse matrix.
    pub fn check_sparse(&self) -> Result<()> {
        let refuse = |reason: String| Err(Error::Spec(format!("output=\"sparse\" {reason}")));
        let [measure] = self.measures.as_slice() else {
            let names: Vec<_> = self.measures.iter().take(3).map(|m| m.name.as_str()).collect();
            return refuse(format!(
                "holds one measure, not {} (such as {names:?}). Choose one with values= and agg=",
                self.measures.len()
            ));
        };
        let cells = self.unfilled_field(&measure.expr);
        let data_type = decoded_type(cells.data_type());
        if !data_type.is_integer() && !data_type.is_floating() {
            return refuse(format!(
                "holds integers or floats, but \"{}\" is of type {}. Cast the values, or \
                 count rows with agg=\"len\"",
                measure.name,
                type_name(data_type)
            ));
        }
        if measure.fill.is_some() {
            return refuse("stores no empty cells, so it cannot fill them. Leave out fill".into());
        }
        if self.totals.rows || self.totals.columns || self.subtotals {
            return refuse("has no totals. Leave out totals and subtotals".into());
        }
        Ok(())
    }
}
