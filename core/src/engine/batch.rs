//! One batch: the queued calls, a little housekeeping, and one durable commit.

use std::cell::LazyCell;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::group_commit::{Reply, Ticket};
use super::{Engine, repeats};
use crate::allowance;
use crate::db::{Db, Effects};
use crate::error::{ErrorKind, Result, without_panic};
use crate::operations::Call;
use crate::storage::catching_damage;
use crate::upkeep::housekeeping;

impl Engine {
    /// The replies for each caller that was taken from the queue, or an error if none was.
    pub(super) fn run_batch(&self, queued_ms: u64) -> Result<Vec<(Arc<Ticket>, Vec<Reply>)>> {
        let waited_ms = self.host.now_ms().saturating_sub(queued_ms);
        let patience = Duration::from_millis(self.busy_timeout_ms.load(Relaxed).saturating_sub(waited_ms));
        let mut done: Vec<(Arc<Ticket>, Vec<Reply>)> = Vec::new();
        let stored = catching_damage(|| {
            self.storage.write(patience, &mut |view| {
                let mut db = Db::new(view, &*self.host, self.caller.clone())?;
                let room = LazyCell::new(|| self.storage.require_room());
                for (calls, ticket) in self.queue.take_calls() {
                    let apply = |mut call: Call| {
                        self.introduce(&mut db, &call.behalf);
                        // On a full disk their answers would use up the reserve. A repeat only leaves a snapshot to time out.
                        call.request_id.take_if(|_| call.request.opens_or_closes_snapshot() && room.is_err());
                        let needs_room = call.request.needs_room();
                        db.attempt(|db| {
                            let can_stop = call.request.can_be_split();
                            let rule = || without_panic(ErrorKind::Internal, || repeats::apply_once(db, call));
                            let response = allowance::for_rule(ticket.budget, can_stop, rule)?;
                            // Afterwards, since the repeat of a call that has landed must get its answer.
                            if needs_room && db.has_unkept_changes() {
                                room.clone()?;
                            }
                            Ok(response)
                        })
                    };
                    let replies = calls.into_iter().map(apply).collect();
                    done.push((ticket, replies));
                }
                // Last, so that a late heartbeat or commit in this batch still counts. A fault in
                // it must not fail the callers; `housekeep` meets the same one and reports it.
                let calls = done.iter().map(|(_, replies)| replies.len()).sum();
                self.introduce(&mut db, &Default::default());
                let (_, mut tidied) =
                    db.attempt(|db| without_panic(ErrorKind::Internal, || housekeeping::tidy(db, calls)));
                if let Some((_, effects)) = done.first_mut().and_then(|(_, replies)| replies.first_mut()) {
                    effects.woken.append(&mut tidied.woken);
                    effects.log.append(&mut tidied.log);
                }
                self.busy_timeout_ms.store(db.settings.busy_timeout_ms, Relaxed);
                Ok(db.into_changes())
            })
        });
        match stored {
            Err(error) if done.is_empty() => return Err(error),
            Err(error) => done
                .iter_mut()
                .flat_map(|(_, replies)| replies)
                .for_each(|reply| *reply = (Err(error.clone()), Effects::default())),
            Ok(()) => {}
        }
        Ok(done)
    }
}
