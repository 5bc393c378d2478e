//! `txnstore serve`: one store behind any number of protocols.
//!
//! A protocol takes a [`Listener`] and runs its calls through the [`Service`].

mod committer;
mod listener;
mod maintenance;
pub mod memory;
pub mod metrics;
mod options;
mod service;

use std::sync::Arc;
use std::time::Duration;

use txnstore::{Error, Result, Store};

pub use self::listener::Listener;
pub use self::options::Options;
pub use self::service::Service;
use crate::postgres::Database;
use crate::{http, signals, thrift};

/// How long requests that are under way get to finish once the server is told to stop.
const GRACE: Duration = Duration::from_secs(10);

/// Enough to fill a group commit. No call in the pool waits for a client.
const POOL_THREADS: usize = 64;

/// Serves until a signal says to stop. `announce` is told each protocol's name and address.
pub fn serve(
    options: Options,
    open: impl FnOnce() -> Result<(Store, Option<Arc<Database>>)>,
    announce: impl FnOnce(&[(&str, String)]) -> Result<()>,
) -> Result<()> {
    listener::raise_the_limit_on_open_files();
    keep_one_heap_for_each_core();
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    let runtime = runtime.enable_all().max_blocking_threads(POOL_THREADS).thread_name("serve").build();
    let runtime = runtime.map_err(|cause| Error::io("start the server's threads", &cause))?;
    // Before the store is opened, so that a refused address or certificate leaves nothing behind.
    let http = runtime.block_on(http::Server::bind(&options))?;
    let thrift = runtime.block_on(thrift::Server::bind(&options))?;

    let (store, database) = open()?;
    if !options.no_maintenance {
        store.try_warehouse()?;
    }
    let service = Arc::new(Service::new(store, options)?);
    let stopping = service.stopping.clone();
    signals::on_stop(move || stopping.cancel())?;
    let addresses = [Some(("http", http.url())), thrift.as_ref().map(|thrift| ("thrift", thrift.url()))];
    announce(&addresses.into_iter().flatten().collect::<Vec<_>>())?;

    runtime.spawn(service.tasks.track_future(http.serve(service.clone())));
    if let Some(thrift) = thrift {
        runtime.spawn(service.tasks.track_future(thrift.serve(service.clone())));
    }
    runtime.spawn(service.tasks.track_future(maintenance::keep_in_shape(service.clone(), database)));
    runtime.block_on(finish_when_told(&service));
    runtime.shutdown_timeout(Duration::from_secs(1));
    service.store.close();
    tracing::info!("stopped");
    Ok(())
}

/// glibc would keep eight, and the pool's threads would spread over them all.
fn keep_one_heap_for_each_core() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if let Ok(cores) = std::thread::available_parallelism() {
        // SAFETY: it takes only numbers.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, cores.get() as libc::c_int) };
    }
}

async fn finish_when_told(service: &Service) {
    service.stopping.cancelled().await;
    tracing::info!("stopping; clients' transactions and locks stay as they are");
    service.tasks.close();
    if tokio::time::timeout(GRACE, service.tasks.wait()).await.is_err() {
        tracing::warn!(tasks = service.tasks.len(), "cutting off what has not finished");
    }
}
