//! Moves a pivot's state to another pivot, which may be in another process.

use std::io::Cursor;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, NullArray, RecordBatch, UInt32Array, UInt64Array};
use arrow::compute::take;
use arrow::datatypes::{UInt32Type, UInt64Type};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;

use super::Pivot;
use super::archives::Archives;
use super::grid::Grid;
use super::program::Program;
use super::shard::{Donor, Part};
use super::store::{Piece, same_slots};
use crate::aggregate::States;
use crate::keys::{Bucketing, ByBucket, Codec, Groups, hash_rows};
use crate::limits::Budget;
use crate::spec::Plan;
use crate::{Error, Limits, Result, parallel};

/// A copy of a state, with key values in place of one pivot's own codes.
pub(super) struct Snapshot {
    rows: u64,
    /// The categories of each key that has them.
    pub categories: Vec<ArrayRef>,
    pub on: Vec<ArrayRef>,
    archives: Archives,
    pub shards: Vec<ShardCopy>,
}

pub(super) struct ShardCopy {
    pub keys: Vec<ArrayRef>,
    first_rows: Vec<u64>,
    grid: Grid,
}

impl Pivot {
    pub(super) fn snapshot(&self) -> Result<Snapshot> {
        let budget = Budget::new(None);
        let shards = parallel::map(&self.store.shards, self.store.cells(), |shard| {
            Ok(ShardCopy {
                keys: shard.keys.keys()?,
                first_rows: shard.first_rows.clone(),
                grid: shard.grid.copy(&budget)?,
            })
        })?;
        Ok(Snapshot {
            rows: self.rows,
            categories: self.categories()?,
            on: self.on.keys()?,
            archives: self.archives.clone(),
            shards,
        })
    }

    pub(super) fn categories(&self) -> Result<Vec<ArrayRef>> {
        self.program
            .codecs
            .iter()
            .filter_map(Codec::categories)
            .map(|categories| categories.values())
            .collect()
    }

    /// Takes in a snapshot of a pivot with the same plan, as later rows.
    pub(super) fn absorb(&mut self, snapshot: Snapshot) -> Result<()> {
        self.check_rows(snapshot.rows)?;
        let mut theirs = snapshot.categories.iter();
        let recodings = (self.program.codecs.iter_mut())
            .map(|codec| {
                codec
                    .categories()
                    .and_then(|_| theirs.next())
                    .map(|theirs| codec.learn_and_encode(theirs))
                    .transpose()
            })
            .collect::<Result<Vec<_>>>()?;
        let recode = |first: usize, keys: &[ArrayRef]| {
            let recode = |(keys, recoding): (&ArrayRef, &Option<ArrayRef>)| match recoding {
                Some(ours) => Ok(take(ours, keys, None)?),
                None => Ok(keys.clone()),
            };
            keys.iter().zip(&recodings[first..]).map(recode).collect::<Result<Vec<_>>>()
        };
        let on = recode(self.program.on().start, &snapshot.on)?;
        let slots = &self.adopt_keys(&on, on.first().map_or(1, |keys| keys.len()))?;

        let calls = self.program.calls.iter().enumerate();
        let ranks: Vec<_> =
            calls.filter_map(|(at, call)| Some((at, recodings[call.ranks?].clone()?))).collect();
        let (earlier, cells) =
            (self.rows, snapshot.shards.iter().map(|shard| shard.grid.cells()).sum());
        let donors = parallel::map(
            snapshot.shards,
            cells,
            |ShardCopy { keys, mut first_rows, mut grid }| {
                first_rows.iter_mut().for_each(|row| *row += earlier);
                grid.states.renumber(earlier)?;
                for (call, ranks) in &ranks {
                    grid.states.rerank(*call, ranks)?;
                }
                Ok((
                    Donor::new(&recode(0, &keys)?, &Bucketing::Hash(0..keys.len()), &first_rows)?,
                    grid,
                ))
            },
        )?;
        let pieces: Vec<_> =
            donors.iter().map(|(donor, grid)| Piece::Cells { donor, grid, slots }).collect();
        self.rows += snapshot.rows;
        self.store.add(&pieces, &self.program, &self.on)?;
        for ((_, ours), (_, theirs)) in self.archives.0.iter_mut().zip(&snapshot.archives.0) {
            ours.append(theirs, earlier)?;
        }
        self.settle_archives()
    }

    /// How many index keys it has.
    pub fn index_keys(&self) -> usize {
        self.store.rows()
    }

    /// The state without its index keys and cells. It has the pivot keys, and counts the rows.
    pub fn outline(&self) -> Result<Self> {
        self.check_usable()?;
        let empty = Self::new(self.plan().clone(), self.limits)?;
        Ok(Self { program: self.program.clone(), on: self.on.clone(), rows: self.rows, ..empty })
    }

    /// Splits the state by a hash of the index key that is the same in every process. Each part
    /// has all the pivot keys, and counts all the rows.
    pub fn split(&self, parts: usize) -> Result<Vec<Self>> {
        self.check_usable()?;
        let (program, parts) = (&self.program, parts.max(1));
        let donors = parallel::map(&self.store.shards, self.store.rows(), |shard| {
            let keys = shard.keys.keys()?;
            // The low bits, since a store places keys by the high ones.
            let hashes = hash_rows(&by_value(program, &keys)?, shard.keys.count());
            let groups =
                Groups::new(hashes.iter().map(|hash| (hash & 0xff_ffff) % parts as u32), parts);
            Ok(Donor::of_sorted(ByBucket::of_groups(&keys, groups)?, &shard.first_rows))
        })?;
        let slots = &same_slots(program, &self.on);
        parallel::map(0..parts, self.store.cells(), |part| {
            let mut pivot = Self { archives: self.archives.clone(), ..self.outline()? };
            let parts: Vec<_> = (donors.iter().zip(&self.store.shards))
                .map(|(donor, shard)| Part::Cells {
                    donor,
                    grid: &shard.grid,
                    rows: donor.sorted.buckets.span(part..part + 1),
                    slots,
                })
                .collect();
            pivot.store.shards[0].take_in(&parts, program, &self.on)?;
            Ok(pivot)
        })
    }

    /// The occupied cells and their key values, for another process of the same version.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.check_usable()?;
        let mut arrays =
            vec![Arc::new(UInt64Array::from(vec![self.rows, self.store.shards.len() as u64]))
                as ArrayRef];
        arrays.extend(self.categories()?.into_iter().chain(self.on.keys()?));
        let mut archives = self.archives.clone();
        archives.compact(&self.store, 0)?;
        for (_, archive) in &archives.0 {
            arrays.push(Arc::new(NullArray::new(archive.parts().len())));
            arrays.extend(archive.parts().flatten());
        }
        let shards = parallel::map(&self.store.shards, self.store.cells(), |shard| {
            let grid = &shard.grid;
            let cells: Vec<u32> =
                (0..grid.cells() as u32).filter(|&cell| grid.states.is_occupied(cell)).collect();
            let (rows, slots): (Vec<_>, Vec<_>) =
                cells.iter().map(|&cell| grid.place(cell)).unzip();
            let mut arrays = shard.keys.keys()?;
            arrays.push(Arc::new(UInt64Array::from(shard.first_rows.clone())));
            arrays
                .extend([rows, slots].map(|codes| Arc::new(UInt32Array::from(codes)) as ArrayRef));
            arrays.extend(grid.states.export(&cells)?);
            write(&arrays)
        })?;
        Ok([vec![write(&arrays)?], shards].concat().concat())
    }

    /// Reads what [`Pivot::to_bytes`] wrote for the same plan.
    pub fn from_bytes(plan: Plan, limits: Limits, bytes: &[u8]) -> Result<Self> {
        let mut pivot = Self::new(plan, limits)?;
        let (program, budget) = (&pivot.program, Budget::new(None));
        let mut bytes = Cursor::new(bytes);
        let mut next = || read(&mut bytes);
        let header = next()?;
        let &[rows, shards] = &header.as_primitive::<UInt64Type>().values()[..] else {
            return Err(damaged());
        };
        let categories = program
            .codecs
            .iter()
            .filter_map(Codec::categories)
            .map(|_| next())
            .collect::<Result<_>>()?;
        let on: Vec<_> = program.on().map(|_| next()).collect::<Result<_>>()?;
        let slots = program
            .listed_slots()
            .map_or(on.first().map_or(1, |keys| keys.len()), |slots| slots.count as usize);
        let mut archives = Archives::new(program);
        for (_, archive) in &mut archives.0 {
            for _ in 0..next()?.len() {
                archive.push(
                    0,
                    Some(next()?.as_primitive::<UInt64Type>().values().clone()),
                    &next()?,
                )?;
            }
        }
        let shard = |_| {
            let keys = program.index().map(|_| next()).collect::<Result<_>>()?;
            let first_rows = next()?.as_primitive::<UInt64Type>().values().to_vec();
            let [cell_rows, cell_slots] =
                [next()?, next()?].map(|codes| codes.as_primitive::<UInt32Type>().values().clone());
            let states = States::import(program.aggregates.clone(), &mut next)?;
            let grid = Grid::from_cells(
                states,
                &cell_rows,
                &cell_slots,
                (first_rows.len(), slots),
                &budget,
            )?;
            Ok(ShardCopy { keys, first_rows, grid })
        };
        let shards = (0..shards).map(shard).collect::<Result<_>>()?;
        pivot.absorb(Snapshot { rows, categories, on, archives, shards })?;
        Ok(pivot)
    }
}

/// Plain keys that do not depend on the order in which categories were met.
fn by_value(program: &Program, keys: &[ArrayRef]) -> Result<Vec<ArrayRef>> {
    let by_value = |(codec, keys): (&Codec, &ArrayRef)| match codec.categories() {
        Some(_) => codec
            .decode(keys)
            .and_then(|values| Codec::by_value(values.data_type())?.encode_values(&values)),
        None => Ok(keys.clone()),
    };
    program.codecs.iter().zip(keys).map(by_value).collect()
}

/// Arrays of any lengths, each as an IPC stream of its own.
fn write(arrays: &[ArrayRef]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for array in arrays {
        let batch = RecordBatch::try_from_iter_with_nullable([("", array.clone(), true)])?;
        let mut writer = StreamWriter::try_new(&mut bytes, batch.schema_ref())?;
        writer.write(&batch)?;
        writer.finish()?;
    }
    Ok(bytes)
}

fn read(bytes: &mut Cursor<&[u8]>) -> Result<ArrayRef> {
    let batches = StreamReader::try_new(bytes, None)?.collect::<Result<Vec<_>, _>>()?;
    batches.first().and_then(|batch| batch.columns().first().cloned()).ok_or_else(damaged)
}

fn damaged() -> Error {
    Error::Spec("these bytes are not the state of a pivot from this version".into())
}
