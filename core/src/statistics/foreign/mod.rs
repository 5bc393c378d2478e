//! The one committed version of a foreign table's figures, as its engine reported them.
//!
//! The record under "" is that of an unpartitioned table. In a partitioned one it notes writes to
//! the whole table, which make stale every partition that has not been set since.

mod answers;
pub(crate) mod reports;

pub(super) use self::answers::{counts, judged, misfit, plan};
use crate::prelude::*;
use crate::records::{
    Accuracy, Counts, FOREIGN_FIGURES, FOREIGN_TOTALS, Flagged, ForeignTotals, Kind, Selection, Table, Version,
};

impl Flagged {
    pub fn empty() -> Self {
        Self { counts: [Some(0); 3], accuracy: Accuracy { basic: true, ..Accuracy::default() }, ..Self::default() }
    }

    pub fn accurate_counts(&self) -> Counts {
        if self.accuracy.basic { self.counts } else { Counts::default() }
    }

    pub fn rows(&self) -> Option<u64> {
        self.accurate_counts()[0]
    }

    /// Makes these the figures of the other rows too.
    pub fn add(&mut self, other: &Self) {
        match (self.rows(), other.rows()) {
            (_, Some(0)) => {}
            (Some(0), _) => {
                (self.columns, self.accuracy.columns) = (other.columns.clone(), other.accuracy.columns.clone())
            }
            (rows, other_rows) => {
                self.accuracy.columns.retain(|name| other.accuracy.columns.contains(name));
                for (name, added) in &other.columns {
                    let merge = |figures: &mut ColumnFigures| figures.add(rows, added, other_rows);
                    self.columns.entry(name.clone()).and_modify(merge).or_insert_with(|| added.clone());
                }
            }
        }
        if other.counts != Counts::default() {
            self.counts = std::array::from_fn(|place| self.counts[place]?.checked_add(other.counts[place]?));
        }
        self.accuracy.basic &= other.accuracy.basic && self.counts[0].is_some();
    }

    /// Just what is accurate.
    pub fn to_figures(&self) -> Figures {
        let accurate = self.columns.iter().filter(|(name, _)| self.accuracy.columns.contains(*name));
        let columns = accurate.map(|(name, figures)| (name.clone(), figures.clone())).collect();
        Figures { row_count: self.rows(), columns, all_columns: false, ..Figures::empty() }
    }
}

impl Version {
    pub fn empty() -> Self {
        Self { figures: Flagged::empty(), ..Self::default() }
    }

    pub fn written(&mut self, commit: CommitNumber, ids: &[WriteId]) {
        self.changed_at = commit;
        self.writers.add(ids);
    }

    /// A partition's, given the whole table's record.
    fn under(stored: Option<Self>, whole: &Self) -> Self {
        match stored {
            None if whole.figures.rows() == Some(0) => whole.clone(),
            None => Self { figures: Flagged::default(), ..whole.clone() },
            Some(mut version) if version.stored_at < whole.changed_at => {
                (version.figures.accuracy, version.changed_at) = (Accuracy::default(), whole.changed_at);
                version.writers.add_all(&whole.writers);
                version
            }
            Some(version) => version,
        }
    }
}

impl ForeignTotals {
    fn apply(&mut self, version: &Version, operation: fn(u64, u64) -> u64) {
        for ((known, sum), count) in self.sums.iter_mut().zip(version.figures.accurate_counts()) {
            (*known, *sum) = (operation(*known, count.is_some().into()), operation(*sum, count.unwrap_or_default()));
        }
    }

    pub fn counts(&self) -> Counts {
        self.sums.map(|(known, sum)| (known == self.partitions).then_some(sum))
    }
}

pub(super) fn totals(db: &Db, table: TableId) -> Result<ForeignTotals> {
    Ok(FOREIGN_TOTALS.get(db, table)?.unwrap_or_default())
}

pub(super) fn whole(db: &Db, table: &Table) -> Result<Version> {
    let may_hold_rows = table.kind == Kind::Foreign && !table.chose_location;
    let new = if may_hold_rows { Version::default } else { Version::empty };
    Ok(FOREIGN_FIGURES.get(db, (table.id, ""))?.unwrap_or_else(new))
}

/// The selected partitions; or, if none is known, the whole table under "".
pub(super) fn versions(db: &Db, table: &Table, selection: &Selection) -> Result<Vec<(String, Version)>> {
    let whole = whole(db, table)?;
    let version = |name: &String| match name.as_str() {
        "" => Ok((String::new(), whole.clone())),
        _ => Ok((name.clone(), Version::under(FOREIGN_FIGURES.get(db, (table.id, name))?, &whole))),
    };
    match selection {
        Selection::Names(names) => names.iter().map(version).collect(),
        _ if totals(db, table.id)?.partitions == 0 => Ok(vec![(String::new(), whole)]),
        _ => {
            let stored = FOREIGN_FIGURES.under(db, (table.id,)).from((table.id, "\0")).to_vec()?.into_iter();
            let selected = stored.filter(|((_, name), _)| selection.matches(name));
            Ok(selected.map(|((_, name), stored)| (name, Version::under(Some(stored), &whole))).collect())
        }
    }
}

pub(super) fn counts_from<'a>(
    db: &'a Db,
    table: &Table,
    start: &str,
) -> Result<impl Iterator<Item = Result<(String, Counts, CommitNumber)>> + use<'a>> {
    let whole = whole(db, table)?;
    Ok(FOREIGN_FIGURES.under(db, (table.id,)).from((table.id, start)).iter().map(move |entry| {
        let ((_, name), stored) = entry?;
        let version = Version::under(Some(stored), &whole);
        Ok((name, version.figures.accurate_counts(), version.changed_at))
    }))
}

/// One commit's changes to a table's figures.
pub(super) struct Update {
    table: TableId,
    commit: CommitNumber,
    /// As it was before the commit.
    whole: Version,
    /// Read when it is first needed.
    totals: Option<ForeignTotals>,
    all_went_stale: bool,
}

impl Update {
    pub fn begin(db: &Db, table: &Table, commit: CommitNumber) -> Result<Self> {
        Ok(Self { table: table.id, commit, whole: whole(db, table)?, totals: None, all_went_stale: false })
    }

    /// "" must come first.
    pub fn edit(&mut self, db: &mut Db, partition: &str, edit: impl FnOnce(&mut Version)) -> Result<()> {
        let totals = match &mut self.totals {
            Some(totals) => totals,
            unread => unread.insert(totals(db, self.table)?),
        };
        let mut version = self.whole.clone();
        if partition.is_empty() {
            edit(&mut version);
            self.all_went_stale = version.changed_at == self.commit;
            totals.sums = if self.all_went_stale { Default::default() } else { totals.sums };
        } else {
            let stored = FOREIGN_FIGURES.get(db, (self.table, partition))?;
            let is_new = stored.is_none();
            version = Version::under(stored, &self.whole);
            if !is_new && !self.all_went_stale {
                totals.apply(&version, u64::wrapping_sub);
            }
            edit(&mut version);
            totals.partitions += u64::from(is_new);
            totals.apply(&version, u64::wrapping_add);
        }
        totals.changed_at = totals.changed_at.max(version.changed_at);
        FOREIGN_FIGURES.put(db, (self.table, partition), &Version { stored_at: self.commit, ..version });
        Ok(())
    }

    pub fn finish(self, db: &mut Db) {
        if let Some(totals) = self.totals.filter(|totals| totals.partitions > 0) {
            FOREIGN_TOTALS.put(db, self.table, &totals);
        }
    }
}

/// For partitions, or with none a whole table, whose files their engine has deleted. They are left
/// empty, and not absent, so that an older snapshot is not told that it had no rows.
pub(crate) fn emptied(
    db: &mut Db,
    table: &Table,
    partitions: Option<&std::collections::BTreeSet<String>>,
) -> Result<()> {
    let commit = db.next_commit();
    if partitions.is_none() {
        forget_table(db, table.id)?;
    }
    let mut update = Update::begin(db, table, commit)?;
    for partition in partitions.unwrap_or(&[String::new()].into()) {
        update.edit(db, partition, |version| (version.figures, version.changed_at) = (Flagged::empty(), commit))?;
    }
    update.finish(db);
    Ok(())
}

pub(crate) fn forget_table(db: &mut Db, table: TableId) -> Result<()> {
    FOREIGN_TOTALS.remove(db, table);
    FOREIGN_FIGURES.clear(db, (table,))
}
