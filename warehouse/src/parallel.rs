//! Work spread over threads that end with the call, so that nothing is left for a `fork` to break.

use std::cell::Cell;
use std::sync::{Mutex, OnceLock, PoisonError, mpsc};
use std::thread;

use txnstore_core::{Error, ErrorKind, Result};

use crate::files::Volume;

thread_local! {
    /// Whether this thread is one of several already, so that more would only get in their way.
    static IS_SHARING: Cell<bool> = const { Cell::new(false) };
}

/// How many threads to compute on.
pub(crate) fn cores(volume: &dyn Volume) -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    if IS_SHARING.get() || !volume.is_concurrent() || !cfg!(feature = "threads") {
        return 1;
    }
    *CORES.get_or_init(|| thread::available_parallelism().map_or(1, usize::from))
}

struct Sharing(bool);

impl Drop for Sharing {
    fn drop(&mut self) {
        IS_SHARING.set(self.0);
    }
}

/// Does `work` on this thread only, so that it leaves the other cores to the user.
#[cfg(all(unix, feature = "threads"))]
pub(crate) fn alone<T>(work: impl FnOnce() -> T) -> T {
    let _outer = Sharing(IS_SHARING.replace(true));
    work()
}

/// The results in order, or an error after which no more items were begun. The calling thread takes
/// a share, so its host can interrupt the whole.
pub(crate) fn map<T, R: Send, E: Send>(
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator + Send>,
    threads: usize,
    work: impl Fn(T) -> Result<R, E> + Sync,
) -> Result<Vec<R>, E> {
    let items = items.into_iter();
    let threads = threads.min(items.len());
    if threads <= 1 || !cfg!(feature = "threads") {
        return items.map(work).collect();
    }
    let waiting = Mutex::new(Some(items.enumerate()));
    let waiting = || waiting.lock().unwrap_or_else(PoisonError::into_inner);
    let share = || {
        let _outer = Sharing(IS_SHARING.replace(true));
        let next = || waiting().as_mut()?.next();
        std::iter::from_fn(next)
            .map(|(place, item)| (place, work(item).inspect_err(|_| *waiting() = None)))
            .collect::<Vec<_>>()
    };
    let mut done = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().name("txnstore-work".into()).spawn_scoped(scope, share).ok();
        let (helpers, mut done): (Vec<_>, _) = ((1..threads).map_while(spawn).collect(), share());
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Runs `consume` on a thread of its own, one item behind `produce`, which stays on the calling thread.
/// If there is no item, no thread is started.
pub(crate) fn pipeline<T: Send>(
    volume: &dyn Volume,
    produce: impl FnOnce(&mut dyn FnMut(T) -> Result<()>) -> Result<()>,
    mut consume: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    if cores(volume) == 1 {
        return produce(&mut consume);
    }
    thread::scope(|scope| {
        let (sender, items) = mpsc::sync_channel(0);
        let (mut work, mut consumer) = (Some(move || items.into_iter().try_for_each(consume)), None);
        let produced = produce(&mut |item| {
            if let Some(work) = work.take() {
                let started = thread::Builder::new().name("txnstore-work".into()).spawn_scoped(scope, work);
                consumer = Some(started.map_err(|cause| Error::io("start a thread", &cause))?);
            }
            // The consumer's own error takes this one's place.
            sender.send(item).map_err(|_| Error::new(ErrorKind::Internal, "the work has stopped"))
        });
        drop(sender);
        let consumed = consumer.map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        consumed.unwrap_or(Ok(())).and(produced)
    })
}
