//! Counts what each user holds or has left in the records, so that one user cannot stop the others.
//!
//! Nothing is counted for the store's owner. An admin of the store, who could raise any limit, has none.

use std::collections::BTreeMap;

use super::is_admin;
use crate::db::Findings;
use crate::prelude::*;
use crate::records::{CHARGE_TOTALS, CHARGES, Charge, Quota};

/// How much more than is needed one sweep frees, so that the next calls need none.
const SPARE: u64 = 100;

impl Quota {
    fn limit(self, db: &Db) -> u64 {
        let settings = &db.settings;
        match self {
            Self::Txns => settings.max_user_txns.min(settings.max_open_txns.div_ceil(2)),
            Self::DeclaredTables | Self::LockComponents => settings.max_user_locks,
            Self::StagedBytes => settings.max_user_staged_bytes,
            Self::ReplyBytes => settings.max_user_reply_bytes,
            Self::Aborts | Self::Names | Self::Compactions => settings.max_user_backlog,
        }
    }

    fn refusal(self, db: &Db, user: &str) -> Error {
        let (what, remedy) = match self {
            Self::Txns => ("open transactions", "end some, or raise max_user_txns and max_open_txns"),
            Self::DeclaredTables => ("tables declared by open transactions", "end some, or raise max_user_locks"),
            Self::LockComponents => ("lock components", "release some, or raise max_user_locks"),
            Self::StagedBytes => ("bytes staged by open transactions", "end some, or raise max_user_staged_bytes"),
            Self::ReplyBytes => ("bytes of remembered answers", "raise max_user_reply_bytes"),
            Self::Aborts => ("aborted transactions that left writes", "have them cleaned, or raise max_user_backlog"),
            Self::Names => ("names of tables that were never created", "create them, or raise max_user_backlog"),
            Self::Compactions => ("unfinished compactions", "let them finish, or raise max_user_backlog"),
        };
        let limit = self.limit(db);
        let message = format!("the user {} may have at most {limit} {what}; {remedy}", quoted(user));
        Error::new(ErrorKind::LimitExceeded, message).with("limit", limit).with("user", user)
    }

    fn total(self, db: &Db, user: &str) -> Result<u64> {
        Ok(CHARGE_TOTALS.get(db, (user, self as u64))?.unwrap_or_default())
    }

    /// By how much this much more would pass the user's limit.
    fn excess(self, db: &Db, user: &str, amount: u64) -> Result<u64> {
        let excess = (self.total(db, user)? + amount).saturating_sub(self.limit(db));
        Ok(if excess > 0 && is_admin(db, user)? { 0 } else { excess })
    }

    pub fn require_room(self, db: &Db, user: &str, amount: u64) -> Result<()> {
        if self.excess(db, user, amount)? > 0 { Err(self.refusal(db, user)) } else { Ok(()) }
    }

    /// Has `forget` drop the user's oldest things, if `amount` more would not fit. It tells whether one no longer counts.
    pub fn make_room(
        self,
        db: &mut Db,
        user: &str,
        amount: u64,
        forget: impl Fn(&mut Db, u64, &Charge) -> Result<bool>,
    ) -> Result<()> {
        let excess = self.excess(db, user, amount)?;
        if excess == 0 {
            return Ok(());
        }
        let (mut wanted, mut next) = (excess + SPARE.min(self.limit(db) / 10), 0);
        while wanted > 0
            && let Some(((.., id), charge)) =
                CHARGES.under(db, (user, self as u64)).from((user, self as u64, next)).first()?
        {
            if forget(db, id, &charge)? {
                self.release(db, user, id)?;
                wanted = wanted.saturating_sub(charge.amount);
            }
            next = id + 1;
        }
        Ok(())
    }

    /// Counts a new thing, or refuses it.
    pub fn take(self, db: &mut Db, user: &str, id: u64, charge: Charge) -> Result<()> {
        self.require_room(db, user, charge.amount)?;
        self.count(db, user, id, charge)
    }

    /// Counts a new thing that cannot be refused.
    pub fn count(self, db: &mut Db, user: &str, id: u64, charge: Charge) -> Result<()> {
        debug_assert!(charge.amount > 0);
        // With no limit to reach, nothing would ever take an admin's off the count.
        if matches!(self, Self::Aborts | Self::Names | Self::Compactions) && is_admin(db, user)? {
            return Ok(());
        }
        let total = self.total(db, user)? + charge.amount;
        CHARGE_TOTALS.put(db, (user, self as u64), &total);
        CHARGES.put(db, (user, self as u64, id), &charge);
        Ok(())
    }

    /// Counts more or less for a thing. Only more can be refused.
    pub fn adjust(self, db: &mut Db, user: &str, id: u64, growth: i64) -> Result<()> {
        if growth > 0 {
            self.require_room(db, user, growth.unsigned_abs())?;
        }
        let before = CHARGES.get(db, (user, self as u64, id))?.unwrap_or_default().amount;
        self.release(db, user, id)?;
        match before.saturating_add_signed(growth) {
            0 => Ok(()),
            amount => self.count(db, user, id, Charge { amount, reply: None }),
        }
    }

    /// Does nothing for a thing that is not counted.
    pub fn release(self, db: &mut Db, user: &str, id: u64) -> Result<()> {
        let Some(charge) = CHARGES.take(db, (user, self as u64, id))? else { return Ok(()) };
        let total = self.total(db, user)?;
        debug_assert!(total >= charge.amount, "a total is the sum of its charges");
        match total.saturating_sub(charge.amount) {
            0 => CHARGE_TOTALS.remove(db, (user, self as u64)),
            total => CHARGE_TOTALS.put(db, (user, self as u64), &total),
        }
        Ok(())
    }

    /// For things that have no id of their own.
    pub fn next_id(self, db: &Db, user: &str) -> Result<u64> {
        Ok(CHARGES.under(db, (user, self as u64)).rev().first()?.map_or(0, |((.., last), _)| last + 1))
    }

    pub fn youngest_first(self, db: &Db, user: &str) -> Result<Vec<(u64, Charge)>> {
        let charges = CHARGES.under(db, (user, self as u64)).rev().iter();
        charges.map(|entry| entry.map(|((.., id), charge)| (id, charge))).collect()
    }
}

pub(crate) fn check(db: &Db, findings: &mut Findings) -> Result<()> {
    let mut totals = BTreeMap::<_, u64>::new();
    for entry in CHARGES.all(db).iter() {
        let ((user, quota, _), charge) = entry?;
        *totals.entry((user, quota)).or_default() += charge.amount;
    }
    findings.compare_index("what users hold", CHARGE_TOTALS.all(db).iter(), totals)
}
