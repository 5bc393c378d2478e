//! The limits on lists, which JavaScript asks about before it writes one out.

use napi_derive::napi;
use serde_json::json;
use txnstore::{Wanted, limits};

/// The error, as JSON, if a list of this length is too long for a filter, or else for any argument.
#[napi]
pub fn refusal_of_list(length: u32, is_in_filter: bool) -> Option<String> {
    let length = length as usize;
    let checked =
        if is_in_filter { Wanted::check_count(length) } else { limits::check_items(length, limits::LONGEST_LIST) };
    checked.err().map(|error| json!(error).to_string())
}
