//! A server's way to stop a call that takes too much memory. Whatever can grow with its input, or with the
//! records that it reads, calls [`check`] as it goes.
//!
//! The allowance ends with the thread's first write, so work that it has stopped has changed nothing, and can be
//! run again. What is left of it goes with the write to the thread that runs the rule.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use crate::error::{Error, ErrorKind, Result};

/// What the figures of one column in one file take in memory, and the least that a file with any takes.
const FIGURES_BYTES: usize = 530;
const FILE_BYTES: usize = 3000;

pub trait Allowance {
    /// Whether the work may go on, if it is about to take up to `expected` more bytes. A refusal is final.
    fn check(&self, expected: usize) -> Result<()>;

    /// How much the call has taken, and may take in all.
    fn budget(&self) -> Budget;
}

#[derive(Clone, Copy)]
pub struct Budget {
    pub used: usize,
    pub limit: usize,
    /// The bytes that the calling thread has allocated and not freed. It wraps.
    pub allocated: fn() -> usize,
}

impl Budget {
    pub fn refusal(&self) -> Error {
        let mib = self.limit >> 20;
        let message = format!(
            "the call takes over {mib} MiB of the server's memory; send or ask for less at once, or raise --max-call-mib"
        );
        Error::new(ErrorKind::LimitExceeded, message).with("limit", self.limit)
    }
}

thread_local! {
    static CURRENT: RefCell<Option<Rc<dyn Allowance>>> = const { RefCell::new(None) };
}

fn current() -> Option<Rc<dyn Allowance>> {
    // A handle may be dropped, and so make a call, while its thread ends.
    CURRENT.try_with(|current| current.borrow().clone()).ok().flatten()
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
    current().map_or(Ok(()), |allowance| allowance.check(expected))
}

pub(crate) fn is_in_force() -> bool {
    current().is_some()
}

pub(crate) fn end_before_writing() -> Result<Option<Budget>> {
    let Some(allowance) = current() else { return Ok(None) };
    allowance.check(0)?;
    CURRENT.take();
    Ok(Some(allowance.budget()))
}

/// The files of one directory, which are in memory together. Their request has been given up for them, so they may
/// take half as much again as a call.
#[derive(Default)]
pub(crate) struct DirectorySize(usize);

impl DirectorySize {
    pub fn add_file(&mut self, columns: usize) -> Result<()> {
        self.0 += if columns == 0 { 0 } else { FILE_BYTES.max(columns * FIGURES_BYTES) };
        match current().map(|allowance| allowance.budget()) {
            Some(budget) if self.0 > budget.limit + budget.limit / 2 => {
                Err(budget.refusal().about("one directory has too many figures"))
            }
            _ => Ok(()),
        }
    }
}

struct RuleAllowance {
    budget: Budget,
    start: usize,
    can_stop: bool,
    is_stopped: Cell<bool>,
}

impl Allowance for RuleAllowance {
    fn check(&self, _: usize) -> Result<()> {
        let Budget { used, limit, allocated } = self.budget;
        let growth = allocated().wrapping_sub(self.start).cast_signed();
        if self.can_stop && used.saturating_add_signed(growth) > limit {
            self.is_stopped.set(true);
        }
        if self.is_stopped.get() { Err(self.budget.refusal()) } else { Ok(()) }
    }

    fn budget(&self) -> Budget {
        self.budget
    }
}

/// Runs a write's rule, which must not panic, within what its caller had left.
pub(crate) fn for_rule<T>(budget: Option<Budget>, can_stop: bool, rule: impl FnOnce() -> Result<T>) -> Result<T> {
    let Some(budget) = budget else { return rule() };
    let allowance = Rc::new(RuleAllowance { budget, start: (budget.allocated)(), can_stop, is_stopped: false.into() });
    let (result, _) = within(allowance.clone(), rule);
    // What it wrote last counts too. And it may have taken a refusal for something else, such as a damaged record.
    allowance.check(0).and(result)
}
