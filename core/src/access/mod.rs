//! Who may do what. Whoever can open the files owns the store; everyone else acts as a user.

pub(crate) mod api;
pub(crate) mod checks;
pub(crate) mod grants;
pub(crate) mod quotas;
pub(crate) mod reclaim;
pub(crate) mod sizes;
pub(crate) mod tokens;

use serde::{Deserialize, Serialize};

use self::api::Privilege;
use crate::catalog::names::{CatalogName, DatabaseName, TableName};
use crate::catalog::{TABLES, Table, lookup};
use crate::db::{Db, Shelf, Tag};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::ids::{TableId, TxnId};
use crate::limits;
use crate::locks::Target;
use crate::txns::Holder;

/// By object, user and level.
const GRANTS: Shelf<(String, String, u64), Granted> = Shelf::new(Tag::Grants);

#[derive(Serialize, Deserialize)]
struct Granted {
    object: Object,
    privilege: Privilege,
    /// The last transaction that was opened before it.
    #[serde(default)]
    after: TxnId,
}

/// What a grant attaches to. A table's follows its id, so a rename keeps it and a drop ends it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Object {
    Store,
    Catalog(CatalogName),
    Database(DatabaseName),
    /// With no id, a name that has no records, or a dropped table.
    Table(TableName, Option<TableId>),
}

impl Object {
    pub fn of(table: &Table) -> Self {
        Self::Table(table.name.clone(), (!table.is_dropped).then_some(table.id))
    }

    /// The table that has this name now.
    pub fn named(db: &Db, name: &TableName) -> Result<Self> {
        Ok(Self::Table(name.clone(), lookup::target(db, name, None)?.map(|table| table.id)))
    }

    pub fn locked(db: &Db, target: &Target) -> Result<Self> {
        match target {
            Target::Database(database) => Ok(Self::Database(database.clone())),
            Target::Partition(table, _) => Self::named(db, table),
            Target::Mutex(_) => Ok(Self::Store),
        }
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

    fn and_above(&self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// Whether the caller has this privilege on it, or on anything above it.
    pub fn allows(&self, db: &Db, privilege: Privilege) -> Result<bool> {
        db.acting_as.as_deref().map_or(Ok(true), |user| self.is_granted(db, user, privilege))
    }

    fn is_granted(&self, db: &Db, user: &str, privilege: Privilege) -> Result<bool> {
        for object in self.and_above() {
            let key = object.key();
            if !GRANTS.under(db, (&key, user)).from((&key, user, privilege as u64)).is_empty()? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn require(&self, db: &Db, privilege: Privilege) -> Result<()> {
        if self.allows(db, privilege)? { Ok(()) } else { Err(self.refusal(db, privilege)) }
    }

    /// As [`Self::require`], for a table that the caller did not name, and so may not learn the name of.
    pub fn require_unnamed(&self, db: &Db, privilege: Privilege, what: &str) -> Result<()> {
        if self.allows(db, privilege)? { Ok(()) } else { Err(lacking(db, privilege, what)) }
    }

    fn refusal(&self, db: &Db, privilege: Privilege) -> Error {
        let error = lacking(db, privilege, self);
        match self {
            Self::Table(name, _) => error.with("table", name.to_string()),
            _ => error,
        }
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

pub(crate) fn lacking(db: &Db, privilege: Privilege, what: impl std::fmt::Display) -> Error {
    denied(db, format!("needs the {privilege} privilege on {what}; ask an admin to grant it"))
        .with("privilege", privilege)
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

pub(crate) fn is_admin(db: &Db, user: &str) -> Result<bool> {
    Object::Store.is_granted(db, user, Privilege::Admin)
}

/// The last transaction that was opened before the user's oldest right to read a table; none if they have no right.
/// If the table `has_moved`, grants on its present database and catalog have not always covered it, and do not count.
pub(crate) fn reads_after(db: &Db, user: &str, table: &Table, has_moved: bool) -> Result<Option<TxnId>> {
    let mut stamps = Vec::new();
    for object in Object::of(table).and_above() {
        if !(has_moved && matches!(object, Object::Database(_) | Object::Catalog(_))) {
            stamps.extend(GRANTS.under(db, (&object.key(), user)).to_vec()?.into_iter().map(|(_, grant)| grant.after));
        }
    }
    Ok(stamps.into_iter().min())
}

pub(crate) fn has_grants(db: &Db, table: &Table) -> Result<bool> {
    Ok(!GRANTS.under(db, (&Object::of(table).key(),)).is_empty()?)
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
    GRANTS.clear(db, (&Object::Table(table.name.clone(), Some(table.id)).key(),))
}
