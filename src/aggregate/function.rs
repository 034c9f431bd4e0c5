//! The aggregate functions and their types.

use arrow::datatypes::{
    DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType, Field, FieldRef,
};

use crate::keys::is_groupable;
use crate::types::decoded_type;

#[derive(Clone, Debug, PartialEq)]
pub enum Function {
    /// No aggregate: the value of a cell's one row. A second row is an error.
    Single,
    /// Rows. The only function without an argument.
    Len,
    /// Non-null values. With DISTINCT it is `n_unique`.
    Count,
    Sum,
    Mean,
    Min,
    Max,
    /// Interpolated, at a fraction from 0 to 1. The median is at 0.5.
    Quantile(f64),
    Variance {
        sample: bool,
    },
    Deviation {
        sample: bool,
    },
    First,
    Last,
    /// The first non-null value.
    AnyValue,
    /// The first argument, from the first row where the second is least. Skips a null in either.
    ArgMin,
    ArgMax,
    Any,
    All,
    List,
    /// The values joined by this separator.
    StringAgg(String),
}

impl Function {
    /// The field of the result, or `None` if the arguments are of the wrong number or types.
    /// It has the name of the first argument, and its metadata too if the type is kept.
    pub fn result_field(&self, arguments: &[FieldRef]) -> Option<Field> {
        use DataType::{Boolean, Float64, Int64, LargeUtf8, Null, UInt64, Utf8};
        let (field, rest) = match (self, arguments) {
            (Self::Len, []) => return Some(Field::new("len", Int64, false)),
            (Self::ArgMin | Self::ArgMax, [field, by]) => (field, Some(by)),
            (Self::Len | Self::ArgMin | Self::ArgMax, _) => return None,
            (_, [field]) => (field, None),
            _ => return None,
        };
        let kept = || Some(field.as_ref().clone().with_nullable(true));
        let of = |data_type: DataType| Some(Field::new(field.name(), data_type, true));
        let input = decoded_type(field.data_type());
        let is_number = input.is_numeric() || matches!(input, Boolean | Null);
        match self {
            Self::Len | Self::Count => Some(Field::new(field.name(), Int64, false)),
            Self::Single | Self::First | Self::Last | Self::AnyValue => kept(),
            Self::Min | Self::Max | Self::ArgMin | Self::ArgMax => {
                kept().filter(|_| is_groupable(rest.unwrap_or(field).data_type()))
            }
            Self::Sum => match input {
                DataType::Decimal32(_, scale)
                | DataType::Decimal64(_, scale)
                | DataType::Decimal128(_, scale) => {
                    of(DataType::Decimal128(DECIMAL128_MAX_PRECISION, *scale))
                }
                DataType::Decimal256(_, scale) => {
                    of(DataType::Decimal256(DECIMAL256_MAX_PRECISION, *scale))
                }
                DataType::Duration(_) => of(input.clone()),
                _ if input.is_floating() => of(Float64),
                _ if input.is_unsigned_integer() => of(UInt64),
                _ => of(Int64).filter(|_| is_number),
            },
            Self::Mean | Self::Quantile(_) => match input {
                // The middle of two dates may be a noon.
                DataType::Date32 | DataType::Date64 => {
                    of(DataType::Timestamp(arrow::datatypes::TimeUnit::Microsecond, None))
                }
                DataType::Interval(_) => None,
                _ if input.is_temporal() => of(input.clone()),
                _ => of(Float64).filter(|_| is_number),
            },
            Self::Variance { .. } | Self::Deviation { .. } => of(Float64).filter(|_| is_number),
            Self::Any | Self::All => of(Boolean).filter(|_| is_number),
            Self::List => {
                let item = Field::new_list_field(input.clone(), true)
                    .with_metadata(field.metadata().clone());
                of(DataType::List(item.into()))
            }
            Self::StringAgg(_) => match input {
                LargeUtf8 | DataType::Utf8View => of(input.clone()),
                _ => of(Utf8).filter(|_| !input.is_nested()),
            },
        }
    }

    /// Whether a total over several cells has a meaning.
    pub fn rolls_up(&self) -> bool {
        !matches!(self, Self::Single | Self::List | Self::StringAgg(_))
    }
}
