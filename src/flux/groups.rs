//! Finds the groups, and the columns of each. A *series* is the points of one such column.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::datatypes::{DataType, FieldRef};
use foldhash::HashMap;

use super::label::{key_label, show_key};
use super::points::{Chunk, Points};
use super::runs::run_starts;
use crate::keys::{Grouper, first_positions};
use crate::pick::pick;
use crate::types::{decode, type_name};
use crate::unpivot::arrays::join;
use crate::unpivot::repeat::repeated;
use crate::{Error, Result, parallel};

pub(super) struct Groups {
    /// An array for each column of the group key, with a row for each group.
    pub keys: Vec<ArrayRef>,
    /// Each group's columns, in first-seen order.
    pub columns: Vec<Vec<Column>>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Column {
    pub label: Arc<str>,
    pub kind: usize,
}

/// A group, and the number of one of its columns.
#[derive(Clone, Copy)]
pub(super) struct Series {
    pub group: u32,
    pub slot: u32,
}

/// The series of a chunk's points.
pub(super) struct Placing {
    pub series: Vec<Series>,
    members: Members,
}

/// Which points belong to each of some series.
enum Members {
    /// So many belong to each in turn.
    Runs(Vec<usize>),
    /// The position of each point's series.
    Codes(Vec<u32>),
}

impl Placing {
    /// What `read` gives for each point's series.
    pub fn each_point<T: Copy>(&self, read: impl Fn(&Series) -> T) -> Vec<T> {
        match &self.members {
            Members::Runs(lengths) => repeated(self.series.iter().map(read), lengths),
            Members::Codes(codes) => {
                codes.iter().map(|&at| read(&self.series[at as usize])).collect()
            }
        }
    }

    /// The series and the rows of each run, if the points come in runs.
    pub fn runs(&self) -> Option<impl Iterator<Item = (&Series, Range<usize>)>> {
        let Members::Runs(lengths) = &self.members else { return None };
        let rows = lengths.iter().scan(0, |end, length| {
            *end += length;
            Some(*end - length..*end)
        });
        Some(self.series.iter().zip(rows))
    }
}

impl Groups {
    /// Chunks find their own series in parallel, which leaves only those few to be matched up.
    pub fn find(points: &Points) -> Result<(Self, Vec<Placing>)> {
        let [group, _, column] = points.split(&points.keys);
        let series_types = types(&[group, column].concat());
        let rows = points.chunks.iter().map(|chunk| chunk.rows).sum();
        let found = parallel::map(&points.chunks, rows, |chunk| {
            let [group, _, column] = points.split(&chunk.keys);
            find_series(&[group, column].concat(), &series_types)
        })?;
        let mut census = Census {
            points,
            series_codes: Grouper::new(&series_types)?,
            group_codes: Grouper::new(&types(group))?,
            group_keys: vec![Vec::new(); group.len()],
            series: Vec::new(),
            columns: Vec::new(),
            labels: HashMap::default(),
        };
        let mut placings = Vec::new();
        for (chunk, (keys, members)) in points.chunks.iter().zip(found) {
            placings.push(Placing { series: census.add(chunk, keys)?, members });
        }
        let keys = census.group_keys.iter().map(|parts| join_keys(parts)).collect::<Result<_>>()?;
        Ok((Self { keys, columns: census.columns }, placings))
    }
}

struct Census<'a> {
    points: &'a Points,
    series_codes: Grouper,
    group_codes: Grouper,
    group_keys: Vec<Vec<ArrayRef>>,
    series: Vec<Series>,
    columns: Vec<Vec<Column>>,
    /// The column key behind each label of each group.
    labels: HashMap<(u32, Arc<str>), KeyRow>,
}

/// Some arrays, and a row of them.
type KeyRow = (Arc<[ArrayRef]>, usize);

impl Census<'_> {
    /// `keys` are the group key and column key of each of the chunk's series.
    fn add(&mut self, chunk: &Chunk, keys: Vec<ArrayRef>) -> Result<Vec<Series>> {
        crate::interrupt::check()?;
        let count = keys[0].len();
        let (group_key, column_key) = keys.split_at(self.group_keys.len());
        let groups = self.group_codes.codes(group_key, count)?;
        let new = self.columns.len()..self.group_codes.count();
        let new_groups = UInt32Array::from(first_positions(&groups, new));
        if !new_groups.is_empty() {
            self.columns.resize(self.columns.len() + new_groups.len(), Vec::new());
            let new_keys = rows_of(group_key, &new_groups)?;
            self.group_keys.iter_mut().zip(new_keys).for_each(|(parts, key)| parts.push(key));
        }
        let codes = self.series_codes.codes(&keys, count)?;
        let column_key: Arc<[ArrayRef]> = column_key.into();
        for (row, (&code, &group)) in codes.iter().zip(&groups).enumerate() {
            match self.series.get(code as usize) {
                Some(&series) => self.check_type(series, chunk.kind)?,
                None => self.add_series(group, &column_key, row, chunk.kind)?,
            }
        }
        Ok(codes.iter().map(|&code| self.series[code as usize]).collect())
    }

    fn add_series(
        &mut self,
        group: u32,
        key: &Arc<[ArrayRef]>,
        row: usize,
        kind: usize,
    ) -> Result<()> {
        let label: Arc<str> = key_label(key, row)?.into();
        if self.points.kept.iter().any(|&kept| **self.points.keys[kept].name() == *label) {
            return Err(Error::Spec(format!(
                "the label \"{label}\" is also the name of a key column. Rename that column"
            )));
        }
        match self.labels.entry((group, label.clone())) {
            Entry::Vacant(entry) => entry.insert((key.clone(), row)),
            Entry::Occupied(entry) => {
                let (first, second) = (show_key(&entry.get().0, entry.get().1), show_key(key, row));
                return Err(Error::Spec(format!(
                    "the column keys {first} and {second} both have the label \"{label}\". Change \
                     one of them"
                )));
            }
        };
        let columns = &mut self.columns[group as usize];
        self.series.push(Series { group, slot: columns.len() as u32 });
        columns.push(Column { label, kind });
        Ok(())
    }

    fn check_type(&mut self, series: Series, kind: usize) -> Result<()> {
        let column = &mut self.columns[series.group as usize][series.slot as usize];
        let (known, other) = (&self.points.kinds[column.kind], &self.points.kinds[kind]);
        match (known.pool, other.pool) {
            (None, _) => column.kind = kind,
            (Some(pool), Some(other_pool)) if pool != other_pool => {
                return Err(Error::Spec(format!(
                    "the label \"{}\" has values of two types in column \"{}\", {} and {}. Cast \
                     them to one, or keep them apart with group_key",
                    column.label,
                    known.field.name(),
                    type_name(known.field.data_type()),
                    type_name(other.field.data_type())
                )));
            }
            _ => {}
        }
        Ok(())
    }
}

/// The keys of some points' series, and their points. A series may have several runs.
fn find_series(keys: &[ArrayRef], types: &[DataType]) -> Result<(Vec<ArrayRef>, Members)> {
    let rows = keys[0].len();
    if let Some(starts) = run_starts(keys, rows) {
        let ends = starts[1..].iter().map(|&end| end as usize).chain([rows]);
        let lengths = ends.zip(&starts).map(|(end, &start)| end - start as usize).collect();
        return Ok((rows_of(keys, &starts.into())?, Members::Runs(lengths)));
    }
    let mut series = Grouper::new(types)?;
    let codes = series.codes(keys, rows)?;
    Ok((rows_of(keys, &first_positions(&codes, 0..series.count()).into())?, Members::Codes(codes)))
}

fn types(fields: &[FieldRef]) -> Vec<DataType> {
    fields.iter().map(|field| field.data_type().clone()).collect()
}

fn rows_of(columns: &[ArrayRef], rows: &UInt32Array) -> Result<Vec<ArrayRef>> {
    columns.iter().map(|column| pick(column, rows)).collect()
}

/// The tables' dictionaries together may have more entries than their key type can count.
fn join_keys(parts: &[ArrayRef]) -> Result<ArrayRef> {
    join(parts).or_else(|_| join(&parts.iter().map(decode).collect::<Result<Vec<_>>>()?))
}
