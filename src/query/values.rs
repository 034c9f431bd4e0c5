//! Constants, and VALUES: a table of them.

use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{Field, Schema};

use super::union::common_field;
use crate::Result;
use crate::arrays::join;
use crate::expr::{Binder, Expr, Place};
use crate::table::{Source, batch};
use crate::types::cast_exactly;

/// The value of an expression that names no column, as an array of one.
pub(super) fn constant(expr: &Expr) -> Result<ArrayRef> {
    if expr.column_names().next().is_some() {
        return Err(expr.place().error(format!("a constant is needed here, not {expr}")));
    }
    let schema = Arc::new(Schema::empty());
    Binder::new(&schema).bind(expr)?.evaluate(&batch(schema.clone(), Vec::new(), 1)?)
}

pub(super) fn values(rows: &[Vec<Expr>], place: &Place) -> Result<Source> {
    let width = rows.first().map_or(0, Vec::len);
    let (mut fields, mut columns) = (Vec::new(), Vec::new());
    for at in 0..width {
        let name = format!("col{at}");
        let cells = rows.iter().filter_map(|row| row.get(at)).map(constant);
        let cells = cells.collect::<Result<Vec<_>>>()?;
        let mut field = Field::new(&name, cells[0].data_type().clone(), true);
        for cell in &cells {
            field = common_field(field, &Field::new(&name, cell.data_type().clone(), true), place)?;
        }
        let cells = cells.iter().map(|cell| cast_exactly(cell, field.data_type(), &name));
        columns.push(join(cells.collect::<Result<_>>()?)?);
        fields.push(field);
    }
    Ok(Source::Table(batch(Schema::new(fields).into(), columns, rows.len())?.into()))
}
