//! One connection, used from blocking threads, and made again whenever it has failed.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use tokio::runtime::Runtime;
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Statement};
use tokio_util::task::AbortOnDropHandle;
use txnstore::{Error, ErrorKind, Reason, Result};

use super::{Address, connecting, stalls};

/// For a statement that waits for nobody.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// For a large one. None grows with the store: such work goes in steps.
pub(super) const LONG_PATIENCE: Duration = Duration::from_secs(600);
const KEEP_ALIVE_EVERY: Duration = Duration::from_millis(250);

/// Nothing may be acknowledged before it is durable.
const SESSION_SETTINGS: &str = "
    set client_min_messages = warning;
    select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'";

pub(super) struct Link {
    address: Arc<Address>,
    /// Runs only inside [`Self::run`], on the caller's thread. `None` only while it is dropped.
    runtime: Option<Runtime>,
    session: Option<Session>,
}

pub(super) struct Session {
    pub client: Client,
    prepared: HashMap<&'static str, Statement>,
    /// Work of many steps rings this after each, and its link's patience then starts afresh.
    pub progress: Arc<Notify>,
    driver: AbortOnDropHandle<()>,
}

impl Session {
    pub async fn open(address: &Address) -> Result<Self> {
        let (client, connection) = connecting::connect(address).await?;
        // Its error also reaches whoever is waiting for an answer.
        let driver = AbortOnDropHandle::new(tokio::spawn(async { drop(connection.await) }));
        let settings = format!("{SESSION_SETTINGS}; {}", stalls::SESSION_LIMITS);
        client.batch_execute(&settings).await.map_err(|cause| failure(address, &cause))?;
        Ok(Self { client, prepared: HashMap::new(), progress: Arc::default(), driver })
    }

    pub async fn prepared(&mut self, sql: &'static str) -> Result<Statement, tokio_postgres::Error> {
        if !self.prepared.contains_key(sql) {
            self.prepared.insert(sql, self.client.prepare(sql).await?);
        }
        Ok(self.prepared[sql].clone())
    }
}

pub(super) fn runtime() -> Result<Runtime> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    runtime.map_err(|cause| Error::io("start a connection to the database", &cause))
}

impl Link {
    pub fn new(address: &Arc<Address>) -> Result<Self> {
        Ok(Self { address: address.clone(), runtime: Some(runtime()?), session: None })
    }

    /// On the present connection, or on a new one if there is none. A failure ends the connection,
    /// and with it any transaction.
    pub fn run<T>(
        &mut self,
        patience: Duration,
        work: impl AsyncFnOnce(&mut Session) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T> {
        let Self { address, runtime: Some(runtime), session } = self else { return Err(Error::closed()) };
        let timed_out = || {
            Error::new(ErrorKind::Unavailable, format!("{address} has not answered in {patience:?}"))
                .with("timed_out", true)
                .because(Reason::TimedOut)
        };
        let outcome = runtime.block_on(async {
            let started = Instant::now();
            let session = match session {
                Some(session) => session,
                None => session.insert(timeout(patience, Session::open(address)).await.map_err(|_| timed_out())??),
            };
            let progress = session.progress.clone();
            let silence = async {
                let mut since = started;
                while timeout(patience.saturating_sub(since.elapsed()), progress.notified()).await.is_ok() {
                    since = Instant::now();
                }
            };
            tokio::select! {
                biased;
                answer = work(session) => answer.map_err(|cause| failure(address, &cause)),
                () = silence => Err(timed_out()),
                never = stalls::end_stalled_sessions(address) => match never {},
            }
        });
        outcome.inspect_err(|_| self.disconnect())
    }

    /// As [`Self::run`], for work that is safe to repeat, since a connection's end shows only when it is next used.
    pub fn run_again_if_stale<T>(
        &mut self,
        patience: Duration,
        work: impl AsyncFn(&mut Session) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T> {
        let was_connected = self.session.is_some();
        match self.run(patience, &work) {
            Err(error) if was_connected && !error.is(Reason::TimedOut) => self.run(patience, &work),
            outcome => outcome,
        }
    }

    /// Does `work`, however long it takes, while the open transaction is kept from counting as idle.
    /// Fails if the transaction was lost all the same.
    pub fn keep_alive_during<T>(&mut self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (working, has_ended) = mpsc::channel::<()>();
        std::thread::scope(|scope| {
            let keep_alive = move || {
                while has_ended.recv_timeout(KEEP_ALIVE_EVERY) == Err(RecvTimeoutError::Timeout) {
                    self.run(PATIENCE, async |session| session.client.batch_execute("select").await)?;
                }
                Ok(())
            };
            let keeper = std::thread::Builder::new().name("keep alive".into()).spawn_scoped(scope, keep_alive);
            let keeper = keeper.map_err(|cause| Error::io("start a thread", &cause))?;
            let outcome = work();
            drop(working);
            let kept: Result<()> = keeper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            outcome.and_then(|answer| kept.map(|()| answer))
        })
    }

    pub fn disconnect(&mut self) {
        if let (Some(Session { driver, .. }), Some(runtime)) = (self.session.take(), &self.runtime) {
            driver.abort();
            // The socket closes only when its task is next run.
            let _ = runtime.block_on(driver);
        }
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // The last user of a store may be a task, where a runtime cannot be waited for.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

pub(super) fn failure(address: &Address, cause: &tokio_postgres::Error) -> Error {
    explain(cause).about(format!("cannot use {address}"))
}

pub(super) fn explain(cause: &tokio_postgres::Error) -> Error {
    let causes = std::iter::successors(Some(cause as &dyn std::error::Error), |cause| cause.source());
    let chain = || causes.map(ToString::to_string).collect::<Vec<_>>().join(": ");
    let said = cause.as_db_error().map_or_else(chain, |refusal| refusal.message().to_owned());
    let kind = match cause.code() {
        Some(&SqlState::INVALID_PASSWORD | &SqlState::INVALID_AUTHORIZATION_SPECIFICATION) => {
            ErrorKind::Unauthenticated
        }
        Some(&SqlState::INVALID_CATALOG_NAME | &SqlState::UNDEFINED_TABLE) => ErrorKind::NotFound,
        Some(&SqlState::INSUFFICIENT_PRIVILEGE) => ErrorKind::PermissionDenied,
        _ => ErrorKind::Unavailable,
    };
    Error::new(kind, said)
}
