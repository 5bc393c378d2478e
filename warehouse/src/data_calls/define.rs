//! Turns the table of data calls into descriptions, each with a function that reads its arguments and runs it.

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use txnstore_core::operations::from_json;
use txnstore_core::{Answers, Error, Result};

use super::{Callback, Host, Outcome, Target};
use crate::interchange::rows::LeftOut;
use crate::{Data, Filter, Scan, Values};

#[derive(Clone, Copy)]
pub struct DataCall {
    pub name: &'static str,
    pub notes: Notes,
    /// Those that are given by place, and then those that are given by name.
    pub(super) groups: &'static [&'static [Parameter]],
    pub methods: &'static [Method],
    pub(super) body: for<'a> fn(Target<'_>, &mut dyn Host<'a>) -> Result<Outcome>,
}

impl DataCall {
    pub const fn is_in_browser(&self) -> bool {
        let mut notes = self.notes.0;
        while let [(key, _), rest @ ..] = notes {
            if matches!(key.as_bytes(), b"native" | b"not_in_browser") {
                return false;
            }
            notes = rest;
        }
        true
    }

    /// On a snapshot or a transaction, the table's name comes before these.
    pub fn positional(&self) -> &'static [Parameter] {
        self.groups[0]
    }

    pub fn named(&self) -> &'static [Parameter] {
        self.groups.get(1).copied().unwrap_or_default()
    }

    pub fn parameters(&self) -> impl Iterator<Item = &'static Parameter> + use<> {
        self.positional().iter().chain(self.named())
    }

    /// Those of its arguments that a host with only JSON takes by name.
    pub fn names_in_json(&self, handle: Handle) -> Vec<&'static str> {
        let in_json = self.parameters().filter(|parameter| !matches!(parameter.kind, Kind::Rows | Kind::Progress));
        in_json
            .map(Parameter::name)
            .chain(self.method(handle).filter(|method| method.commits()).map(|_| "label"))
            .collect()
    }

    pub fn method(&self, handle: Handle) -> Option<&'static Method> {
        self.methods.iter().find(|method| method.handle == handle)
    }
}

/// A call as one kind of handle has it.
pub struct Method {
    pub handle: Handle,
    pub notes: Notes,
    /// A table's method that has none is a transaction's or a snapshot's, made in one of its own.
    pub(super) has_body: bool,
    /// The type, as it is written in the table.
    pub result: &'static str,
    /// `None` if the result is not JSON.
    pub schema: fn(&mut SchemaGenerator) -> Option<Schema>,
}

impl Method {
    /// Whether it is a write in a transaction of its own, and so also takes a `label` and a timeout.
    pub fn commits(&self) -> bool {
        self.result == "Commit"
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handle {
    Store,
    Table,
    Snapshot,
    Transaction,
}

pub struct Parameter {
    pub(super) identifier: &'static str,
    pub notes: Notes,
    pub kind: Kind,
    /// As it is written in the table.
    pub type_name: &'static str,
    /// JSON, or empty if it has none.
    pub default: &'static str,
}

impl Parameter {
    pub fn name(&self) -> &'static str {
        self.identifier.trim_start_matches("r#")
    }

    /// Whether it is plain, and yet may hold the values of partition keys.
    pub fn holds_column_values(&self) -> bool {
        ["Partition", "Replace"].iter().any(|name| self.type_name.contains(name))
    }
}

/// Which of a [`Host`]'s methods supplies an argument.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Plain,
    Rows,
    Filter,
    /// A filter, or the rows that are to match.
    FilterOrRows,
    Values,
    Progress,
}

/// Doc comments and other attributes, as names and texts, for the generators.
#[derive(Clone, Copy)]
pub struct Notes(pub &'static [(&'static str, &'static str)]);

impl Notes {
    pub fn get(&self, name: &str) -> Option<&'static str> {
        self.0.iter().find(|(key, _)| *key == name).map(|(_, text)| *text)
    }

    /// The doc comment, with its line breaks.
    pub fn doc(&self) -> String {
        let lines = self.0.iter().filter(|(key, _)| *key == "doc").map(|(_, line)| line.trim());
        lines.collect::<Vec<_>>().join("\n")
    }
}

/// A type that a parameter may have.
pub(super) trait Argument<'a>: Sized {
    const KIND: Kind;

    fn take(host: &mut dyn Host<'a>, parameter: &Parameter, target: Target<'_>) -> Result<Self>;
}

impl<'a, T: DeserializeOwned> Argument<'a> for T {
    const KIND: Kind = Kind::Plain;

    fn take(host: &mut dyn Host<'a>, parameter: &Parameter, _: Target<'_>) -> Result<Self> {
        let given = host.plain(parameter.name()).or_else(|| parameter.default.parse().ok());
        from_json(given.unwrap_or_default()).map_err(|error| error.about(host.spelling(parameter.name())))
    }
}

impl<'a> Argument<'a> for Data<'a> {
    const KIND: Kind = Kind::Rows;

    fn take(host: &mut dyn Host<'a>, _: &Parameter, target: Target<'_>) -> Result<Self> {
        host.rows(target, LeftOut::Null)
    }
}

/// Rows that take the place of others, so that a value which one leaves out is not NULL.
pub(super) struct KeyedData<'a>(pub Data<'a>);

impl<'a> Argument<'a> for KeyedData<'a> {
    const KIND: Kind = Kind::Rows;

    fn take(host: &mut dyn Host<'a>, _: &Parameter, target: Target<'_>) -> Result<Self> {
        host.rows(target, LeftOut::NullIfHarmless).map(Self)
    }
}

/// Rows that change others, which keep the values that they leave out.
pub(super) struct Changes<'a>(pub Data<'a>);

impl<'a> Argument<'a> for Changes<'a> {
    const KIND: Kind = Kind::Rows;

    fn take(host: &mut dyn Host<'a>, _: &Parameter, target: Target<'_>) -> Result<Self> {
        host.rows(target, LeftOut::Kept).map(Self)
    }
}

/// A filter that may be left out.
pub(super) struct AnyFilter(pub Option<Filter>);

impl AnyFilter {
    pub fn with(self, params: Values) -> Option<Filter> {
        self.0.map(|filter| filter.params(params))
    }
}

impl<'a> Argument<'a> for AnyFilter {
    const KIND: Kind = Kind::Filter;

    fn take(host: &mut dyn Host<'a>, parameter: &Parameter, _: Target<'_>) -> Result<Self> {
        host.filter(parameter.name()).map(Self)
    }
}

impl<'a> Argument<'a> for Filter {
    const KIND: Kind = Kind::Filter;

    fn take(host: &mut dyn Host<'a>, parameter: &Parameter, _: Target<'_>) -> Result<Self> {
        let missing = || {
            Error::invalid(format!(
                r#"{} must be SQL text or a mapping of columns to values; for every row, write "true""#,
                parameter.name()
            ))
        };
        host.filter(parameter.name())?.ok_or_else(missing)
    }
}

pub(super) enum FilterOrKeys<'a> {
    Filter(Filter),
    Keys(Data<'a>),
}

impl<'a> Argument<'a> for FilterOrKeys<'a> {
    const KIND: Kind = Kind::FilterOrRows;

    fn take(host: &mut dyn Host<'a>, parameter: &Parameter, target: Target<'_>) -> Result<Self> {
        match host.has_rows() {
            true => host.rows(target, LeftOut::Kept).map(Self::Keys),
            false => Filter::take(host, parameter, target).map(Self::Filter),
        }
    }
}

impl<'a> Argument<'a> for Values {
    const KIND: Kind = Kind::Values;

    fn take(host: &mut dyn Host<'a>, parameter: &Parameter, _: Target<'_>) -> Result<Self> {
        host.values(parameter.name())
    }
}

/// Whoever is told of progress.
pub(super) struct Listener<'a>(Callback<'a>);

impl<'a> Listener<'a> {
    pub fn callback(self) -> Callback<'a> {
        self.0
    }
}

impl<'a> Argument<'a> for Listener<'a> {
    const KIND: Kind = Kind::Progress;

    fn take(host: &mut dyn Host<'a>, _: &Parameter, _: Target<'_>) -> Result<Self> {
        Ok(Self(host.progress()))
    }
}

/// A type that a result may have.
pub(super) trait Returned {
    fn into_outcome(self) -> Outcome;

    fn schema(_: &mut SchemaGenerator) -> Option<Schema> {
        None
    }
}

impl<T: Serialize + JsonSchema> Returned for T {
    fn into_outcome(self) -> Outcome {
        Outcome::Json(json!(self))
    }

    /// Only the generators of code ask.
    #[cfg(not(target_family = "wasm"))]
    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(generator.subschema_for::<T>())
    }
}

impl Returned for Scan {
    fn into_outcome(self) -> Outcome {
        Outcome::Scan(Box::new(self))
    }
}

/// Answers that a host makes values of its own types.
pub(super) struct Aggregates(pub Answers);

impl Returned for Aggregates {
    fn into_outcome(self) -> Outcome {
        Outcome::Answers(self.0)
    }
}

macro_rules! data_calls {
    (@notes $($key:ident $($text:literal)?),*) => { Notes(&[$((stringify!($key), concat!($($text)?))),*]) };
    (@has_body) => { false };
    (@has_body $body:expr) => { true };
    (@parameter $notes:expr, $name:ident: $type:ty $(= $default:literal)?) => {
        Parameter {
            identifier: stringify!($name),
            notes: $notes,
            kind: <$type as Argument>::KIND,
            type_name: stringify!($type),
            default: concat!($(stringify!($default))?),
        }
    };

    ($(
        $(#[$key:ident $(= $text:literal)?])*
        $name:ident($($(
            $(#[$parameter_key:ident = $parameter_text:literal])* $parameter:ident: $type:ty $(= $default:literal)?
        ),*);+) {$(
            $(#[$method_key:ident = $method_text:literal])*
            $handle:ident -> $result:ty $(= |$($bound:ident),+| $body:expr)?;
        )+}
    )*) => {
        pub const DATA_CALLS: &[DataCall] = &[$(DataCall {
            name: stringify!($name),
            notes: data_calls!(@notes $($key $($text)?),*),
            groups: &[$(&[$(data_calls!(
                @parameter data_calls!(@notes $($parameter_key $parameter_text),*), $parameter: $type $(= $default)?
            )),*]),+],
            methods: &[$(Method {
                handle: Handle::$handle,
                notes: data_calls!(@notes $($method_key $method_text),*),
                has_body: data_calls!(@has_body $($body)?),
                result: stringify!($result),
                schema: <$result as Returned>::schema,
            }),+],
            body: |target, _host| {
                $($(
                    let parameter = data_calls!(@parameter Notes(&[]), $parameter: $type $(= $default)?);
                    let $parameter: $type = Argument::take(_host, &parameter, target)?;
                )*)+
                match target {
                    $($(Target::$handle($($bound),+) => $body.map(<$result as Returned>::into_outcome),)?)+
                    _ => Err(target.lacks(stringify!($name))),
                }
            },
        }),*];
    };
}

pub(super) use data_calls;
