//! What an open transaction has written, as far as it has said: Hive's "components".

use serde::{Deserialize, Serialize};

use super::api::AddDynamicPartitions;
use super::require_open;
use crate::catalog::lookup;
use crate::catalog::names::TableName;
use crate::catalog::schemas::TableSchema;
use crate::db::{Db, Shelf, Tag};
use crate::error::{Error, Result};
use crate::ids::{TableId, TxnId, WriteId};
use crate::limits;
use crate::locks::api::DataOperation;

/// There is one of these for every table that a transaction has anything to commit to.
pub(crate) const TXN_TABLES: Shelf<(TxnId, TableId), Written> = Shelf::new(Tag::TxnTables);

/// By partition, where "" is the whole table.
pub(crate) const TOUCHES: Shelf<(TxnId, TableId, String), Touch> = Shelf::new(Tag::Touches);

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Written {
    pub write_ids: Vec<WriteId>,
    /// The one of them that `allocate_write_id` gives.
    pub allocated: Option<WriteId>,
    pub schema: TableSchema,
    /// Whether it has staged a foreign table's figures, or custom statistics. Most have not, and need no look.
    pub has_reports: bool,
    pub has_custom: bool,
}

impl Written {
    pub fn is_nothing(&self) -> bool {
        self.write_ids.is_empty() && !self.has_reports && !self.has_custom
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Effect {
    Insert,
    /// An update, a delete or an overwrite.
    Change,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Touch {
    pub known: Option<Effect>,
    /// Stands for the whole table until the partitions of a dynamic write are told.
    pub placeholder: Option<Effect>,
}

impl Touch {
    pub fn effect(self) -> Option<Effect> {
        self.known.max(self.placeholder)
    }
}

impl DataOperation {
    pub(crate) fn effect(self) -> Option<Effect> {
        match self {
            Self::Insert => Some(Effect::Insert),
            Self::Update | Self::Delete => Some(Effect::Change),
            Self::Select | Self::NoTxn => None,
        }
    }
}

pub(crate) fn edit_written<T>(
    db: &mut Db,
    txn: TxnId,
    table: TableId,
    edit: impl FnOnce(&mut Written) -> T,
) -> Result<T> {
    let mut written = TXN_TABLES.get(db, (txn, table))?.unwrap_or_default();
    let result = edit(&mut written);
    TXN_TABLES.put(db, (txn, table), &written);
    Ok(result)
}

pub(crate) fn record(db: &mut Db, txn: TxnId, table: TableId, partition: &str, touch: Touch) -> Result<()> {
    if !TXN_TABLES.contains(db, (txn, table))? {
        TXN_TABLES.put(db, (txn, table), &Written::default());
    }
    let old = TOUCHES.get(db, (txn, table, partition))?.unwrap_or_default();
    let touch = Touch { known: old.known.max(touch.known), placeholder: old.placeholder.max(touch.placeholder) };
    TOUCHES.put(db, (txn, table, partition), &touch);
    Ok(())
}

pub(crate) fn add_dynamic_partitions(db: &mut Db, args: AddDynamicPartitions) -> Result<()> {
    limits::check_count("partitions", args.partitions.len(), limits::ITEMS)?;
    let (name, txn) = (TableName::parse(&args.table)?, require_open(db, args.txn_id)?);
    let Some(effect) = args.operation.unwrap_or(DataOperation::Update).effect() else {
        return Err(Error::invalid("the operation of dynamic partitions must be insert, update or delete"));
    };
    let table = lookup::intern(db, &name, Some(&txn))?;
    match TOUCHES.take(db, (txn.id, table.id, ""))?.and_then(|whole| whole.known) {
        None => {}
        known => record(db, txn.id, table.id, "", Touch { known, placeholder: None })?,
    }
    for partition in &args.partitions {
        let partition = lookup::partition_name(db, Some(&table), Some(partition))?;
        record(db, txn.id, table.id, &partition, Touch { known: Some(effect), placeholder: None })?;
    }
    Ok(())
}
