//! What an open transaction has written, as far as it has said: Hive's "components".

use super::{require_open, resolve};
use crate::catalog::lookup;
use crate::prelude::*;
use crate::records::{Effect, LOCKS, TOUCHES, TXN_LOCKS, TXN_TABLES, TableName, Touch, Written};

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
    let table = resolve::intern(db, &name, Some(&txn))?;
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

/// Whether one of a transaction's lock requests counts as a write to this table once it is granted.
pub(crate) fn will_write(db: &Db, txn: TxnId, table: TableId) -> Result<bool> {
    for key in TXN_LOCKS.under(db, (txn,)).keys() {
        if LOCKS
            .expect(db, key?.1)?
            .components
            .iter()
            .any(|component| component.write.is_some_and(|(written, _)| written == table))
        {
            return Ok(true);
        }
    }
    Ok(false)
}
