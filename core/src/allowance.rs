//! A server's way to stop a call that takes too much memory. Whatever can grow with its input, or with the
//! records that it reads, calls [`check`] as it goes.
//!
//! The allowance ends with the thread's first write. So work that it has stopped has changed nothing, and can
//! be run again; and a thread that leads a batch never fails the calls of others.

use std::cell::RefCell;
use std::rc::Rc;

use crate::error::Result;

pub trait Allowance {
    /// Whether the work may go on, if it is about to take up to `expected` more bytes. A refusal is final.
    fn check(&self, expected: usize) -> Result<()>;
}

thread_local! {
    static CURRENT: RefCell<Option<Rc<dyn Allowance>>> = const { RefCell::new(None) };
}

/// Gives the work's result, and whether it has written. The work must not panic.
pub fn within<T>(allowance: Rc<dyn Allowance>, work: impl FnOnce() -> T) -> (T, bool) {
    CURRENT.set(Some(allowance));
    let result = work();
    (result, CURRENT.take().is_none())
}

/// Fails if this thread's work has outgrown its allowance.
pub fn check() -> Result<()> {
    check_for(0)
}

pub(crate) fn check_for(expected: usize) -> Result<()> {
    let check = |current: &RefCell<Option<Rc<dyn Allowance>>>| match &*current.borrow() {
        Some(allowance) => allowance.check(expected),
        None => Ok(()),
    };
    // A handle may be dropped, and so make a call, while its thread ends.
    CURRENT.try_with(check).unwrap_or(Ok(()))
}

pub(crate) fn is_in_force() -> bool {
    CURRENT.try_with(|current| current.borrow().is_some()).unwrap_or(false)
}

pub(crate) fn end_before_writing() -> Result<()> {
    check()?;
    let _ = CURRENT.try_with(RefCell::take);
    Ok(())
}
