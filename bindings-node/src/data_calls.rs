//! The warehouse's data calls, with what JavaScript sent for arguments.

use std::sync::Mutex;

use heck::{ToLowerCamelCase, ToSnakeCase};
use serde_json::Value as Json;
use txnstore::data_calls::{Callback, DataCall, Handle, Host, Outcome as Returned, Target as On};
use txnstore::{Data, Filter, Result, Scan};

use crate::methods::{Call, Outcome, Target, handle};
use crate::rows::RowOptions;
use crate::{ipc, rows};

/// Whether it is a transaction's own, and not one that it has as a snapshot.
pub fn is_write(method: &str) -> bool {
    DataCall::find(&method.to_snake_case()).is_ok_and(|call| call.method(Handle::Transaction).is_some())
}

pub fn run(on: On<'_>, mut call: Call<'_>) -> Result<Outcome> {
    match DataCall::find(&call.method.to_snake_case())?.run(on, &mut call)? {
        Returned::Json(json) => Ok(Outcome::Json(json)),
        Returned::Answers(answers) => Ok(Outcome::Json(txnstore_js::typed_answers(answers))),
        Returned::Scan(scan) if call.arguments.flag("asIpc")? => {
            handle(Target::Ipc(Mutex::new(Some(ipc::Encoder::new(scan.batches()?)?))), ())
        }
        Returned::Scan(scan) => row_reader(&scan),
    }
}

fn row_reader(scan: &Scan) -> Result<Outcome> {
    let reader = rows::Reader::new(scan.batches()?);
    let forms = reader.forms()?;
    handle(Target::Rows(Mutex::new(Some(reader))), forms)
}

impl<'a> Call<'a> {
    fn data(&mut self, on: On<'_>, is_upsert: bool) -> Result<Data<'a>> {
        let options = RowOptions { is_stream: self.arguments.flag("isStream")?, is_upsert };
        self.input.into_data(options, || on.table_for_write())
    }
}

impl<'a> Host<'a> for Call<'a> {
    fn plain(&mut self, name: &str) -> Option<Json> {
        self.arguments.remove(&self.spelling(name))
    }

    fn spelling(&self, name: &str) -> String {
        name.to_lower_camel_case()
    }

    fn rows(&mut self, on: On<'_>) -> Result<Data<'a>> {
        self.data(on, false)
    }

    fn keyed_rows(&mut self, on: On<'_>) -> Result<Data<'a>> {
        self.data(on, true)
    }

    fn filter(&mut self, name: &str, on: On<'_>) -> Result<Filter> {
        rows::filter(&self.arguments.text(&self.spelling(name))?, &on.table_for_write()?)
    }

    fn progress(&mut self) -> Callback<'a> {
        let report = self.report;
        Box::new(move |progress| {
            report(progress);
            Ok(())
        })
    }
}
