//! Runs any of the warehouse's data calls, with a JSON object for its arguments.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json, json};
use txnstore::data_calls::{Callback, DataCall, Host, Kind, Outcome, Parameter, Target};
use txnstore::interchange::json::{self as plain, LongNumbers};
use txnstore::interchange::rows::{LeftOut, RowOptions};
use txnstore::operations::from_json;
use txnstore::{Data, Error, ErrorKind, Filter, Given, Growth, Result, Value, Values, quoted};

use crate::scan::Scan;
use crate::{rows, tables};

#[derive(Default)]
pub struct Arguments {
    plain: Map<String, Json>,
    /// Those that wait to meet the table's types.
    typed_later: Vec<(String, Given)>,
    data: Option<tables::Data>,
}

/// Refuses a name that is not among those `known`.
fn fields(text: Option<String>, known: &[&str]) -> Result<Vec<(String, Given)>> {
    let given = text.filter(|text| !text.is_empty()).map(|text| plain::parse(&text)).transpose();
    let fields = match given.map_err(|error| error.about("the arguments"))? {
        None | Some(Given::Null) => Vec::new(),
        Some(Given::Record(fields)) => fields,
        Some(_) => return Err(Error::invalid("the arguments: expected a JSON object")),
    };
    plain::require_distinct(&fields).map_err(|error| error.about("the arguments"))?;
    match fields.iter().find(|(name, _)| !known.contains(&name.as_str())) {
        Some((name, _)) => Err(Error::invalid(format!("there is no argument {}; it takes {known:?}", quoted(name)))),
        None => Ok(fields),
    }
}

impl Arguments {
    /// For a handle's own methods. Those that are `exact` hold values of columns, of which none is rounded.
    pub fn parse(text: Option<String>, known: &[&str], exact: &[&str]) -> Result<Self> {
        let mut arguments = Self::default();
        for (name, value) in fields(text, known)? {
            arguments.add_plain(exact.contains(&name.as_str()), name, value)?;
        }
        Ok(arguments)
    }

    fn of_call(call: &DataCall, target: Target<'_>, text: Option<String>) -> Result<Self> {
        let mut arguments = Self::default();
        for (name, value) in fields(text, &call.names_in_json(target.handle()))? {
            match (call.parameters().find(|parameter| parameter.name() == name), value) {
                (_, Given::Null) => {}
                (Some(Parameter { kind: Kind::Filter | Kind::FilterOrRows | Kind::Values, .. }), value) => {
                    arguments.typed_later.push((name, value));
                }
                (Some(parameter), one @ Given::Loose(Value::String(_))) if parameter.type_name.contains("Names") => {
                    arguments.add_plain(false, name, Given::List(vec![one]))?;
                }
                (parameter, value) => {
                    arguments.add_plain(parameter.is_some_and(Parameter::holds_column_values), name, value)?
                }
            }
        }
        Ok(arguments)
    }

    fn add_plain(&mut self, is_exact: bool, name: String, value: Given) -> Result<()> {
        let long_numbers = if is_exact { LongNumbers::Tagged } else { LongNumbers::Doubles };
        let value = plain::to_argument(value, long_numbers).map_err(|error| error.about(&name))?;
        self.plain.insert(name, value);
        Ok(())
    }

    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        from_json(self.plain.swap_remove(name).unwrap_or_default()).map_err(|error| error.about(name))
    }

    fn take_given(&mut self, is_it: impl Fn(&str, &Given) -> bool) -> Option<Given> {
        let place = self.typed_later.iter().position(|(name, value)| is_it(name, value))?;
        Some(self.typed_later.remove(place).1)
    }
}

/// A list where a filter is due is the keys to delete.
fn is_rows(name: &str, value: &Given) -> bool {
    name != "params" && matches!(value, Given::List(_))
}

impl Host<'static> for Arguments {
    fn plain(&mut self, name: &str) -> Option<Json> {
        self.plain.swap_remove(name)
    }

    fn rows(&mut self, target: Target<'_>, left_out: LeftOut) -> Result<Data<'static>> {
        let growth = Growth::asked(|name| self.plain.get(name) == Some(&Json::Bool(true)));
        let options = RowOptions { is_stream: false, left_out, growth };
        match self.data.take() {
            Some(data) => rows::read(data, target, options),
            None => rows::of_list(self.take_given(is_rows).unwrap_or_default(), target, options),
        }
    }

    fn filter(&mut self, name: &str) -> Result<Option<Filter>> {
        self.take_given(|given, _| given == name).map(|given| plain::filter(given, name)).transpose()
    }

    fn has_rows(&self) -> bool {
        self.typed_later.iter().any(|(name, value)| is_rows(name, value))
    }

    fn values(&mut self, name: &str) -> Result<Values> {
        let given = self.take_given(|given, _| given == name);
        if let Some(Given::Record(fields)) = &given {
            plain::require_distinct(fields).map_err(|error| error.about(name))?;
        }
        given.map_or(Ok(Values::default()), |given| plain::values(given, name))
    }

    /// Nothing else runs while a component waits, so it never does.
    fn timeout(&mut self) -> Result<Option<Duration>> {
        Ok(None)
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
    let mut arguments = Arguments { data, ..Arguments::of_call(call, target, arguments)? };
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
