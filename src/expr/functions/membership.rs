//! IN.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::buffer::BooleanBuffer;
use arrow::compute::{cast, concat, or_kleene};
use arrow::datatypes::{DataType, Int64Type};
use arrow::row::{RowConverter, SortField};
use foldhash::fast::RandomState;

use super::Draft;
use super::compare::{align, compare_all};
use super::strings::Strings;
use crate::Result;
use crate::arrays::canonical_floats;
use crate::expr::operand::Operand;
use crate::expr::{Bound, Comparison};

/// Up to this many constants, comparing with each is faster than hashing.
const FEW_TEXTS: usize = 4;
const FEW_NUMBERS: usize = 12;

pub(super) fn bind(mut draft: Draft) -> Result<Bound> {
    align(&mut draft, Comparison::Equal)?;
    let data_type = draft.data_type(0);
    let member = |item: &usize| {
        let constant = draft.arguments[*item].as_constant()?;
        let is_plain = !data_type.is_nested() && !matches!(data_type, DataType::Interval(_));
        (is_plain && constant.data_type() == data_type && constant.logical_null_count() == 0)
            .then_some(constant.as_ref())
    };
    let mut compared: Vec<_> = (1..draft.arguments.len()).collect();
    let members: Vec<_> = compared.iter().filter_map(member).collect();
    let few = if data_type.is_primitive() { FEW_NUMBERS } else { FEW_TEXTS };
    let set = (members.len() > few).then(|| Set::new(&concat(&members)?)).transpose()?;
    compared.retain(|item| set.is_none() || member(item).is_none());
    Ok(draft.infallible().lazy(DataType::Boolean, move |arguments, rows| {
        let value = arguments[0].run(rows)?;
        let mut found = match &set {
            Some(set) => set.contains(&value.clone().into_array(rows.len())?)?,
            None => BooleanBuffer::new_unset(rows.len()).into(),
        };
        for &item in &compared {
            let item = arguments[item].run(rows)?;
            found = or_kleene(&found, &compare_all(Comparison::Equal, &value, &item, rows.len())?)?;
        }
        Ok(Operand::column(Arc::new(found)))
    }))
}

/// Values of one type, none of them null.
enum Set {
    Integers(HashSet<i64, RandomState>),
    Texts(HashSet<String, RandomState>),
    /// Anything else, in Arrow's row format.
    Rows(RowConverter, HashSet<Box<[u8]>, RandomState>),
}

impl Set {
    fn new(members: &ArrayRef) -> Result<Self> {
        Ok(match members.data_type() {
            integer if integer.is_integer() && *integer != DataType::UInt64 => {
                let members = cast(members, &DataType::Int64)?;
                Self::Integers(members.as_primitive::<Int64Type>().iter().flatten().collect())
            }
            text if text.is_string() => {
                let (members, count) = (Operand::column(members.clone()), members.len());
                let texts = Strings::of(&members);
                Self::Texts((0..count).map(|row| texts.get(row).to_owned()).collect())
            }
            _ => {
                let members = canonical_floats(members)?;
                let format = RowConverter::new(vec![SortField::new(members.data_type().clone())])?;
                let rows = format.convert_columns(&[members])?;
                Self::Rows(format, rows.iter().map(|row| row.data().into()).collect())
            }
        })
    }

    fn contains(&self, values: &ArrayRef) -> Result<BooleanArray> {
        let count = values.len();
        let found = match self {
            Self::Integers(set) => {
                let values = cast(values, &DataType::Int64)?;
                let values = values.as_primitive::<Int64Type>().values();
                BooleanBuffer::collect_bool(count, |row| set.contains(&values[row]))
            }
            Self::Texts(set) => {
                let values = Operand::column(values.clone());
                let texts = Strings::of(&values);
                BooleanBuffer::collect_bool(count, |row| set.contains(texts.get(row)))
            }
            Self::Rows(format, set) => {
                let rows = format.convert_columns(&[canonical_floats(values)?])?;
                BooleanBuffer::collect_bool(count, |row| set.contains(rows.row(row).data()))
            }
        };
        Ok(BooleanArray::new(found, values.nulls().cloned()))
    }
}
