//! Columns to dense codes.
//!
//! A [`Codec`] turns a column of any type and layout into a *plain* key array, which holds unsigned
//! integers or bytes. [`KeyTable`] numbers the distinct rows of plain arrays.

mod bodies;
mod buckets;
mod bytes;
mod categories;
mod codec;
mod coder;
mod groups;
mod intervals;
mod memo;
mod order;
mod pairs;
mod plain;
mod slots;
mod store;
mod table;
mod vector;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use arrow::row::{RowConverter, SortField};

pub use buckets::{BUCKETS, Bucketing, ByBucket, are_distinct, hash_rows};
pub use categories::Categories;
pub use codec::{Codec, Reading};
pub use groups::{Groups, first_positions};
pub use intervals::Intervals;
pub use order::{sorted_order, sorted_order_by};
pub use pairs::Pairs;
pub use plain::take_plain;
pub use table::KeyTable;

use crate::Result;

/// Rows that a kernel takes at once, so that its codes stay in the fastest cache.
pub const BLOCK: usize = 1024;

/// Whether a column of this type can be a key.
pub fn is_groupable(data_type: &DataType) -> bool {
    RowConverter::supports_fields(&[SortField::new(crate::types::decoded_type(data_type).clone())])
}

/// Numbers the distinct combinations of some columns from 0, in first-seen order. Null is a key,
/// all NaNs are one key, and so are -0.0 and 0.0. It takes any type and layout.
pub struct Grouper {
    codecs: Vec<Codec>,
    table: KeyTable,
}

impl Grouper {
    pub fn new(types: &[DataType]) -> Result<Self> {
        let codecs: Vec<_> = types.iter().map(Codec::new).collect::<Result<_>>()?;
        Ok(Self { table: KeyTable::new(&codecs), codecs })
    }

    /// The code of each of the first `rows` rows.
    pub fn codes(&mut self, columns: &[ArrayRef], rows: usize) -> Result<Vec<u32>> {
        let plain = (self.codecs.iter_mut().zip(columns))
            .map(|(codec, column)| codec.learn_and_encode(column))
            .collect::<Result<Vec<_>>>()?;
        self.table.codes(&plain, 0..rows)
    }

    pub fn count(&self) -> usize {
        self.table.count()
    }

    /// The value of each code, column by column, as [roomy](crate::arrays::roomy_type) arrays.
    pub fn keys(&self) -> Result<Vec<ArrayRef>> {
        self.codecs
            .iter()
            .zip(self.table.keys()?)
            .map(|(codec, plain)| codec.decode(&plain))
            .collect()
    }
}
