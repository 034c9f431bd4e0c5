//! Chooses the fold or keeper for a function and its argument types.

use std::cmp::Ordering::{Greater, Less};
use std::marker::PhantomData;

use arrow::array::ArrayData;
use arrow::datatypes::{DataType, FieldRef};

use super::extremes::{BestPrefix, Extreme};
use super::finishers::{self, Finisher};
use super::fold::Folder;
use super::keeper::{Keep, Keeper};
use super::number::{Int256, Native};
use super::picks::{End, FIRST, LAST, ONLY, Single, Which};
use super::sums::{self, Compensated, Exact, Sum, Total};
use super::variance::Variance;
use super::{Function, Need, Shape, quantile};
use crate::arrays::roomy_type;
use crate::{Error, Result};

/// One aggregate call, ready to run.
pub struct Kernel {
    /// The arrays that it reads, in order.
    pub needs: Vec<Need>,
    /// A row is skipped if it is null in any of the first so many of `needs`.
    pub required: usize,
    pub result: FieldRef,
    /// Whether it finishes with row numbers, to look up in an archive of its first argument.
    pub recalls: bool,
    /// Another kernel whose state starts with this one's, and so serves both.
    pub host: Option<usize>,
    /// The casts that lead from what the fold or keeper gives to the roomy result type.
    pub(super) outputs: Vec<DataType>,
    /// Beside a keeper, it sifts the rows for that.
    pub(super) folder: Option<Box<dyn Folder>>,
    pub(super) keeper: Option<Keeper>,
}

enum Method {
    Fold(Box<dyn Folder>),
    Keep(Keep, Finisher),
}

fn fold(folder: impl Folder + 'static) -> Method {
    Method::Fold(Box::new(folder))
}

impl Kernel {
    pub fn new(function: &Function, arguments: &[FieldRef], distinct: bool) -> Result<Self> {
        use Function::*;
        let unfit =
            || Error::Spec(format!("the aggregate {function:?} does not take these arguments"));
        let result = FieldRef::new(function.result_field(arguments).ok_or_else(unfit)?);
        let input = arguments.first().map_or(DataType::Null, |field| roomy_type(field.data_type()));
        let output = roomy_type(result.data_type());
        let argument = |shape| vec![Need::Argument(0, shape)];
        let as_it_is = || argument(Shape::Cast(Vec::new()));
        let ordered = |at: usize| match arguments[at].dict_is_ordered() {
            Some(true) => Need::Rank(at),
            _ => Need::Argument(at, Shape::Comparable),
        };
        let best = |by, wanted| Method::Keep(Keep::Best { by, wanted }, finishers::only_value());
        let keep = if distinct { Keep::Distinct } else { Keep::All };
        let wanted =
            if matches!(function, Min | ArgMin | First | AnyValue | All) { Less } else { Greater };

        let (mut outputs, mut recalls) = (vec![output.clone()], false);
        let (needs, method) = match function {
            Len => (Vec::new(), fold(sums::Count)),
            Count if distinct => (as_it_is(), Method::Keep(keep, finishers::length())),
            Count => (argument(Shape::Validity), fold(sums::Count)),
            List => {
                let DataType::List(item) = &output else { return Err(unfit()) };
                (as_it_is(), Method::Keep(keep, finishers::list(item.clone())))
            }
            StringAgg(separator) => {
                let text = Shape::Cast(vec![DataType::LargeUtf8]);
                (argument(text), Method::Keep(keep, finishers::joined(separator.clone())))
            }
            ArgMin | ArgMax => {
                ([as_it_is(), vec![ordered(1), Need::RowNumber]].concat(), best(1, wanted))
            }
            Min | Max if ordered(0) == Need::Rank(0) => {
                ([as_it_is(), vec![Need::Rank(0)]].concat(), best(1, wanted))
            }
            Single | First | Last | AnyValue => {
                let bits = if input == DataType::Boolean { DataType::UInt8 } else { input.clone() };
                let (mut needs, method);
                if let Some(width) = bits.primitive_width() {
                    (needs, method) =
                        (argument(Shape::Cast(vec![bits.clone()])), pick(function, width));
                    outputs.insert(0, bits);
                } else {
                    needs =
                        if *function == AnyValue { argument(Shape::Validity) } else { Vec::new() };
                    (method, outputs, recalls) = (which(function), vec![DataType::UInt64], true);
                }
                needs.extend((*function != Single || recalls).then_some(Need::RowNumber));
                (needs, method)
            }
            Mean | Quantile(_) if input.is_temporal() => {
                let ticks = if output.primitive_width() == Some(4) {
                    DataType::Int32
                } else {
                    DataType::Int64
                };
                outputs = vec![DataType::Int64, ticks.clone(), output.clone()];
                let method = match function {
                    Quantile(fraction) => Method::Keep(keep, quantile::of_ticks(*fraction)),
                    _ => fold(sums::mean_ticks()),
                };
                (argument(Shape::Cast(vec![output.clone(), ticks, DataType::Int64])), method)
            }
            _ => {
                let casts = match (function, &input) {
                    (Any | All, _) if digits(&input).is_some() => {
                        vec![DataType::Float64, DataType::Boolean, DataType::UInt8]
                    }
                    (Any | All, _) => vec![DataType::Boolean, DataType::UInt8],
                    (Min | Max, DataType::Null) => Vec::new(),
                    (_, DataType::Boolean | DataType::Null) => vec![DataType::Int8],
                    (_, DataType::Float16) => vec![DataType::Float32],
                    _ => Vec::new(),
                };
                let number = casts.last().unwrap_or(&input).clone();
                match numeric(function, &number, &output, keep) {
                    Some(method) => {
                        if matches!(function, Min | Max | Any | All) {
                            outputs.insert(0, number);
                        }
                        (argument(Shape::Cast(casts)), method)
                    }
                    None => (argument(Shape::Comparable), best(0, wanted)),
                }
            }
        };

        let required = match function {
            Len | Single | First | Last | List => 0,
            _ => arguments.len(),
        };
        let mut kernel = Self {
            needs,
            required,
            result,
            recalls,
            host: None,
            outputs,
            folder: None,
            keeper: None,
        };
        match method {
            Method::Fold(_)
                if distinct
                    && matches!(function, Sum | Mean | Variance { .. } | Deviation { .. }) =>
            {
                let folded = finishers::folded(Self::new(function, arguments, false)?);
                kernel.keep(arguments, Keep::Distinct, folded);
            }
            Method::Fold(folder) => kernel.folder = Some(folder),
            Method::Keep(keep, finisher) => {
                if input == DataType::LargeUtf8 && kernel.needs == argument(Shape::Comparable) {
                    kernel.folder = Some(if wanted == Less {
                        Box::new(BestPrefix::<false>)
                    } else {
                        Box::new(BestPrefix::<true>)
                    });
                }
                kernel.keep(arguments, keep, finisher);
            }
        }
        Ok(kernel)
    }

    /// The type that it folds to, if that is its result, a byte for each of its booleans, or the
    /// number of the row that it recalls.
    pub fn folded_type(&self) -> Option<&DataType> {
        let (first, last) = self.outputs.first().zip(self.outputs.last())?;
        let is_result = self.outputs.len() <= 2 && (first == last || *last == DataType::Boolean);
        (self.keeper.is_none() && is_result).then_some(first)
    }

    /// The folder, unless a host updates its state.
    pub(super) fn own_folder(&self) -> Option<&dyn Folder> {
        self.folder.as_deref().filter(|_| self.host.is_none())
    }

    fn keep(&mut self, arguments: &[FieldRef], keep: Keep, finisher: Finisher) {
        let no_rows = |need: &Need| {
            ArrayData::new_empty(&match need {
                Need::Argument(at, shape) => shape.output_type(arguments[*at].data_type()),
                Need::Rank(_) => DataType::UInt32,
                Need::RowNumber => DataType::UInt64,
            })
        };
        let row_numbers = self.needs.iter().position(|need| *need == Need::RowNumber);
        self.keeper = Some(Keeper {
            keep,
            finisher,
            no_rows: self.needs.iter().map(no_rows).collect(),
            row_numbers,
        });
    }
}

/// The fold that picks a row's number.
fn which(function: &Function) -> Method {
    match function {
        Function::Single => fold(Which::<ONLY>),
        Function::Last => fold(Which::<LAST>),
        _ => fold(Which::<FIRST>),
    }
}

/// The fold that picks a row's value, of so many bytes.
fn pick(function: &Function, width: usize) -> Method {
    fn of_width<const WIDTH: usize>(function: &Function) -> Method {
        match function {
            Function::Single => fold(Single::<WIDTH>),
            Function::Last => fold(End::<WIDTH, LAST>),
            _ => fold(End::<WIDTH, FIRST>),
        }
    }
    match width {
        1 => of_width::<1>(function),
        2 => of_width::<2>(function),
        4 => of_width::<4>(function),
        8 => of_width::<8>(function),
        16 => of_width::<16>(function),
        _ => of_width::<32>(function),
    }
}

/// The arithmetic for a type that is stored as a number.
fn numeric(function: &Function, input: &DataType, output: &DataType, keep: Keep) -> Option<Method> {
    use DataType::*;
    let method = match input {
        Int8 => of_number::<i8, Exact<i64>>,
        Int16 => of_number::<i16, Exact<i64>>,
        Int32 | Date32 | Time32(_) => of_number::<i32, Exact<i64>>,
        Int64 | Date64 | Time64(_) | Timestamp(..) | Duration(_) => of_number::<i64, Exact<i64>>,
        UInt8 => of_number::<u8, Exact<u64>>,
        UInt16 => of_number::<u16, Exact<u64>>,
        UInt32 => of_number::<u32, Exact<u64>>,
        UInt64 => of_number::<u64, Exact<u64>>,
        Float32 => of_number::<f32, Compensated>,
        Float64 => of_number::<f64, Compensated>,
        Decimal32(..) => of_number::<i32, Exact<i128>>,
        Decimal64(..) => of_number::<i64, Exact<i128>>,
        Decimal128(..) => of_number::<i128, Exact<i128>>,
        Decimal256(..) => of_number::<Int256, Exact<Int256>>,
        _ => return None,
    };
    let unit = digits(input).map_or(1.0, |(_, scale)| 10f64.powi(scale.into()));
    Some(method(function, unit, digits(output).map(|(precision, _)| precision), keep))
}

fn of_number<N: Native + Into<T::Value>, T: Total>(
    function: &Function,
    unit: f64,
    precision: Option<u8>,
    keep: Keep,
) -> Method {
    let variance = |sample, root| fold(Variance::<N> { sample, root, unit, input: PhantomData });
    match function {
        Function::Sum => fold(Sum::<N, T>::new(precision)),
        Function::Mean => fold(sums::mean::<N, T>(unit)),
        Function::Variance { sample } => variance(*sample, false),
        Function::Deviation { sample } => variance(*sample, true),
        Function::Quantile(fraction) => {
            Method::Keep(keep, quantile::of_numbers::<N, T>(*fraction, unit))
        }
        Function::Min | Function::All => fold(Extreme::<N, false>(PhantomData)),
        _ => fold(Extreme::<N, true>(PhantomData)),
    }
}

/// A decimal's precision and scale.
fn digits(data_type: &DataType) -> Option<(u8, i8)> {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    match *data_type {
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale)
        | Decimal256(precision, scale) => Some((precision, scale)),
        _ => None,
    }
}
