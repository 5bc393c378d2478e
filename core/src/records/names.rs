//! The names of databases and tables, which are case-folded.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, quoted};
use crate::limits;

pub(crate) const DEFAULT_CATALOG: &str = "hive";
const DEFAULT_DATABASE: &str = "default";

/// These separate the parts of names, of paths and of Hive's snapshot texts.
const RESERVED: [char; 5] = ['.', '/', '\\', ':', '$'];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CatalogName(pub String);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DatabaseName {
    pub catalog: CatalogName,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TableName {
    pub database: DatabaseName,
    pub name: String,
}

fn part(text: &str) -> Result<String, String> {
    let too_long = |text: &str| text.len() > limits::PATH_COMPONENT_BYTES || text.chars().count() > limits::NAME_CHARS;
    if too_long(text) || too_long(&text.to_lowercase()) {
        return Err(format!(
            "a part may have at most {} characters and {} bytes",
            limits::NAME_CHARS,
            limits::PATH_COMPONENT_BYTES
        ));
    }
    match text.chars().find(|character| character.is_control() || RESERVED.contains(character)) {
        Some(character) => Err(format!("it holds {character:?}")),
        None if text.is_empty() => Err("a part is empty".to_owned()),
        None if text.trim() != text => Err("a part begins or ends with a space".to_owned()),
        None => Ok(text.to_lowercase()),
    }
}

impl CatalogName {
    pub fn parse(text: &str) -> Result<Self> {
        part(text).map(Self).map_err(|why| Error::invalid(format!("{} is not a catalog name: {why}", quoted(text))))
    }
}

impl DatabaseName {
    pub fn parse(text: &str) -> Result<Self> {
        Self::from_parts(text).map_err(|why| {
            Error::invalid(format!("{} is not a database name, [catalog.]database: {why}", quoted(text)))
        })
    }

    fn from_parts(text: &str) -> Result<Self, String> {
        match text.split_once('.').unwrap_or((DEFAULT_CATALOG, text)) {
            (_, name) if name.contains('.') => Err("it has too many parts".to_owned()),
            (catalog, name) => Ok(Self { catalog: CatalogName(part(catalog)?), name: part(name)? }),
        }
    }
}

impl TableName {
    pub fn parse_all(names: &[String]) -> Result<Vec<Self>> {
        limits::check_count("tables", names.len(), limits::TABLES_IN_TXN)?;
        names.iter().map(|name| Self::parse(name)).collect()
    }

    pub fn parse(text: &str) -> Result<Self> {
        let (database, name) = text.rsplit_once('.').unwrap_or((DEFAULT_DATABASE, text));
        DatabaseName::from_parts(database).and_then(|database| Ok(Self { database, name: part(name)? })).map_err(
            |why| Error::invalid(format!("{} is not a table name, [catalog.]database.table: {why}", quoted(text))),
        )
    }

    /// For the operations that take a database and a table, as Hive's do, or just the one name.
    pub fn parse_in(database: Option<&str>, table: &str) -> Result<Self> {
        let Some(database) = database.map(DatabaseName::parse).transpose()? else { return Self::parse(table) };
        let name = if table.contains('.') { Self::parse(table) } else { Self::parse(&format!("{database}.{table}")) }?;
        if name.database != database {
            return Err(Error::invalid(format!("the table {name} is not in the database {database}")));
        }
        Ok(name)
    }
}

impl fmt::Display for CatalogName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl fmt::Display for DatabaseName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.catalog.0.as_str() {
            DEFAULT_CATALOG => f.write_str(&self.name),
            catalog => write!(f, "{catalog}.{}", self.name),
        }
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.database, self.name)
    }
}
