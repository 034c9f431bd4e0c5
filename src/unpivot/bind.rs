//! Checks an unpivot against its input, and decides the result's fields.

use std::iter::once;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, DictionaryArray, RecordBatch, StringArray};
use arrow::compute::can_cast_types;
use arrow::datatypes::{
    ArrowDictionaryKeyType, ArrowNativeType, DataType, Field, FieldRef, Int8Type, Int16Type,
    Int32Type, Schema, SchemaRef,
};
use foldhash::{HashMap, HashMapExt};

use super::arrays::same_dictionary;
use super::{NameColumn, Unpivot, UnpivotSpec, ValueColumn, Values};
use crate::table::{ColumnFinder, Source};
use crate::types::{cast_rounding, common_type, decoded_type, type_name};
use crate::{Error, Result};

const EXTENSION_KEYS: &str = "ARROW:extension:";

impl UnpivotSpec {
    /// Binds to the input itself, which is not read. A table's rows settle two things that a schema
    /// cannot: columns of only nulls may be left out of a mix of types, and columns that have one
    /// dictionary keep it.
    pub fn bind(&self, input: &Source) -> Result<Unpivot> {
        match input {
            Source::Table(table) => self.bind_to(&table.schema, Some(&table.batches)),
            Source::Stream(stream) => self.bind_schema(&stream.schema),
        }
    }

    /// Binds without data, as to a stream.
    pub fn bind_schema(&self, input: &SchemaRef) -> Result<Unpivot> {
        self.bind_to(input, None)
    }

    fn bind_to(&self, schema: &SchemaRef, batches: Option<&[RecordBatch]>) -> Result<Unpivot> {
        let items = self.count_items(schema)?;
        let input = Input { schema, batches };
        let mut fields = Vec::new();
        for field in self.index.iter().map(|&column| &schema.fields()[column]) {
            fields.push(match self.chosen(field.name()) {
                Some(chosen) => recast([field.as_ref()], chosen, field.is_nullable())?,
                None => field.clone(),
            });
        }
        let mut names = Vec::new();
        for column in &self.names {
            let (field, labels) = self.name_column(column)?;
            fields.push(field);
            names.push(labels);
        }
        let mut values = Vec::new();
        for column in &self.values {
            let chosen = self.chosen(&column.name);
            fields.push(input.value_field(column, chosen)?);
            values.push(Values { sources: column.sources.clone(), may_round: chosen.is_some() });
        }
        let result = Schema::new(fields);
        self.check_names(&result)?;
        Ok(Unpivot {
            input: schema.clone(),
            schema: result.into(),
            index: self.index.clone(),
            names,
            values,
            items,
            drop_nulls: self.drop_nulls,
            order: self.order,
        })
    }

    fn count_items(&self, input: &Schema) -> Result<usize> {
        let items = self.values.first().map_or(0, |column| column.sources.len());
        let mut counts = (self.names.iter().map(|column| column.labels.len()))
            .chain(self.values.iter().map(|column| column.sources.len()));
        if counts.any(|count| count != items) {
            return Err(Error::Spec(format!(
                "each name and value column of an unpivot needs an entry for each of {items} items"
            )));
        }
        let sources = self.values.iter().flat_map(|column| column.sources.iter().flatten());
        match sources.chain(&self.index).find(|&&column| column >= input.fields().len()) {
            Some(column) => Err(Error::Spec(format!("the input has no column number {column}"))),
            None => Ok(items),
        }
    }

    fn check_names(&self, result: &Schema) -> Result<()> {
        let finder = ColumnFinder::new(result);
        let added = &result.fields()[self.index.len()..];
        if let Some(field) = added.iter().find(|field| finder.find(field.name()).is_err()) {
            return Err(Error::Spec(format!(
                "the result would have two columns named \"{}\". Choose another name with \
                 variable_name= or value_name=, or rename the input column",
                field.name()
            )));
        }
        for field in &self.types {
            finder.find(field.name()).map_err(|error| {
                Error::Spec(format!("dtypes= names columns of the result, where {error}"))
            })?;
        }
        Ok(())
    }

    fn chosen(&self, name: &str) -> Option<&FieldRef> {
        self.types.iter().find(|field| field.name() == name)
    }

    fn name_column(&self, column: &NameColumn) -> Result<(FieldRef, ArrayRef)> {
        if let Some(chosen) = self.chosen(&column.name) {
            let labels: ArrayRef = Arc::new(StringArray::from_iter(&column.labels));
            let text = Field::new(&column.name, DataType::Utf8, labels.null_count() > 0);
            let field = recast([&text], chosen, text.is_nullable())?;
            return Ok((field, cast_rounding(&labels, chosen.data_type(), &column.name)?));
        }
        let labels = encode(&column.labels)?;
        Ok((Field::new(&column.name, labels.data_type().clone(), true).into(), labels))
    }
}

/// The labels as a dictionary, in first-seen order and with the narrowest keys.
fn encode(labels: &[Option<String>]) -> Result<ArrayRef> {
    fn with_keys<K: ArrowDictionaryKeyType>(
        codes: &[Option<usize>],
        entries: Vec<&str>,
    ) -> Result<ArrayRef> {
        let keys = codes.iter().map(|code| code.map(K::Native::usize_as)).collect();
        Ok(Arc::new(DictionaryArray::<K>::try_new(keys, Arc::new(StringArray::from(entries)))?))
    }
    let (mut known, mut entries) = (HashMap::with_capacity(labels.len()), Vec::new());
    let mut code_of = |label| {
        *known.entry(label).or_insert_with(|| {
            entries.push(label);
            entries.len() - 1
        })
    };
    let codes: Vec<_> = labels.iter().map(|label| label.as_deref().map(&mut code_of)).collect();
    match entries.len() {
        ..0x80 => with_keys::<Int8Type>(&codes, entries),
        0x80..0x8000 => with_keys::<Int16Type>(&codes, entries),
        _ => with_keys::<Int32Type>(&codes, entries),
    }
}

/// The field of a column whose type the caller chose.
fn recast<'a>(
    sources: impl IntoIterator<Item = &'a Field>,
    chosen: &Field,
    nullable: bool,
) -> Result<FieldRef> {
    let to = chosen.data_type();
    for source in sources {
        let (name, from) = (source.name(), decoded_type(source.data_type()));
        if !can_cast_types(from, decoded_type(to)) && common_type(from, to).as_ref() != Some(to) {
            let (from, to) = (type_name(from), type_name(to));
            return Err(Error::Spec(format!(
                "column \"{name}\" ({from}) cannot be cast to {to}. Choose another type in dtypes="
            )));
        }
    }
    Ok(chosen.clone().with_nullable(nullable || chosen.is_nullable()).into())
}

struct Input<'a> {
    schema: &'a Schema,
    batches: Option<&'a [RecordBatch]>,
}

impl Input<'_> {
    fn value_field(&self, column: &ValueColumn, chosen: Option<&FieldRef>) -> Result<FieldRef> {
        let mut sources: Vec<usize> = column.sources.iter().flatten().copied().collect();
        let nullable = sources.len() < column.sources.len()
            || sources.is_empty()
            || self.fields(&sources).any(Field::is_nullable);
        let mut field_of = |field: &dyn Fn(&[usize]) -> Result<FieldRef>| {
            field(&sources).or_else(|_| {
                sources.retain(|&source| !self.holds_only_nulls(source));
                field(&sources)
            })
        };
        match chosen {
            Some(chosen) => field_of(&|sources| recast(self.fields(sources), chosen, nullable)),
            None => field_of(&|sources| self.common_field(sources, &column.name, nullable)),
        }
    }

    fn fields(&self, columns: &[usize]) -> impl Iterator<Item = &Field> + Clone {
        columns.iter().map(|&column| self.schema.field(column))
    }

    fn common_field(&self, sources: &[usize], name: &str, nullable: bool) -> Result<FieldRef> {
        let typed = self.fields(sources).filter(|field| !field.data_type().is_null());
        let Some(first) = typed.clone().next() else {
            return Ok(Field::new(name, DataType::Null, true).into());
        };
        let (mut common, mut metadata) = (first.data_type().clone(), first.metadata().clone());
        let differs = |field: &&Field| {
            (field.data_type(), field.metadata()) != (first.data_type(), first.metadata())
        };
        for field in once(first).chain(typed.clone().filter(differs)) {
            let Some(wider) = common_type(&common, field.data_type()).filter(|_| mix(first, field))
            else {
                let other = typed.clone().find(|other| !mix(other, field));
                return Err(no_common_type(other.unwrap_or(first), field, name));
            };
            common = wider;
            metadata.retain(|key, value| field.metadata().get(key) == Some(value));
        }
        if !self.keep_encoding(sources, &common) {
            common = decoded_type(&common).clone();
        }
        if typed.clone().any(|field| *field.data_type() != common) {
            metadata.retain(|key, _| !key.starts_with(EXTENSION_KEYS));
        }
        let field = match common == *first.data_type() {
            true => first.clone().with_name(name).with_nullable(nullable),
            false => Field::new(name, common, nullable),
        };
        Ok(field.with_metadata(metadata).into())
    }

    /// Codes of different dictionaries mean different things, and may not fit one key type.
    fn keep_encoding(&self, sources: &[usize], common: &DataType) -> bool {
        let share_dictionary = |batch: &RecordBatch| {
            let mut columns =
                sources.iter().filter_map(|&s| batch.column(s).as_any_dictionary_opt());
            columns.next().is_none_or(|first| columns.all(|other| same_dictionary(first, other)))
        };
        !matches!(common, DataType::Dictionary(..))
            || sources.len() == 1
            || self.batches.is_some_and(|batches| batches.iter().all(share_dictionary))
    }

    fn holds_only_nulls(&self, column: usize) -> bool {
        let only_nulls = |b: &RecordBatch| b.column(column).logical_null_count() == b.num_rows();
        self.batches.is_some_and(|batches| batches.iter().all(only_nulls))
    }
}

/// An extension type gives its storage another meaning, so it mixes only with itself.
fn mix(left: &Field, right: &Field) -> bool {
    extension(left) == extension(right)
        && common_type(left.data_type(), right.data_type()).is_some()
}

fn extension(field: &Field) -> Option<(&str, &str)> {
    Some((field.extension_type_name()?, field.extension_type_metadata().unwrap_or_default()))
}

fn no_common_type(left: &Field, right: &Field, value_name: &str) -> Error {
    let describe = |field: &Field| match extension(field) {
        Some((name, details)) => format!("\"{}\" ({name}{details})", field.name()),
        None => format!("\"{}\" ({})", field.name(), type_name(field.data_type())),
    };
    Error::Spec(format!(
        "columns {} and {} have no common type. Leave one out, or choose the type of the result, as \
         in dtypes={{\"{value_name}\": pa.string()}} (in SQL, CAST them)",
        describe(left),
        describe(right)
    ))
}
