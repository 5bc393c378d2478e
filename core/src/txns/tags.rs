//! Tags: commits that are kept under a name.
//!
//! A tag that holds history stops the cleaner, as an open snapshot does. The cleaner passes any other, and leaves
//! only what that one moment needs.

use super::past::{self, Moment};
use super::pins::EVERY_TABLE;
use crate::catalog::{cleaning, schemas};
use crate::db::Findings;
use crate::error::suggestion;
use crate::prelude::*;
use crate::records::{Object, PASTS, Past, Segment, StoredTag, TABLES, TAGGED, TAGS, Table};
use crate::rights;

const MOST_TAGS: usize = 10_000;

/// What a tag keeps. The numbers are part of the format.
#[derive(Clone, Copy)]
pub(crate) enum Keeps {
    Moment = 0,
    History = 1,
}

impl StoredTag {
    fn index_keys<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (TableId, u64, CommitNumber, &'a str)> {
        let keeps = if self.holds_history { Keeps::History } else { Keeps::Moment };
        let tables = self.tables.as_deref().unwrap_or(&[EVERY_TABLE]);
        tables.iter().map(move |table| (*table, keeps as u64, self.commit, name))
    }

    /// A tag keeps deleted rows from being erased, so it takes the right to change them.
    fn require_rights(&self, db: &Db) -> Result<()> {
        let Some(tables) = &self.tables else { return Object::Store.require(db, Privilege::Admin) };
        for id in tables {
            Object::of(&TABLES.expect(db, *id)?).require_unnamed(db, Privilege::Modify, "each table of the tag")?;
        }
        Ok(())
    }
}

pub(crate) fn create_tag(db: &mut Db, args: CreateTag) -> Result<CommitNumber> {
    let CreateTag { name, as_of, hold_history, .. } = args;
    limits::check_text("a tag's name", &name, limits::TEXT_BYTES)?;
    if name.trim().is_empty() {
        return Err(Error::invalid("a tag's name cannot be blank"));
    }
    if args.tables.as_ref().is_some_and(Vec::is_empty) {
        return Err(Error::invalid("tables names no table; leave it out to tag them all"));
    }
    let old = TAGS.get(db, &name)?;
    match &old {
        Some(_) if !args.replace => {
            let message = format!("the tag {} already exists; pass replace to move it", quoted(&name));
            return Err(Error::new(ErrorKind::AlreadyExists, message).with("tag", name));
        }
        Some(old) => old.require_rights(db)?,
        None => limits::check_count("tags", TAGS.all(db).keys().count() + 1, MOST_TAGS)?,
    }

    let moment = Moment::at(db, as_of.unwrap_or(AsOf::Commit(db.counters.commit)))?;
    let moment = if hold_history { moment.with_all_after() } else { moment };
    let tables = args.tables.map(|names| moment.tables_named(db, &names)).transpose()?;
    match &tables {
        Some(tables) => tables.iter().try_for_each(Table::require_managed)?,
        None => moment.require_every_table(db)?,
    }
    let tables = tables.map(|tables| {
        let mut ids = Vec::from_iter(tables.iter().map(|table| table.id));
        ids.sort();
        ids.dedup();
        ids
    });
    let user = db.caller.user.clone();
    let tag = StoredTag { commit: moment.commit, tables, holds_history: hold_history, user, created_ms: db.wall_ms };
    tag.require_rights(db)?;
    old.iter().try_for_each(|old| remove(db, &name, old))?;
    let last_file = db.counters.file;
    tag.index_keys(&name).for_each(|key| TAGGED.put(db, key, &last_file));
    TAGS.put(db, &name, &tag);
    Ok(tag.commit)
}

pub(crate) fn drop_tag(db: &mut Db, args: DropTag) -> Result<()> {
    let tag = require(db, &args.name)?;
    tag.require_rights(db)?;
    remove(db, &args.name, &tag)
}

/// Has the cleaner judge afresh what it had left for the tag.
fn remove(db: &mut Db, name: &str, tag: &StoredTag) -> Result<()> {
    TAGS.remove(db, name);
    tag.index_keys(name).for_each(|key| TAGGED.remove(db, key));
    if tag.holds_history {
        return Ok(());
    }
    for table in tag.tables.clone().map_or_else(|| PASTS.all(db).key_list(), Ok)? {
        let past = past::get(db, table)?;
        if past.released > tag.commit {
            PASTS.put(db, table, &Past { judged: past.judged.min(tag.commit), is_stripped: false, ..past });
            cleaning::clean_after(db, table, cleaning::AT_ONCE)?;
        }
    }
    Ok(())
}

pub(crate) fn require(db: &Db, name: &str) -> Result<StoredTag> {
    limits::check_text("a tag's name", name, limits::TEXT_BYTES)?;
    if let Some(tag) = TAGS.get(db, name)? {
        return Ok(tag);
    }
    let known = list_tags(db)?;
    let nearest = suggestion(name, known.iter().map(|tag| tag.name.as_str()));
    Err(Error::new(ErrorKind::NotFound, format!("there is no tag {}{nearest}", quoted(name))).with("tag", name))
}

/// A user sees those of all tables, and of the others just the tables that they may read.
pub(crate) fn list_tags(db: &Db) -> Result<Vec<TagInfo>> {
    let mut listed = Vec::new();
    for entry in TAGS.all(db).iter() {
        let (name, StoredTag { commit, tables, holds_history, user, created_ms }) = entry?;
        let mut names = Vec::new();
        for id in tables.iter().flatten() {
            if rights::may_read(db, *id)? {
                names.push(TABLES.expect(db, *id)?.name.to_string());
            }
        }
        if tables.is_none() || !names.is_empty() {
            let tables = tables.map(|_| names);
            listed.push(TagInfo { name, commit_number: commit, tables, hold_history: holds_history, user, created_ms });
        }
    }
    Ok(listed)
}

/// The oldest commit from which a tag keeps all of a table's history.
pub(crate) fn first_holding_history(db: &Db, table: TableId) -> Result<Option<CommitNumber>> {
    let first = |table| TAGGED.under(db, (table, Keeps::History as u64)).keys().next().transpose();
    Ok([first(EVERY_TABLE)?, first(table)?].into_iter().flatten().map(|(_, _, commit, _)| commit).min())
}

/// The latest tagged moment of a table before this commit, and a file id above which it sees none.
pub(crate) fn last_before(db: &Db, table: TableId, commit: CommitNumber) -> Result<Option<(CommitNumber, FileId)>> {
    let last = |table| {
        let moments = TAGGED.under(db, (table, Keeps::Moment as u64));
        moments.before((table, Keeps::Moment as u64, commit, "")).rev().first()
    };
    let found = [last(EVERY_TABLE)?, last(table)?].into_iter().flatten();
    Ok(found.map(|((_, _, commit, _), last_file)| (commit, last_file)).max())
}

pub(crate) fn keep_moment(db: &Db, table: TableId, commit: CommitNumber) -> Result<bool> {
    Ok(last_before(db, table, commit + 1)?.is_some_and(|(tagged, _)| tagged == commit))
}

/// Whether a tagged moment sees rows of a segment that this commit removed.
pub(crate) fn need(db: &Db, table: TableId, segment: &Segment, removed: CommitNumber) -> Result<bool> {
    Ok(!segment.files.is_empty() && last_before(db, table, removed)?.is_some_and(|(tagged, _)| tagged >= segment.added))
}

/// Whether a tagged moment sees a table that this commit dropped.
pub(crate) fn need_dropped(db: &Db, table: &Table, dropped: CommitNumber) -> Result<bool> {
    match last_before(db, table.id, dropped)? {
        Some((tagged, _)) if table.is_managed() => schemas::existed_at(db, table.id, tagged),
        _ => Ok(false),
    }
}

/// The tags of a table that are older than a commit, each with its own.
pub(crate) fn before(db: &Db, table: TableId, keeps: Keeps, end: CommitNumber) -> Result<Vec<(CommitNumber, String)>> {
    let mut found = Vec::new();
    for table in [EVERY_TABLE, table] {
        for key in TAGGED.under(db, (table, keeps as u64)).before((table, keeps as u64, end, "")).keys() {
            found.push(key.map(|(_, _, commit, name)| (commit, name))?);
        }
    }
    Ok(found)
}

/// The tables that tags name, with [`EVERY_TABLE`] first if one names none.
pub(crate) fn tables(db: &Db) -> Result<Vec<TableId>> {
    TAGGED.tables(db)
}

pub(super) fn check(db: &Db, findings: &mut Findings) -> Result<()> {
    let tags = TAGS.all(db).to_vec()?;
    for (name, tag) in &tags {
        for table in tag.tables.iter().flatten() {
            if !TABLES.contains(db, *table)? {
                findings.add(format_args!("a table of the tag {} is gone", quoted(name)));
            }
        }
    }
    let keys = tags.iter().flat_map(|(name, tag)| tag.index_keys(name));
    let keys = keys.map(|(table, keeps, commit, name)| (table, keeps, commit, name.to_owned()));
    findings.compare_index("tags", TAGGED.all(db).keys(), keys)
}
