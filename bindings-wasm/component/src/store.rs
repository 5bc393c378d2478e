//! The resource behind `store`.

use std::sync::Arc;

use serde_json::Value as Json;
use txnstore::files::Volume;
use txnstore_core::operations::Call;
use txnstore_core::{Error, Result};

use crate::directory::Access;
use crate::disk::Preopened;
use crate::memory::Memory;
use crate::records::Records;

const MEMORY: &str = ":memory:";

pub struct Store {
    records: Arc<Records>,
    pub warehouse: Arc<txnstore::Store>,
    /// Where a large write may wait. `None` in memory, or if nothing may be written.
    pub directory: Option<String>,
}

impl Store {
    pub fn open(path: &str, access: Access) -> Result<Self> {
        txnstore::files::tell_time_with(crate::host::now_ms);
        let directory = (path != MEMORY).then_some(path);
        if directory.is_none() && access == Access::Read {
            return Err(Error::invalid("a store that is in memory cannot be read-only"));
        }
        let records = Arc::new(Records::open(directory, access)?);
        let volume: Arc<dyn Volume> = match directory {
            Some(_) => Arc::new(Preopened::new()),
            None => Arc::new(Memory::default()),
        };
        let warehouse = Arc::new(txnstore::Store::on_disk(txnstore_core::Store::over(records.clone()), volume));
        records.heartbeats.start(&warehouse);
        Ok(Self { records, warehouse, directory: directory.filter(|_| access == Access::Write).map(str::to_owned) })
    }

    /// An operation. It looks at no data file, since an engine's may be where the component cannot see them.
    pub fn run(&self, operation: &str, arguments: Json) -> Result<Json> {
        self.records.call_without_opener(Call::from_json(operation, arguments)?)?.to_json()
    }

    pub fn close(&self) {
        self.warehouse.close();
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.close();
    }
}
