//! Checks a spec against a schema in four parts: index, `on`, keys and measures.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;

use super::hints::bind_column;
use super::problems::{Problems, Refusal, repeats};
use super::titles::Title;
use super::{Columns, Named, Naming, PivotSpec, Plan, Rule, Sort, Totals, measures};
use crate::expr::{Binder, Bound};
use crate::keys::is_groupable;
use crate::types::{decoded_type, type_name};
use crate::{Limits, Result};

const UNLIMITED: Limits = Limits { columns: usize::MAX, bytes: None, rows: None, depth: 0 };

impl PivotSpec {
    /// Checks the spec against the input's schema. The error holds what [`Self::validate`] lists.
    pub fn bind(&self, input: &SchemaRef) -> Result<Plan> {
        self.bind_within(input, &UNLIMITED)
    }

    /// As [`Self::bind`], but refuses too many listed columns before it makes their names.
    pub fn bind_within(&self, input: &SchemaRef, limits: &Limits) -> Result<Plan> {
        Ok(self.check(input, limits)?)
    }

    /// Every problem of the first part that has one. Only a names function can make this fail.
    pub fn validate(&self, input: &SchemaRef) -> Result<Vec<String>> {
        match self.check(input, &UNLIMITED) {
            Ok(_) => Ok(Vec::new()),
            Err(Refusal::Invalid(messages)) => Ok(messages),
            Err(Refusal::Failed(error)) => Err(error),
        }
    }

    /// The result's schema, or `None` if the data decides it or the spec is not valid.
    pub fn schema(&self, input: &SchemaRef) -> Result<Option<SchemaRef>> {
        let plan = match self.check(input, &UNLIMITED) {
            Ok(plan) => plan,
            Err(Refusal::Invalid(_)) => return Ok(None),
            Err(Refusal::Failed(error)) => return Err(error),
        };
        let Columns::Listed(listing) = &plan.columns else { return Ok(None) };
        let headings = plan.with_extra_headings(listing.order.clone());
        plan.result_schema(&listing.keys, &headings).map(Some)
    }

    fn check(&self, input: &SchemaRef, limits: &Limits) -> Result<Plan, Refusal> {
        let binder = Binder::new(input);
        let spec = self.spelled_out(&binder, 0);
        let problems = &mut Problems::default();

        let index = bind_keys(&binder, "index", spec.index.as_deref().unwrap_or(&[]), problems);
        problems.finish()?;

        let on = spec.bind_on(&binder, &index, problems);
        problems.finish()?;

        // Keys must give names, and a name may hold a measure's. So the measures are listed
        // here, though their own problems wait for the last part.
        let measure_problems = &mut Problems::default();
        let written = measures::list(&spec, measure_problems);
        let mut naming = Naming::new(&spec, written.iter().map(|measure| measure.name.clone()));
        let columns = spec.bind_listing(&binder, &on, &mut naming, problems)?;
        let mut plan = Plan {
            input: input.clone(),
            on,
            columns,
            calls: Vec::new(),
            measures: Vec::new(),
            sort: Sort { rows: spec.sort.rows || spec.subtotals, ..spec.sort },
            // Without an index, the one row is its own total.
            totals: Totals { rows: spec.totals.rows && !index.is_empty(), ..spec.totals },
            subtotals: spec.subtotals,
            normalize: spec.normalize,
            index,
            naming,
        };
        let named_measures = if measure_problems.is_empty() { written.len() } else { 1 };
        plan.check_known_names(named_measures.min(written.len()), limits, problems)?;
        problems.finish()?;

        measures::bind(&spec, &binder, &written, &mut plan, measure_problems);
        measure_problems.finish()?;
        Ok(plan)
    }

    fn bind_on(&self, binder: &Binder, index: &[Bound], problems: &mut Problems) -> Vec<Bound> {
        let needs_on = self.listed().is_empty()
            || self.listed().iter().any(|listed| matches!(listed.rule, Rule::Key(_)));
        if self.on.is_empty() && needs_on {
            let or =
                if self.listed().is_empty() { "" } else { ", or put each predicate in pv.expr" };
            problems.add(format!(
                "on: no column is picked. Name the one whose values become columns{or}"
            ));
        }
        let on = bind_keys(binder, "on", &self.typed_on(binder), problems);
        for key in &on {
            let (name, data_type) = (key.field.name(), key.field.data_type());
            if is_groupable(data_type) && decoded_type(data_type).is_nested() {
                problems.add(format!(
                    "on: \"{name}\" is of the nested type {}, whose values cannot name columns. \
                     Pivot on a plain column",
                    type_name(data_type)
                ));
            }
            let is_same = |other: &Bound| match key.as_column() {
                Some(position) => other.as_column() == Some(position),
                None => other == key,
            };
            if index.iter().any(is_same) {
                problems.add(format!(
                    "on: \"{name}\" is also in the index. Remove it from one of the two"
                ));
            }
        }
        on
    }
}

impl Plan {
    /// Checks the names that do not depend on the data, for the first `measures` measures.
    fn check_known_names(
        &self,
        measures: usize,
        limits: &Limits,
        problems: &mut Problems,
    ) -> Result<()> {
        let (keys, own) = match &self.columns {
            Columns::Listed(listing) => (listing.keys.as_slice(), listing.order.clone()),
            Columns::Discovered | Columns::Top { .. } => ([].as_slice(), Vec::new()),
        };
        let headings = self.with_extra_headings(own);
        limits.check_columns(headings.len().saturating_mul(measures))?;
        let titles = Title::of_headings(&self.naming, keys, &headings)?;
        let measures = &self.naming.measures[..measures];
        self.naming.generate(&self.leading_names(), measures, &titles, problems).map(drop)
    }
}

/// Binds the columns of one axis, each under the name that it has in the result.
fn bind_keys(binder: &Binder, option: &str, keys: &[Named], problems: &mut Problems) -> Vec<Bound> {
    for name in repeats(keys.iter().map(|key| key.name.as_str())) {
        problems.add(format!("{option}: \"{name}\" is given twice. Give it once"));
    }
    let bind = |key: &Named| {
        let mut bound = problems.keep(option, bind_column(binder, &key.expr))?;
        if !is_groupable(bound.field.data_type()) {
            problems.add(format!(
                "{option}: rows cannot be grouped by \"{}\", of type {}. Leave it out or cast it",
                key.name,
                type_name(bound.field.data_type())
            ));
        }
        if *bound.field.name() != key.name {
            bound.field = Arc::new(bound.field.as_ref().clone().with_name(&key.name));
        }
        Some(bound)
    };
    keys.iter().filter_map(bind).collect()
}
