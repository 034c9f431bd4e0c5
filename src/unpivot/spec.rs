//! An unpivot as plain data.

use arrow::datatypes::FieldRef;

/// Columns are given by their position in the input. One may be used any number of times.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UnpivotSpec {
    pub index: Vec<usize>,
    pub names: Vec<NameColumn>,
    pub values: Vec<ValueColumn>,
    /// Types that the caller chose for columns of the result, by name. Casts to them may round.
    pub types: Vec<FieldRef>,
    pub drop_nulls: DropNulls,
    pub order: Order,
}

/// A column of the result that says which item a row came from.
#[derive(Clone, Debug, PartialEq)]
pub struct NameColumn {
    pub name: String,
    /// One for each item. They need not differ.
    pub labels: Vec<Option<String>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ValueColumn {
    pub name: String,
    /// The input column that each item takes its value from. `None` gives nulls.
    pub sources: Vec<Option<usize>>,
}

/// Which rows of the result are left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DropNulls {
    #[default]
    Never,
    /// Those whose values are all null.
    All,
    /// Those with a null value.
    Any,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// Item by item: over a whole table, or within each batch of a stream.
    #[default]
    Columns,
    /// Input row by input row.
    Rows,
}
