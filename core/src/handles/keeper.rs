//! Keeps the handles' transactions and locks alive from a native thread, so that a busy caller
//! does not lose them. The thread ends when there is nothing to keep.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::time::Duration;

use super::chore::{Chore, Pace};
use crate::error::Result;
use crate::fork::{between_forks, generation};
use crate::locks::heartbeats::Owner;
use crate::operations::{AbortTxns, KeepAlive, OneLock, Ops};
use crate::sync::lock;

/// Short enough to follow a change of `txn_timeout_ms`. A tick that finds nothing due only reads.
const TICK: Duration = Duration::from_millis(100);
/// Until the store has told its timeout, which may be short.
const FIRST_TICK: Duration = Duration::from_millis(10);
/// The time between heartbeats until then.
const FIRST_INTERVAL: Duration = Duration::from_millis(250);
const IDLE_TICKS: u32 = 10;

pub(super) struct Keeper {
    pub ops: Ops,
    /// Locked only between forks.
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    generation: u64,
    alive: BTreeSet<Owner>,
    /// Those whose handles have gone while the store could not be written.
    abandoned: BTreeSet<Owner>,
    has_thread: bool,
    /// The time between heartbeats, once the store has told the thread its timeout.
    interval: Option<Duration>,
}

impl Keeper {
    pub fn new(ops: Ops) -> Arc<Self> {
        Arc::new(Self { ops, kept: Mutex::default() })
    }

    fn edit<T>(&self, edit: impl FnOnce(&mut Kept) -> T) -> T {
        between_forks(|| {
            let mut kept = lock(&self.kept);
            if kept.generation != generation() {
                *kept = Kept { generation: generation(), ..Kept::default() };
            }
            edit(&mut kept)
        })
    }

    pub fn keep(self: &Arc<Self>, owner: Owner) {
        let had_thread = self.edit(|kept| {
            kept.alive.insert(owner);
            std::mem::replace(&mut kept.has_thread, true)
        });
        // Where there are no threads, the host sends `keep_alive` itself.
        if !had_thread && !cfg!(target_family = "wasm") {
            let keeper = Arc::downgrade(self);
            if let Err(cause) = thread::Builder::new().name("txnstore-heartbeat".into()).spawn(move || run(&keeper)) {
                tracing::warn!(target: "txnstore", "cannot start the thread that sends heartbeats: {cause}");
                self.edit(|kept| kept.has_thread = false);
            }
        }
    }

    pub fn is_keeping(&self, owner: Owner) -> bool {
        self.edit(|kept| kept.alive.contains(&owner))
    }

    pub fn forget(&self, owner: Owner) {
        self.edit(|kept| kept.alive.remove(&owner));
    }

    /// Has the thread end it as soon as the store can be written again.
    pub fn abandon(&self, owner: Owner) {
        self.edit(|kept| kept.alive.remove(&owner) && kept.abandoned.insert(owner));
    }

    pub fn end_abandoned(&self) -> Result<()> {
        let abandoned = self.edit(|kept| kept.abandoned.clone());
        self.end(&abandoned)?;
        self.edit(|kept| kept.abandoned.retain(|owner| !abandoned.contains(owner)));
        Ok(())
    }

    fn learn_interval(&self) -> Result<()> {
        let timeout = Duration::from_millis(self.ops.get_timeouts()?.txn_timeout_ms);
        self.edit(|kept| kept.interval = Some(timeout / 4));
        Ok(())
    }

    pub fn beat(&self) -> Result<()> {
        let alive = self.edit(|kept| kept.alive.clone());
        if alive.is_empty() { Ok(()) } else { self.ops.keep_alive(ids(&alive)) }
    }

    /// For when the store is being closed.
    pub fn end_all(&self) -> Result<()> {
        self.end(&self.edit(|kept| &std::mem::take(&mut kept.alive) | &std::mem::take(&mut kept.abandoned)))
    }

    fn end(&self, owners: &BTreeSet<Owner>) -> Result<()> {
        let KeepAlive { txn_ids, lock_ids, .. } = ids(owners);
        if !txn_ids.is_empty() {
            self.ops.abort_txns(AbortTxns { txn_ids, ..Default::default() })?;
        }
        lock_ids.into_iter().try_for_each(|lock_id| self.ops.unlock(OneLock { lock_id }))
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

/// Only keeps the time. The chores call the store, so that neither an error nor a stall reaches this thread.
fn run(keeper: &Weak<Keeper>) {
    let mut learning = Chore::new("read the store's timeouts", Keeper::learn_interval);
    let mut beating = Chore::new("send a heartbeat", Keeper::beat);
    let mut ending = Chore::new("end what was given up", Keeper::end_abandoned);
    let (mut pause, mut idle_ticks) = (FIRST_TICK, 0);
    loop {
        thread::sleep(pause);
        let Some(keeper) = keeper.upgrade().filter(|keeper| !keeper.ops.connection().is_closed()) else { return };
        let (has_alive, has_abandoned, known_interval) = keeper.edit(|kept| {
            idle_ticks = if kept.alive.is_empty() && kept.abandoned.is_empty() { idle_ticks + 1 } else { 0 };
            if idle_ticks == IDLE_TICKS {
                (kept.has_thread, kept.interval) = (false, None);
            }
            (!kept.alive.is_empty(), !kept.abandoned.is_empty(), kept.interval)
        });
        if idle_ticks == IDLE_TICKS {
            return;
        }
        pause = known_interval.map_or(FIRST_TICK, |interval| interval.min(TICK));
        let interval = known_interval.unwrap_or(FIRST_INTERVAL);
        let each_tick = Pace { period: Duration::ZERO, patience: interval.max(TICK) };
        learning.start_if_due(&keeper, each_tick);
        if has_alive {
            beating.start_if_due(&keeper, Pace { period: interval, ..each_tick });
        }
        if has_abandoned {
            ending.start_if_due(&keeper, each_tick);
        }
    }
}
