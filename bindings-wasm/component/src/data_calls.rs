//! Runs any of the warehouse's data calls, with a JSON object for its arguments.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json, json};
use txnstore::data_calls::{Callback, DataCall, Host, Kind, Outcome, Target};
use txnstore::interchange::{json as plain, sent};
use txnstore::operations::{from_json, json};
use txnstore::{Data, Error, ErrorKind, Filter, Given, Result, quoted};

use crate::scan::Scan;
use crate::{rows, tables};

pub struct Arguments {
    text: String,
    values: Map<String, Json>,
    data: Option<tables::Data>,
}

impl Arguments {
    /// Refuses a name that is not among those `known`.
    pub fn parse(text: Option<String>, known: &[&str]) -> Result<Self> {
        let text = text.unwrap_or_default();
        let values = json::parse(text.clone().into()).and_then(from_json::<Option<Map<String, Json>>>);
        let values = values.map_err(|error| error.about("the arguments"))?.unwrap_or_default();
        match values.keys().find(|name| !known.contains(&name.as_str())) {
            Some(name) => Err(Error::invalid(format!("there is no argument {}; it takes {known:?}", quoted(name)))),
            None => Ok(Self { text, values, data: None }),
        }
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

    /// From the text again, in which no number has been rounded.
    fn filter(&mut self, name: &str, target: Target<'_>) -> Result<Filter> {
        let given = match self.values.contains_key(name).then(|| plain::parse(&self.text)).transpose()? {
            Some(Given::Record(arguments)) => arguments.into_iter().rfind(|(key, _)| key == name),
            _ => None,
        };
        let wrong =
            || Error::invalid(format!(r#"{name}: expected a JSON object of columns, such as {{"id": [1, 2]}}"#));
        let columns = given.and_then(|(_, filter)| plain::properties(filter)).ok_or_else(wrong)?;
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
