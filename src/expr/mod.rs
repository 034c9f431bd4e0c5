//! Expressions: as written, bound to a schema, and evaluated by Arrow's kernels.

use arrow::array::{ArrayRef, RecordBatch};
use arrow::datatypes::{FieldRef, Schema};

use crate::Result;
use crate::aggregate::Function;
use crate::table::ColumnFinder;

/// An expression as written. It displays as SQL that parses back to it.
#[derive(Clone, Debug, PartialEq)]
pub enum Expr {
    /// A column by its exact name, as the keyword API gives it.
    Column(String),
    Aggregate(Box<Aggregate<Expr>>),
}

/// One aggregate call, over written ([`Expr`]) or bound ([`Bound`]) expressions.
#[derive(Clone, Debug, PartialEq)]
pub struct Aggregate<E> {
    pub function: Function,
    pub arguments: Vec<E>,
    pub distinct: bool,
    /// Boolean. Only rows where it is true count.
    pub filter: Option<E>,
}

impl Aggregate<Expr> {
    /// The call that a keyword name such as `sum` or `n_unique` stands for, on `value`.
    pub fn named(_name: &str, _value: Option<Expr>) -> Result<Self> {
        todo!()
    }
}

/// Binds expressions to the columns of one schema.
pub struct Binder<'a> {
    schema: &'a Schema,
    finder: ColumnFinder<'a>,
}

impl<'a> Binder<'a> {
    pub fn new(schema: &'a Schema) -> Self {
        Self { schema, finder: ColumnFinder::new(schema) }
    }

    /// Binds an expression without aggregates.
    pub fn bind(&self, expr: &Expr) -> Result<Bound> {
        let Expr::Column(name) = expr else { todo!() };
        let position = self.finder.find(name)?;
        Ok(Bound { field: self.schema.fields()[position].clone(), position })
    }

    /// Binds an expression that must be boolean; it evaluates to a plain `BooleanArray`.
    pub fn bind_predicate(&self, _expr: &Expr) -> Result<Bound> {
        todo!()
    }

    /// Binds an expression over aggregate calls. The calls are checked and added to `calls`,
    /// unless already there. Column `i` of the batch that the result evaluates is `calls[i]`.
    pub fn bind_measure(&self, _expr: &Expr, _calls: &mut Vec<Aggregate<Bound>>) -> Result<Bound> {
        todo!()
    }
}

/// An expression with its columns found and its types checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    /// For a plain column, the input's own field with its metadata.
    pub field: FieldRef,
    position: usize,
}

impl Bound {
    /// One value for each row, of exactly the field's type.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        Ok(batch.column(self.position).clone())
    }

    /// The position of the column, if the expression is nothing else.
    pub fn as_column(&self) -> Option<usize> {
        Some(self.position)
    }

    /// The positions of the columns that it reads.
    pub fn columns(&self) -> Vec<usize> {
        vec![self.position]
    }
}
