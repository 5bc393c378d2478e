//! A rule may work for longer than the database lets a transaction lie idle, as the commit of a very large load does.
//! Its reads show that the server is not frozen, so they are passed on as signs of life.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use txnstore::storage::{Entry, View};
use txnstore::{Error, Result};

use super::link::{Link, PATIENCE};

const SIGN_EVERY: Duration = Duration::from_millis(100);

struct Working<'a> {
    records: &'a dyn View,
    link: RefCell<&'a mut Link>,
    last_sign: Cell<Instant>,
    lost: RefCell<Option<Error>>,
}

/// Fails if the link's transaction was lost meanwhile, whatever `work` made of that.
pub(super) fn with_signs_of_life<T>(
    records: &dyn View,
    link: &mut Link,
    work: impl FnOnce(&dyn View) -> Result<T>,
) -> Result<T> {
    let working = Working { records, link: link.into(), last_sign: Instant::now().into(), lost: RefCell::default() };
    let outcome = work(&working);
    working.lost.into_inner().map_or(outcome, Err)
}

impl Working<'_> {
    fn show_life(&self) {
        if self.last_sign.get().elapsed() >= SIGN_EVERY && self.lost.borrow().is_none() {
            let sign =
                self.link.borrow_mut().run(PATIENCE, async |session| session.client.batch_execute("select").await);
            self.lost.replace(sign.err());
            self.last_sign.set(Instant::now());
        }
    }
}

impl View for Working<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.show_life();
        self.records.get(key)
    }

    fn range(&self, start: &[u8], end: &[u8], reverse: bool, limit: usize) -> Result<Vec<Entry>> {
        self.show_life();
        self.records.range(start, end, reverse, limit)
    }
}
