use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use txnstore::data_calls::Target;
use txnstore::operations::{TxnList, WriteIdList};
use txnstore::sessions::When;
use txnstore::{
    Accuracy, LockGuard, LockId, LockOptions, ManualClock, OpenOptions, TransactionOptions, TxnId, WriteOptions,
};

use crate::calls::{Detached, run};
use crate::convert::{Object, argument, arguments, json_to_python, seconds, to_python};
use crate::data_calls::{Objects, data_call};
use crate::snapshot::{Snapshot, Transaction};
use crate::source::AnyRows;
use crate::table::Table;

#[pyclass(frozen, weakref, module = "txnstore._native")]
pub struct Store(pub Detached<txnstore::Store>);

#[pymethods]
impl Store {
    #[new]
    #[expect(clippy::too_many_arguments, reason = "they are those of `txnstore.open`")]
    fn open(
        py: Python<'_>,
        target: Object,
        exclusive: Object,
        create: Object,
        read_only: Object,
        maintain: Object,
        user: Object,
        token: Object,
        storage_options: BTreeMap<String, String>,
        clock: Option<&Clock>,
    ) -> PyResult<Self> {
        // Not on import, which would keep the command from having logs of its own.
        crate::logging::install();
        let target: PathBuf = argument("target", target)?;
        let options = OpenOptions {
            exclusive: argument("exclusive", exclusive)?,
            create: argument("create", create)?,
            read_only: argument("read_only", read_only)?,
            maintain: argument("maintain", maintain)?,
            user: argument("user", user)?,
            token: argument("token", token)?,
            storage_options,
            clock: clock.map(|clock| clock.0.clone()),
            ..Default::default()
        };
        run(py, || txnstore::Store::open(target, options)).map(|store| Self(Detached::new(store)))
    }

    fn acting_as(&self, py: Python<'_>, user: Object) -> PyResult<Self> {
        let user: String = argument("user", user)?;
        run(py, || self.0.acting_as(&user)).map(|store| Self(Detached::new(store)))
    }

    fn root(&self) -> &str {
        self.0.ops().connection().root()
    }

    fn call<'py>(&self, py: Python<'py>, operation: Object, given: Object) -> PyResult<Bound<'py, PyAny>> {
        let operation: String = argument("operation", operation)?;
        let given = arguments(&operation, given)?;
        json_to_python(py, &run(py, || self.0.call(&operation, given))?)
    }

    fn data_call<'py>(&self, py: Python<'py>, call: &str, given: Objects<'py>) -> PyResult<Bound<'py, PyAny>> {
        data_call(py, Target::Store(&self.0), call, given)
    }

    fn create_table(&self, py: Python<'_>, definition: Object) -> PyResult<Table> {
        let definition = argument("create_table", definition)?;
        run(py, || self.0.create_table_from_here(definition)).map(Table::new)
    }

    fn table(&self, py: Python<'_>, name: Object) -> PyResult<Table> {
        let name: String = argument("name", name)?;
        run(py, || self.0.table(&name)).map(Table::new)
    }

    fn rename_table(&self, py: Python<'_>, name: Object, new_name: Object) -> PyResult<()> {
        let (name, new_name): (String, String) = (argument("name", name)?, argument("new_name", new_name)?);
        run(py, || self.0.rename_table(&name, &new_name))
    }

    fn drop_table(&self, py: Python<'_>, name: Object) -> PyResult<()> {
        let name: String = argument("name", name)?;
        run(py, || self.0.drop_table(&name))
    }

    fn transaction(
        &self,
        py: Python<'_>,
        tables: Object,
        lock: Object,
        partitions: Object,
        timeout: Object,
        label: Object,
    ) -> PyResult<Transaction> {
        let options = TransactionOptions {
            tables: argument("tables", tables)?,
            lock: argument("lock", lock)?,
            partitions: argument("partitions", partitions)?,
            timeout: seconds(timeout)?,
            label: argument("label", label)?,
            ..Default::default()
        };
        run(py, || self.0.transaction(options)).map(|txn| Transaction(Detached::new(txn)))
    }

    fn read(&self, py: Python<'_>, tables: Object, as_of: Object, tag: Object) -> PyResult<Snapshot> {
        let tables = argument("tables", tables)?;
        let when = When { as_of: argument("as_of", as_of)?, tag: argument("tag", tag)?, ..Default::default() };
        run(py, || self.0.read_when(tables, when)).map(|snapshot| Snapshot(Detached::new(snapshot)))
    }

    fn wait_for_commit(&self, py: Python<'_>, after: Object, tables: Object, timeout: Object) -> PyResult<Option<u64>> {
        let (after, tables, timeout) = (argument("after", after)?, argument("tables", tables)?, seconds(timeout)?);
        run(py, || self.0.wait_for_commit(after, tables, timeout))
    }

    fn read_file<'py>(&self, py: Python<'py>, path: &str, start: u64, end: u64) -> PyResult<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &run(py, || self.0.read_file(path, start..end))?))
    }

    /// Gives JSON for `accept_shares`.
    fn append_share(
        &self,
        py: Python<'_>,
        txn_id: u64,
        table: &str,
        data: AnyRows<'_>,
        add_columns: Object,
    ) -> PyResult<String> {
        let options = WriteOptions { add_columns: argument("add_columns", add_columns)?, ..Default::default() };
        let data = data.prepare(Default::default(), || self.0.table_for_write(table, Some(TxnId(txn_id))))?;
        run(py, || {
            Ok(serde_json::json!(self.0.append_share(TxnId(txn_id), table, data.into_appended()?, options)?)
                .to_string())
        })
    }

    fn locked(
        &self,
        py: Python<'_>,
        table: Object,
        lock_type: Object,
        partition: Object,
        timeout: Object,
        label: Object,
    ) -> PyResult<Held> {
        let table: String = argument("table", table)?;
        let (lock_type, partition, options) =
            (argument("type", lock_type)?, argument("partition", partition)?, lock_options(timeout, label)?);
        run(py, || self.0.locked_with(&table, lock_type, partition, options)).map(Held::new)
    }

    fn mutex(&self, py: Python<'_>, key: Object, timeout: Object, label: Object) -> PyResult<Held> {
        let (key, options): (String, _) = (argument("key", key)?, lock_options(timeout, label)?);
        run(py, || self.0.mutex_with(&key, options)).map(Held::new)
    }

    fn require_held(&self, py: Python<'_>, lock_id: u64) -> PyResult<()> {
        run(py, || self.0.require_held(LockId(lock_id)))
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        run(py, || {
            self.0.close();
            Ok(())
        })
    }

    fn is_closed(&self) -> bool {
        self.0.is_closed()
    }
}

fn lock_options(timeout: Object, label: Object) -> PyResult<LockOptions> {
    Ok(LockOptions { timeout: seconds(timeout)?, label: argument("label", label)?, ..Default::default() })
}

#[pyclass(frozen, module = "txnstore._native")]
pub struct Held {
    #[pyo3(get)]
    lock_id: u64,
    guard: Detached<Mutex<Option<LockGuard>>>,
}

impl Held {
    fn new(guard: LockGuard) -> Self {
        Self { lock_id: guard.id().0, guard: Detached::new(Mutex::new(Some(guard))) }
    }
}

#[pymethods]
impl Held {
    fn release(&self, py: Python<'_>) -> PyResult<()> {
        let guard = self.guard.lock().unwrap_or_else(PoisonError::into_inner).take();
        run(py, || guard.map_or(Ok(()), LockGuard::release))
    }
}

#[pyclass(frozen, module = "txnstore._native")]
pub struct Clock(Arc<ManualClock>);

#[pymethods]
impl Clock {
    #[new]
    fn new(now_ms: u64) -> Self {
        Self(Arc::new(ManualClock::new(now_ms)))
    }

    fn advance(&self, ms: i64) {
        self.0.advance(ms);
    }
}

#[pyfunction]
pub fn select_directories<'py>(
    py: Python<'py>,
    listing: Object,
    write_ids: Object,
    txns: Object,
) -> PyResult<Bound<'py, PyAny>> {
    let listing: Vec<String> = argument("listing", listing)?;
    let (write_ids, txns): (String, Option<String>) =
        (argument("valid_write_ids", write_ids)?, argument("valid_txns", txns)?);
    let selected = run(py, || {
        let (write_ids, txns) = (write_ids.parse()?, txns.map(|text| text.parse()).transpose()?);
        txnstore::select_directories(&listing, &write_ids, txns.as_ref())
    })?;
    to_python(py, &selected)
}

#[pyfunction]
pub fn parse_accuracy<'py>(py: Python<'py>, text: Object) -> PyResult<Bound<'py, PyAny>> {
    let text: String = argument("text", text)?;
    to_python(py, &run(py, || text.parse::<Accuracy>())?)
}

#[pyfunction]
pub fn format_accuracy(flags: Object) -> PyResult<String> {
    Ok(argument::<Accuracy>("flags", flags)?.to_string())
}

#[pyfunction]
pub fn parse_snapshot<'py>(py: Python<'py>, text: Object, of_write_ids: bool) -> PyResult<Bound<'py, PyAny>> {
    let text: String = argument("text", text)?;
    match of_write_ids {
        true => to_python(py, &run(py, || text.parse::<WriteIdList>())?),
        false => to_python(py, &run(py, || text.parse::<TxnList>())?),
    }
}
