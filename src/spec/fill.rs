//! What replaces null cells.

use std::fmt;

use arrow::array::{Array, ArrayRef, ListArray, new_empty_array};
use arrow::buffer::OffsetBuffer;
use arrow::compute::{CastOptions, cast_with_options, concat};
use arrow::datatypes::DataType;

use super::titles::show_value;
use crate::value::Value;

#[derive(Clone, Debug, PartialEq)]
pub enum Fill {
    Value(Value),
    /// For cells that are lists.
    List(Vec<Value>),
}

impl Fill {
    /// An array of this one fill as `data_type`, or `None` if that type cannot hold it exactly.
    pub(super) fn exactly_as(&self, data_type: &DataType) -> Option<ArrayRef> {
        use DataType::{FixedSizeList, LargeList, List};
        let (values, item) = match (self, data_type) {
            (Self::Value(value), _) => return value.exactly_as(data_type),
            (Self::List(values), List(item) | LargeList(item) | FixedSizeList(item, _)) => {
                (values, item)
            }
            (Self::List(_), _) => return None,
        };
        let typed = values.iter().map(|value| value.exactly_as(item.data_type()));
        let mut arrays = typed.collect::<Option<Vec<_>>>()?;
        arrays.push(new_empty_array(item.data_type()));
        let items = concat(&arrays.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>()).ok()?;
        let offsets = OffsetBuffer::from_lengths([values.len()]);
        let list = ListArray::try_new(item.clone(), offsets, items, None).ok()?;
        cast_with_options(&list, data_type, &CastOptions { safe: false, ..Default::default() }).ok()
    }
}

/// As an error message shows it.
impl fmt::Display for Fill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(value) => f.write_str(&show_value(value)),
            Self::List(values) => {
                write!(f, "[{}]", values.iter().map(show_value).collect::<Vec<_>>().join(", "))
            }
        }
    }
}
