//! The storage seam on PostgreSQL. A commit is one row of a log, added under a lock that all servers share.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio_postgres::Row;
use txnstore::storage::{Changes, Place, Storage, View, format, outcome_unknown};
use txnstore::{Error, ErrorKind, Result};

use super::link::{LONG_PATIENCE, Link, PATIENCE, Session};
use super::replica::{NEWS, Replica};
use super::working;
use super::{Address, stalls, upgrading};

/// The lock's key is the log's own id, so stores in other schemas do not share it.
pub(super) const BEGIN: &str = "begin isolation level read committed";
pub(super) const TAKE_TURN: &str = "select pg_advisory_xact_lock('txnstore_log'::regclass::oid::int, 0)";
pub(super) const APPEND: &str = "insert into txnstore_log (version, keys, vals) values ($1, $2, $3) returning stamp";

const IDS: &str = "
    select oid || '.' || 'txnstore_log'::regclass::oid, has_function_privilege('pg_control_system()', 'execute')
    from pg_database where datname = current_database()";
const CLUSTER: &str = "select system_identifier from pg_control_system()";

/// Long enough to notice that whoever has the turn has stalled.
const SHORTEST_PATIENCE: Duration = stalls::LOOK_EVERY.saturating_mul(2);

#[derive(Clone)]
pub struct Records(Arc<Shared>);

struct Shared {
    replica: Mutex<Replica>,
    writer: Mutex<Link>,
    /// With the number of the last look at the log that it finished.
    reader: Mutex<(Link, u64)>,
    looks_begun: AtomicU64,
    /// The database's clock at a moment, in microseconds.
    clock: Mutex<(u64, Instant)>,
    has_long_turns: AtomicBool,
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Records {
    /// Makes the tables if they are missing and `create` is set.
    pub fn open(address: &Arc<Address>, create: bool) -> Result<Self> {
        let mut link = Link::new(address)?;
        if !link.run(PATIENCE, async |session| has_tables(session, create).await)? {
            return Err(Error::new(ErrorKind::NotFound, format!("there is no store in {address}")));
        }
        let about = |error: Error| error.about(format!("cannot open {address}"));
        let replica = loop {
            let replica = link.run(LONG_PATIENCE, async |session| Replica::load(session, 0).await)?;
            if !format::is_older(&replica).map_err(about)? {
                break replica;
            }
            upgrading::begin(&mut link, replica.version).map_err(about)?;
        };
        Ok(Self(Arc::new(Shared {
            replica: replica.into(),
            writer: Link::new(address)?.into(),
            reader: (link, 0).into(),
            looks_begun: AtomicU64::default(),
            clock: (0, Instant::now()).into(),
            has_long_turns: AtomicBool::default(),
        })))
    }

    /// Lets a write take any time, for as long as this process runs. It costs each write a thread.
    pub fn with_long_turns(self) -> Self {
        self.0.has_long_turns.store(true, SeqCst);
        self
    }

    /// Never ahead of the database's clock, so the time of one commit is never after that of the next.
    pub(super) fn now_us(&self) -> u64 {
        let (then_us, then) = *lock(&self.0.clock);
        then_us + then.elapsed().as_micros() as u64
    }

    /// A quick statement that is safe to repeat.
    pub(super) fn ask<T>(&self, work: impl AsyncFn(&mut Session) -> Result<T, tokio_postgres::Error>) -> Result<T> {
        lock(&self.0.reader).0.run_again_if_stale(PATIENCE, work)
    }

    /// Where tables go that name no other place. `given` replaces it.
    pub fn directory(&self, given: Option<&str>) -> Result<Option<String>> {
        self.ask(async |session| {
            if given.is_some() {
                session.client.execute("update txnstore_state set directory = $1", &[&given]).await?;
            }
            Ok(session.client.query_one("select directory from txnstore_state", &[]).await?.get(0))
        })
    }

    fn position(&self) -> (u64, i64) {
        let replica = lock(&self.0.replica);
        (replica.loads, replica.version)
    }

    /// Takes in the news since `position`. False if the replica has to be loaded afresh, or just was.
    fn follow(&self, (loads, version): (u64, i64), news: &[Row], is_writer: bool) -> bool {
        let Some(last) = news.last() else { return false };
        let now_us = last.get::<_, i64>(4) as u64;
        // Only a writer may set it back, or a slow reader could while a commit is being made.
        if is_writer || now_us > self.now_us() {
            *lock(&self.0.clock) = (now_us, Instant::now());
        }
        let mut replica = lock(&self.0.replica);
        // The other connection may have brought later news meanwhile.
        replica.loads == loads && (replica.version > version.max(last.get(0)) || replica.follow(news))
    }

    fn reload(&self, link: &mut Link, stale_loads: u64) -> Result<()> {
        if self.position().0 == stale_loads {
            tracing::info!("loading the records again, since the database's log does not continue this server's");
            let fresh = link.run(LONG_PATIENCE, async |session| Replica::load(session, stale_loads + 1).await)?;
            format::check(&fresh)?;
            let mut replica = lock(&self.0.replica);
            if replica.loads == stale_loads {
                *replica = fresh;
            }
        }
        Ok(())
    }

    /// Readers who come while one is asking share the next answer.
    pub(super) fn catch_up(&self) -> Result<()> {
        let too_early = self.0.looks_begun.load(SeqCst);
        let (link, last_look) = &mut *lock(&self.0.reader);
        while *last_look <= too_early {
            let (look, position) = (self.0.looks_begun.fetch_add(1, SeqCst) + 1, self.position());
            let news = link.run_again_if_stale(PATIENCE, async |session| {
                let news = session.prepared(NEWS).await?;
                session.client.query(&news, &[&position.1]).await
            })?;
            match self.follow(position, &news, false) {
                true => *last_look = look,
                false => self.reload(link, position.0)?,
            }
        }
        Ok(())
    }

    /// Gives the latest records, in a transaction that holds the writers' lock.
    fn take_turn(&self, link: &mut Link, patience: Duration) -> Result<Replica> {
        loop {
            let position = self.position();
            let news = link.run_again_if_stale(patience.max(SHORTEST_PATIENCE), async |session| {
                let (turn, news) = (session.prepared(TAKE_TURN).await?, session.prepared(NEWS).await?);
                let (client, since) = (&session.client, [&position.1 as _]);
                // Sent together and run in this order, so the log is read once the lock is held.
                let answers = tokio::try_join!(biased; client.batch_execute(BEGIN), client.execute(&turn, &[]), client.query(&news, &since));
                answers.map(|(.., news)| news)
            })?;
            if self.follow(position, &news, true) {
                return Ok(lock(&self.0.replica).clone());
            }
            link.disconnect();
            self.reload(link, position.0)?;
        }
    }
}

async fn has_tables(session: &mut Session, create: bool) -> Result<bool, tokio_postgres::Error> {
    let txn = session
        .client
        .build_transaction()
        .isolation_level(tokio_postgres::IsolationLevel::ReadCommitted)
        .start()
        .await?;
    txn.execute("select pg_advisory_xact_lock(hashtext('txnstore'), 1)", &[]).await?;
    let is_there =
        "select exists (select from pg_tables where tablename = 'txnstore_log' and schemaname = current_schema())";
    let exists: bool = txn.query_one(is_there, &[]).await?.get(0);
    if create && !exists {
        txn.batch_execute(include_str!("schema.sql")).await?;
        let (keys, values): (Vec<_>, Vec<_>) = format::stamp().into_iter().unzip();
        txn.execute(APPEND, &[&1i64, &keys, &values]).await?;
    }
    txn.commit().await.map(|()| exists || create)
}

/// Ends the writer's transaction, and so frees the others, if a rule fails or panics.
struct Turn<'a> {
    link: MutexGuard<'a, Link>,
    is_over: bool,
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if !self.is_over {
            let _ = self.link.run(PATIENCE, async |session| session.client.batch_execute("rollback").await);
        }
    }
}

impl Storage for Records {
    /// A restored dump has other ids, and a standby that takes over has the same.
    fn place(&self) -> Result<Option<Place>> {
        let object = self.ask(async |session| {
            let ids = session.client.query_one(IDS, &[]).await?;
            let cluster: i64 = match ids.get(1) {
                true => session.client.query_one(CLUSTER, &[]).await?.get(0),
                false => 0,
            };
            Ok(format!("{cluster}.{}", ids.get::<_, String>(0)))
        })?;
        Ok(Some(Place { object, ..Place::default() }))
    }

    fn read(&self, work: &mut dyn FnMut(&dyn View) -> Result<()>) -> Result<()> {
        self.catch_up()?;
        let replica = lock(&self.0.replica).clone();
        work(&replica)
    }

    fn write(&self, patience: Duration, work: &mut dyn FnMut(&dyn View) -> Result<Changes>) -> Result<()> {
        let mut link = lock(&self.0.writer);
        let replica = self.take_turn(&mut link, patience)?;
        let mut turn = Turn { link, is_over: false };
        let mut changes = match self.0.has_long_turns.load(SeqCst) {
            true => turn.link.keep_alive_during(|| work(&replica))?,
            false => working::with_signs_of_life(&replica, &mut turn.link, work)?,
        };
        changes.retain(|key, value| value.is_some() || replica.has(key));
        if changes.is_empty() {
            return Ok(());
        }
        let (position, version) = ((replica.loads, replica.version), replica.version + 1);
        // With no clone about, the map is changed in place.
        drop(replica);
        let (keys, values): (Vec<_>, Vec<_>) = changes.into_iter().unzip();
        turn.is_over = true;
        let is_large = keys.len() > 10_000 || values.iter().flatten().map(Vec::len).sum::<usize>() > 4 << 20;
        let stamp = turn.link.run(if is_large { LONG_PATIENCE } else { PATIENCE }, async |session| {
            let (append, row) = (session.prepared(APPEND).await?, [&version as _, &keys as _, &values as _]);
            let answers = tokio::try_join!(biased; session.client.query_one(&append, &row), session.client.batch_execute("commit"));
            answers.map(|(added, ())| added.get(0))
        });
        let (stamp, mut replica) = (stamp.map_err(outcome_unknown)?, lock(&self.0.replica));
        if (replica.loads, replica.version) == position {
            replica.apply(version, stamp, keys.into_iter().zip(values));
        }
        Ok(())
    }
}
