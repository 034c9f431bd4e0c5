//! The input tables, with one type for each key column and their values pooled by type.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use arrow::datatypes::{DataType, Field, FieldRef};

use super::FluxPivot;
use crate::arrays::{roomy, roomy_type};
use crate::parallel::ranges;
use crate::table::ColumnFinder;
use crate::types::{cast_exactly, common_type, type_name};
use crate::unpivot::arrays::join;
use crate::{Error, Result, Table};

const CHUNK_ROWS: usize = 1 << 17;

pub(super) struct Points {
    /// The output group key, then the rest of the row key, then the column key.
    pub keys: Vec<FieldRef>,
    group_keys: usize,
    row_keys: usize,
    /// The positions in `keys` of the columns that an output keeps, in input order.
    pub kept: Vec<usize>,
    pub kinds: Vec<Kind>,
    /// All the values of each type, whatever their layout, as one array.
    pub pools: Vec<ArrayRef>,
    pub chunks: Vec<Chunk>,
}

/// A value column that some tables have.
pub(super) struct Kind {
    pub field: FieldRef,
    /// `None` for the null type, which goes with any other.
    pub pool: Option<usize>,
}

/// Some consecutive points of one table.
pub(super) struct Chunk {
    pub keys: Vec<ArrayRef>,
    pub rows: usize,
    pub kind: usize,
    /// Where its values start in their pool.
    pub start: Option<u32>,
}

impl Chunk {
    /// Where each point's value is in its pool.
    pub fn places(&self) -> UInt32Array {
        match self.start {
            Some(start) => UInt32Array::from_iter_values(start..start + self.rows as u32),
            None => UInt32Array::new_null(self.rows),
        }
    }
}

impl Points {
    pub fn read(pivot: &FluxPivot, tables: &[Table]) -> Result<Self> {
        if u32::try_from(tables.iter().map(Table::num_rows).sum::<usize>()).is_err() {
            return Err(Error::Limit(format!(
                "a Flux pivot takes at most {} points. Pivot fewer series at once",
                u32::MAX
            )));
        }
        let group = distinct(pivot.group_key.iter().filter(|name| pivot.groups_by(name)));
        let row = distinct(pivot.row_key.iter().filter(|name| !pivot.groups_by(name)));
        let names: Vec<&String> = (group.iter().chain(&row).copied())
            .chain(pivot.column_key.iter().chain([&pivot.value_column]))
            .collect();
        let columns = |table: &Table| {
            let finder = ColumnFinder::new(&table.schema);
            names.iter().map(|name| finder.find(name)).collect::<Result<Vec<_>>>()
        };
        let columns = tables.iter().map(columns).collect::<Result<Vec<_>>>()?;
        let key = |at: usize| {
            common_field(tables.iter().zip(&columns).map(|(table, of)| table.schema.field(of[at])))
        };
        let mut kept: Vec<usize> = (0..group.len() + row.len()).collect();
        kept.sort_by_key(|&key| columns[0][key]);
        let mut points = Self {
            keys: (0..names.len() - 1).map(key).collect::<Result<_>>()?,
            group_keys: group.len(),
            row_keys: row.len(),
            kept,
            kinds: Vec::new(),
            pools: Vec::new(),
            chunks: Vec::new(),
        };
        let mut pools = Vec::new();
        for (table, columns) in tables.iter().zip(&columns) {
            for batch in table.batches.iter().filter(|batch| batch.num_rows() > 0) {
                points.add(batch, columns, &mut pools)?;
            }
        }
        points.pools = pools.iter().map(|pool| join(&pool.parts)).collect::<Result<_>>()?;
        Ok(points)
    }

    /// `columns` are the positions of the keys, then of the values.
    fn add(&mut self, batch: &RecordBatch, columns: &[usize], pools: &mut Vec<Pool>) -> Result<()> {
        let value = columns[self.keys.len()];
        let kind = self.kind_of(&batch.schema_ref().fields()[value], pools);
        let start = match self.kinds[kind].pool {
            Some(pool) => Some(pools[pool].add(batch.column(value))?),
            None => None,
        };
        for rows in ranges(0..batch.num_rows(), CHUNK_ROWS) {
            let key = |(field, &column): (&FieldRef, &usize)| {
                let key = batch.column(column).slice(rows.start, rows.len());
                cast_exactly(&key, field.data_type(), field.name())
            };
            let keys = self.keys.iter().zip(columns).map(key).collect::<Result<_>>()?;
            let start = start.map(|start| start + rows.start as u32);
            self.chunks.push(Chunk { keys, rows: rows.len(), kind, start });
        }
        Ok(())
    }

    fn kind_of(&mut self, field: &FieldRef, pools: &mut Vec<Pool>) -> usize {
        let data_type = roomy_type(field.data_type());
        self.kinds.iter().position(|kind| kind.field == *field).unwrap_or_else(|| {
            let pool = (!data_type.is_null()).then(|| {
                pools.iter().position(|pool| pool.data_type == data_type).unwrap_or_else(|| {
                    pools.push(Pool { data_type, parts: Vec::new(), len: 0 });
                    pools.len() - 1
                })
            });
            self.kinds.push(Kind { field: field.clone(), pool });
            self.kinds.len() - 1
        })
    }

    /// Splits what there is one of for each key column by group key, row key and column key.
    pub fn split<'a, T>(&self, keys: &'a [T]) -> [&'a [T]; 3] {
        let (group, rest) = keys.split_at(self.group_keys);
        let (row, column) = rest.split_at(self.row_keys);
        [group, row, column]
    }
}

struct Pool {
    data_type: DataType,
    parts: Vec<ArrayRef>,
    len: u32,
}

impl Pool {
    /// Returns where the values start.
    fn add(&mut self, values: &ArrayRef) -> Result<u32> {
        self.parts.push(roomy(values)?);
        self.len += values.len() as u32;
        Ok(self.len - values.len() as u32)
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a String>) -> Vec<&'a String> {
    let mut names: Vec<_> = names.collect();
    names.sort();
    names.dedup();
    names
}

/// One key column's field over all tables, of which there is at least one.
fn common_field<'a>(fields: impl Iterator<Item = &'a Field>) -> Result<FieldRef> {
    let mut common = Field::new("", DataType::Null, false);
    for field in fields {
        let (name, known, other) = (field.name(), common.data_type(), field.data_type());
        let data_type = common_type(known, other).ok_or_else(|| {
            let (known, other) = (type_name(known), type_name(other));
            Error::Spec(format!(
                "key column \"{name}\" is {known} in one table and {other} in another. Cast it to \
                 one type"
            ))
        })?;
        let nullable = common.is_nullable() || field.is_nullable();
        if known.is_null() {
            common = field.clone();
        }
        if *common.data_type() != data_type {
            common = Field::new(name, data_type, nullable);
        }
        common.set_nullable(nullable);
    }
    Ok(Arc::new(common))
}
