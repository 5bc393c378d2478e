//! The rows of a write, while they wait in a writer.

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use txnstore_core::operations::TableInfo;
use txnstore_core::{Error, ErrorKind, Result};

use super::input::{Data, HELD_BYTES};
use crate::columns::weight;
use crate::interchange::cells::Run;
use crate::interchange::rows::{self, LeftOut};

/// What a host hands a writer.
pub enum WriterRows<'a> {
    Data(Data<'a>),
    /// They need the table's types, which the writer asks for once for all the writes of a commit.
    Plain(Vec<Vec<Run>>),
}

pub(super) enum Held {
    Batches(SchemaRef, Vec<RecordBatch>),
    Plain(Vec<Vec<Run>>),
}

impl Held {
    /// With the number of its rows, and of its bytes.
    pub fn of(given: WriterRows<'_>) -> Result<(Self, u64, usize)> {
        let (mut rows, mut bytes) = (0, 0);
        let mut count = |(more_rows, more_bytes): (u64, usize)| {
            (rows, bytes) = (rows + more_rows, bytes + more_bytes);
            match bytes <= HELD_BYTES {
                true => Ok(()),
                false => Err(Error::new(ErrorKind::LimitExceeded, "a writer takes 64 MiB at once; append these rows")),
            }
        };
        let held = match given {
            WriterRows::Plain(chunks) => {
                chunks.iter().flatten().try_for_each(|run| count(run.size()))?;
                Self::Plain(chunks)
            }
            WriterRows::Data(data) => {
                let (schema, mut batches) = (data.schema().clone(), Vec::new());
                data.for_each_chunk(|chunk, _| {
                    count((chunk.num_rows() as u64, weight::of(&chunk))).map(|()| batches.push(chunk))
                })?;
                Self::Batches(schema, batches)
            }
        };
        Ok((held, rows, bytes))
    }

    pub fn into_batches(self, table: &Result<TableInfo>) -> Result<(SchemaRef, Vec<RecordBatch>)> {
        match self {
            Self::Batches(schema, batches) => Ok((schema, batches)),
            Self::Plain(chunks) => {
                let data =
                    rows::read_all(chunks, LeftOut::Null, Default::default(), table.as_ref().map_err(Error::clone)?)?;
                Self::of(WriterRows::Data(data))?.0.into_batches(table)
            }
        }
    }
}
