//! The connection that every call passes. It looks at files before or after an operation, outside
//! the write lock, so that the handles, the bare operations and a server's clients meet the same checks.

mod ownership;
mod reported;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use txnstore_core::location::Location;
use txnstore_core::operations::{Call, Connection, Response};
use txnstore_core::storage::Entry;
use txnstore_core::{OpenerId, Result, Store, TableId};

use crate::files::{Files, Home};

pub(crate) struct Guard {
    /// The store as it is without the guard.
    inner: Store,
    files: Files,
    /// Whether its owner may report files that are not there.
    pub takes_owners_word: bool,
    #[cfg(all(unix, feature = "threads"))]
    pub background: Option<crate::upkeep::background::Background>,
    /// The tables on a server's disk. Only ever tried, so that `fork` cannot leave it stuck.
    out_of_sight: Mutex<HashSet<TableId>>,
}

impl Guard {
    pub fn new(inner: Store, files: &Files) -> Self {
        Self {
            inner,
            files: files.clone(),
            takes_owners_word: false,
            #[cfg(all(unix, feature = "threads"))]
            background: None,
            out_of_sight: Mutex::default(),
        }
    }

    pub fn into_store(self) -> Store {
        Store::over(Arc::new(self))
    }

    fn next(&self) -> &dyn Connection {
        self.inner.ops().connection()
    }

    /// A location that this process is the one to look at. A server has its own disk, and its clients the buckets.
    fn in_sight(&self, location: &str, is_for_client: bool) -> Result<Option<Home>> {
        if is_for_client && Location::of(location).is_url() {
            return Ok(None);
        }
        Ok(Some(Home::new(&self.files, &self.inner, location)?).filter(Home::shows_marks))
    }

    fn before(&self, call: &mut Call) -> Result<Option<ownership::Sequel>> {
        #[cfg(all(unix, feature = "threads"))]
        self.background.iter().for_each(|background| background.start_if_absent());
        self.check_reported_files(call)?;
        self.check_ownership(call)
    }

    fn after(&self, sequel: Option<ownership::Sequel>, mut response: Response) -> Result<Response> {
        sequel.map_or(Ok(()), |sequel| self.follow_up(sequel, &mut response)).map(|()| response)
    }
}

impl Connection for Guard {
    fn call(&self, mut call: Call) -> Result<Response> {
        let sequel = self.before(&mut call)?;
        self.after(sequel, self.next().call(call)?)
    }

    fn write_together(&self, mut calls: Vec<Call>) -> Result<Vec<Result<Response>>> {
        let mut verdicts = Vec::with_capacity(calls.len());
        calls.retain_mut(|call| {
            verdicts.push(self.before(call));
            verdicts.last().is_some_and(Result::is_ok)
        });
        let mut responses = if calls.is_empty() { Vec::new() } else { self.next().write_together(calls)? }.into_iter();
        let finish = |verdict: Result<_>| {
            let sequel = verdict?;
            self.after(sequel, responses.next().expect("each call has a result")?)
        };
        Ok(verdicts.into_iter().map(finish).collect())
    }

    fn stamp(&self, call: Call) -> Result<Call> {
        self.next().stamp(call)
    }

    fn root(&self) -> &str {
        self.next().root()
    }

    fn resolve(&self, location: &str) -> String {
        self.next().resolve(location)
    }

    fn export(&self, take: &mut dyn FnMut(Vec<Entry>) -> Result<()>) -> Result<()> {
        self.next().export(take)
    }

    fn is_limited(&self) -> bool {
        self.next().is_limited()
    }

    fn opener(&self) -> Result<Option<OpenerId>> {
        self.next().opener()
    }

    fn is_alive(&self, opener: OpenerId) -> bool {
        self.next().is_alive(opener)
    }

    fn close(&self) {
        #[cfg(all(unix, feature = "threads"))]
        self.background.iter().for_each(|background| background.stop());
        self.next().close();
    }

    fn is_closed(&self) -> bool {
        self.next().is_closed()
    }
}
