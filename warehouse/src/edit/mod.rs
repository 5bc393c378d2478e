//! The calls that change rows. Each finds its rows under a lock, and is planned as one [difference](difference::Difference).

pub(crate) mod alter;
mod difference;
mod found;
pub(crate) mod gaps;
pub(crate) mod keys;
mod lacking;
pub(crate) mod merge;
mod new_row;
pub(crate) mod restore;
mod rewrite;
#[cfg(test)]
mod tests;
pub(crate) mod update;
pub(crate) mod upsert;

use txnstore_core::operations::{Edit, EditOperation, TableInfo};
use txnstore_core::{Result, Transaction, Write};

use self::difference::Difference;
use self::found::{Found, Lock};
use crate::files::{Drafts, Home, machine};
use crate::filter::{Filter, Predicate};
use crate::write::updated::Updated;

pub(crate) fn delete(txn: &Transaction, home: &Home, table: &TableInfo, filter: &Filter) -> Result<Vec<Write>> {
    filter.require_condition()?;
    let now_ms = machine::now_ms();
    let predicate = |table: &TableInfo| Predicate::new(filter, table, now_ms);
    // Before the lock, so that a mistake waits for nobody.
    let locked = predicate(table)?.selection;
    let _turn = txn.turn()?;
    let removed = Found::under_lock(txn, home, table, Lock::On(locked), predicate)?;
    let edit = Edit { operation: EditOperation::Delete, deleted: removed.count(), ..Default::default() };
    let (updated, drafts) = (Updated::None, Drafts::new(home)?);
    Difference { removed, updated, added: Vec::new(), fit: None, may_repeat_keys: false, drafts, edit }.apply(txn)
}
