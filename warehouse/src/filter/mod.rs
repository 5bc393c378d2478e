//! Which rows a call is about, as its caller says it: in SQL, or as values for some columns.

mod predicate;
mod wanted;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use txnstore_core::{Error, OneOrMany, Result, Value, quoted, suggestion};

pub(crate) use self::predicate::{Predicate, one_of};
pub use self::wanted::Wanted;
use crate::columns::given::Given;
use crate::files::machine;

/// Some rows: those in which each of these columns has this value, or one of these. `None` matches NULL.
pub type Where = BTreeMap<String, OneOrMany>;

/// Values by name: the parameters of some SQL, or what an update sets.
#[derive(Clone, Debug, Default)]
pub struct Values(Arc<Named>);

#[derive(Clone, Debug, Default)]
struct Named {
    entries: Vec<(String, Wanted)>,
    places: HashMap<String, usize>,
}

impl Values {
    /// With one more. `None` is NULL.
    pub fn with(self, name: &str, value: Option<Value>) -> Self {
        self.with_wanted(name.to_owned(), Wanted::Given(value.into()))
    }

    /// With a list, such as `in $name` takes.
    pub fn with_list(self, name: &str, values: impl IntoIterator<Item = Option<Value>>) -> Self {
        self.with_wanted(name.to_owned(), Wanted::Given(Given::List(values.into_iter().map(Given::from).collect())))
    }

    /// With a host's own value.
    #[doc(hidden)]
    pub fn with_wanted(mut self, name: String, value: Wanted) -> Self {
        let Named { entries, places } = Arc::make_mut(&mut self.0);
        places.insert(name.clone(), entries.len());
        entries.push((name, value));
        self
    }

    pub(crate) fn entries(&self) -> &[(String, Wanted)] {
        &self.0.entries
    }

    pub(crate) fn require(&self, name: &str) -> Result<&Wanted> {
        self.0.places.get(name).map(|place| &self.entries()[*place].1).ok_or_else(|| {
            let nearest = suggestion(name, self.entries().iter().map(|(known, _)| known.as_str()));
            Error::invalid(format!("params has no value for {}{nearest}", quoted(name))).with("parameter", name)
        })
    }
}

/// A condition on a table's rows. It is made from SQL text, or from a [`Where`].
///
/// ```
/// use txnstore::{Filter, Value, Values};
///
/// let late = Filter::from("status = 'open' and day < $day").params(Values::default().with("day", Some(Value::Date(20_000))));
/// ```
#[derive(Clone, Debug)]
pub struct Filter {
    condition: Condition,
    params: Values,
}

#[derive(Clone, Debug)]
enum Condition {
    Sql(String),
    /// Each of these columns has a wanted value.
    Columns(Values),
}

impl Filter {
    /// Gives the values of each `$name` in its SQL.
    pub fn params(self, params: Values) -> Self {
        Self { params, ..self }
    }

    /// For a host's own mapping of columns to values.
    #[doc(hidden)]
    pub fn of_columns(columns: Values) -> Self {
        Self { condition: Condition::Columns(columns), params: Values::default() }
    }

    /// A mapping that names no column is more likely a mistake than a wish to change every row.
    pub(crate) fn require_condition(&self) -> Result<()> {
        match &self.condition {
            Condition::Columns(columns) if columns.entries().is_empty() => {
                Err(Error::invalid(r#"where names no column; for every row, write "true""#))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn context(&self, now_ms: u64) -> Context<'_> {
        Context { params: &self.params, now_ms }
    }
}

impl From<&str> for Filter {
    fn from(sql: &str) -> Self {
        Self { condition: Condition::Sql(sql.to_owned()), params: Values::default() }
    }
}

impl From<&Where> for Filter {
    fn from(mapping: &Where) -> Self {
        Self::of_columns(mapping.iter().fold(Values::default(), |all, (name, wanted)| match wanted {
            OneOrMany::One(value) => all.with(name, value.clone()),
            OneOrMany::Many(values) => all.with_list(name, values.iter().cloned()),
        }))
    }
}

/// What all the SQL of one call shares.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub params: &'a Values,
    pub now_ms: u64,
}

impl<'a> Context<'a> {
    pub fn now(params: &'a Values) -> Self {
        Self { params, now_ms: machine::now_ms() }
    }
}
