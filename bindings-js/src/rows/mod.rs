//! The warehouse's data calls, with what JavaScript sent for arguments.

mod input;
mod pages;

use std::cell::Cell;
use std::time::Duration;

use heck::{ToLowerCamelCase, ToSnakeCase};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use txnstore::data_calls::{Callback, DataCall, Handle, Host, Outcome as Returned, Target};
use txnstore::interchange::rows::{LeftOut, RowOptions};
use txnstore::interchange::{ipc, sent};
use txnstore::{Data, Error, Filter, Growth, Progress, Result, Value, Values, from_arrow_schema};

pub use self::input::{Chunk, NextChunk};
use self::pages::Pages;
use crate::{Arguments, typed_answers};

pub struct Call<'a> {
    pub method: &'a str,
    pub arguments: Arguments,
    pub next_chunk: NextChunk<'a>,
    pub report: &'a dyn Fn(&Progress<'_>),
}

pub enum Outcome {
    Json(Json),
    /// With the forms of its columns, if it gives pages.
    Reader(Reader, Json),
}

/// One reading of a scan.
pub enum Reader {
    Pages(Box<Pages>),
    Ipc(Box<ipc::Encoder>),
}

impl Reader {
    /// After the end there are no bytes.
    pub fn next_part(&mut self, mut given: Arguments) -> Result<Vec<u8>> {
        match self {
            Self::Pages(pages) => pages.next_page(),
            Self::Ipc(encoder) => encoder.next(given.take("atLeast")?),
        }
    }
}

fn find(method: &str) -> Result<&'static DataCall> {
    let name = method.to_snake_case();
    if cfg!(target_family = "wasm") { DataCall::find_in_browser(&name) } else { DataCall::find(&name) }
}

/// Whether it is a transaction's own, and not one that it has as a snapshot.
pub fn is_write(method: &str) -> bool {
    find(method).is_ok_and(|call| call.method(Handle::Transaction).is_some())
}

pub fn run(on: Target<'_>, call: Call<'_>) -> Result<Outcome> {
    let (declared, failure) = (find(call.method)?, Cell::new(None));
    let mut running = Running { call, failure: &failure };
    Ok(match declared.run(on, &mut running).map_err(|error| failure.take().unwrap_or(error))? {
        Returned::Json(json) => Outcome::Json(json),
        Returned::Answers(answers) => Outcome::Json(typed_answers(answers)),
        Returned::Scan(scan) if running.call.arguments.flag("asIpc")? => {
            Outcome::Reader(Reader::Ipc(Box::new(ipc::Encoder::new(scan.batches()?)?)), Json::Null)
        }
        Returned::Scan(scan) => {
            let pages = Pages::new(scan.batches()?);
            let forms = pages.forms()?;
            Outcome::Reader(Reader::Pages(Box::new(pages)), forms)
        }
    })
}

/// The names and types of the columns of an IPC stream.
pub fn schema_of(mut given: Arguments) -> Result<Json> {
    let Value::Binary(bytes) = given.take("ipc")? else { return Err(Error::invalid("ipc must be bytes")) };
    let schema = from_arrow_schema(&ipc::read(std::iter::once(Ok(bytes)))?.0)?;
    Ok(schema.columns().map(|column| json!([column.name, column.data_type])).collect())
}

/// As `conversions.ts` sends it.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum SentFilter {
    Sql(String),
    /// JSON.
    Columns(String),
}

struct Running<'a> {
    call: Call<'a>,
    /// Why the data broke off. Arrow's stream would pass on only the words of that error.
    failure: &'a Cell<Option<Error>>,
}

impl<'a> Host<'a> for Running<'a> {
    fn plain(&mut self, name: &str) -> Option<Json> {
        self.call.arguments.remove(&self.spelling(name))
    }

    fn spelling(&self, name: &str) -> String {
        name.to_lower_camel_case()
    }

    fn rows(&mut self, on: Target<'_>, left_out: LeftOut) -> Result<Data<'a>> {
        let growth = Growth::asked(|name| self.call.arguments.is_true(&self.spelling(name)));
        let options = RowOptions { is_stream: self.call.arguments.flag("isStream")?, left_out, growth };
        input::read(self.call.next_chunk, self.failure, options, || on.table_for_write())
    }

    fn filter(&mut self, name: &str) -> Result<Option<Filter>> {
        match self.call.arguments.take(name)? {
            Some(SentFilter::Sql(text)) => Ok(Some(text.as_str().into())),
            Some(SentFilter::Columns(json)) => Ok(Some(Filter::of_columns(sent::values(sent::parse(&json)?)?))),
            None => Ok(None),
        }
    }

    fn has_rows(&self) -> bool {
        self.call.arguments.has("isStream")
    }

    fn values(&mut self, name: &str) -> Result<Values> {
        let json: Option<String> = self.call.arguments.take(name)?;
        json.map_or(Ok(Values::default()), |json| sent::values(sent::parse(&json)?))
    }

    fn timeout(&mut self) -> Result<Option<Duration>> {
        self.call.arguments.timeout()
    }

    fn progress(&mut self) -> Callback<'a> {
        let report = self.call.report;
        Box::new(move |progress| {
            report(progress);
            Ok(())
        })
    }
}
