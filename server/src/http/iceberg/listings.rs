//! The catalog's names. A catalog of txnstore is one of Iceberg's warehouses, and its databases are the namespaces.

use std::num::NonZeroUsize;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};
use txnstore::operations::{DescribeTable, HiveDatabases, Tables};
use txnstore::{Error, ErrorKind, Result, Store, quoted};

/// What begins the `prefix` in the paths of any catalog but the default.
pub const CATALOG_PREFIX: &str = "catalog-";
const DEFAULT_CATALOG: &str = "hive";

const DEFAULT_PAGE: usize = 1000;

const ENDPOINTS: [&str; 6] = [
    "GET /v1/{prefix}/namespaces",
    "GET /v1/{prefix}/namespaces/{namespace}",
    "HEAD /v1/{prefix}/namespaces/{namespace}",
    "GET /v1/{prefix}/namespaces/{namespace}/tables",
    "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}",
    "HEAD /v1/{prefix}/namespaces/{namespace}/tables/{table}",
];

#[derive(Default)]
pub struct Query {
    warehouse: String,
    parent: String,
    /// The last name of the page before, which is empty for the first. With none there are no pages.
    after: Option<String>,
    page_size: Option<NonZeroUsize>,
}

impl Query {
    pub fn of(text: Option<&str>) -> Result<Self> {
        let mut query = Self::default();
        for (name, value) in form_urlencoded::parse(text.unwrap_or_default().as_bytes()) {
            match &*name {
                "warehouse" => query.warehouse = value.into_owned(),
                "parent" => query.parent = value.into_owned(),
                "pageToken" => {
                    let after = BASE64.decode(&*value).ok().and_then(|bytes| String::from_utf8(bytes).ok());
                    query.after =
                        Some(after.ok_or_else(|| Error::invalid("pageToken is not one that this server gave"))?);
                }
                "pageSize" => {
                    query.page_size = Some(value.parse().map_err(|_| Error::invalid("pageSize must be 1 or more"))?);
                }
                _ => {}
            }
        }
        Ok(query)
    }

    /// Of those of the `names` that are listed, with the token for the next page.
    fn page(
        &self,
        mut names: Vec<String>,
        is_listed: impl Fn(&str) -> Result<bool>,
    ) -> Result<(Vec<String>, Option<String>)> {
        names.sort();
        let size = if self.after.is_some() { self.page_size.map_or(DEFAULT_PAGE, usize::from) } else { usize::MAX };
        let mut page = Vec::new();
        for name in names.into_iter().filter(|name| Some(name) > self.after.as_ref()) {
            if !is_listed(&name)? {
                continue;
            } else if page.len() == size {
                let token = page.last().map(|last| BASE64.encode(last));
                return Ok((page, token));
            }
            page.push(name);
        }
        Ok((page, None))
    }
}

pub fn config(store: &Store, query: &Query) -> Result<Json> {
    let (catalog, mut overrides) = (Catalog::named(&query.warehouse), json!({}));
    if !query.warehouse.is_empty() && catalog.0 != DEFAULT_CATALOG {
        if catalog.databases(store).map_err(as_missing)?.is_empty() {
            let message =
                format!("there is no catalog {}; leave the warehouse empty for the default", quoted(&catalog.0));
            return Err(Error::new(ErrorKind::NotFound, message));
        }
        overrides["prefix"] = format!("{CATALOG_PREFIX}{}", utf8_percent_encode(&catalog.0, NON_ALPHANUMERIC)).into();
    }
    Ok(json!({"defaults": {}, "overrides": overrides, "endpoints": ENDPOINTS}))
}

/// Clients try names that nothing can have, such as `orders$files` or a namespace of two levels, to learn what is there.
fn as_missing(error: Error) -> Error {
    if error.kind() == ErrorKind::InvalidArgument { error.as_kind(ErrorKind::NotFound) } else { error }
}

/// A foreign table's files are not known here.
pub fn require_managed(store: &Store, name: &str) -> Result<()> {
    match store.ops().table(DescribeTable { table: name.to_owned(), ..Default::default() }).map_err(as_missing)?.managed
    {
        true => Ok(()),
        false => {
            Err(Error::new(ErrorKind::NotFound, format!("{name} is a foreign table, which has no Iceberg metadata")))
        }
    }
}

#[derive(Clone)]
pub struct Catalog(String);

impl Default for Catalog {
    fn default() -> Self {
        Self::named(DEFAULT_CATALOG)
    }
}

impl Catalog {
    pub fn named(name: &str) -> Self {
        Self(name.to_lowercase())
    }

    pub fn table_name(&self, database: &str, table: &str) -> Result<String> {
        let name = format!("{}.{database}.{table}", self.0);
        if table.is_empty() || name.split('.').count() != 3 {
            return Err(Error::new(ErrorKind::NotFound, format!("there is no table {}", quoted(&name))));
        }
        Ok(name)
    }

    fn databases(&self, store: &Store) -> Result<Vec<String>> {
        let found =
            store.ops().hive_databases(HiveDatabases { catalog: Some(self.0.clone()), ..Default::default() })?;
        Ok(found.iter().map(|database| last_part(&database.name)).collect())
    }

    /// Gives its full name.
    fn require_database(&self, store: &Store, database: &str) -> Result<String> {
        let name = format!("{}.{database}", self.0);
        let wanted = HiveDatabases { database: Some(name.clone()), ..Default::default() };
        store.ops().hive_databases(wanted).map(|_| name).map_err(as_missing)
    }

    pub fn namespaces(&self, store: &Store, query: &Query) -> Result<Json> {
        let names = match &*query.parent {
            "" => self.databases(store).map_err(as_missing)?,
            parent => self.require_database(store, parent).map(|_| Vec::new())?,
        };
        let (names, next) = query.page(names, |_| Ok(true))?;
        Ok(json!({"namespaces": Vec::from_iter(names.iter().map(|name| [name])), "next-page-token": next}))
    }

    pub fn namespace(&self, store: &Store, database: &str) -> Result<Json> {
        self.require_database(store, database).map(|_| json!({"namespace": [database], "properties": {}}))
    }

    pub fn tables(&self, store: &Store, database: &str, query: &Query) -> Result<Json> {
        let full_name = self.require_database(store, database)?;
        let names = store.ops().tables(Tables { database: Some(full_name), ..Default::default() })?;
        let is_managed = |name: &str| match require_managed(store, &self.table_name(database, name)?) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            outcome => outcome.map(|()| true),
        };
        let (names, next) = query.page(names.iter().map(|name| last_part(name)).collect(), is_managed)?;
        let identifiers = Vec::from_iter(names.iter().map(|name| json!({"namespace": [database], "name": name})));
        Ok(json!({"identifiers": identifiers, "next-page-token": next}))
    }
}

fn last_part(name: &str) -> String {
    name.rsplit('.').next().unwrap_or(name).to_owned()
}
