//! The stated limits. They keep every key under 2,000 bytes and every request bounded.

use crate::error::{Error, ErrorKind, Result};

/// Characters in the name of a catalog, database, table or statistic.
pub const NAME_CHARS: usize = 128;
/// Bytes in one component of a path, which is what file systems allow.
pub const PATH_COMPONENT_BYTES: usize = 255;
/// Bytes in a partition name, location, column name, mutex key, user, host or label.
pub const TEXT_BYTES: usize = 1024;
/// Bytes in the value of a table property or a statistic, or in a compaction's error.
pub const LONG_TEXT_BYTES: usize = 1 << 20;
/// Bytes in any one text that a server is sent, such as a type or a filter.
pub const LONGEST_TEXT_BYTES: usize = 4 << 20;
/// Bytes in one record of a definition, such as a table or a schema, by a user who is no admin of the store.
/// It fits a page of 2 MiB. A look-up of a key nearby may have to read the whole page.
pub(crate) const DEFINITION_BYTES: usize = 2_000_000;
/// Columns in a table, where each field of a struct counts as one, and properties on it.
pub const COLUMNS: usize = 10_000;
/// Tables that one transaction declares.
pub const TABLES_IN_TXN: usize = 1000;
/// Levels of nesting in a type or a value.
pub const DEPTH: usize = 32;
/// Items in any one list of a request: ids, lock components, partitions, files.
pub const ITEMS: usize = 100_000;
/// Items in the longest list or mapping that any call takes, which is a statistic's value of one byte an item.
pub const LONGEST_LIST: usize = LONG_TEXT_BYTES;
/// Bytes in one SQL text.
pub const SQL_BYTES: usize = 1 << 20;
/// Levels of nesting in one SQL expression. A run of `and`s, or of `or`s, is one level.
pub const SQL_DEPTH: usize = 100;
/// Rows or bytes in one file or one report of figures, which keeps their sums within 64 bits.
pub const LARGEST_COUNT: u64 = 1 << 50;
/// Bytes in a string or binary bound that is stored. A longer one is unknown.
pub const BOUND_BYTES: usize = 256;

pub(crate) fn check_text(what: &str, text: &str, limit: usize) -> Result<()> {
    if text.len() <= limit {
        return Ok(());
    }
    Err(Error::invalid(format!("{what} is {} bytes long; the limit is {limit}", text.len())))
}

pub(crate) fn check_optional_text(what: &str, text: Option<&str>) -> Result<()> {
    check_text(what, text.unwrap_or_default(), TEXT_BYTES)
}

/// A host asks before it converts a list.
pub fn check_filter_values(count: usize) -> Result<()> {
    const MOST: usize = 10 * ITEMS;
    if count > MOST { Err(Error::invalid(format!("where may list {MOST} values"))) } else { Ok(()) }
}

pub(crate) fn check_count(what: &str, count: usize, limit: usize) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    let message = format!("{count} {what} are too many; the limit is {limit}");
    Err(Error::new(ErrorKind::LimitExceeded, message).with("limit", limit))
}

/// For a list whose end may not have been reached.
pub fn check_items(count: usize, limit: usize) -> Result<()> {
    if count <= limit {
        return Ok(());
    }
    let message = format!("a list or a mapping has too many items; the limit is {limit}");
    Err(Error::new(ErrorKind::LimitExceeded, message).with("limit", limit))
}
