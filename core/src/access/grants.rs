//! Giving, taking back and listing grants.

use super::{checks, reclaim};
use crate::prelude::*;
use crate::records::{GRANTS, Granted, Object, TABLES};
use crate::rights::check_user;
use crate::txns::resolve;

pub(crate) fn grant(db: &mut Db, Grant { user, privilege, catalog, database, table, .. }: Grant) -> Result<()> {
    check_user(&user)?;
    let object = match checks::parse_object(db, &catalog, &database, &table)? {
        // It passes to the table that is created under the name.
        Object::Table(name, None) => Object::of(&resolve::intern(db, &name, None)?),
        object => object,
    };
    log!(db, INFO, "granted {privilege} on {object} to {}", quoted(&user));
    let key = (&object.key(), &user, privilege as u64);
    // Granting again must not make it younger than the snapshots that rely on it.
    if !GRANTS.contains(db, key)? {
        GRANTS.put(db, key, &Granted { object, privilege, after: TxnId(db.counters.txn) });
    }
    Ok(())
}

pub(crate) fn revoke(db: &mut Db, Grant { user, privilege, catalog, database, table, .. }: Grant) -> Result<()> {
    check_user(&user)?;
    let object = checks::parse_object(db, &catalog, &database, &table)?;
    log!(db, INFO, "revoked {privilege} on {object} from {}", quoted(&user));
    (privilege as u64..=Privilege::Admin as u64).for_each(|level| GRANTS.remove(db, (&object.key(), &user, level)));
    reclaim::release_forfeited_locks(db, &user)
}

pub(crate) fn show_grants(db: &Db, args: ShowGrants) -> Result<Vec<GrantInfo>> {
    let mut shown = Vec::new();
    for entry in GRANTS.all(db).iter() {
        let ((_, user, _), Granted { mut object, privilege, .. }) = entry?;
        if let Object::Table(_, Some(id)) = object {
            match TABLES.expect(db, id)? {
                table if table.is_dropped => continue,
                table => object = Object::of(&table),
            }
        }
        let is_visible = db.acting_as.as_deref() == Some(&user) || object.allows(db, Privilege::Admin)?;
        if is_visible && args.user.as_ref().is_none_or(|wanted| *wanted == user) {
            let mut grant = GrantInfo { user, privilege, catalog: None, database: None, table: None };
            match object {
                Object::Store => {}
                Object::Catalog(catalog) => grant.catalog = Some(catalog.to_string()),
                Object::Database(database) => grant.database = Some(database.to_string()),
                Object::Table(name, _) => grant.table = Some(name.to_string()),
            }
            shown.push(grant);
        }
    }
    Ok(shown)
}

/// The access check has done the work.
pub(crate) fn authorize(db: &Db, args: Authorize) -> Result<()> {
    checks::parse_object(db, &args.catalog, &args.database, &args.table).map(drop)
}
