//! Keeps an opener's transactions and locks alive from the background, so that a busy caller
//! does not lose them. Its errand ends when there is nothing to keep.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use super::chore::{Chore, Duty, Errand, Pace, Work};
use super::{Opener, Platform};
use crate::error::Result;
use crate::fork::{between_forks, generation};
use crate::locks::heartbeats::Owner;
use crate::operations::{AbortTxns, KeepAlive, OneLock};
use crate::sync::lock;

/// Short enough to follow a change of `txn_timeout_ms`. A tick that finds nothing due only reads.
const TICK: Duration = Duration::from_millis(100);
/// Until the store has told its timeout, which may be short.
const FIRST_TICK: Duration = Duration::from_millis(10);
/// The time between heartbeats until then.
const FIRST_INTERVAL: Duration = Duration::from_millis(250);
const IDLE_TICKS: u32 = 10;

/// Locked only between forks.
#[derive(Default)]
pub(super) struct Keeper(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    generation: u64,
    alive: BTreeSet<Owner>,
    /// Those whose handles have gone while the store could not be written.
    abandoned: BTreeSet<Owner>,
    keeps_time: bool,
    /// The time between heartbeats, once the store has told its timeout.
    interval: Option<Duration>,
}

impl Keeper {
    fn edit<T>(&self, edit: impl FnOnce(&mut Kept) -> T) -> T {
        between_forks(|| {
            let mut kept = lock(&self.0);
            if kept.generation != generation() {
                *kept = Kept { generation: generation(), ..Kept::default() };
            }
            edit(&mut kept)
        })
    }

    pub fn is_keeping(&self, owner: Owner) -> bool {
        self.edit(|kept| kept.alive.contains(&owner))
    }

    pub fn forget(&self, owner: Owner) {
        self.edit(|kept| kept.alive.remove(&owner));
    }

    /// Has it ended as soon as the store can be written again.
    pub fn abandon(&self, owner: Owner) {
        self.edit(|kept| kept.alive.remove(&owner) && kept.abandoned.insert(owner));
    }
}

impl<P: Platform> Opener<P> {
    pub(super) fn keep(self: &Arc<Self>, owner: Owner) {
        let kept_time = self.keeper.edit(|kept| {
            kept.alive.insert(owner);
            std::mem::replace(&mut kept.keeps_time, true)
        });
        if !kept_time && !P::spawn(Errand(Work::KeepTime(Arc::downgrade(self)))) {
            self.keeper.edit(|kept| kept.keeps_time = false);
        }
    }

    /// Ends the transactions and locks that were given up while the store could not be written.
    pub async fn end_abandoned(&self) -> Result<()> {
        let abandoned = self.keeper.edit(|kept| kept.abandoned.clone());
        self.end(&abandoned).await?;
        self.keeper.edit(|kept| kept.abandoned.retain(|owner| !abandoned.contains(owner)));
        Ok(())
    }

    pub(super) async fn end_all(&self) -> Result<()> {
        let all = self.keeper.edit(|kept| &std::mem::take(&mut kept.alive) | &std::mem::take(&mut kept.abandoned));
        self.end(&all).await
    }

    pub(super) async fn learn_interval(&self) -> Result<()> {
        let timeout = Duration::from_millis(self.ops().get_timeouts().await?.txn_timeout_ms);
        self.keeper.edit(|kept| kept.interval = Some(timeout / 4));
        Ok(())
    }

    pub async fn beat(&self) -> Result<()> {
        let alive = self.keeper.edit(|kept| kept.alive.clone());
        if alive.is_empty() { Ok(()) } else { self.ops().keep_alive(ids(&alive)).await }
    }

    async fn end(&self, owners: &BTreeSet<Owner>) -> Result<()> {
        let KeepAlive { txn_ids, lock_ids, .. } = ids(owners);
        if !txn_ids.is_empty() {
            self.ops().abort_txns(AbortTxns { txn_ids, ..Default::default() }).await?;
        }
        for lock_id in lock_ids {
            self.ops().unlock(OneLock { lock_id }).await?;
        }
        Ok(())
    }
}

fn ids(owners: &BTreeSet<Owner>) -> KeepAlive {
    let mut ids = KeepAlive::default();
    for owner in owners {
        match owner {
            Owner::Txn(id) => ids.txn_ids.push(*id),
            Owner::Lock(id) => ids.lock_ids.push(*id),
        }
    }
    ids
}

/// Only keeps the time. The chores call the store, so that neither an error nor a stall reaches this errand.
pub(super) async fn keep_time<P: Platform>(opener: &Weak<Opener<P>>) {
    let [mut learning, mut beating, mut ending] = [Duty::LearnInterval, Duty::Beat, Duty::EndAbandoned].map(Chore::new);
    let (elapsed, mut pause, mut idle_ticks) = (P::stopwatch(), FIRST_TICK, 0);
    while P::sleep(pause).await.is_ok()
        && let Some(opener) = opener.upgrade().filter(|opener| !opener.ops().is_closed())
    {
        let (has_alive, has_abandoned, known_interval) = opener.keeper.edit(|kept| {
            idle_ticks = if kept.alive.is_empty() && kept.abandoned.is_empty() { idle_ticks + 1 } else { 0 };
            if idle_ticks == IDLE_TICKS {
                (kept.keeps_time, kept.interval) = (false, None);
            }
            (!kept.alive.is_empty(), !kept.abandoned.is_empty(), kept.interval)
        });
        if idle_ticks == IDLE_TICKS {
            return;
        }
        pause = known_interval.map_or(FIRST_TICK, |interval| interval.min(TICK));
        let interval = known_interval.unwrap_or(FIRST_INTERVAL);
        let each_tick = Pace { period: Duration::ZERO, patience: interval.max(TICK) };
        learning.start_if_due(&opener, elapsed(), each_tick).await;
        if has_alive {
            beating.start_if_due(&opener, elapsed(), Pace { period: interval, ..each_tick }).await;
        }
        if has_abandoned {
            ending.start_if_due(&opener, elapsed(), each_tick).await;
        }
    }
}
