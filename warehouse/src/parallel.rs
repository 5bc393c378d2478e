//! Work spread over threads that end with the call, so that nothing is left for a `fork` to break.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use txnstore_core::Result;

use crate::files::Disk;

/// How many threads to compute on.
pub(crate) fn cores(disk: &dyn Disk) -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    if disk.is_concurrent() { *CORES.get_or_init(|| thread::available_parallelism().map_or(1, usize::from)) } else { 1 }
}

/// The results in order, or an error after which no more items were begun. The calling thread takes
/// a share, so its host can interrupt the whole.
pub(crate) fn map<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let next = AtomicUsize::new(0);
    let share = || {
        let mut done = Vec::new();
        while let place = next.fetch_add(1, Relaxed)
            && let Some(item) = items.get(place)
        {
            done.push((place, work(item).inspect_err(|_| next.store(items.len(), Relaxed))));
        }
        done
    };
    let mut done = thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().name("txnstore-work".into()).spawn_scoped(scope, share).ok();
        let (helpers, mut done): (Vec<_>, _) = ((1..threads.min(items.len())).map_while(spawn).collect(), share());
        for helper in helpers {
            done.extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        done
    });
    done.sort_unstable_by_key(|(place, _)| *place);
    done.into_iter().map(|(_, result)| result).collect()
}
