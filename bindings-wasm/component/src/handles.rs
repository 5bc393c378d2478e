//! The resources `table`, `snapshot` and `transaction`. Their data calls are listed in `generated.rs`.

use txnstore::operations::{from_json, json};
use txnstore::{Result, Snapshot, Table, Transaction, TransactionOptions};
use txnstore_core::sessions::When;

use crate::api::StoreBorrow;
use crate::data_calls::Arguments;
use crate::store::Store;

pub fn warehouse<'a>(store: &'a StoreBorrow<'_>) -> &'a txnstore::Store {
    &store.get::<Store>().warehouse
}

pub fn create_table(store: &txnstore::Store, name: String, arguments: Option<String>) -> Result<Table> {
    let definition = json::parse(arguments.unwrap_or_default().into()).and_then(from_json::<Option<_>>);
    let mut definition: serde_json::Map<_, _> =
        definition.map_err(|error| error.about("the arguments"))?.unwrap_or_default();
    definition.insert("table".to_owned(), name.into());
    store.create_table(from_json(definition.into())?)
}

pub fn snapshot(store: &txnstore::Store, arguments: Option<String>) -> Result<Snapshot> {
    let mut given = Arguments::parse(arguments, &["tables", "as_of", "tag"], &[])?;
    let when = When { as_of: given.take("as_of")?, tag: given.take("tag")?, ..Default::default() };
    store.read_when(given.take("tables")?, when)
}

pub fn transaction(store: &txnstore::Store, arguments: Option<String>) -> Result<Transaction> {
    let mut given = Arguments::parse(arguments, &["tables", "lock", "partitions", "label"], &["partitions"])?;
    store.transaction(TransactionOptions {
        tables: given.take("tables")?,
        lock: given.take("lock")?,
        partitions: given.take("partitions")?,
        label: given.take("label")?,
        ..Default::default()
    })
}

pub fn update_statistics(txn: &Transaction, table: &str, arguments: Option<String>) -> Result<()> {
    let mut given = Arguments::parse(arguments, &["values", "expect"], &[])?;
    txn.update_statistics(table, given.take("values")?, given.take("expect")?)
}

pub fn update_partition_statistics(txn: &Transaction, table: &str, arguments: Option<String>) -> Result<()> {
    let mut given = Arguments::parse(arguments, &["values", "expect"], &[])?;
    txn.update_partition_statistics(table, given.take("values")?, given.take("expect")?)
}

/// The interface's functions. A transaction is a snapshot too, so `$reads` are on both.
macro_rules! data_calls {
    (store { $($on_store:tt)* } table { $($on_table:tt)* } snapshot { $($reads:tt)* } transaction { $($writes:tt)* }) => {
        use txnstore::data_calls::Target;

        use crate::data_calls::run;
        use crate::handles::{self, warehouse};
        use crate::tables;

        impl tables::Guest for crate::Component {
            type Rows = crate::rows::Rows;
            type Scan = crate::scan::Scan;
            type Table = txnstore::Table;
            type Snapshot = txnstore::Snapshot;
            type Transaction = txnstore::Transaction;

            data_calls!(@store $($on_store)*);
        }

        impl tables::GuestTable for txnstore::Table {
            fn open(store: StoreBorrow<'_>, name: String) -> Result<tables::Table, api::Error> {
                Ok(tables::Table::new(warehouse(&store).table(&name)?))
            }

            fn create(store: StoreBorrow<'_>, name: String, arguments: Option<String>) -> Result<tables::Table, api::Error> {
                Ok(tables::Table::new(handles::create_table(warehouse(&store), name, arguments)?))
            }

            fn name(&self) -> String {
                txnstore_core::Table::name(self).to_owned()
            }

            data_calls!(@table $($on_table)*);
        }

        impl tables::GuestSnapshot for txnstore::Snapshot {
            fn open(store: StoreBorrow<'_>, arguments: Option<String>) -> Result<tables::Snapshot, api::Error> {
                Ok(tables::Snapshot::new(handles::snapshot(warehouse(&store), arguments)?))
            }

            fn close(&self) -> Result<(), api::Error> {
                Ok(txnstore_core::Snapshot::close(self)?)
            }

            data_calls!(@snapshot);
            data_calls!(@named Snapshot $($reads)*);
        }

        impl tables::GuestTransaction for txnstore::Transaction {
            fn open(store: StoreBorrow<'_>, arguments: Option<String>) -> Result<tables::Transaction, api::Error> {
                Ok(tables::Transaction::new(handles::transaction(warehouse(&store), arguments)?))
            }

            fn update_statistics(&self, table: String, arguments: Option<String>) -> Result<(), api::Error> {
                Ok(handles::update_statistics(self, &table, arguments)?)
            }

            fn update_partition_statistics(&self, table: String, arguments: Option<String>) -> Result<(), api::Error> {
                Ok(handles::update_partition_statistics(self, &table, arguments)?)
            }

            fn commit(&self) -> Result<String, api::Error> {
                Ok(serde_json::json!(Self::commit(self)?).to_string())
            }

            fn abort(&self) -> Result<(), api::Error> {
                Ok(Self::abort(self)?)
            }

            fn close(&self) -> Result<(), api::Error> {
                Ok(Self::close(self)?)
            }

            data_calls!(@snapshot);
            data_calls!(@named Snapshot $($reads)*);
            data_calls!(@named Transaction $($writes)*);
        }
    };
    (@snapshot) => {
        fn txn_id(&self) -> Result<u64, api::Error> {
            Ok(txnstore_core::Snapshot::txn_id(self)?.0)
        }

        fn commit_number(&self) -> Result<u64, api::Error> {
            Ok(txnstore_core::Snapshot::commit_number(self)?)
        }
    };
    (@data) => { None };
    (@data $data:ident) => { Some($data) };
    (@store $($name:ident($($data:ident)?) -> $result:ty;)*) => {$(
        fn $name(store: StoreBorrow<'_>, $($data: tables::Data,)? arguments: Option<String>) -> Result<$result, api::Error> {
            Ok(run(stringify!($name), Target::Store(warehouse(&store)), data_calls!(@data $($data)?), arguments)?)
        }
    )*};
    (@table $($name:ident($($data:ident)?) -> $result:ty;)*) => {$(
        fn $name(&self, $($data: tables::Data,)? arguments: Option<String>) -> Result<$result, api::Error> {
            Ok(run(stringify!($name), Target::Table(self), data_calls!(@data $($data)?), arguments)?)
        }
    )*};
    (@named $handle:ident $($name:ident($($data:ident)?) -> $result:ty;)*) => {$(
        fn $name(&self, table: String, $($data: tables::Data,)? arguments: Option<String>) -> Result<$result, api::Error> {
            Ok(run(stringify!($name), Target::$handle(self, &table), data_calls!(@data $($data)?), arguments)?)
        }
    )*};
}
