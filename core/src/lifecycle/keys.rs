//! A primary key at the commit. Writers look for their keys in the files, since the store does not hold them.
//!
//! A write does so as it is made. If the table has not changed since, that settles it. Otherwise the commit is put off:
//! its writer takes the table's turn, looks at what has come, and commits again. So appends hold no lock against one
//! another while they are open, and only the same key can make one fail.

use super::writes::lock_for_write;
use crate::error::Reason;
use crate::locks;
use crate::prelude::*;
use crate::records::{Component, KeyCheck, Selection, TABLES, TXN_TABLES, Table, Target, Txn, Written};
use crate::segments::listing::in_order;
use crate::segments::staging::{self, Staged};
use crate::segments::view::{TableView, Wanted};
use crate::txns::{self, write_sets};

fn turn(table: &Table) -> Component {
    Component::new(Target::Keys(table.name.clone()), LockType::Exclusive)
}

impl KeyCheck {
    /// After one more write, whose keys were looked for at this commit, or not at all.
    pub(super) fn and(self, checked_at: Option<CommitNumber>) -> Self {
        match (self, checked_at) {
            (Self::Needless, Some(at)) => Self::MadeAt(at),
            (Self::MadeAt(earlier), Some(at)) => Self::MadeAt(earlier.min(at)),
            _ => Self::Due,
        }
    }
}

pub(super) fn require_checked(
    db: &Db,
    txn: &Txn,
    table: &Table,
    written: &Written,
    staged: &Staged,
    confirmed: &[CheckedKeys],
) -> Result<()> {
    if written.keys == KeyCheck::Needless {
        return Ok(());
    }
    let is_settled = match (locks::first_in_line(db, &turn(table))?, written.keys) {
        // Nobody has committed a key since it got the turn.
        (Some(first), _) => {
            let is_of_all_files =
                |checked: &CheckedKeys| checked.table_id == table.id && checked.files == staged.file_count();
            first == Some(txn.id) && confirmed.iter().any(is_of_all_files)
        }
        (None, KeyCheck::MadeAt(at)) => at >= txn.snapshot && write_sets::since(db, table.id, at).next().is_none(),
        (None, _) => false,
    };
    if is_settled {
        return Ok(());
    }
    let message = format!(
        "{} has a primary key, and the keys that {} wrote have not been looked for in it; \
         a handle of txnstore 0.2 or later does so now, and commits again",
        table.name, txn.id
    );
    Err(Error::invalid(message)
        .with("table", table.name.to_string())
        .with("unchecked_keys", true)
        .because(Reason::UncheckedKeys))
}

/// All the turns are one request, so that two commits cannot deadlock over them.
pub(crate) fn lock_keys(db: &mut Db, args: LockKeys) -> Result<KeysToCheck> {
    let txn = txns::require_open(db, args.txn_id)?;
    let mut keyed = Vec::new();
    for entry in TXN_TABLES.under(db, (txn.id,)).iter() {
        let ((_, table), written) = entry?;
        if written.keys != KeyCheck::Needless {
            keyed.push((TABLES.expect(db, table)?, written.keys));
        }
    }
    let turns = keyed.iter().map(|(table, _)| turn(table)).collect();
    let lock = lock_for_write(db, &txn, turns, args.lock_id, args.scope)?;
    let mut tables = Vec::new();
    if lock.as_ref().is_some_and(|lock| lock.state == LockState::Acquired) {
        for (table, check) in keyed {
            tables.push(to_check(db, &txn, table, check)?);
        }
    }
    Ok(KeysToCheck { lock, tables })
}

fn to_check(db: &Db, txn: &Txn, table: Table, check: KeyCheck) -> Result<KeyedFiles> {
    let staged = staging::load(db, txn.id, table.id)?;
    // An edit may have made its own the rows that others added after an earlier write had looked.
    let (files, has_edited) = (staged.file_count(), staged.writes.values().any(|write| write.edit.is_some()));
    let mut view = TableView::of(db, table.name.clone(), table, Some(txn.clone()))?;
    view.snapshot = db.counters.commit;
    let schema = view.schema()?;
    let since = if let KeyCheck::MadeAt(at) = check { Some(at) } else { None };
    let (mut own, mut others, wanted) = (Vec::new(), Vec::new(), Wanted::Of(&schema.rules.primary_key));
    view.for_each_segment(&schema, &Selection::All, wanted, |seen| match seen.added {
        None => own.push(seen),
        Some(added) if since.is_none_or(|since| added > since) => others.push(seen),
        Some(_) => {}
    })?;
    Ok(KeyedFiles {
        checked: CheckedKeys { table_id: view.table.id, files, ..Default::default() },
        own: in_order(own, wanted),
        own_are_distinct: since.is_some() && !has_edited,
        others: in_order(others, wanted),
        table: view.table.info(db, &view.name, schema),
    })
}
