//! What must hold among the catalog's records.

use super::schemas;
use crate::db::Findings;
use crate::prelude::*;
use crate::records::{DROPPED, Kind, LOCATIONS, NAMES, TABLES, UNREGISTERED};

pub(crate) fn check(db: &Db, findings: &mut Findings) -> Result<()> {
    let tables = TABLES.all(db).value_list()?;
    let named = |is_created: bool| {
        let live =
            tables.iter().filter(move |table| !table.is_dropped && is_created != (table.kind == Kind::Unregistered));
        live.map(|table| ((table.name.database.to_string(), table.name.name.clone()), table.id))
    };
    let bound = NAMES.all(db).to_vec()?.into_iter().flat_map(|(name, bindings)| {
        bindings
            .into_iter()
            .filter(|binding| binding.until.is_none())
            .map(move |binding| Ok((name.clone(), binding.table)))
    });
    findings.compare_index("names", bound, named(true))?;
    findings.compare_index("names that were never created", UNREGISTERED.all(db).iter(), named(false))?;
    findings.compare_index(
        "dropped tables",
        DROPPED.all(db).keys(),
        tables.iter().filter(|table| table.is_dropped).map(|table| table.id),
    )?;

    let created = tables.iter().filter(|table| table.kind != Kind::Unregistered);
    let owning = created.clone().filter(|table| !table.is_dropped || table.deletes_files_when_dropped());
    findings.compare_index(
        "locations",
        LOCATIONS.all(db).iter(),
        owning.map(|table| ((table.location.clone(), ()), table.id)),
    )?;
    for table in created {
        if table.id.0 > db.counters.table || !schemas::existed_at(db, table.id, db.counters.commit)? {
            findings.add(format_args!("the table {} has no schema, or is ahead of the store's counters", table.name));
        }
    }
    Ok(())
}
