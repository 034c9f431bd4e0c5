//! Divides cells by their totals.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Float64Array};
use arrow::datatypes::{DataType, Float64Type};

use super::order::RowRef;
use super::reader::{Cells, Reader, Spots};
use super::view::View;
use crate::Result;
use crate::arrays::cast;
use crate::expr::Bound;
use crate::spec::Normalize;

/// The totals that one measure's cells are divided by.
pub enum Shares<'a> {
    All(Float64Array),
    /// One for each column.
    Column(Float64Array),
    /// Read from this column, for the rows at hand.
    Row(Spots, &'a Bound),
}

impl<'a> Shares<'a> {
    /// For the cells of `columns`. `None` unless the plan normalizes.
    pub fn new(
        view: &View,
        reader: &Reader,
        columns: &Spots,
        expr: &'a Bound,
    ) -> Result<Option<Self>> {
        let grand = |columns: &Spots| totals(reader, expr, &[view.grand_row()], columns);
        Ok(match view.pivot.plan().normalize {
            None => None,
            Some(Normalize::All) => Some(Self::All(grand(&Spots::new([view.total]))?)),
            Some(Normalize::Columns) => Some(Self::Column(grand(columns)?)),
            Some(Normalize::Index) => Some(Self::Row(Spots::new([view.total]), expr)),
        })
    }

    /// `places` has the position in `rows`, and the column, of each of `values`.
    pub fn divide(
        &self,
        values: &ArrayRef,
        reader: &Reader,
        rows: &[RowRef],
        places: impl Iterator<Item = (usize, usize)>,
    ) -> Result<ArrayRef> {
        let totals = match self {
            Self::All(totals) | Self::Column(totals) => totals.clone(),
            Self::Row(total, expr) => totals(reader, expr, rows, total)?,
        };
        let share = |(value, (row, column)): (Option<f64>, _)| {
            let at = match self {
                Self::All(_) => 0,
                Self::Column(_) => column,
                Self::Row(..) => row,
            };
            let total = totals.value(at);
            value.filter(|_| totals.is_valid(at) && total != 0.0).map(|value| value / total)
        };
        Ok(Arc::new(floats(values)?.iter().zip(places).map(share).collect::<Float64Array>()))
    }
}

fn totals(reader: &Reader, expr: &Bound, rows: &[RowRef], columns: &Spots) -> Result<Float64Array> {
    floats(&reader.evaluate(expr, &mut Cells::new(reader.locate(rows, columns)))?)
}

fn floats(array: &ArrayRef) -> Result<Float64Array> {
    let is_duration = matches!(array.data_type(), DataType::Duration(_));
    let array = if is_duration { cast(array, &DataType::Int64)? } else { array.clone() };
    Ok(cast(&array, &DataType::Float64)?.as_primitive::<Float64Type>().clone())
}
