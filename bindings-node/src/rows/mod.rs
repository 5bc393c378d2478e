//! Plain JavaScript rows to and from Arrow. Whether a value fits its column is the warehouse's to say.

mod outgoing;

pub use txnstore::interchange::rows::RowOptions;
use txnstore::interchange::{Stream, rows, sent};
use txnstore::operations::TableInfo;
use txnstore::{Filter, Result};

pub use self::outgoing::Reader;

pub fn filter(text: &str, table: &TableInfo) -> Result<Filter> {
    sent::filter(sent::parse(text)?, table)
}

pub fn read<'a>(
    texts: impl Iterator<Item = Result<String>> + 'a,
    options: RowOptions,
    table: &TableInfo,
) -> Result<Stream<'a>> {
    rows::read(texts.map(|text| sent::parse(&text?)), options, table)
}
