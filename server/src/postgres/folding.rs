//! Keeping the log short: its commits are folded into the table of records, beside the writers.

use super::link::Session;

/// A server that is further behind than this loads the records afresh. Each follows the log once a second.
const KEPT_COMMITS: i64 = 10_000;

/// Fewer are not worth a fold.
const FOLDED_AT_LEAST: i64 = 1000;

/// One fold ends with the commit that takes it past this size, as stored, so that it is quick after a large move too.
const FOLDED_BYTES: i64 = 16 << 20;

const LAST_TO_FOLD: &str = "
    select max(version) from (
        select version, sum(size) over (order by version) - size as size_before
        from (
            select version, pg_column_size(keys) + pg_column_size(vals) as size
            from txnstore_log where version > $1 order by version limit 100000
        ) as sizes
    ) as totals where size_before < $2";

const FOLD: &str = "
    with latest as (
        select distinct on (key) key, value
        from txnstore_log, unnest(keys, vals) as change (key, value)
        where version > $1 and version <= $2
        order by key, version desc
    ), removed as (
        delete from txnstore_records where key = any (array(select key from latest where value is null))
    ), forgotten as (
        delete from txnstore_log where version < $2 - $3
    ), noted as (
        update txnstore_state set folded = $2
    )
    insert into txnstore_records select key, value from latest where value is not null
    on conflict (key) do update set value = excluded.value";

/// Does nothing while another server is at it.
pub(super) async fn fold(session: &mut Session) -> Result<(), tokio_postgres::Error> {
    let txn = session.client.transaction().await?;
    let due = "select folded from txnstore_state, (select max(version) as newest from txnstore_log) as log
               where newest - folded >= $1 for update of txnstore_state skip locked";
    if let Some(row) = txn.query_opt(due, &[&FOLDED_AT_LEAST]).await? {
        let folded: i64 = row.get(0);
        let last: i64 = txn.query_one(LAST_TO_FOLD, &[&folded, &FOLDED_BYTES]).await?.get(0);
        txn.execute(FOLD, &[&folded, &last, &KEPT_COMMITS]).await?;
    }
    txn.commit().await
}
