//! One ON item of a pivot: the keys that it lists or finds, with their labels.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, UInt32Array, new_empty_array};
use arrow::compute::{SortOptions, take_arrays};
use arrow::datatypes::{DataType, Field, Schema};
use foldhash::HashSet;

use super::rows::{PIECE, map};
use super::tree::{Axis, Entry, Keys, Test};
use super::values::constant;
use crate::arrays::join;
use crate::expr::Bound;
use crate::keys::{Grouper, sorted_order_by};
use crate::label::label;
use crate::table::{Source, batch};
use crate::types::decoded_type;
use crate::value::{Value, locate};
use crate::{Result, Table};

/// An axis that is bound to the input's columns.
pub(super) struct BoundAxis<'a> {
    axis: &'a Axis,
    pub on: Vec<Bound>,
    /// Numbers its keys: the listed ones, then any others in the data.
    grouper: Grouper,
    /// For each of `on`, the value of each distinct listed key.
    listed: Vec<Vec<ArrayRef>>,
    pub choices: Vec<Choice>,
}

/// One of the values along an axis.
pub(super) struct Choice {
    pub label: String,
    pub matching: Matching,
}

/// The rows that a choice stands for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Matching {
    /// Those with the key of this number.
    Key(u32),
    /// Those that pass the predicate of this number.
    Predicate(usize),
    /// The column's type cannot hold the key.
    Nothing,
}

impl<'a> BoundAxis<'a> {
    pub fn new(axis: &'a Axis, on: Vec<Bound>) -> Result<Self> {
        let types: Vec<_> =
            on.iter().map(|on| decoded_type(on.field.data_type()).clone()).collect();
        let (grouper, listed) = (Grouper::new(&types)?, vec![Vec::new(); on.len()]);
        Ok(Self { axis, on, grouper, listed, choices: Vec::new() })
    }

    pub fn is_discovered(&self) -> bool {
        matches!(self.axis.keys, Keys::Discovered(_))
    }

    /// Makes a choice of each entry. With `may_repeat`, a key may be listed twice.
    pub fn list(&mut self, entries: &[Entry], may_repeat: bool) -> Result<()> {
        let (mut predicates, mut seen) = (0.., HashSet::default());
        for Entry { test, alias, place } in entries {
            let (text, matching) = match test {
                Test::Key(exprs) => {
                    let key = exprs.iter().map(constant).collect::<Result<Vec<_>>>()?;
                    (key_label(&key, 0)?, self.add_key(&key, 0).map_err(|e| place.locate(e))?)
                }
                Test::Predicate(_) => (
                    String::new(),
                    predicates.next().map_or(Matching::Nothing, Matching::Predicate),
                ),
            };
            if !may_repeat && !seen.insert((text.clone(), matching)) {
                return Err(place.error(format!("the value {text} is listed twice")));
            }
            self.choices.push(Choice { label: alias.clone().unwrap_or(text), matching });
        }
        Ok(())
    }

    /// Makes a choice of each row of `keys`, which are distinct.
    pub fn list_rows(&mut self, keys: &Table) -> Result<()> {
        for batch in &keys.batches {
            for row in 0..batch.num_rows() {
                let matching = self.add_key(batch.columns(), row)?;
                self.choices.push(Choice { label: key_label(batch.columns(), row)?, matching });
            }
        }
        Ok(())
    }

    fn add_key(&mut self, key: &[ArrayRef], row: usize) -> Result<Matching> {
        let cast = key.iter().zip(&self.on).map(|(value, on)| cast_key(value, row, on));
        let Some(key) = cast.collect::<Result<Option<Vec<_>>>>()? else {
            return Ok(Matching::Nothing);
        };
        let known = self.grouper.count();
        let code = self.grouper.codes(&key, 1)?[0];
        if self.grouper.count() > known {
            self.listed.iter_mut().zip(key).for_each(|(column, value)| column.push(value));
        }
        Ok(Matching::Key(code))
    }

    pub fn key_count(&self) -> usize {
        self.listed.first().map_or(0, Vec::len)
    }

    /// An array for each of `on`, with the listed keys of these numbers.
    pub fn listed_keys(&self, numbers: impl Iterator<Item = u32>) -> Result<Vec<ArrayRef>> {
        let whole = |(values, on): (&Vec<ArrayRef>, &Bound)| match values.is_empty() {
            true => Ok(new_empty_array(decoded_type(on.field.data_type()))),
            false => join(values.clone()),
        };
        let keys = self.listed.iter().zip(&self.on).map(whole).collect::<Result<Vec<_>>>()?;
        Ok(take_arrays(&keys, &UInt32Array::from_iter_values(numbers), None)?)
    }

    /// Adds a column with the number of each row's listed key, and pivots on that from here on. A
    /// row with another key poses as key 0 but fails the test that is returned, so it still shows
    /// its group and its other keys, and costs neither a cell nor a column of its own.
    pub fn encode(&mut self, input: Source) -> Result<(Source, Bound)> {
        let count = self.key_count() as u32;
        let listed = self.listed_keys(0..count)?;
        let mut fields = input.schema().fields().to_vec();
        let mut add = |name, data_type| {
            fields.push(Field::new(name, data_type, false).into());
            Bound::column(fields.len() - 1, fields[fields.len() - 1].clone())
        };
        let on = std::mem::replace(&mut self.on, vec![add("key", DataType::UInt32)]);
        let is_listed = add("is_listed", DataType::Boolean);
        self.grouper = Grouper::new(&[DataType::UInt32])?;
        self.grouper.codes(&[Arc::new(UInt32Array::from_iter_values(0..count))], count as usize)?;

        let types: Vec<_> = on.iter().map(|on| on.field.data_type().clone()).collect();
        let schema = Arc::new(Schema::new(fields));
        let input = map(input, schema.clone(), PIECE, move |rows| {
            let mut grouper = Grouper::new(&types)?;
            grouper.codes(&listed, count as usize)?;
            let keys = on.iter().map(|on| on.evaluate(rows)).collect::<Result<Vec<_>>>()?;
            let codes = UInt32Array::from(grouper.codes(&keys, rows.num_rows())?);
            let passes = BooleanArray::from_unary(&codes, |code| code < count);
            let codes: UInt32Array = codes.unary(|code| if code < count { code } else { 0 });
            let columns = [rows.columns(), &[Arc::new(codes), Arc::new(passes)]].concat();
            batch(schema.clone(), columns, rows.num_rows())
        })?;
        Ok((input, is_listed))
    }

    /// Numbers the keys that the pivot has seen, and makes choices of them if none were listed.
    pub fn number(&mut self, keys: &[ArrayRef], count: usize) -> Result<Vec<u32>> {
        let codes = self.grouper.codes(keys, count)?;
        if let Keys::Discovered(order) = self.axis.keys {
            let mut distinct = HashSet::default();
            let firsts = (0..count).filter(|&row| distinct.insert(codes[row]));
            let rows = match order {
                None => by_label(keys, firsts)?,
                Some(options) => by_value(keys, firsts, options)?,
            };
            let choice = |row| {
                Ok(Choice { label: found_label(keys, row)?, matching: Matching::Key(codes[row]) })
            };
            self.choices = rows.into_iter().map(choice).collect::<Result<_>>()?;
        }
        Ok(codes)
    }
}

/// The value as the type of `on`, or `None` if that cannot hold it.
fn cast_key(array: &ArrayRef, row: usize, on: &Bound) -> Result<Option<ArrayRef>> {
    let to = decoded_type(on.field.data_type());
    if array.data_type() == to {
        return Ok(Some(array.slice(row, 1)));
    }
    let value = match Value::from_array(array, row)? {
        Value::Null => Value::Null,
        _ if to.is_string() => Value::Text(label(array, row)?),
        Value::Boolean(truth) if to.is_numeric() => Value::Integer(truth.into()),
        Value::Integer(bit @ 0..=1) if *to == DataType::Boolean => Value::Boolean(bit == 1),
        value => value,
    };
    Ok(value.exactly_as(to))
}

fn is_null(array: &ArrayRef, row: usize) -> bool {
    locate(array, row).is_none()
}

fn part_labels(key: &[ArrayRef], row: usize) -> Result<Vec<String>> {
    let part = |array: &ArrayRef| match label(array, row)? {
        _ if is_null(array, row) => Ok("NULL".into()),
        text if text.is_empty() => Ok("''".into()),
        text => Ok(text),
    };
    key.iter().map(part).collect()
}

fn key_label(key: &[ArrayRef], row: usize) -> Result<String> {
    Ok(part_labels(key, row)?.join("_"))
}

/// A tuple that was not listed is one value, and prints as one.
fn found_label(key: &[ArrayRef], row: usize) -> Result<String> {
    let text = part_labels(key, row)?.join(", ");
    Ok(if key.len() > 1 { format!("({text})") } else { text })
}

/// The rows in the order of the bytes of their labels, null last.
fn by_label(keys: &[ArrayRef], rows: impl Iterator<Item = usize>) -> Result<Vec<usize>> {
    let sort_key = |row| match keys {
        [key] => label(key, row).map(|text| (is_null(key, row), text, row)),
        _ => found_label(keys, row).map(|text| (false, text, row)),
    };
    let mut rows = rows.map(sort_key).collect::<Result<Vec<_>>>()?;
    rows.sort_unstable();
    Ok(rows.into_iter().map(|(.., row)| row).collect())
}

fn by_value(
    keys: &[ArrayRef],
    rows: impl Iterator<Item = usize>,
    options: SortOptions,
) -> Result<Vec<usize>> {
    let rows = UInt32Array::from_iter_values(rows.map(|row| row as u32));
    let order =
        sorted_order_by(&take_arrays(keys, &rows, None)?, &vec![options; keys.len()], rows.len())?;
    Ok(order.into_iter().map(|at| rows.value(at as usize) as usize).collect())
}
