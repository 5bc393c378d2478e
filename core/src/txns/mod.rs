//! Transactions: their snapshots, what they have written, and how they ended.

pub(crate) mod check;
pub(crate) mod debris;
pub(crate) mod exports;
pub(crate) mod history;
pub(crate) mod listing;
pub(crate) mod outcomes;
pub(crate) mod past;
pub(crate) mod pins;
pub(crate) mod replies;
pub(crate) mod resolve;
pub(crate) mod tags;
pub(crate) mod touches;
pub(crate) mod uncreated;
pub(crate) mod write_ids;
pub(crate) mod write_sets;

use crate::prelude::*;
use crate::records::{Holder, OPEN_TXNS, OpenedBy, TableName, Txn};

/// How long an outcome, or the answer to a `request_id`, can be asked for again.
pub(crate) const REMEMBERED_MS: u64 = 60 * 60 * 1000;

impl Holder {
    /// The caller, under the user and host that it gives, if it does.
    pub fn new(
        db: &Db,
        user: Option<String>,
        host: Option<String>,
        label: Option<String>,
        scope: Option<u64>,
    ) -> Result<Self> {
        limits::check_optional_text("user", user.as_deref())?;
        limits::check_optional_text("host", host.as_deref())?;
        limits::check_optional_text("label", label.as_deref())?;
        Ok(Self {
            user: user.or_else(|| db.caller.user.clone()),
            pid: db.caller.pid.filter(|_| host.is_none()),
            host: host.or_else(|| db.caller.host.clone()),
            label,
            scope: db.caller.opener.zip(scope),
            owner: db.acting_as.as_deref().map(str::to_owned),
        })
    }
}

impl Txn {
    pub fn require_declared(&self, table: Option<TableId>, name: &TableName) -> Result<()> {
        if self.tables.as_ref().is_none_or(|declared| table.is_some_and(|table| declared.contains(&table))) {
            return Ok(());
        }
        if self.opened_by == OpenedBy::SomeTables {
            let message = format!("{name} is not kept as it was at commit {}: only other tables are", self.snapshot);
            return Err(Error::no_table(name, message));
        }
        let message = format!("{} is limited to the tables that it declared, and {name} is not one of them", self.id);
        Err(Error::invalid(message).with("txn_id", self.id).with("table", name.to_string()))
    }

    pub fn require_present(&self) -> Result<()> {
        if !self.is_historic {
            return Ok(());
        }
        let message = format!("{} was opened with as_of, so it cannot write, and has no list of write ids", self.id);
        Err(Error::invalid(message).with("txn_id", self.id))
    }

    pub fn compacted_table(&self) -> Option<TableId> {
        self.compaction.and(self.tables.as_ref()?.first().copied())
    }
}

/// The transaction, or the error that tells how it ended.
pub(crate) fn require_open(db: &Db, id: TxnId) -> Result<Txn> {
    match OPEN_TXNS.get(db, id)?.or_else(|| db.unrecorded.as_ref()?.get(&id).cloned()) {
        Some(txn) => Ok(txn),
        None if id.is_unrecorded() && db.unrecorded.is_some() => {
            Err(Error::new(ErrorKind::NoSuchTxn, format!("{id} has ended; open a new snapshot")).with("txn_id", id))
        }
        None => Err(outcomes::why_not_open(db, id)?),
    }
}

pub(crate) fn optional(db: &Db, id: Option<TxnId>) -> Result<Option<Txn>> {
    id.map(|id| require_open(db, id)).transpose()
}
