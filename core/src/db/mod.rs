//! All that a rule can see and change: the records, and the time and caller that it is handed.

mod budget;
pub(crate) mod decoding;
mod findings;
mod handover;
pub(crate) mod identity;
mod overlay;
mod rewrites;
mod shelf;
pub(crate) mod sweeps;
pub(crate) mod vacuum;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub(crate) use self::budget::{Budget, Step, run_to_end};
pub(crate) use self::findings::Findings;
use self::overlay::Overlay;
pub(crate) use self::rewrites::Rewrite;
pub(crate) use self::shelf::{Scan, decode};
use crate::api::Settings;
use crate::error::{Error, ErrorKind, Result};
use crate::host::{Caller, Host};
use crate::ids::{CommitNumber, LockId, TableId, TxnId};
use crate::records::{COUNTERS, Counters, Place, SETTINGS, Txn};
use crate::storage::{Changes, View, format};

/// What an operation leaves to be done once it is durable.
#[derive(Default)]
pub(crate) struct Effects {
    /// Requests that were waiting, and were granted or removed.
    pub woken: Vec<LockId>,
    pub log: Vec<(tracing::Level, String)>,
}

pub(crate) struct Db<'a> {
    records: Overlay<'a>,
    pub host: &'a dyn Host,
    pub caller: Arc<Caller>,
    /// The user whose rights limit the call; none for the store's owner.
    pub acting_as: Option<Arc<str>>,
    /// Where the records are, if the host can tell.
    pub place: Option<Arc<Place>>,
    /// For an opener that cannot write: its own snapshots.
    pub unrecorded: Option<Arc<BTreeMap<TxnId, Txn>>>,
    /// The store's time, which follows only the wall clock's forward steps.
    pub now: u64,
    pub wall_ms: u64,
    pub counters: Counters,
    pub settings: Settings,
    /// The tables that this batch has committed to, whose write sets it prunes at its end.
    pub committed_to: BTreeSet<TableId>,
    pending: Effects,
    kept: (Counters, Settings, Effects),
}

impl<'a> Db<'a> {
    pub fn new(view: &'a dyn View, host: &'a dyn Host, caller: Arc<Caller>) -> Result<Self> {
        // A later release may have upgraded the store since it was opened.
        format::check(view)?;
        let mut db = Self {
            records: Overlay::new(view),
            host,
            caller,
            acting_as: None,
            place: None,
            unrecorded: None,
            now: 0,
            wall_ms: host.now_ms(),
            counters: Counters::default(),
            settings: Settings::default(),
            committed_to: BTreeSet::new(),
            pending: Effects::default(),
            kept: Default::default(),
        };
        db.counters = COUNTERS.get(&db, ())?.unwrap_or_default();
        if db.counters.is_moved {
            let message = "this store's records were moved with `txnstore move`; open it where they are now, \
                           or run the move again if it was cut off";
            return Err(Error::new(ErrorKind::NotFound, message).with("moved", true));
        }
        db.settings = Settings::with_changes(SETTINGS.get(&db, ())?.unwrap_or_default())?;
        db.now = db.counters.store_ms.saturating_add(db.wall_ms.saturating_sub(db.counters.wall_ms));
        db.keep();
        Ok(db)
    }

    /// Runs one operation, all or nothing.
    pub fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> (Result<T>, Effects) {
        let result = rule(self);
        if result.is_ok() {
            self.keep();
        } else {
            self.records.roll_back();
            (self.counters, self.settings) = (self.kept.0, self.kept.1.clone());
            self.pending = Effects::default();
        }
        (result, std::mem::take(&mut self.kept.2))
    }

    /// Stores what the rule has done so far even if it goes on to fail, as when a refusal aborts.
    pub fn keep(&mut self) {
        self.records.keep();
        (self.kept.0, self.kept.1) = (self.counters, self.settings.clone());
        self.kept.2.woken.append(&mut self.pending.woken);
        self.kept.2.log.append(&mut self.pending.log);
    }

    /// Whether the operation that is running has written anything that an error would roll back.
    pub fn has_unkept_changes(&self) -> bool {
        self.records.has_unkept_changes()
    }

    pub fn into_changes(mut self) -> Changes {
        if self.records.has_changes() || self.clock_went_back() {
            let counters = Counters { wall_ms: self.wall_ms, store_ms: self.now, ..self.counters };
            COUNTERS.put(&mut self, (), &counters);
        }
        self.records.into_changes()
    }

    /// If so, the store's time stands still until the next write.
    pub fn clock_went_back(&self) -> bool {
        self.wall_ms < self.counters.wall_ms
    }

    /// Whether strictly more than `span_ms` has passed since then.
    pub fn is_older(&self, then_ms: u64, span_ms: u64) -> bool {
        self.now.saturating_sub(then_ms) > span_ms
    }

    pub fn next_commit(&mut self) -> CommitNumber {
        (self.counters.commit, self.counters.last_change) = (self.counters.commit + 1, None);
        self.wake(LockId::COMMITS);
        self.counters.commit
    }

    /// For a commit that leaves every row as it is, and so wakes nobody.
    pub fn next_compaction_commit(&mut self) -> CommitNumber {
        self.counters.last_change.get_or_insert(self.counters.commit);
        self.counters.commit += 1;
        self.counters.commit
    }

    pub fn wake(&mut self, lock: LockId) {
        self.pending.woken.push(lock);
    }

    pub fn log(&mut self, level: tracing::Level, line: std::fmt::Arguments<'_>) {
        if level <= tracing::level_filters::LevelFilter::current() {
            self.pending.log.push((level, line.to_string()));
        }
    }
}

/// Logs a line once the operation is durable, and not at all if it fails.
macro_rules! log {
    ($db:expr, $level:ident, $($line:tt)+) => {
        $db.log(tracing::Level::$level, format_args!($($line)+))
    };
}

pub(crate) use log;
