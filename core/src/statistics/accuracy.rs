//! The accuracy flags, and Hive's text for them: `{"BASIC_STATS":"true","COLUMN_STATS":{"a":"true"}}`.

use std::fmt;
use std::str::FromStr;

use serde_json::{Map, Value as Json};

use crate::error::{Error, Result, quoted};
use crate::records::Accuracy;

const BASIC: &str = "BASIC_STATS";
const COLUMNS: &str = "COLUMN_STATS";

impl fmt::Display for Accuracy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns: Map<_, _> = self.columns.iter().map(|name| (name.clone(), "true".into())).collect();
        let basic = self.basic.then(|| (BASIC.to_owned(), "true".into()));
        let columns = (!columns.is_empty()).then(|| (COLUMNS.to_owned(), columns.into()));
        Json::Object(basic.into_iter().chain(columns).collect()).fmt(f)
    }
}

fn flag(json: &Json) -> Option<bool> {
    json.as_bool().or_else(|| json.as_str()?.to_ascii_lowercase().parse().ok())
}

fn parse(text: &str) -> Option<Accuracy> {
    // Hive 1 writes a bare word.
    if let Some(basic) = flag(&text.into()).or(text.is_empty().then_some(false)) {
        return Some(Accuracy { basic, ..Accuracy::default() });
    }
    let flags: Map<String, Json> = serde_json::from_str(text).ok()?;
    let mut accuracy = Accuracy { basic: flags.get(BASIC).map_or(Some(false), flag)?, ..Accuracy::default() };
    for (name, is_set) in flags.get(COLUMNS).map_or(Some(&Map::new()), Json::as_object)? {
        accuracy.columns.extend(flag(is_set)?.then(|| name.clone()));
    }
    Some(accuracy)
}

impl FromStr for Accuracy {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text.trim()).ok_or_else(|| {
            Error::invalid(format!(r#"{} is not a COLUMN_STATS_ACCURATE, such as {{"{BASIC}":"true"}}"#, quoted(text)))
        })
    }
}
