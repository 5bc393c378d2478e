//! A server that freezes while it holds a lock must not stop the others.
//!
//! PostgreSQL ends a session that idles in a transaction, but has no limit for one that stops in the
//! middle of sending a statement or of reading its answer. Whoever waits ends those.

use std::convert::Infallible;
use std::time::Duration;

use super::Address;
use super::link::Session;

pub(super) const LOOK_EVERY: Duration = Duration::from_secs(1);

/// The shared lock marks a session as a server's, so that no other program's is ever ended. The
/// limit of TCP frees what a dead machine held, and a listener that no longer reads.
pub(super) const SESSION_LIMITS: &str = "
    select set_config(name, '20s', false) from pg_settings
    where name in ('idle_in_transaction_session_timeout', 'tcp_user_timeout') and (source <> 'client' or setting = '0');
    select pg_advisory_lock_shared(hashtext('txnstore'), 2)";

const STALLED: &str = "
    select pid from pg_stat_activity
    where datname = current_database() and wait_event_type = 'Client'
      and state_change < now() - current_setting('idle_in_transaction_session_timeout')::interval
      and pid in (select unnest(pg_blocking_pids(pid)) from pg_locks where not granted)
      and pid in (
          select pid from pg_locks
          where locktype = 'advisory' and (classid, objid, objsubid) = (hashtext('txnstore')::oid, 2::oid, 2)
      )";

/// Runs beside a statement, and connects only if that is slow.
pub(super) async fn end_stalled_sessions(address: &Address) -> Infallible {
    loop {
        tokio::time::sleep(LOOK_EVERY).await;
        let Ok(session) = Session::open(address).await else { continue };
        while let Ok(stalled) = session.client.query_typed(STALLED, &[]).await {
            // First, since ending one lets the statement finish, and this is then dropped.
            for row in &stalled {
                tracing::warn!("ending the database's session {}, whose server has stalled", row.get::<_, i32>(0));
            }
            if !stalled.is_empty() {
                let end = format!("select pg_terminate_backend(pid) from ({STALLED}) as stalled");
                let Ok(_) = session.client.query_typed(&end, &[]).await else { break };
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}
