//! Reading and changing the settings.

use serde_json::Value as Json;

use crate::catalog::locations;
use crate::compaction;
use crate::prelude::*;
use crate::records::SETTINGS;

pub(crate) fn set_conf(db: &mut Db, args: SetConf) -> Result<Settings> {
    let mut changed = SETTINGS.get(db, ())?.unwrap_or_default();
    for (name, value) in &args.settings {
        let (name, mut value) = db.settings.set_by_any_name(name, value)?;
        if let ("warehouse", Json::String(given)) = (name, &value) {
            let location = locations::normalize(db, given, true).map_err(|error| error.about(name))?;
            (_, value) = db.settings.set_by_any_name(name, &location.into())?;
        }
        log!(db, INFO, "set {name} to {value}");
        changed.insert(name.to_owned(), value);
    }
    SETTINGS.put(db, (), &changed);
    compaction::request_review(db);
    Ok(db.settings.clone())
}

pub(crate) fn get_conf(db: &Db) -> Result<Settings> {
    Ok(db.settings.clone())
}

pub(crate) fn get_timeouts(db: &Db) -> Result<Timeouts> {
    Ok(Timeouts { txn_timeout_ms: db.settings.txn_timeout_ms, lock_timeout_ms: db.settings.lock_timeout_ms })
}

pub(crate) fn set_timeout(db: &mut Db, args: SetTimeout) -> Result<u64> {
    let old = db.settings.txn_timeout_ms;
    set_conf(
        db,
        SetConf { settings: [("txn_timeout_ms".to_owned(), args.timeout_ms.into())].into(), ..Default::default() },
    )?;
    Ok(old)
}
