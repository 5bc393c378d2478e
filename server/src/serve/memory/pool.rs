//! An amount that callers share, of which none may hold more than a part.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Whose share a request takes: its user's, or where users are only labels, its address's.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Account(pub Arc<str>);

pub struct Pool {
    all: Arc<Gate>,
    share: u32,
    shares: Mutex<HashMap<Account, Weak<Gate>>>,
}

/// A part of a pool, which goes back when this is dropped.
pub struct Room([Pass; 2]);

impl Room {
    /// Whether someone is waiting for it.
    pub fn is_wanted(&self) -> bool {
        self.0.iter().any(|pass| pass.gate.waiting.load(Relaxed) > 0)
    }
}

impl Pool {
    pub fn new(total: usize, share: usize) -> Self {
        debug_assert!(share <= total);
        Self { all: Gate::new(total), share: share.try_into().unwrap_or(u32::MAX), shares: Mutex::default() }
    }

    /// Waits its turn. An amount above the share takes all of the share.
    pub async fn take(&self, account: &Account, amount: usize) -> Room {
        // Its own share first, so that however much one account asks for, others queue behind only a share of it.
        let own = self.share_of(account).take(self.within_share(amount)).await;
        Room([own, self.all.clone().take(self.within_share(amount)).await])
    }

    pub fn try_take(&self, account: &Account, amount: usize) -> Option<Room> {
        let amount = self.within_share(amount);
        Some(Room([self.share_of(account).try_take(amount)?, self.all.try_take(amount)?]))
    }

    fn within_share(&self, amount: usize) -> u32 {
        self.share.min(amount.try_into().unwrap_or(u32::MAX))
    }

    fn share_of(&self, account: &Account) -> Arc<Gate> {
        let mut shares = self.shares.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(share) = shares.get(account).and_then(Weak::upgrade) {
            return share;
        }
        shares.retain(|_, share| share.strong_count() > 0);
        let share = Gate::new(self.share as usize);
        shares.insert(account.clone(), Arc::downgrade(&share));
        share
    }
}

/// A semaphore that tells whether anyone is waiting.
struct Gate {
    free: Arc<Semaphore>,
    waiting: AtomicUsize,
}

struct Pass {
    gate: Arc<Gate>,
    _permit: OwnedSemaphorePermit,
}

struct Waiting<'a>(&'a AtomicUsize);

impl Gate {
    fn new(amount: usize) -> Arc<Self> {
        Arc::new(Self { free: Semaphore::new(amount).into(), waiting: AtomicUsize::default() })
    }

    fn try_take(self: &Arc<Self>, amount: u32) -> Option<Pass> {
        let permit = self.free.clone().try_acquire_many_owned(amount).ok()?;
        Some(Pass { gate: self.clone(), _permit: permit })
    }

    async fn take(self: Arc<Self>, amount: u32) -> Pass {
        if let Some(pass) = self.try_take(amount) {
            return pass;
        }
        self.waiting.fetch_add(1, Relaxed);
        let _waiting = Waiting(&self.waiting);
        let permit = self.free.clone().acquire_many_owned(amount).await.expect("it is never closed");
        Pass { gate: self.clone(), _permit: permit }
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}
