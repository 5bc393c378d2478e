//! Runs any of the warehouse's data calls, with a JSON object for its arguments.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json, json};
use txnstore::data_calls::{Callback, DataCall, Host, Kind, Outcome, Target};
use txnstore::interchange::json::{self as plain, LongNumbers};
use txnstore::interchange::sent;
use txnstore::operations::from_json;
use txnstore::{Data, Error, ErrorKind, Filter, Given, Result, quoted};

use crate::scan::Scan;
use crate::{rows, tables};

#[derive(Default)]
pub struct Arguments {
    values: Map<String, Json>,
    filter: Option<Given>,
    data: Option<tables::Data>,
}

impl Arguments {
    /// Refuses a name that is not among those `known`. No value of a column is rounded.
    pub fn parse(text: Option<String>, known: &[&str]) -> Result<Self> {
        let given = text.filter(|text| !text.is_empty()).map(|text| plain::parse(&text)).transpose();
        let fields = match given.map_err(|error| error.about("the arguments"))? {
            None | Some(Given::Null) => Vec::new(),
            Some(Given::Record(fields)) => fields,
            Some(_) => return Err(Error::invalid("the arguments: expected a JSON object")),
        };
        let mut arguments = Self::default();
        for (name, value) in fields {
            let long_numbers = match name.as_str() {
                _ if !known.contains(&name.as_str()) => {
                    return Err(Error::invalid(format!("there is no argument {}; it takes {known:?}", quoted(&name))));
                }
                "where" => {
                    arguments.filter = Some(value);
                    continue;
                }
                "partition" | "partitions" => LongNumbers::Tagged,
                _ => LongNumbers::Doubles,
            };
            let value = plain::to_argument(value, long_numbers).map_err(|error| error.about(&name))?;
            arguments.values.insert(name, value);
        }
        Ok(arguments)
    }

    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        from_json(self.values.swap_remove(name).unwrap_or_default()).map_err(|error| error.about(name))
    }

    fn data(&mut self, target: Target<'_>, is_upsert: bool) -> Result<Data<'static>> {
        rows::read(self.data.take().ok_or_else(|| Error::invalid("the call needs data"))?, target, is_upsert)
    }
}

impl Host<'static> for Arguments {
    fn plain(&mut self, name: &str) -> Option<Json> {
        self.values.swap_remove(name)
    }

    fn rows(&mut self, target: Target<'_>) -> Result<Data<'static>> {
        self.data(target, false)
    }

    fn keyed_rows(&mut self, target: Target<'_>) -> Result<Data<'static>> {
        self.data(target, true)
    }

    fn filter(&mut self, name: &str, target: Target<'_>) -> Result<Filter> {
        let wrong =
            || Error::invalid(format!(r#"{name}: expected a JSON object of columns, such as {{"id": [1, 2]}}"#));
        let columns = self.filter.take().and_then(plain::properties).ok_or_else(wrong)?;
        sent::filter(columns, &target.table_for_write()?)
    }

    fn progress(&mut self) -> Callback<'static> {
        Box::new(|_| Ok(()))
    }
}

pub fn run<T: FromOutcome>(
    name: &str,
    target: Target<'_>,
    data: Option<tables::Data>,
    arguments: Option<String>,
) -> Result<T> {
    let call = DataCall::find(name)?;
    let in_json = call.parameters().filter(|parameter| matches!(parameter.kind, Kind::Plain | Kind::Filter));
    let known: Vec<_> = in_json.map(|parameter| parameter.name()).collect();
    let mut arguments = Arguments { data, ..Arguments::parse(arguments, &known)? };
    for parameter in call.parameters().filter(|parameter| parameter.type_name.contains("Names")) {
        if let Some(one @ Json::String(_)) = arguments.values.get_mut(parameter.name()) {
            *one = json!([one.take()]);
        }
    }
    let misfit = || Error::new(ErrorKind::Internal, format!("the result of {name} does not fit its WIT type"));
    T::from_outcome(call.run(target, &mut arguments)?).ok_or_else(misfit)
}

pub trait FromOutcome: Sized {
    fn from_outcome(outcome: Outcome) -> Option<Self>;
}

impl FromOutcome for String {
    fn from_outcome(outcome: Outcome) -> Option<Self> {
        match outcome {
            Outcome::Json(json) => Some(json.to_string()),
            Outcome::Answers(answers) => {
                let values = answers.into_iter().map(|(expression, answer)| (expression, json!(answer.value)));
                Some(Json::Object(values.collect()).to_string())
            }
            Outcome::Scan(_) => None,
        }
    }
}

impl FromOutcome for tables::Scan {
    fn from_outcome(outcome: Outcome) -> Option<Self> {
        if let Outcome::Scan(scan) = outcome { Some(Self::new(Scan::new(*scan))) } else { None }
    }
}
