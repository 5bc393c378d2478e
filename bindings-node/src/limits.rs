//! The limits on lists, which JavaScript asks about before it writes one out.

use napi_derive::napi;

#[napi]
pub fn refusal_of_list(length: u32, is_in_filter: bool) -> Option<String> {
    txnstore_js::refusal_of_list(length as usize, is_in_filter)
}
