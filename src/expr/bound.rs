//! Expressions that are ready to run.

use std::fmt;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int32Array, RecordBatch, new_empty_array};
use arrow::datatypes::{DataType, Field, FieldRef};

use super::operand::Operand;
use super::rows::Rows;
use super::{Operator, functions};
use crate::Result;
use crate::label::show;
use crate::types::{decode, decoded_type};
use crate::value::Value;

/// An expression with its columns found and its types checked.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    node: Node,
    /// For a plain column, the input's own field with its metadata. Anything computed has a plain
    /// layout and, for error messages, the name of the first column that it reads.
    pub field: FieldRef,
}

#[derive(Clone, Debug, PartialEq)]
enum Node {
    Column(usize),
    /// One value as it was written, which may yet take the type of what it meets.
    Literal(ArrayRef),
    /// One value that was computed when binding.
    Constant(ArrayRef),
    Step(Arc<Step>),
}

/// Computes a step from its arguments, which it evaluates on the rows that it chooses.
pub(super) type Kernel = dyn Fn(&[Bound], &Rows) -> Result<Operand> + Send + Sync;

struct Step {
    operator: Operator,
    arguments: Vec<Bound>,
    kernel: Box<Kernel>,
    reads: Reads,
    may_fail: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Reads {
    Nothing,
    Column(usize),
    Several,
}

impl Bound {
    /// The column at `position` of the batches that it will evaluate.
    pub fn column(position: usize, field: FieldRef) -> Self {
        Self { field, node: Node::Column(position) }
    }

    /// One value for each row, of exactly the field's type.
    pub fn evaluate(&self, batch: &RecordBatch) -> Result<ArrayRef> {
        match self.node {
            Node::Column(position) => Ok(batch.column(position).clone()),
            _ => self.run(&Rows::of(batch))?.into_array(batch.num_rows()),
        }
    }

    /// The position of the column, if the expression is nothing else.
    pub fn as_column(&self) -> Option<usize> {
        match self.node {
            Node::Column(position) => Some(position),
            _ => None,
        }
    }

    /// An array of its one value, if it reads no column and can be computed.
    pub fn as_constant(&self) -> Option<&ArrayRef> {
        match &self.node {
            Node::Literal(value) | Node::Constant(value) => Some(value),
            _ => None,
        }
    }

    /// The positions of the columns that it reads, in ascending order.
    pub fn columns(&self) -> Vec<usize> {
        let (mut positions, mut pending) = (Vec::new(), vec![self]);
        while let Some(next) = pending.pop() {
            positions.extend(next.as_column());
            if let Node::Step(step) = &next.node {
                pending.extend(&step.arguments);
            }
        }
        positions.sort_unstable();
        positions.dedup();
        positions
    }

    /// The expression as a test: it must be boolean, and then evaluates to a plain `BooleanArray`.
    pub fn into_predicate(self) -> Result<Self> {
        functions::predicate(self)
    }

    /// SQL's CAST, or with `or_null` its TRY_CAST.
    pub fn cast(self, to: &DataType, or_null: bool) -> Result<Self> {
        functions::bind(&Operator::Cast { to: to.clone(), or_null }, vec![self])
    }

    /// A small integer is an INTEGER, as in DuckDB.
    pub(super) fn literal(value: &Value) -> Result<Self> {
        let array = match value {
            Value::Integer(value) if let Ok(value) = i32::try_from(*value) => {
                Arc::new(Int32Array::from(vec![value]))
            }
            _ => value.to_array()?,
        };
        Ok(Self { node: Node::Literal(array.clone()), ..Self::constant(array) })
    }

    pub(super) fn constant(value: ArrayRef) -> Self {
        let field = Field::new(show(&value, 0), value.data_type().clone(), true);
        Self { field: field.into(), node: Node::Constant(value) }
    }

    /// A step over constants becomes a constant. If it fails it stays, as no row may reach it.
    pub(super) fn step(
        operator: Operator,
        arguments: Vec<Self>,
        data_type: DataType,
        may_fail: bool,
        kernel: Box<Kernel>,
    ) -> Self {
        if arguments.iter().all(|argument| argument.as_constant().is_some())
            && let Ok(value) = kernel(&arguments, &Rows::one())
        {
            return Self::constant(value.array);
        }
        let named = arguments.iter().find(|argument| argument.reads_columns());
        let name = named.or(arguments.first()).map_or("", |argument| argument.field.name());
        let field = Field::new(name, data_type, true).into();
        let reads = arguments.iter().map(Self::reads).fold(Reads::Nothing, Reads::and);
        let may_fail = may_fail || arguments.iter().any(Self::may_fail);
        let step = Step { operator, arguments, kernel, reads, may_fail };
        Self { field, node: Node::Step(Arc::new(step)) }
    }

    /// The type that [`Self::run`] gives.
    pub(super) fn data_type(&self) -> &DataType {
        decoded_type(self.field.data_type())
    }

    pub(super) fn is_literal(&self) -> bool {
        matches!(self.node, Node::Literal(_))
    }

    /// Its one value, if it is constant.
    pub(super) fn value(&self) -> Option<Value> {
        Value::from_array(self.as_constant()?, 0).ok()
    }

    pub(super) fn reads_columns(&self) -> bool {
        self.reads() != Reads::Nothing
    }

    /// Whether a row's values can make it fail, so that it must not see rows that are not its own.
    pub(super) fn may_fail(&self) -> bool {
        matches!(&self.node, Node::Step(step) if step.may_fail)
    }

    /// Its values on `rows`, in a plain layout.
    #[recursive::recursive]
    pub(super) fn run(&self, rows: &Rows) -> Result<Operand> {
        match &self.node {
            Node::Column(position) => Ok(Operand::column(decode(&rows.column(*position)?)?)),
            Node::Literal(value) | Node::Constant(value) => Ok(Operand::scalar(value.clone())),
            Node::Step(_) if rows.is_empty() => {
                Ok(Operand::column(new_empty_array(self.data_type())))
            }
            Node::Step(step) => {
                let compute = |rows: &Rows| (step.kernel)(&step.arguments, rows);
                match step.reads {
                    Reads::Column(position) => rows.by_entry(position, &compute),
                    _ => compute(rows),
                }
            }
        }
    }

    fn reads(&self) -> Reads {
        match &self.node {
            Node::Column(position) => Reads::Column(*position),
            Node::Step(step) => step.reads,
            _ => Reads::Nothing,
        }
    }
}

impl Reads {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nothing, reads) | (reads, Self::Nothing) => reads,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

/// The operator and the arguments decide the kernel.
impl PartialEq for Step {
    #[recursive::recursive]
    fn eq(&self, other: &Self) -> bool {
        self.operator == other.operator && self.arguments == other.arguments
    }
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple(self.operator.symbol()).field(&self.arguments).finish()
    }
}
