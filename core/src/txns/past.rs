//! How much of each table's past is kept.
//!
//! A table's *horizon* follows its retention. Every snapshot from there on can be opened, and so can the tagged
//! ones before it. Most tables go by the store's horizon, and have no record of their own.

use std::collections::{BTreeMap, BTreeSet};

use super::pins::{self, EVERY_TABLE};
use super::{history, tags};
use crate::catalog::{cleaning, lookup, schemas};
use crate::prelude::*;
use crate::records::{DROPPED, PASTS, Past, TABLES, Table, TableName};

pub(crate) fn get(db: &Db, table: TableId) -> Result<Past> {
    Ok(PASTS.get(db, table)?.unwrap_or_default())
}

impl Past {
    /// With the wall clock when it became the latest.
    fn horizon_in(&self, db: &Db) -> (CommitNumber, u64) {
        let own = (self.horizon, self.horizon_ms);
        if self.retention_ms.is_some() { own } else { own.max((db.counters.horizon, db.counters.horizon_ms)) }
    }
}

pub(crate) fn retention_ms(db: &Db, table: TableId, given: Option<u64>) -> Result<u64> {
    given.map_or_else(|| Ok(get(db, table)?.retention_ms.unwrap_or(db.settings.retention_ms)), Ok)
}

/// Takes in a change of a table's properties. A longer retention keeps what is left, and brings nothing back.
pub(crate) fn follow_properties(db: &mut Db, table: &Table, old: &BTreeMap<String, String>) -> Result<()> {
    if !table.is_managed() || old.get(RETENTION_PROPERTY) == table.properties.get(RETENTION_PROPERTY) {
        return Ok(());
    }
    let (past, retention_ms) = (get(db, table.id)?, Settings::retention_among(&table.properties)?);
    let (horizon, horizon_ms) = past.horizon_in(db);
    PASTS.put(db, table.id, &Past { retention_ms, horizon, horizon_ms, ..past });
    cleaning::clean_after(db, table.id, cleaning::AT_ONCE)
}

/// Where a table's horizon is once it has followed this retention, or by default its own.
pub(crate) fn due_horizon(db: &Db, table: TableId, retention_ms: Option<u64>) -> Result<(CommitNumber, u64)> {
    let past = get(db, table)?;
    let retention_ms = retention_ms.or(past.retention_ms).unwrap_or(db.settings.retention_ms);
    Ok(history::last_as_old_as(db, table, retention_ms)?.unwrap_or_default().max(past.horizon_in(db)))
}

/// What the commits up to there replaced may then be deleted.
pub(crate) fn advance_horizon(db: &mut Db, table: TableId, retention_ms: Option<u64>) -> Result<()> {
    let (past, (horizon, horizon_ms)) = (get(db, table)?, due_horizon(db, table, retention_ms)?);
    if horizon > past.horizon_in(db).0 {
        PASTS.put(db, table, &Past { horizon, horizon_ms, ..past });
    }
    Ok(())
}

/// The snapshot from which every later one is kept, whether or not anyone has it open.
pub(crate) fn unbroken_from(db: &Db, table: TableId) -> Result<CommitNumber> {
    unbroken_at(db, table, get(db, table)?.horizon_in(db).0)
}

/// As [`unbroken_from`], as soon as the cleaner has come.
pub(crate) fn opens_from(db: &Db, table: TableId) -> Result<CommitNumber> {
    unbroken_at(db, table, due_horizon(db, table, None)?.0)
}

pub(crate) fn unbroken_at(db: &Db, table: TableId, horizon: CommitNumber) -> Result<CommitNumber> {
    match tags::first_holding_history(db, table)? {
        Some(tagged) if tagged < horizon => Ok(tagged.max(get(db, table)?.released)),
        _ => Ok(horizon),
    }
}

/// Gives the oldest snapshot that is still needed, to a caller that will remove what only earlier ones see.
pub(crate) fn release(db: &mut Db, table: TableId) -> Result<CommitNumber> {
    let (oldest, old) = (pins::oldest_reachable(db, table)?, PASTS.get(db, table)?);
    let passes_tag = tags::last_before(db, table, oldest)?.is_some();
    if old.is_some() || passes_tag {
        let past = old.unwrap_or_default();
        let has_passed_tags = past.has_passed_tags || passes_tag;
        let new = Past { released: past.released.max(oldest), has_passed_tags, ..past };
        if old != Some(new) {
            PASTS.put(db, table, &new);
        }
    }
    Ok(oldest)
}

/// The first commit of a table's records of what was replaced, which `first_from` finds. It passes over the records that
/// were gathered just after a tag, since those stay as long as the tag does.
pub(crate) fn first_untagged(
    db: &Db,
    table: TableId,
    first_from: impl Fn(CommitNumber) -> Result<Option<CommitNumber>>,
) -> Result<Option<CommitNumber>> {
    let mut first = first_from(0)?;
    while let Some(commit) = first
        && commit <= get(db, table)?.released
        && tags::keep_moment(db, table, commit - 1)?
    {
        first = first_from(commit + 1)?;
    }
    Ok(first)
}

/// A point in the past that someone has asked for.
#[derive(Clone, Copy)]
pub(crate) struct Moment {
    pub commit: CommitNumber,
    as_of: AsOf,
    /// Whether the store's retention covers it.
    is_recent: bool,
    /// Whether a tag of just this commit will do.
    takes_tags: bool,
}

impl Moment {
    pub fn at(db: &mut Db, as_of: AsOf) -> Result<Self> {
        if let Some(commit) = history::resolve(db, as_of)? {
            return Ok(Self { commit, as_of, is_recent: true, takes_tags: true });
        }
        let moment = match as_of {
            AsOf::Commit(commit) => Self { commit, as_of, is_recent: false, takes_tags: true },
            // Of the commits of that time, only those of the tables whose history is kept are still known.
            AsOf::Time(ms) => {
                let commit = history::last_known_at(db, ms)?.ok_or_else(|| history::too_old(db, as_of))?;
                Self { commit, as_of, is_recent: false, takes_tags: false }
            }
        };
        if moment.kept_tables(db)?.is_some_and(|tables| tables.is_empty()) {
            return Err(history::too_old(db, as_of));
        }
        Ok(moment)
    }

    /// For a caller that also needs every later commit.
    pub fn with_all_after(self) -> Self {
        Self { takes_tags: false, ..self }
    }

    pub fn has_tag_of_every_table(self, db: &Db) -> Result<bool> {
        Ok(self.takes_tags && tags::keep_moment(db, EVERY_TABLE, self.commit)?)
    }

    fn keeps_most_tables(self, db: &Db) -> Result<bool> {
        let is_held = tags::first_holding_history(db, EVERY_TABLE)?.is_some_and(|tagged| tagged <= self.commit);
        Ok(self.is_recent || is_held || self.has_tag_of_every_table(db)?)
    }

    fn keeps(self, db: &Db, table: TableId) -> Result<bool> {
        Ok(self.commit >= opens_from(db, table)? || (self.takes_tags && tags::keep_moment(db, table, self.commit)?))
    }

    /// The only tables that can be read then. None if most can.
    pub fn kept_tables(self, db: &Db) -> Result<Option<Vec<TableId>>> {
        if self.keeps_most_tables(db)? {
            return Ok(None);
        }
        let mut candidates = BTreeSet::from_iter(tags::tables(db)?.into_iter().filter(|table| *table != EVERY_TABLE));
        for entry in PASTS.all(db).iter() {
            let (table, past) = entry?;
            candidates.extend(past.retention_ms.map(|_| table));
        }
        let mut kept = Vec::new();
        for table in candidates {
            if self.keeps(db, table)? && self.sees(db, table)? {
                kept.push(table);
            }
        }
        Ok(Some(kept))
    }

    fn sees(self, db: &Db, table: TableId) -> Result<bool> {
        let is_dropped = DROPPED.get(db, table)?.is_some_and(|dropped| dropped.commit <= self.commit);
        Ok(!is_dropped && schemas::existed_at(db, table, self.commit)?)
    }

    /// By the names that they had then. Fails if one is not kept as it was.
    pub fn tables_named(self, db: &Db, names: &[String]) -> Result<Vec<Table>> {
        let mut tables = Vec::new();
        for name in TableName::parse_all(names)? {
            let table = lookup::as_of(db, &name, self.commit)?;
            self.require_kept(db, &name, table.id)?;
            tables.push(table);
        }
        Ok(tables)
    }

    pub fn require_every_table(self, db: &Db) -> Result<()> {
        if !self.keeps_most_tables(db)? {
            return Err(history::too_old(db, self.as_of));
        }
        for table in PASTS.all(db).key_list()? {
            if self.sees(db, table)? {
                self.require_kept(db, &TABLES.expect(db, table)?.name, table)?;
            }
        }
        Ok(())
    }

    pub fn require_kept(self, db: &Db, name: &TableName, table: TableId) -> Result<()> {
        if self.keeps(db, table)? { Ok(()) } else { Err(not_kept(db, name, table, self.as_of)?) }
    }
}

pub(crate) fn not_kept(db: &Db, name: &TableName, table: TableId, as_of: AsOf) -> Result<Error> {
    let oldest = opens_from(db, table)?;
    let message = format!("as_of {as_of} is past the retention of {name}; the oldest available is commit {oldest}");
    Ok(Error::new(ErrorKind::NotFound, message).with("table", name.to_string()).with("oldest_commit", oldest))
}
