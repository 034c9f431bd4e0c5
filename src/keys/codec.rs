//! Converts a column of any type and layout to a plain key array, and back.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, FixedSizeBinaryArray, LargeBinaryArray, LargeStringArray, UInt8Array,
    new_null_array,
};
use arrow::buffer::{Buffer, OffsetBuffer};
use arrow::compute::take;
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};

use super::Categories;
use super::categories::Recoding;
use crate::Result;
use crate::arrays::{canonical_floats, cast, from_raw, raw_values, roomy_type};
use crate::types::{decode, decoded_type};

#[derive(Clone)]
pub struct Codec {
    /// The roomy type that [`Codec::decode`] gives.
    value_type: DataType,
    form: Form,
}

#[derive(Clone)]
enum Form {
    /// Up to eight bytes, as the unsigned integer type of that width.
    Word(DataType),
    /// Wider values of this many bytes.
    Fixed(usize),
    Bytes,
    /// Nested values, in Arrow's row format.
    Rows(Arc<RowConverter>),
    Category(Box<Categories>),
}

/// A dictionary array whose entries have their categories, so that any thread can encode it.
pub struct Reading {
    indices: ArrayRef,
    recoding: Recoding,
}

impl Reading {
    pub fn encode(&self, rows: Range<usize>) -> Result<ArrayRef> {
        let indices = self.indices.slice(rows.start, rows.len());
        match indices.data_type().primitive_width() {
            Some(4) if self.recoding.is_identity => relabel(&indices, &DataType::UInt32),
            _ => Ok(take(&self.recoding.categories, &indices, None)?),
        }
    }
}

impl Codec {
    /// A dictionary type is encoded by category, with one lookup for each entry.
    pub fn new(data_type: &DataType) -> Result<Self> {
        let DataType::Dictionary(_, values) = data_type else { return Self::by_value(data_type) };
        let form = Form::Category(Box::new(Categories::new(values)?));
        Ok(Self { value_type: roomy_type(data_type), form })
    }

    /// A codec that learns nothing, so that all of one type agree.
    pub fn by_value(data_type: &DataType) -> Result<Self> {
        let value_type = roomy_type(data_type);
        let form = match (&value_type, value_type.primitive_width()) {
            (DataType::Boolean | DataType::Null, _) | (_, Some(1)) => Form::Word(DataType::UInt8),
            (_, Some(2)) => Form::Word(DataType::UInt16),
            (_, Some(4)) => Form::Word(DataType::UInt32),
            (_, Some(8)) => Form::Word(DataType::UInt64),
            (_, Some(width)) => Form::Fixed(width),
            (DataType::FixedSizeBinary(width @ 1..), _) => Form::Fixed(*width as usize),
            (DataType::LargeUtf8 | DataType::LargeBinary, _) => Form::Bytes,
            (other, _) => {
                Form::Rows(Arc::new(RowConverter::new(vec![SortField::new(other.clone())])?))
            }
        };
        Ok(Self { value_type, form })
    }

    /// Whether its plain keys are integers.
    pub fn is_word(&self) -> bool {
        matches!(self.form, Form::Word(_) | Form::Category(_))
    }

    pub fn categories(&self) -> Option<&Categories> {
        if let Form::Category(categories) = &self.form { Some(categories) } else { None }
    }

    /// Takes in an array's dictionary, if this codec has categories. Their order is that of the calls.
    pub fn learn(&mut self, array: &dyn Array) -> Result<Option<Reading>> {
        let (Form::Category(categories), Some(array)) =
            (&mut self.form, array.as_any_dictionary_opt())
        else {
            return Ok(None);
        };
        let indices = array.keys().slice(0, array.len());
        Ok(Some(Reading { indices, recoding: categories.learn(array.values())? }))
    }

    /// Encodes a whole array of the column's type, decoded or not.
    pub fn learn_and_encode(&mut self, array: &ArrayRef) -> Result<ArrayRef> {
        match (self.learn(array)?, &mut self.form) {
            (Some(reading), _) => reading.encode(0..array.len()),
            (None, Form::Category(categories)) => Ok(Arc::new(categories.add(array)?)),
            (None, _) => self.encode_values(array),
        }
    }

    /// An array that sorts as some keys from a table should: by category if `by_category`.
    pub fn sortable(&self, plain: &ArrayRef, by_category: bool) -> Result<ArrayRef> {
        match self.form {
            Form::Category(_) if by_category => Ok(plain.clone()),
            Form::Bytes => Ok(plain.clone()),
            _ => self.decode(plain),
        }
    }

    /// Encodes for a codec that is [by value](Self::by_value).
    pub fn encode_values(&self, array: &ArrayRef) -> Result<ArrayRef> {
        let array = canonical_floats(&decode(array)?)?;
        Ok(match (&self.form, array.data_type()) {
            (_, DataType::Null) => Arc::new(UInt8Array::new_null(array.len())),
            (Form::Word(word), DataType::Boolean) => cast(&array, word)?,
            (Form::Word(word), _) => relabel(&array, word)?,
            (Form::Fixed(width), _) => {
                let offsets = OffsetBuffer::from_repeated_length(*width, array.len());
                let binary = array.as_fixed_size_binary_opt().map(|binary| binary.values().clone());
                let bytes = binary.or_else(|| raw_values(&array)).unwrap_or_default();
                Arc::new(LargeBinaryArray::try_new(offsets, bytes, array.nulls().cloned())?)
            }
            (Form::Rows(converter), _) => {
                let rows = converter.convert_columns(&[array])?;
                Arc::new(LargeBinaryArray::from_iter_values(rows.iter().map(|row| row.data())))
            }
            (_, DataType::Utf8) => cast(&array, &DataType::Binary)?,
            (_, DataType::LargeUtf8) => cast(&array, &DataType::LargeBinary)?,
            (_, DataType::Utf8View) => Arc::new(array.as_string_view().clone().to_binary_view()),
            _ => array,
        })
    }

    /// The values of keys from a [`KeyTable`](super::KeyTable), as a roomy array.
    pub fn decode(&self, plain: &ArrayRef) -> Result<ArrayRef> {
        let value_type = &self.value_type;
        match (&self.form, value_type) {
            (_, DataType::Null) => Ok(new_null_array(value_type, plain.len())),
            (Form::Category(categories), _) => Ok(take(&categories.values()?, plain, None)?),
            (Form::Word(_), DataType::Boolean) => cast(plain, value_type),
            (Form::Word(word), _) => relabel(&cast(plain, word)?, value_type),
            (Form::Fixed(width), _) => {
                let zeros = vec![0; *width];
                let values: Vec<&[u8]> =
                    plain.as_binary::<i64>().iter().map(|key| key.unwrap_or(&zeros)).collect();
                let (bytes, nulls) = (Buffer::from_vec(values.concat()), plain.nulls().cloned());
                match value_type {
                    DataType::FixedSizeBinary(width) => {
                        Ok(Arc::new(FixedSizeBinaryArray::try_new(*width, bytes, nulls)?))
                    }
                    _ => from_raw(value_type, plain.len(), bytes, nulls),
                }
            }
            (Form::Rows(converter), _) => {
                let (parser, keys) = (converter.parser(), plain.as_binary::<i64>());
                // A key is null itself only in a total row.
                let null = converter.convert_columns(&[new_null_array(value_type, 1)])?;
                let rows = keys.iter().map(|key| key.map_or(null.row(0), |key| parser.parse(key)));
                cast(&converter.convert_rows(rows)?[0], decoded_type(value_type))
            }
            (Form::Bytes, DataType::LargeUtf8) => {
                Ok(Arc::new(LargeStringArray::try_from_binary(plain.as_binary::<i64>().clone())?))
            }
            (Form::Bytes, _) => Ok(plain.clone()),
        }
    }
}

/// The same bits as another fixed-width type.
fn relabel(array: &dyn Array, data_type: &DataType) -> Result<ArrayRef> {
    from_raw(data_type, array.len(), raw_values(array).unwrap_or_default(), array.nulls().cloned())
}
