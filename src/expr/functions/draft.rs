//! A call on its way to being bound, and the errors that any call can give.

use arrow::array::{ArrayRef, new_null_array};
use arrow::datatypes::DataType;
use arrow::error::ArrowError;

use super::coerce::widen;
use crate::expr::operand::Operand;
use crate::expr::rows::Rows;
use crate::expr::{Bound, Operator};
use crate::label::show;
use crate::types::type_name;
use crate::value::Value;
use crate::{Error, Result};

pub(super) struct Draft {
    pub operator: Operator,
    pub arguments: Vec<Bound>,
    may_fail: bool,
}

impl Draft {
    pub fn new(operator: Operator, arguments: Vec<Bound>) -> Self {
        Self { operator, arguments, may_fail: true }
    }

    pub fn name(&self) -> &str {
        self.operator.symbol()
    }

    pub fn data_type(&self, argument: usize) -> &DataType {
        self.arguments[argument].data_type()
    }

    /// Gives an argument a type that holds its values.
    pub fn widen(&mut self, argument: usize, to: &DataType) {
        self.arguments[argument] = widen(self.arguments[argument].clone(), to);
    }

    /// An argument that must be text and the same for all rows. `None` if it is absent.
    pub fn constant_text(&self, argument: usize, what: &str) -> Result<Option<String>> {
        match self.arguments.get(argument).map(Bound::value) {
            None => Ok(None),
            Some(Some(Value::Text(text))) => Ok(Some(text)),
            _ => Err(self.mismatch(&format!("its {what} as text in single quotes"))),
        }
    }

    /// As [`Self::constant_text`], for an integer.
    pub fn constant_integer(&self, argument: usize, what: &str) -> Result<Option<i128>> {
        match self.arguments.get(argument).map(Bound::value) {
            None => Ok(None),
            Some(Some(Value::Integer(integer))) => Ok(Some(integer)),
            _ => Err(self.mismatch(&format!("its {what} as a constant integer"))),
        }
    }

    /// The result of a call that has an untyped NULL among its arguments, if it has one.
    pub fn null_result(&self, data_type: &DataType) -> Option<Bound> {
        let is_null = |argument: &Bound| argument.data_type().is_null();
        self.arguments.iter().any(is_null).then(|| Bound::constant(new_null_array(data_type, 1)))
    }

    pub fn mismatch(&self, wanted: &str) -> Error {
        let (name, given) = (self.name(), describe(&self.arguments));
        Error::Spec(format!("{name} takes {wanted}, but is given {given}. A CAST may help"))
    }

    /// Promises that no row makes the kernel fail, so that it may run on more rows than need it.
    pub fn infallible(self) -> Self {
        Self { may_fail: false, ..self }
    }

    /// Finishes with a kernel that evaluates the arguments itself.
    pub fn lazy(
        self,
        data_type: DataType,
        kernel: impl Fn(&[Bound], &Rows) -> Result<Operand> + Send + Sync + 'static,
    ) -> Bound {
        Bound::step(self.operator, self.arguments, data_type, self.may_fail, Box::new(kernel))
    }

    /// Finishes with a kernel over the arguments' values. If it gives an error of Arrow's, the
    /// values of the first row that fails are added to it.
    pub fn eager(
        self,
        data_type: DataType,
        kernel: impl Fn(&[Operand]) -> Result<ArrayRef> + Send + Sync + 'static,
    ) -> Bound {
        let (operator, result) = (self.operator.clone(), data_type.clone());
        self.lazy(data_type, move |arguments, rows| {
            run_eagerly(&kernel, &operator, &result, arguments, rows)
        })
    }
}

/// What a kernel gives for a value that its result cannot hold.
pub(super) fn overflow() -> ArrowError {
    ArrowError::ArithmeticOverflow(String::new())
}

type EagerKernel<'a> = &'a dyn Fn(&[Operand]) -> Result<ArrayRef>;

fn run_eagerly(
    kernel: EagerKernel,
    operator: &Operator,
    result: &DataType,
    arguments: &[Bound],
    rows: &Rows,
) -> Result<Operand> {
    let values = arguments.iter().map(|argument| argument.run(rows)).collect::<Result<Vec<_>>>()?;
    let is_scalar = values.iter().all(|value| value.is_scalar);
    let fault = match kernel(&values) {
        Err(Error::Arrow(fault)) => fault,
        outcome => return outcome.map(|array| Operand { array, is_scalar }),
    };
    let (row, fault) = first_fault(kernel, &values, fault);
    let shown: Vec<_> = values.iter().map(|value| show(&value.array, value.index(row))).collect();
    let call = match (operator, operator.symbol()) {
        (Operator::Arithmetic(_), symbol) => shown.join(&format!(" {symbol} ")),
        (_, name) => format!("{name}({})", shown.join(", ")),
    };
    let call = format!("{call}, from {},", describe(arguments));
    Err(match fault {
        ArrowError::DivideByZero => Error::Precision(format!(
            "{call} divides by zero. To get null instead, divide by nullif(divisor, 0)"
        )),
        ArrowError::ArithmeticOverflow(_) => Error::Precision(format!(
            "{call} overflows: the result does not fit {}. CAST to a wider type first",
            type_name(result)
        )),
        other => Error::Spec(format!("{call} cannot be computed. {other}")),
    })
}

/// Finds the row by halving, so that kernels need not keep track of it.
fn first_fault(kernel: EagerKernel, values: &[Operand], fault: ArrowError) -> (usize, ArrowError) {
    let fault_in = |start, count| {
        let part: Vec<_> = values.iter().map(|value| value.slice(start, count)).collect();
        if let Err(Error::Arrow(fault)) = kernel(&part) { Some(fault) } else { None }
    };
    let (mut start, mut count) = (0, Operand::count(values));
    while count > 1 {
        let half = count / 2;
        (start, count) = if fault_in(start, half).is_some() {
            (start, half)
        } else {
            (start + half, count - half)
        };
    }
    (start, fault_in(start, 1).unwrap_or(fault))
}

/// The columns or values that the arguments are, with their types.
pub(in crate::expr) fn describe<'a>(arguments: impl IntoIterator<Item = &'a Bound>) -> String {
    let each = arguments.into_iter().map(|argument| {
        let (name, data_type) = (argument.field.name(), type_name(argument.data_type()));
        match (argument.as_column(), argument.reads_columns()) {
            (Some(_), _) => format!("column \"{name}\" ({data_type})"),
            (None, true) => format!("a value from column \"{name}\" ({data_type})"),
            (None, false) => format!("{name} ({data_type})"),
        }
    });
    each.collect::<Vec<_>>().join(" and ")
}
