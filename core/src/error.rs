//! The one error shape that every host shows.

use std::fmt;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// The result of anything that txnstore does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, split by what the caller should do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The transaction is unknown, or it has already committed.
    NoSuchTxn,
    /// The transaction was aborted. Redo the work in a new one.
    TxnAborted,
    /// The transaction was aborted because another one changed the same data first.
    WriteConflict,
    /// Waiting for the lock could never have ended.
    Deadlock,
    /// The lock belongs to an open transaction, and is released when that ends.
    TxnOpen,
    /// The lock is unknown, released or timed out.
    NoSuchLock,
    /// The lock was not granted in time. `blocked_by` in the context tells who has it.
    LockTimeout,
    /// There is no such store, table or job.
    NotFound,
    /// The name or location is taken.
    AlreadyExists,
    /// The request is malformed or does not fit the table. Nothing changed.
    InvalidArgument,
    /// The statistic is txnstore's own, or the table's location is another store's.
    Unmodifiable,
    /// The statistics cannot answer exactly.
    StatsUnavailable,
    /// The token is missing or wrong.
    Unauthenticated,
    /// The user lacks a privilege.
    PermissionDenied,
    /// The request is past a stated limit.
    LimitExceeded,
    /// The store cannot be used just now. Nothing changed.
    Unavailable,
    /// A commit may or may not have landed. Repeat it to learn which.
    OutcomeUnknown,
    /// A file is damaged, or is not what it should be.
    Corrupted,
    /// The operating system refused a read or a write.
    Io,
    /// A fault in txnstore itself.
    Internal,
}

impl ErrorKind {
    /// Whether doing the same work again, in a new transaction if this one ended, may succeed.
    pub fn is_retryable(self) -> bool {
        self.is_abort() || matches!(self, Self::LockTimeout | Self::Unavailable | Self::OutcomeUnknown)
    }

    /// Whether this is one of the ways in which a transaction is aborted.
    pub fn is_abort(self) -> bool {
        matches!(self, Self::TxnAborted | Self::WriteConflict | Self::Deadlock)
    }

    /// Whether it says that the transaction is no longer open, however it ended.
    #[doc(hidden)]
    pub fn is_txn_over(self) -> bool {
        self.is_abort() || self == Self::NoSuchTxn
    }
}

/// What our own code decides by, where an error's kind says too little. The context is for users alone.
#[derive(Clone, Copy, Debug)]
pub enum Reason {
    /// A disk of this machine is full.
    DiskFull,
    /// The caller asked to stop, so the work itself has not failed.
    Interrupted,
    /// The other end is silent, as opposed to gone.
    TimedOut,
    /// Another opener has the store's file, in a way that cannot be shared.
    InUse,
    /// The message already says which file is at fault.
    NamesFile,
    NoStore,
    NoDatabase,
    NoTable,
    /// It is the location that is taken, not the name.
    LocationTaken,
    /// It is a row's key that is taken, not a name.
    RepeatedKey,
    IllegalStatisticName,
    /// An abort that someone asked for, as opposed to a conflict, a deadlock or a timeout.
    Routine,
    /// An adoption has passed every other check, and its files must now be read.
    NeedsFiles,
    /// The file may well be sound, but this host has no way to read it.
    OutOfReach,
    /// A commit is put off until its primary keys have been looked for.
    UncheckedKeys,
}

/// A kind for programs to match on, a message for people, and the facts behind it.
#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct Error(Box<Details>);

#[derive(Clone, Serialize, Deserialize)]
struct Details {
    kind: ErrorKind,
    message: String,
    retryable: bool,
    context: serde_json::Map<String, serde_json::Value>,
    /// A bit for each [`Reason`].
    #[serde(skip)]
    reasons: u32,
}

/// Reasons stay in their process. Those that a server's client needs are recovered here, as the error arrives.
impl<'de> Deserialize<'de> for Error {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let error = Self(Box::deserialize(deserializer)?);
        Ok(match error.kind() {
            ErrorKind::NotFound if error.context().contains_key("table") => error.because(Reason::NoTable),
            ErrorKind::InvalidArgument if error.context().contains_key("needs_files") => {
                error.because(Reason::NeedsFiles)
            }
            ErrorKind::InvalidArgument if error.context().contains_key("unchecked_keys") => {
                error.because(Reason::UncheckedKeys)
            }
            _ => error,
        })
    }
}

/// An error on its way to another part of the same program, which needs its reasons too.
#[derive(Serialize, Deserialize)]
pub struct Carried(Error, u32);

impl From<Error> for Carried {
    fn from(error: Error) -> Self {
        let reasons = error.0.reasons;
        Self(error, reasons)
    }
}

impl From<Carried> for Error {
    fn from(Carried(mut error, reasons): Carried) -> Self {
        error.0.reasons |= reasons;
        error
    }
}

impl Error {
    /// An error with no context.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details {
            kind,
            message: message.into(),
            retryable: kind.is_retryable(),
            context: serde_json::Map::new(),
            reasons: 0,
        }))
    }

    /// An [`ErrorKind::InvalidArgument`].
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArgument, message)
    }

    pub(crate) fn no_table(table: impl fmt::Display, message: String) -> Self {
        Self::new(ErrorKind::NotFound, message).with("table", table.to_string()).because(Reason::NoTable)
    }

    #[doc(hidden)]
    pub fn read_only() -> Self {
        Self::new(ErrorKind::Unmodifiable, "the store was opened with read_only; open it without, to change it")
    }

    /// What using a store that has been closed gives.
    #[doc(hidden)]
    pub fn closed() -> Self {
        Self::invalid("the store is closed; open it again")
    }

    /// An [`ErrorKind::Io`] that reads "cannot `action`: `cause`".
    #[doc(hidden)]
    pub fn io(action: impl fmt::Display, cause: &io::Error) -> Self {
        let error = Self::new(ErrorKind::Io, format!("cannot {action}: {cause}")).with("errno", cause.raw_os_error());
        if is_disk_full(cause) { error.because(Reason::DiskFull) } else { error }
    }

    #[must_use]
    #[doc(hidden)]
    pub fn because(mut self, reason: Reason) -> Self {
        self.0.reasons |= 1 << reason as u32;
        self
    }

    /// For an error whose message names this file.
    #[must_use]
    #[doc(hidden)]
    pub fn of_file(self, path: impl Serialize) -> Self {
        self.with("path", path).because(Reason::NamesFile)
    }

    #[doc(hidden)]
    pub fn is(&self, reason: Reason) -> bool {
        self.0.reasons & (1 << reason as u32) != 0
    }

    /// Adds a named fact to the context.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        let value = serde_json::to_value(value).unwrap_or_default();
        self.0.context.insert(key.to_owned(), value);
        self
    }

    #[must_use]
    #[doc(hidden)]
    pub fn without(mut self, key: &str) -> Self {
        self.0.context.remove(key);
        self
    }

    /// The same error in other words.
    #[must_use]
    #[doc(hidden)]
    pub fn reworded(mut self, message: String) -> Self {
        self.0.message = message;
        self
    }

    /// Puts what the error is about in front of its message.
    #[must_use]
    #[doc(hidden)]
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    /// The same message and context under another kind.
    #[must_use]
    #[doc(hidden)]
    pub fn as_kind(mut self, kind: ErrorKind) -> Self {
        (self.0.kind, self.0.retryable) = (kind, kind.is_retryable());
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, and what to do next.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// See [`ErrorKind::is_retryable`].
    pub fn retryable(&self) -> bool {
        self.0.retryable
    }

    /// The ids and names that the message mentions, for programs.
    pub fn context(&self) -> &serde_json::Map<String, serde_json::Value> {
        &self.0.context
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}: {}", self.kind(), self.message())
    }
}

impl std::error::Error for Error {}

/// Runs some work, and gives the message of the panic that ended it, if one did.
pub type PanicCatcher = fn(&mut dyn FnMut()) -> Option<String>;

static CATCHER: OnceLock<PanicCatcher> = OnceLock::new();

/// For a host where a panic does not unwind, but can be caught from outside. The first one set stays.
pub fn catch_panics_with(catcher: PanicCatcher) {
    CATCHER.get_or_init(|| catcher);
}

fn by_unwinding(work: &mut dyn FnMut()) -> Option<String> {
    catch_unwind(AssertUnwindSafe(work)).err().map(|payload| panic_text(&*payload))
}

/// The message that a panic carries.
pub fn panic_text(payload: &(dyn std::any::Any + Send)) -> String {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    text.or_else(|| payload.downcast_ref::<&str>().copied()).unwrap_or("no message").to_owned()
}

/// Turns a panic into an error of this kind, so that none crosses a binding.
pub fn without_panic<T>(kind: ErrorKind, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (mut work, mut outcome) = (Some(work), None);
    let catch = CATCHER.get().copied().unwrap_or(by_unwinding);
    let panic = catch(&mut || outcome = work.take().map(|work| work()));
    outcome.unwrap_or_else(|| Err(Error::new(kind, format!("unexpected fault: {}", panic.unwrap_or_default()))))
}

pub(crate) fn is_disk_full(cause: &io::Error) -> bool {
    matches!(cause.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

/// Users' text as messages show it: quoted, with control characters escaped, and cut if long.
pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(100) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// "; did you mean …?" for the known name that is nearest to a wrong one, if any is near.
pub fn suggestion<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let wrong: String = wrong.chars().take(200).collect::<String>().to_lowercase();
    known
        .into_iter()
        .map(|name| (strsim::normalized_damerau_levenshtein(&wrong, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness >= 0.4)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| format!("; did you mean {}?", quoted(name)))
        .unwrap_or_default()
}
