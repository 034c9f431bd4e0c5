//! The type of a column that has held only nulls is a guess: pandas calls it float64 or object
//! whatever it will hold. So the first rows are kept until every column has shown a value, and
//! are read again if a type turns out otherwise.

use arrow::datatypes::{Schema, SchemaRef};
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;

use super::conform::is_blank;
use crate::{Result, Table};

/// Past either of these, the types stand.
const MAX_ROWS: usize = 100_000;
const MAX_BYTES: usize = 64 << 20;

/// Every row so far, while some column has had no value.
#[derive(Clone)]
pub struct Replay {
    /// One for each update. They are copies, since the caller may change a frame afterwards.
    pub streams: Vec<Vec<u8>>,
    /// For each column, whether it has held only nulls.
    pub is_blank: Vec<bool>,
    rows: usize,
    bytes: usize,
}

impl Replay {
    pub fn new(schema: &Schema) -> Self {
        Self { streams: Vec::new(), is_blank: vec![true; schema.fields().len()], rows: 0, bytes: 0 }
    }

    /// Adds the rows of `table`. `None` once there is no more reason or room to keep any.
    pub fn extended(mut self, table: &Table) -> Result<Option<Self>> {
        self.rows += table.num_rows();
        for (at, blank) in self.is_blank.iter_mut().enumerate() {
            *blank &= table.batches.iter().all(|batch| is_blank(batch.column(at)));
        }
        if self.rows > MAX_ROWS || !self.is_blank.contains(&true) {
            return Ok(None);
        }
        if table.num_rows() > 0 {
            self.bytes += self.streams.push_mut(encode(table)?).len();
        }
        Ok((self.bytes <= MAX_BYTES).then_some(self))
    }

    pub fn of_streams(schema: &SchemaRef, streams: &[impl AsRef<[u8]>]) -> Result<Option<Self>> {
        let mut replay = Some(Self::new(schema));
        for stream in streams {
            let table = decode(stream.as_ref())?;
            replay = replay.map(|replay| replay.extended(&table)).transpose()?.flatten();
        }
        Ok(replay)
    }

    pub fn table(&self, schema: &SchemaRef) -> Result<Table> {
        let mut batches = Vec::new();
        for stream in &self.streams {
            batches.append(&mut decode(stream)?.batches);
        }
        Ok(Table { schema: schema.clone(), batches })
    }
}

pub fn encode(table: &Table) -> Result<Vec<u8>> {
    let mut writer = StreamWriter::try_new(Vec::new(), &table.schema)?;
    table.batches.iter().try_for_each(|batch| writer.write(batch))?;
    Ok(writer.into_inner()?)
}

pub fn decode(bytes: &[u8]) -> Result<Table> {
    let reader = StreamReader::try_new(bytes, None)?;
    Ok(Table { schema: reader.schema(), batches: reader.collect::<Result<_, _>>()? })
}
