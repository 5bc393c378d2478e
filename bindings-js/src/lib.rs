//! The Rust side of the TypeScript in this folder: what the Node and browser modules read and answer alike.

mod arguments;
#[cfg(feature = "rows")]
pub mod rows;

use serde_json::{Value as Json, json};
use txnstore_core::operations::{TxnList, WriteIdList};
use txnstore_core::{Accuracy, Answers, Error, ErrorKind, Result, limits, select_directories};

pub use self::arguments::Arguments;

/// The functions of `hive.ts`, which need no store.
pub fn hive_rule(name: &str, mut given: Arguments) -> Result<Json> {
    Ok(match name {
        "parseColumnStatsAccurate" => json!(given.text("text")?.parse::<Accuracy>()?),
        "formatColumnStatsAccurate" => given.take::<Accuracy>("flags")?.to_string().into(),
        "parseValidTxns" => json!(given.text("text")?.parse::<TxnList>()?),
        "parseValidWriteIds" => json!(given.text("text")?.parse::<WriteIdList>()?),
        "selectDirectories" => {
            let (listing, txns): (Vec<String>, Option<String>) = (given.take("listing")?, given.take("validTxns")?);
            let (write_ids, txns) = (given.text("validWriteIds")?.parse()?, txns.map(|text| text.parse()).transpose()?);
            json!(select_directories(&listing, &write_ids, txns.as_ref())?)
        }
        _ => return Err(unknown_method(name)),
    })
}

/// The error, as JSON, if a list of this length is too long for a filter, or else for any argument.
pub fn refusal_of_list(length: usize, is_in_filter: bool) -> Option<String> {
    let checked = if is_in_filter {
        limits::check_filter_values(length)
    } else {
        limits::check_items(length, limits::LONGEST_LIST)
    };
    checked.err().map(|error| json!(error).to_string())
}

/// As `aggregate.ts` reads them.
pub fn typed_answers(answers: Answers) -> Json {
    answers.into_iter().map(|(expression, answer)| json!([expression, answer.value, answer.data_type])).collect()
}

pub fn unknown_method(name: &str) -> Error {
    Error::new(ErrorKind::Internal, format!("the module has no method {name}; build it again"))
}
