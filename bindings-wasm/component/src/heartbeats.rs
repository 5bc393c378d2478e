//! No thread can keep the handles' transactions alive, so each call does that first, when it is due.
//! Only a call can time a transaction out, so none is lost however long the host is away.

use std::sync::{Arc, Mutex, Weak};

use txnstore::Store;

use crate::host::now_ms;

/// How often the store is asked for its timeout.
const TICK_MS: u64 = 100;

#[derive(Default)]
pub struct Heartbeats(Mutex<State>);

#[derive(Default)]
struct State {
    store: Weak<Store>,
    last_tick_ms: u64,
    last_beat_ms: u64,
}

impl Heartbeats {
    pub fn start(&self, store: &Arc<Store>) {
        if let Ok(mut state) = self.0.try_lock() {
            state.store = Arc::downgrade(store);
        }
    }

    /// If it fails, so will the call that follows.
    pub fn send_if_due(&self) {
        // Its own calls come back here, and find it locked.
        let Ok(mut state) = self.0.try_lock() else { return };
        let Some(store) = state.store.upgrade() else { return };
        let now = now_ms();
        if now.abs_diff(state.last_tick_ms) < TICK_MS {
            return;
        }
        state.last_tick_ms = now;
        let silence = now.abs_diff(state.last_beat_ms);
        let is_due = store.ops().get_timeouts().is_ok_and(|timeouts| silence >= timeouts.txn_timeout_ms / 4);
        if is_due && store.send_heartbeat().is_ok() {
            state.last_beat_ms = now;
        }
    }
}
