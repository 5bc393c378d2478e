//! Transactions: opening, committing and aborting them, and what they have written.

pub(crate) mod abort;
pub(crate) mod api;
pub(crate) mod check;
pub(crate) mod commit;
pub(crate) mod debris;
pub(crate) mod history;
pub(crate) mod listing;
pub(crate) mod open;
pub(crate) mod outcomes;
pub(crate) mod pins;
pub(crate) mod reads;
pub(crate) mod snapshot_text;
pub(crate) mod timeouts;
pub(crate) mod touches;
pub(crate) mod write_ids;
pub(crate) mod write_sets;

use serde::{Deserialize, Serialize};

use self::timeouts::Owner;
use crate::access::quotas::Quota;
use crate::catalog::names::TableName;
use crate::db::{Db, Shelf, Tag};
use crate::error::{Error, Result, quoted};
use crate::ids::{CommitNumber, CompactionId, OpenerId, TableId, TxnId};
use crate::segments::sent_figures;
use crate::{limits, locks};

pub(crate) const OPEN_TXNS: Shelf<TxnId, Txn> = Shelf::new(Tag::OpenTxns);

/// How long an outcome, or the answer to a `request_id`, can be asked for again.
pub(crate) const REMEMBERED_MS: u64 = 60 * 60 * 1000;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Txn {
    pub id: TxnId,
    pub snapshot: CommitNumber,
    pub holder: Holder,
    pub started_ms: u64,
    pub heartbeat_ms: u64,
    /// The only tables that it may use, if it declared them.
    pub tables: Option<Vec<TableId>>,
    /// The job that it runs.
    pub compaction: Option<CompactionId>,
    /// Whether its snapshot was already past when it opened, so that what came since cannot be checked for conflicts.
    pub is_historic: bool,
    /// Saves looking for figures that were sent ahead.
    #[serde(default)]
    pub has_sent_figures: bool,
}

/// Who has a transaction or a lock.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Holder {
    pub user: Option<String>,
    pub host: Option<String>,
    pub pid: Option<u32>,
    pub label: Option<String>,
    /// For a handle's: the process that it lives no longer than, and the thread that asked.
    pub scope: Option<(OpenerId, u64)>,
    /// The user who may drive it, where `user` is only a label. None if it is the store's owner's.
    pub owner: Option<String>,
}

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

    /// The name that audits and the history give.
    pub fn author(&self) -> Option<String> {
        self.owner.clone().or_else(|| self.user.clone())
    }

    pub fn opener(&self) -> Option<OpenerId> {
        self.scope.map(|(opener, _)| opener).filter(|opener| *opener != OpenerId::REMOTE)
    }
}

impl Txn {
    pub fn require_declared(&self, table: Option<TableId>, name: &TableName) -> Result<()> {
        if self.tables.as_ref().is_none_or(|declared| table.is_some_and(|table| declared.contains(&table))) {
            return Ok(());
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

    /// Takes it off every list of the open, and hands its locks on.
    pub fn close(&self, db: &mut Db) -> Result<()> {
        OPEN_TXNS.remove(db, self.id);
        db.counters.open_txns -= 1;
        timeouts::unschedule(db, Owner::Txn(self.id), self.heartbeat_ms);
        pins::unpin(db, self);
        sent_figures::forget(db, self)?;
        if let Some(user) = &self.holder.owner {
            Quota::Txns.release(db, user, self.id.0)?;
            Quota::DeclaredTables.release(db, user, self.id.0)?;
            Quota::StagedBytes.release(db, user, self.id.0)?;
        }
        locks::queue::release_all(db, self.id)
    }
}

/// The transaction, or the error that tells how it ended.
pub(crate) fn require_open(db: &Db, id: TxnId) -> Result<Txn> {
    match OPEN_TXNS.get(db, id)? {
        Some(txn) => Ok(txn),
        None => Err(outcomes::why_not_open(db, id)?),
    }
}

pub(crate) fn optional(db: &Db, id: Option<TxnId>) -> Result<Option<Txn>> {
    id.map(|id| require_open(db, id)).transpose()
}

/// What is known of a client, in the words of a message.
pub(crate) fn identity(user: Option<&str>, host: Option<&str>, pid: Option<u32>) -> Vec<String> {
    let named = |what, name: Option<&str>| name.map(|name| format!("{what} {}", quoted(name)));
    [named("user", user), named("host", host), pid.map(|pid| format!("pid {pid}"))].into_iter().flatten().collect()
}
