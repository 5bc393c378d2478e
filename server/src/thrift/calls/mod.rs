//! The calls that are served, each with the ids of its arguments and the exceptions that it declares.

mod compactions;
mod databases;
mod locks;
mod others;
mod partition_changes;
mod partitions;
mod statistics;
mod table_changes;
mod tables;
mod txns;

use txnstore::Result;

use super::exceptions::Exception;
use super::session::Session;
use super::wire::{Decoded, Header, Kind, Reader, Wire, write_field};

/// Gives the whole reply.
type Run = Box<dyn FnOnce(&mut Session, &Header) -> Result<Vec<u8>>>;

/// A call whose arguments have been decoded.
pub struct Call {
    pub name: &'static str,
    pub throws: &'static [Exception],
    pub run: Run,
}

impl Call {
    fn new<T: Wire>(
        name: &'static str,
        throws: &'static [Exception],
        body: impl FnOnce(&mut Session) -> Result<T> + 'static,
    ) -> Self {
        let run = |session: &mut Session, header: &Header| {
            body(session).map(|result| header.answer(Kind::Reply, |out| write_field(out, 0, &result)))
        };
        Self { name, throws, run: Box::new(run) }
    }
}

struct Subject {
    #[cfg(test)]
    names: &'static [&'static str],
    parse: fn(&str, &mut Reader) -> Decoded<Option<Call>>,
}

const SUBJECTS: [Subject; 10] = [
    txns::CALLS,
    locks::CALLS,
    tables::CALLS,
    table_changes::CALLS,
    partitions::CALLS,
    partition_changes::CALLS,
    databases::CALLS,
    statistics::CALLS,
    compactions::CALLS,
    others::CALLS,
];

/// None for a call that is not served.
pub fn parse(name: &str, arguments: &mut Reader) -> Decoded<Option<Call>> {
    SUBJECTS.iter().find_map(|subject| (subject.parse)(name, arguments).transpose()).transpose()
}

#[cfg(test)]
pub fn names() -> Vec<&'static str> {
    SUBJECTS.iter().flat_map(|subject| subject.names).copied().collect()
}

/// `name: (1 a: A, 2 b: B) throws [X, Y] => body;` takes two arguments, and `name: {1 a: A, 2 b: B}`
/// takes one struct with those fields. Names joined by `|` share all that follows.
macro_rules! calls {
    (@read $input:ident ($($fields:tt)*)) => {
        $crate::thrift::wire::read_fields!($input; $($fields)*);
    };
    (@read $input:ident {$($fields:tt)*}) => {
        let $input = &mut $crate::thrift::calls::request($input)?;
        $crate::thrift::wire::read_fields!($input; $($fields)*);
    };
    ($session:ident; $($($name:ident)|+ : $arguments:tt $(throws [$($throws:ident),+])? => $body:expr;)*) => {
        pub(super) const CALLS: super::Subject = super::Subject {
            #[cfg(test)]
            names: &[$($(stringify!($name),)+)*],
            parse: |name, input| {
                $(if let Some(name) = [$(stringify!($name)),+].into_iter().find(|known| *known == name) {
                    super::calls!(@read input $arguments);
                    let throws = &[$($($crate::thrift::exceptions::Exception::$throws),+)?];
                    return Ok(Some(super::Call::new(name, throws, move |$session| {
                        let _ = &$session;
                        $body
                    })));
                })*
                Ok(None)
            },
        };
    };
}

use calls;

/// The struct that is a call's first argument.
fn request<'a>(arguments: &mut Reader<'a>) -> Decoded<Reader<'a>> {
    while let Some((id, tag)) = arguments.field()? {
        let bytes = arguments.skip(tag)?;
        if (id, tag) == (1, super::wire::tag::STRUCT) {
            return Ok(Reader::new(bytes));
        }
    }
    Err(super::wire::Malformed("it has no request"))
}
