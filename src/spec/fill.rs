//! What replaces null cells.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, ListArray, new_empty_array};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{DataType, Field};

use crate::arrays::{cast, join};
use crate::label::show_value;
use crate::types::{enum_lacks, type_name};
use crate::value::Value;
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq)]
pub enum Fill {
    Value(Value),
    /// For cells that are lists.
    List(Vec<Value>),
}

impl Fill {
    /// An array of this one fill, of the type of `cells`, which must hold it exactly.
    pub(super) fn bind(&self, measure: &str, cells: &Field) -> Result<ArrayRef> {
        let array = match self {
            Self::Value(value) => as_item(value, cells),
            Self::List(values) => as_list(values, cells.data_type()),
        };
        array.ok_or_else(|| {
            Error::Spec(format!(
                "the cells of \"{measure}\" are of type {}, which cannot hold {self}. Fill with \
                 one of that type's values, or cast the cells with pv.expr",
                type_name(cells.data_type())
            ))
        })
    }
}

/// Stricter than the match of a key, since a fill becomes data.
fn as_item(value: &Value, field: &Field) -> Option<ArrayRef> {
    use Value::{Boolean, Decimal, Float, Integer, Text};
    let array = value.exactly_as(field.data_type())?;
    let is_changed = match (value, Value::from_array(&array, 0).ok()?) {
        (Text(text), Text(_)) => enum_lacks(field, text),
        (Text(_), Boolean(_) | Integer(_) | Float(_) | Decimal { .. }) => true,
        (Float(given), Float(held)) => *given != held && !given.is_nan(),
        _ => false,
    };
    (!is_changed).then_some(array)
}

fn as_list(values: &[Value], data_type: &DataType) -> Option<ArrayRef> {
    use DataType::{FixedSizeList, LargeList, List};
    let (List(item) | LargeList(item) | FixedSizeList(item, _)) = data_type else { return None };
    let mut arrays = values.iter().map(|value| as_item(value, item)).collect::<Option<Vec<_>>>()?;
    arrays.push(new_empty_array(item.data_type()));
    let items = join(arrays).ok()?;
    let offsets = OffsetBuffer::from_lengths([values.len()]);
    let list = ListArray::try_new(item.clone(), offsets, items, None).ok()?;
    cast(&(Arc::new(list) as ArrayRef), data_type).ok()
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
