//! The first commit of an upgrade, which shuts out the servers of an older release.

use txnstore::Result;
use txnstore::storage::format;

use super::link::{LONG_PATIENCE, Link};
use super::records::{APPEND, BEGIN, TAKE_TURN};

/// Their sessions show a sign of life, and lack the shared lock that ours hold. Which schema they use cannot be seen.
const HAS_OLDER_SERVER: &str = "
    select exists (
        select from pg_stat_activity
        where datname = current_database() and application_name = 'txnstore'
          and pid in (select pid from pg_locks where locktype = 'advisory' and objsubid = 1)
          and pid not in (
              select pid from pg_locks
              where locktype = 'advisory' and (classid, objid, objsubid) = (hashtext('txnstore')::oid, 2::oid, 2)
          )
    )";

/// A server that was not seen then finds that the log does not continue its own. It loads the
/// records afresh, and so meets their version.
const BREAK_THE_LOG: &str = "update txnstore_log set stamp = stamp # 1";

/// Does nothing if the log has moved on from `version`, since another server may have begun it.
pub(super) fn begin(link: &mut Link, version: i64) -> Result<()> {
    let has_older_server = link.run(LONG_PATIENCE, async |session| {
        let client = &session.client;
        client.batch_execute(&format!("{BEGIN}; {TAKE_TURN}")).await?;
        let has_older_server: bool = client.query_one(HAS_OLDER_SERVER, &[]).await?.get(0);
        let latest: i64 = client.query_one("select max(version) from txnstore_log", &[]).await?.get(0);
        if !has_older_server && latest == version {
            let (keys, values): (Vec<_>, Vec<_>) = format::begin_upgrade().into_iter().unzip();
            client.execute(BREAK_THE_LOG, &[]).await?;
            client.execute(APPEND, &[&(version + 1), &keys, &values]).await?;
        }
        client.batch_execute("commit").await.map(|()| has_older_server)
    })?;
    if has_older_server { Err(format::in_use_by_older_release()) } else { Ok(()) }
}
