//! What the protocols share: the store, and the threads that its blocking calls run on.

use std::sync::Arc;

use tokio::sync::{Notify, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use txnstore::interrupt::{self, Task};
use txnstore::operations::Authenticate;
use txnstore::{Client, Error, ErrorKind, Result, Store};

use super::Options;
use super::committer::Committer;
use super::memory::{Account, Memory};
use super::metrics::{Metrics, count_one};

/// A waiter may lead a batch of others' writes, so it needs room for any rule. Pages that it never touches cost nothing.
const WAITER_STACK_BYTES: usize = 1 << 20;

pub struct Service {
    /// With the rights of the store's owner.
    pub store: Store,
    pub committer: Committer,
    pub options: Options,
    pub metrics: Metrics,
    pub stopping: CancellationToken,
    /// What a clean stop waits for.
    pub tasks: TaskTracker,
    /// Starts a round of maintenance before it is due.
    pub maintenance_wanted: Notify,
    pub memory: Arc<Memory>,
}

impl Service {
    pub fn new(store: Store, options: Options) -> Result<Self> {
        Ok(Self {
            committer: Committer::start(store.clone())?,
            store,
            metrics: Metrics::new(),
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
            maintenance_wanted: Notify::new(),
            memory: Arc::new(Memory::new(&options)),
            options,
        })
    }

    /// The user that a token belongs to.
    pub async fn authenticate(&self, token: String) -> Result<String> {
        let store = self.store.clone();
        self.run(move || store.ops().authenticate(Authenticate { token, ..Default::default() })).await
    }

    /// The store as one client may use it. Without `--auth` the user is only a label.
    pub fn store_for(&self, user: &str, host: Option<String>) -> Result<Store> {
        let store = self.store.for_client(Client { user: Some(user.to_owned()), host });
        if self.options.auth { store.acting_as(user) } else { Ok(store) }
    }

    /// Whose share of memory a client takes. Without `--auth` it could give itself any number of names.
    pub fn account_for(&self, user: &str, host: Option<&str>) -> Account {
        Account(if self.options.auth { user } else { host.unwrap_or_default() }.into())
    }

    /// Runs work that waits for nothing but the disk, in a pool.
    pub async fn run<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        self.tasks.spawn_blocking(|| without_panic(work)).await.unwrap_or_else(|_| Err(stopping()))
    }

    /// Runs work that may wait for another client.
    pub async fn wait<T: Send + 'static>(
        &self,
        account: &Account,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let room = self.memory.waiters.try_take(account, 1).ok_or_else(|| {
            let message = "too many clients are waiting already; ask again later, or raise --max-waiters";
            Error::new(ErrorKind::Unavailable, message).with("limit", self.options.max_waiters)
        })?;
        let counted = count_one(&self.metrics.waiters);
        self.run_apart("waiter", WAITER_STACK_BYTES, move || {
            let _until_done = (room, counted);
            work()
        })
        .await
    }

    /// Runs long work on a thread of its own, where it delays nobody. It is interrupted when the
    /// server stops, and when this future is dropped because its client has gone.
    pub(super) async fn run_apart<T: Send + 'static>(
        &self,
        name: &str,
        stack_bytes: usize,
        work: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (task, tracked) = (Task::new(interrupt::new_scope()), self.tasks.token());
        let _cancels = CancelOnDrop(task.clone());
        let (answer, answered) = oneshot::channel();
        let thread = std::thread::Builder::new().name(name.into()).stack_size(stack_bytes).spawn(move || {
            let _ = answer.send(task.run(|| without_panic(work)));
            drop(tracked);
        });
        thread.map_err(|cause| Error::io("start a thread", &cause).as_kind(ErrorKind::Unavailable))?;
        self.stopping.run_until_cancelled(answered).await.and_then(Result::ok).unwrap_or_else(|| Err(stopping()))
    }
}

struct CancelOnDrop(Task);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

pub(super) fn without_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    txnstore::without_panic(ErrorKind::Internal, work)
}

pub(super) fn stopping() -> Error {
    Error::new(ErrorKind::Unavailable, "the server is stopping; ask again when it is back")
}
