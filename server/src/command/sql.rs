//! The arguments that hold SQL, or the values for it.

use clap::Args;
use txnstore::interchange::json;
use txnstore::{Filter, Result, Values};

#[derive(Args)]
pub struct Params {
    /// The values of each $name in the SQL, as a JSON object
    #[arg(long, value_name = "JSON")]
    params: Option<String>,
}

impl Params {
    pub fn values(&self) -> Result<Values> {
        values(self.params.as_deref(), "--params")
    }

    /// SQL, or a JSON object of columns.
    pub fn filter(&self, condition: &str) -> Result<Filter> {
        // No SQL begins with a brace.
        let filter = match condition.trim_start().starts_with('{') {
            true => Filter::of_columns(values(Some(condition), "WHERE")?),
            false => condition.into(),
        };
        Ok(filter.params(self.values()?))
    }
}

/// A JSON object. `name` is what an error calls it.
pub fn values(object: Option<&str>, name: &str) -> Result<Values> {
    let Some(object) = object else { return Ok(Values::default()) };
    json::values(json::parse(object).map_err(|error| error.about(name))?, name)
}

#[derive(Args)]
pub struct SomeRows {
    /// Only the rows that match this SQL, or this JSON object of columns
    #[arg(long = "where", value_name = "WHERE", allow_hyphen_values = true)]
    condition: Option<String>,
    #[command(flatten)]
    params: Params,
}

impl SomeRows {
    pub fn filter(&self) -> Result<Option<Filter>> {
        self.condition.as_deref().map(|condition| self.params.filter(condition)).transpose()
    }
}
