//! One client's view of the store, and Hive's spellings of names, locations and numbers.

use std::sync::Arc;

use txnstore::operations::{OneTable, Ops};
use txnstore::{Error, ErrorKind, Result, Store};

use crate::serve::Service;

pub const DEFAULT_CATALOG: &str = "hive";

pub struct Session {
    pub service: Arc<Service>,
    pub store: Store,
    pub host: String,
}

impl Session {
    pub fn new(service: Arc<Service>, host: String) -> Result<Self> {
        let user = service.options.thrift.thrift_user.as_deref().unwrap_or("anonymous");
        Ok(Self { store: service.store_for(user, Some(host.clone()))?, service, host })
    }

    /// Anyone can give any name, so it is only a label, and only where there are no rights to go with it.
    pub fn introduce(&mut self, user: &str) -> Result<()> {
        if !self.service.options.auth {
            self.store = self.service.store_for(user, Some(self.host.clone()))?;
        }
        Ok(())
    }

    pub fn ops(&self) -> &Ops {
        self.store.ops()
    }

    pub fn hive_version(&self) -> u8 {
        self.service.options.thrift.hive_version
    }

    /// To a reader, a name that no table can have is one that none has.
    pub fn check_findable(&self, table: &str) -> Result<()> {
        match self.ops().default_location(OneTable { table: table.to_owned() }) {
            Err(error) if error.kind() == ErrorKind::InvalidArgument => Err(error.as_kind(ErrorKind::NotFound)),
            _ => Ok(()),
        }
    }

    pub fn url(&self, location: &str) -> String {
        let resolved = self.store.resolve(location);
        if resolved.starts_with('/') { format!("file:{resolved}") } else { resolved }
    }

    /// Hive's clients count on a new table's directory being there. Outside the store, that is left to them.
    pub fn make_directory(&self, location: Option<&str>) {
        let inside =
            location.filter(|location| !location.starts_with('/')).map(|location| self.store.resolve(location));
        if let Some(path) = inside.filter(|path| path.starts_with('/'))
            && let Err(cause) = std::fs::create_dir_all(&path)
        {
            tracing::warn!("cannot make the directory {path:?}: {cause}");
        }
    }
}

/// A client's URL as the store names a location.
pub fn location(url: Option<String>) -> Option<String> {
    let url = url.filter(|url| !url.is_empty())?;
    let path = url.strip_prefix("file:").map(|rest| rest.strip_prefix("//").unwrap_or(rest));
    Some(path.filter(|path| path.starts_with('/')).unwrap_or(&url).to_owned())
}

/// Since Hive 3, a database's name or pattern may be `@catalog#text`, where no text is null and `!` is empty.
pub fn split_catalog(text: &str) -> (&str, Option<&str>) {
    match text.strip_prefix('@').and_then(|rest| rest.split_once('#')) {
        Some((catalog, "")) => (catalog, None),
        Some((catalog, "!")) => (catalog, Some("")),
        Some((catalog, rest)) => (catalog, Some(rest)),
        None => (DEFAULT_CATALOG, Some(text)),
    }
}

/// Always with its catalog, so that a dot in a client's name is refused and not taken for a separator.
pub fn database_name(catalog: Option<&str>, database: &str) -> String {
    let (its_catalog, name) = split_catalog(database);
    format!("{}.{}", catalog.filter(|name| !name.is_empty()).unwrap_or(its_catalog), name.unwrap_or_default())
}

pub fn table_name(catalog: Option<&str>, database: &str, table: &str) -> String {
    format!("{}.{table}", database_name(catalog, database))
}

/// The catalog and the name of one of the store's databases.
pub fn split_database(name: &str) -> (String, String) {
    let (catalog, database) = name.split_once('.').unwrap_or((DEFAULT_CATALOG, name));
    (catalog.to_owned(), database.to_owned())
}

/// The catalog, the database and the name of one of the store's tables.
pub fn split_table(name: &str) -> (String, String, String) {
    let (database, table) = name.rsplit_once('.').unwrap_or(("default", name));
    let (catalog, database) = split_database(database);
    (catalog, database, table.to_owned())
}

/// No id is negative, so one that is stands for one that is unknown.
pub fn id(number: i64) -> u64 {
    number.try_into().unwrap_or(i64::MAX as u64)
}

/// Hive spells "none" as 0 or -1.
pub fn optional_id(number: Option<i64>) -> Option<u64> {
    number.filter(|number| *number > 0).map(id)
}

/// A negative limit is none.
pub fn limit(number: Option<i16>) -> Option<u64> {
    number?.try_into().ok()
}

pub fn long(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub fn seconds(ms: u64) -> i32 {
    (ms / 1000).try_into().unwrap_or(i32::MAX)
}

pub fn nonempty(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.is_empty())
}

/// Refuses a request that asks for something which it would be wrong to pass over.
pub fn refuse_if(is_asked: bool, what: &str) -> Result<()> {
    if is_asked { Err(Error::invalid(format!("txnstore does not serve {what}"))) } else { Ok(()) }
}
