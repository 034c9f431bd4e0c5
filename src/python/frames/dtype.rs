//! The note in a field's metadata that says which pandas dtype its column had.
//!
//! It travels with the column through every operator, so that the column can come back as it went
//! in. `python/pivotry/_frames/pandas_dtypes.py` lists the notes.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Fields, Schema, SchemaRef};

const KEY: &str = "pivotry:pandas";

pub const NUMPY: &str = "numpy";
pub const MASKED: &str = "masked";
pub const OBJECT: &str = "object";
pub const ARROW: &str = "arrow";
/// Each is followed by the note of the categories.
const UNORDERED: &str = "unordered:";
const ORDERED: &str = "ordered:";

pub fn note(field: &Field) -> Option<&str> {
    field.metadata().get(KEY).map(String::as_str)
}

pub fn with_note(mut field: Field, note: &str) -> Field {
    field.metadata_mut().insert(KEY, note);
    field
}

/// The note of a categorical's categories; any other note as it is.
pub fn of_values(note: &str) -> &str {
    note.strip_prefix(UNORDERED).or(note.strip_prefix(ORDERED)).unwrap_or(note)
}

/// The engine sees every categorical as ordered, since pandas sorts them all by their categories.
pub fn is_ordered(field: &Field) -> bool {
    field.dict_is_ordered() == Some(true) && !note(field).is_some_and(|n| n.starts_with(UNORDERED))
}

/// The schema that pyarrow would give pandas' columns: nullable, with no notes and no views.
pub fn forget(schema: &SchemaRef) -> SchemaRef {
    if schema.fields().iter().all(|field| note(field).is_none()) {
        return schema.clone();
    }
    let fields = schema.fields().iter().map(|field| {
        let nullable = field.is_nullable() || note(field).is_some();
        let mut plain = field.as_ref().clone().with_nullable(nullable);
        if note(field) == Some(OBJECT) && field.data_type() == &DataType::Utf8View {
            plain.set_data_type(DataType::LargeUtf8);
        }
        plain.metadata_mut().remove(KEY);
        plain.with_dict_is_ordered(is_ordered(field))
    });
    Arc::new(Schema::new(fields.collect::<Fields>()))
}
