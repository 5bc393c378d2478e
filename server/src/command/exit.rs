//! How a command ends.

use std::io::Write;

use serde_json::json;
use txnstore::{Error, ErrorKind, Reason, interrupt};

use super::Output;
use crate::printable;

#[derive(Clone, Copy)]
pub enum Exit {
    Done,
    Failed,
    Usage,
    NotFound,
    Denied,
    Retry,
    Unsound,
    Interrupted,
    /// As the job of `lock` ended.
    Job(u8),
}

pub const HELP: &str = "Exit codes:
  0    done
  1    failed
  2    wrong arguments or data; nothing changed
  3    no such store, table, transaction or lock
  4    no token, a wrong one, or no privilege
  5    may succeed if it is run again
  6    the store is damaged
  130  interrupted";

impl Exit {
    pub fn code(self) -> u8 {
        match self {
            Self::Done => 0,
            Self::Failed => 1,
            Self::Usage => 2,
            Self::NotFound => 3,
            Self::Denied => 4,
            Self::Retry => 5,
            Self::Unsound => 6,
            Self::Interrupted => 130,
            Self::Job(code) => code,
        }
    }

    fn of(error: &Error) -> Self {
        match error.kind() {
            _ if interrupt::is_interruption(error) => Self::Interrupted,
            ErrorKind::InvalidArgument | ErrorKind::LimitExceeded | ErrorKind::Unmodifiable => Self::Usage,
            // Wrong data, unlike a name that is taken.
            ErrorKind::AlreadyExists if error.is(Reason::RepeatedKey) => Self::Usage,
            ErrorKind::NotFound | ErrorKind::NoSuchTxn | ErrorKind::NoSuchLock => Self::NotFound,
            ErrorKind::Unauthenticated | ErrorKind::PermissionDenied => Self::Denied,
            ErrorKind::Corrupted => Self::Unsound,
            // Running the command again could do its work twice.
            ErrorKind::OutcomeUnknown => Self::Failed,
            _ if error.retryable() => Self::Retry,
            _ => Self::Failed,
        }
    }
}

pub fn report(error: &Error, output: Output) -> Exit {
    let worded = in_own_words(error.message());
    let (message, mut whole) = (printable::text(&worded), json!(error));
    whole["message"] = worded.into();
    let text = match hint(error) {
        _ if output.as_json => printable::json(&whole),
        Some(hint) => format!("error: {message}\nhint: {hint}"),
        None => format!("error: {message}"),
    };
    let _ = writeln!(std::io::stderr(), "{text}");
    Exit::of(error)
}

/// The library names its options as a program gives them.
fn in_own_words(message: &str) -> String {
    const WORDINGS: [(&str, &str); 5] = [
        ("(add_columns would add it)", "(--add-columns would add it)"),
        (
            r#"replace_schema needs every row replaced; give partitions="all""#,
            "--replace-schema needs every row replaced; give --all",
        ),
        ("or give latest_by", "or give --latest-by"),
        ("latest_by: ", "--latest-by: "),
        ("on names no key column", "--on names no key column"),
    ];
    WORDINGS.iter().fold(message.to_owned(), |message, (theirs, ours)| message.replace(theirs, ours))
}

/// The next step in this command's own terms, which the library's message cannot give.
fn hint(error: &Error) -> Option<&'static str> {
    Some(match error.kind() {
        _ if error.is(Reason::NoStore) => "`txnstore create`, `txnstore append` and `txnstore serve` make a store",
        _ if error.is(Reason::NoTable) => "`txnstore show tables STORE` lists them",
        ErrorKind::NoSuchTxn => "`txnstore show txns STORE` lists them",
        ErrorKind::NoSuchLock => "`txnstore show locks STORE` lists them",
        ErrorKind::LockTimeout => "`txnstore show locks STORE` tells who is in the way",
        ErrorKind::TxnOpen => "`txnstore abort STORE TXN_ID` ends that transaction, and frees its locks",
        ErrorKind::StatsUnavailable => "add --scan to read the files, or run `txnstore analyze STORE TABLE`",
        ErrorKind::Unauthenticated => "give a token in TXNSTORE_TOKEN; `txnstore token create STORE USER` makes one",
        ErrorKind::PermissionDenied => "an admin can give the privilege with `txnstore grant`",
        ErrorKind::OutcomeUnknown => "see `txnstore history STORE TABLE` before running this again",
        _ => return None,
    })
}
