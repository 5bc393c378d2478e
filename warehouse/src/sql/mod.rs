//! SQL's expressions, from text to a typed tree. `docs/sql.md` has the grammar.
//!
//! The grammar is a closed list, so it has a parser of its own. One for all of SQL would be a large part of the
//! browser's download, and would take much that we must then refuse.

mod bind;
mod casts;
mod comparisons;
mod constants;
mod family;
mod functions;
mod interval;
mod like;
mod nested;
mod numbers;
mod parser;
mod syntax;
mod text;
mod time;
mod tokens;
mod type_names;

pub(crate) use self::bind::{Binder, Input, Scope};
pub(crate) use self::constants::as_written;
pub(crate) use self::nested::{field_place, with_field};
pub(crate) use self::parser::parse;
pub(crate) use self::syntax::Syntax;
