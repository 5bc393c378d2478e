//! A [`Connection`] to txnstore's servers over HTTP. `txnstore::Store::open` uses it for a URL.
//!
//! A call that gets no answer is sent again, to the next server if there are several. Each write
//! carries a `request_id`, so that it takes effect once.

mod files;
mod transport;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::Value as Json;
use txnstore_core::operations::{Call, CheckLock, Connection, LockState, Request, Response};
use txnstore_core::storage::Entry;
use txnstore_core::{Error, ErrorKind, Result, interrupt};

pub use self::files::{Part, decode_path, encode_page};
use self::transport::{Exchange, Transport};

/// A wait is cut into requests this long, so that it can be interrupted.
const FIRST_POLL: Duration = Duration::from_millis(250);
const LONGEST_POLL: Duration = Duration::from_secs(1);

/// One store, behind any number of servers.
pub struct Remote {
    /// The URLs as they were given.
    target: String,
    transport: Transport,
    is_closed: AtomicBool,
}

impl Remote {
    /// Whether this target is a server's URL, or several with commas between them.
    pub fn is_target(target: &str) -> bool {
        target.starts_with("http://") || target.starts_with("https://")
    }

    /// Fails at once if no server answers, or if the token is wrong.
    pub fn open(target: &str, user: Option<String>, token: Option<String>) -> Result<Self> {
        let transport = Transport::new(target, user, token)?;
        let remote = Self { target: target.to_owned(), transport, is_closed: AtomicBool::default() };
        remote.send(&Request::get_timeouts().into(), Duration::ZERO).map(|_| remote)
    }

    fn send(&self, call: &Call, patience: Duration) -> Result<Response> {
        if self.is_closed.load(Relaxed) {
            return Err(Error::closed());
        }
        let (name, mut arguments) = (call.request.name(), call.request.arguments()?);
        let session = self.transport.session()?;
        if let Some(scope) = arguments["scope"].as_u64() {
            arguments["scope"] = session.unique_scope(scope).into();
        }
        let needs_id = call.request.takes_request_id() && !is_repeatable(&call.request);
        if let Some(id) = call.request_id.clone().or_else(|| needs_id.then(|| session.next_request_id())) {
            arguments["request_id"] = id.into();
        }
        let (path, body) = (format!("/v1/{name}"), arguments.to_string());
        let exchange = Exchange { path: &path, acting_as: call.acting_as(), writes: call.request.writes(), patience };
        let answer = self.transport.exchange(&exchange, |request| {
            let mut response = request.method("POST").header("content-type", "application/json").send(&body)?;
            Ok(response.body_mut().with_config().limit(u64::MAX).read_to_vec()?)
        })?;
        let answer = serde_json::from_slice::<Json>(&answer).ok().and_then(|json| Response::from_json(name, json).ok());
        answer.ok_or_else(|| {
            Error::new(
                ErrorKind::Unavailable,
                format!("{} does not answer {name} as a txnstore server does", self.target),
            )
        })
    }

    fn wait_for_lock(&self, mut call: Call, CheckLock { lock_id, wait_ms }: CheckLock) -> Result<Response> {
        let (started, wait, mut poll) =
            (Instant::now(), Duration::from_millis(wait_ms.unwrap_or_default()), FIRST_POLL);
        loop {
            let wait_ms = Some(wait.saturating_sub(started.elapsed()).min(poll).as_millis() as u64);
            call.request = Request::check_lock(CheckLock { lock_id, wait_ms });
            match self.send(&call, transport::PATIENCE)? {
                Response::check_lock(status) if status.state == LockState::Waiting && started.elapsed() < wait => {}
                answer => return Ok(answer),
            }
            interrupt::check()?;
            poll = (poll * 2).min(LONGEST_POLL);
        }
    }
}

/// These do no harm twice, so the store need not remember their answers.
fn is_repeatable(request: &Request) -> bool {
    use Request::*;
    matches!(request, check_lock(_) | heartbeat(_) | keep_alive(_) | unlock(_) | abort_txns(_) | list_garbage(_))
}

impl Connection for Remote {
    fn call(&self, call: Call) -> Result<Response> {
        match &call.request {
            Request::check_lock(args) if args.wait_ms > Some(0) => self.wait_for_lock(call.clone(), args.clone()),
            _ => self.send(&call, transport::PATIENCE),
        }
    }

    fn root(&self) -> &str {
        &self.target
    }

    fn resolve(&self, location: &str) -> String {
        if location.contains("://") { location.to_owned() } else { self.url_of(location) }
    }

    fn export(&self, take: &mut dyn FnMut(Vec<Entry>) -> Result<()>) -> Result<()> {
        self.read_records(take)
    }

    fn close(&self) {
        self.is_closed.store(true, Relaxed);
    }
}
