//! A Parquet file of this machine that is in no table, whose rows are to be written to one.

use std::path::Path;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use txnstore_core::Result;

use super::file::{KeyValues, ParquetFile};
use super::footer;
use crate::columns::types::{from_arrow_schema, to_arrow_schema};
use crate::files::{Disk, RealDisk, failed};
use crate::parallel;

/// It is read just as a table's files are.
pub struct LooseFile {
    file: ParquetFile,
    schema: SchemaRef,
}

impl LooseFile {
    pub fn open(path: &Path) -> Result<Self> {
        let source = RealDisk.open(path).map_err(failed("open", path))?;
        let file = ParquetFile::of_source(source, &path.to_string_lossy(), parallel::cores(&RealDisk))?;
        let schema = Arc::new(to_arrow_schema(&from_arrow_schema(file.schema())?));
        Ok(Self { file, schema })
    }

    /// In its normal form.
    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    pub fn rows(&self) -> u64 {
        self.file.rows()
    }

    /// Checks it as `adopt` would.
    pub fn verify(&self) -> Result<()> {
        footer::figures(&self.file, &from_arrow_schema(&self.schema)?).map(drop)
    }

    pub fn batches(self) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        self.file.read(self.schema, &KeyValues::new())
    }
}
