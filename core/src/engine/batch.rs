//! One batch: the queued calls, a little housekeeping, and one durable commit.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::group_commit::{Reply, Ticket};
use super::{Engine, replies, without_panic};
use crate::db::{Db, Effects};
use crate::error::{ErrorKind, Result};
use crate::housekeeping;

impl Engine {
    /// The reply for each call that was taken from the queue, or an error if none was.
    pub(super) fn run_batch(&self, queued_ms: u64) -> Result<Vec<(Arc<Ticket>, Reply)>> {
        let waited_ms = self.host.now_ms().saturating_sub(queued_ms);
        let patience = Duration::from_millis(self.busy_timeout_ms.load(Relaxed).saturating_sub(waited_ms));
        let mut done: Vec<(Arc<Ticket>, Reply)> = Vec::new();
        let stored = without_panic(ErrorKind::Corrupted, || {
            self.storage.write(patience, &mut |view| {
                let mut db = Db::new(view, &*self.host, self.caller.clone())?;
                for (call, ticket) in self.queue.take_calls() {
                    self.introduce(&mut db, &call.behalf);
                    let reply = db.attempt(|db| without_panic(ErrorKind::Internal, || replies::apply_once(db, call)));
                    done.push((ticket, reply));
                }
                // Last, so that a late heartbeat or commit in this batch still counts. A fault in
                // it must not fail the callers; `housekeep` meets the same one and reports it.
                let calls = done.len();
                self.introduce(&mut db, &Default::default());
                let (_, mut tidied) =
                    db.attempt(|db| without_panic(ErrorKind::Internal, || housekeeping::tidy(db, calls)));
                if let Some((_, (_, effects))) = done.first_mut() {
                    effects.woken.append(&mut tidied.woken);
                    effects.log.append(&mut tidied.log);
                }
                self.busy_timeout_ms.store(db.settings.busy_timeout_ms, Relaxed);
                Ok(db.into_changes())
            })
        });
        match stored {
            Err(error) if done.is_empty() => return Err(error),
            Err(error) => done.iter_mut().for_each(|(_, reply)| *reply = (Err(error.clone()), Effects::default())),
            Ok(()) => {}
        }
        Ok(done)
    }
}
