//! Who may do what. Whoever can open the files owns the store; everyone else acts as a user.

pub(crate) mod api;
pub(crate) mod checks;
pub(crate) mod grants;
pub(crate) mod tokens;

use serde::{Deserialize, Serialize};

use self::api::Privilege;
use crate::catalog::names::{CatalogName, DatabaseName, TableName};
use crate::catalog::{TABLES, Table, lookup};
use crate::db::{Db, Shelf, Tag};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::ids::TableId;
use crate::limits;
use crate::txns::Holder;

/// By object, user and level.
const GRANTS: Shelf<(String, String, u64), (Object, Privilege)> = Shelf::new(Tag::Grants);

/// What a grant attaches to. A table's follows its id, so a rename keeps it and a drop ends it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Object {
    Store,
    Catalog(CatalogName),
    Database(DatabaseName),
    /// With no id, a name that has no records.
    Table(TableName, Option<TableId>),
}

impl Object {
    pub fn of(table: &Table) -> Self {
        Self::Table(table.name.clone(), Some(table.id))
    }

    /// The table that has this name now.
    pub fn named(db: &Db, name: &TableName) -> Result<Self> {
        Ok(Self::Table(name.clone(), lookup::target(db, name, None)?.map(|table| table.id)))
    }

    fn parse(db: &Db, catalog: &Option<String>, database: &Option<String>, table: &Option<String>) -> Result<Self> {
        let database = match (catalog, database) {
            (Some(catalog), Some(database)) => Some(format!("{catalog}.{database}")),
            (Some(_), None) if table.is_some() => return Err(Error::invalid("give the catalog in the table's name")),
            (_, database) => database.clone(),
        };
        match (catalog, database, table) {
            (_, database, Some(table)) => Self::named(db, &TableName::parse_in(database.as_deref(), table)?),
            (_, Some(database), None) => DatabaseName::parse(&database).map(Self::Database),
            (Some(catalog), None, None) => CatalogName::parse(catalog).map(Self::Catalog),
            (None, None, None) => Ok(Self::Store),
        }
    }

    fn key(&self) -> String {
        match self {
            Self::Store => String::new(),
            Self::Catalog(catalog) => format!("c/{catalog}"),
            Self::Database(database) => format!("d/{database}"),
            Self::Table(_, id) => format!("t/{}", id.unwrap_or_default().0),
        }
    }

    fn parent(&self) -> Option<Self> {
        match self {
            Self::Store => None,
            Self::Catalog(_) => Some(Self::Store),
            Self::Database(database) => Some(Self::Catalog(database.catalog.clone())),
            Self::Table(name, _) => Some(Self::Database(name.database.clone())),
        }
    }

    /// Whether the caller has this privilege on it, or on anything above it.
    pub fn allows(&self, db: &Db, privilege: Privilege) -> Result<bool> {
        let Some(user) = db.acting_as.as_deref() else { return Ok(true) };
        for object in std::iter::successors(Some(self.clone()), Self::parent) {
            let key = object.key();
            if !GRANTS.under(db, (&key, user)).from((&key, user, privilege as u64)).is_empty()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn require(&self, db: &Db, privilege: Privilege) -> Result<()> {
        if self.allows(db, privilege)? {
            return Ok(());
        }
        let error = denied(db, format!("needs the {privilege} privilege on {self}; ask an admin to grant it"));
        Err(match self {
            Self::Table(name, _) => error.with("privilege", privilege).with("table", name.to_string()),
            _ => error.with("privilege", privilege),
        })
    }
}

impl std::fmt::Display for Object {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Store => f.write_str("the store"),
            Self::Catalog(catalog) => write!(f, "the catalog {catalog}"),
            Self::Database(database) => write!(f, "the database {database}"),
            Self::Table(name, _) => write!(f, "the table {name}"),
        }
    }
}

fn denied(db: &Db, why: String) -> Error {
    let user = db.acting_as.as_deref().unwrap_or_default();
    Error::new(ErrorKind::PermissionDenied, format!("the user {} {why}", quoted(user))).with("user", user)
}

pub(crate) fn check_user(user: &str) -> Result<()> {
    limits::check_text("user", user, limits::TEXT_BYTES)?;
    if user.trim().is_empty() { Err(Error::invalid("a user's name cannot be blank")) } else { Ok(()) }
}

pub(crate) fn may_read(db: &Db, table: TableId) -> Result<bool> {
    Ok(db.acting_as.is_none() || Object::of(&TABLES.expect(db, table)?).allows(db, Privilege::Read)?)
}

/// Whether the caller may drive what this user owns.
fn may_drive(db: &Db, owner: Option<&str>) -> Result<bool> {
    Ok(owner == db.acting_as.as_deref() || Object::Store.allows(db, Privilege::Admin)?)
}

impl Holder {
    pub fn is_driven_by_caller(&self, db: &Db) -> Result<bool> {
        may_drive(db, self.owner.as_deref())
    }
}

pub(crate) fn forget_table(db: &mut Db, table: &Table) -> Result<()> {
    GRANTS.clear(db, (&Object::of(table).key(),))
}
