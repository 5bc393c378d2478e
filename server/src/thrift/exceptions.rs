//! From an error's kind to the exception that a call declares for it.

use txnstore::{Error, ErrorKind, Reason};

use self::Exception::*;
use super::wire::{Header, Kind, write_field};

/// Hive's exceptions. Each is a struct that holds a message.
#[derive(Clone, Copy, PartialEq)]
pub enum Exception {
    AlreadyExists,
    ConfigValSecurity,
    InvalidInput,
    InvalidObject,
    InvalidOperation,
    Meta,
    NoSuchLock,
    NoSuchObject,
    NoSuchTxn,
    TxnAborted,
    TxnOpen,
    UnknownDb,
    UnknownTable,
}

/// The codes of Thrift's own exception, which any call may raise.
#[derive(Clone, Copy)]
pub enum Application {
    UnknownMethod = 1,
    InternalError = 6,
    ProtocolError = 7,
}

impl Application {
    pub fn raise(self, header: &Header, message: &str) -> Vec<u8> {
        header.answer(Kind::Exception, |out| {
            write_field(out, 1, &message.to_owned());
            write_field(out, 2, &(self as i32));
        })
    }
}

/// What would suit the error, best first. `Meta` suits any.
fn fitting(error: &Error) -> &'static [Exception] {
    match error.kind() {
        ErrorKind::NoSuchTxn => &[NoSuchTxn],
        kind if kind.is_abort() => &[TxnAborted],
        ErrorKind::NoSuchLock => &[NoSuchLock],
        ErrorKind::TxnOpen => &[TxnOpen],
        ErrorKind::NotFound if error.is(Reason::NoDatabase) => {
            &[NoSuchObject, UnknownDb, InvalidOperation, InvalidObject]
        }
        ErrorKind::NotFound => &[NoSuchObject, UnknownTable, InvalidOperation, InvalidObject],
        // To a client, AlreadyExists says that the name is taken.
        ErrorKind::AlreadyExists if !error.is(Reason::LocationTaken) => &[AlreadyExists, InvalidOperation],
        ErrorKind::AlreadyExists | ErrorKind::InvalidArgument => &[InvalidObject, InvalidOperation],
        _ => &[],
    }
}

/// A reply's field 0 is its result, and the exceptions follow in the order in which they are declared.
pub fn raise(header: &Header, throws: &[Exception], error: &Error) -> Vec<u8> {
    let field = |wanted: &Exception| (1..).zip(throws).find(|(_, declared)| *declared == wanted);
    match fitting(error).iter().chain(&[Meta]).find_map(field) {
        Some((id, _)) => header.answer(Kind::Reply, |out| write_field(out, id, &(error.message().to_owned(),))),
        None => Application::InternalError.raise(header, error.message()),
    }
}
