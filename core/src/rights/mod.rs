//! Who may do what. Whoever can open the files owns the store; everyone else acts as a user.

pub(crate) mod quotas;

use crate::prelude::*;
use crate::records::{GRANTS, Holder, Object, TABLES, Table};

impl Object {
    pub fn of(table: &Table) -> Self {
        Self::Table(table.name.clone(), (!table.is_dropped).then_some(table.id))
    }

    pub fn key(&self) -> String {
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

    pub fn and_above(&self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self.clone()), Self::parent)
    }

    /// Whether the caller has this privilege on it, or on anything above it.
    pub fn allows(&self, db: &Db, privilege: Privilege) -> Result<bool> {
        db.acting_as.as_deref().map_or(Ok(true), |user| self.is_granted(db, user, privilege))
    }

    pub fn is_granted(&self, db: &Db, user: &str, privilege: Privilege) -> Result<bool> {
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

    pub fn refusal(&self, db: &Db, privilege: Privilege) -> Error {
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

pub(crate) fn denied(db: &Db, why: String) -> Error {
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
            stamps.extend(GRANTS.under(db, (&object.key(), user)).value_list()?.into_iter().map(|grant| grant.after));
        }
    }
    Ok(stamps.into_iter().min())
}

pub(crate) fn has_grants(db: &Db, table: &Table) -> Result<bool> {
    Ok(!GRANTS.under(db, (&Object::of(table).key(),)).is_empty()?)
}

/// Whether the caller may drive what this user owns.
pub(crate) fn may_drive(db: &Db, owner: Option<&str>) -> Result<bool> {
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

impl LockType {
    pub(crate) fn privilege(self) -> Privilege {
        if self == Self::SharedRead { Privilege::Read } else { Privilege::Modify }
    }
}
