//! A [`Connection`] to txnstore's servers over HTTP. `txnstore::Store::open` uses it for a URL.
//!
//! It is part of `txnstore`, and has no API of its own that a release must keep.
//!
//! A call that gets no answer, or one that is not a txnstore server's, is sent again, to the next server
//! if there are several. Each write carries a `request_id`, so that it takes effect once.

mod files;
mod pieces;
mod transport;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use txnstore_core::location::Location;
use txnstore_core::operations::{Call, CheckLock, Connection, LockState, Request, Response, WaitForCommit};
use txnstore_core::storage::Entry;
use txnstore_core::{Error, ErrorKind, Result, interrupt};

pub use self::files::{FORMAT_HEADER, decode_path, encode_page, url_in};
pub use self::transport::{ECHO, ECHOED, agent_config, cryptography};
use self::transport::{Exchange, Transport};

/// Most waits end within the first request, which is short enough to go without interruption.
const FIRST_POLL: Duration = Duration::from_millis(250);
const LONG_POLL: Duration = Duration::from_secs(20);
/// How long after its time a wait for a commit gives up on a server that is silent.
const LATE_ANSWER: Duration = Duration::from_secs(3);
const BETWEEN_INTERRUPTIONS: Duration = Duration::from_millis(400);

/// One store, behind any number of servers.
#[derive(Clone)]
pub struct Remote {
    /// The URLs as they were given.
    target: String,
    transport: Arc<Transport>,
    is_closed: Arc<AtomicBool>,
}

impl Remote {
    /// Fails at once if no server answers, or if the token is wrong.
    pub fn open(target: &str, user: Option<String>, token: Option<String>) -> Result<Self> {
        let transport = Arc::new(Transport::new(target, user, token)?);
        let remote = Self { target: target.to_owned(), transport, is_closed: Arc::default() };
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
        self.transport.exchange(&exchange, |request| {
            let request = request.method("POST").header("content-type", "application/json");
            request.ask_for_text(&body, |answer| Response::from_text(name, answer).ok())
        })
    }

    /// In requests that are short enough for any proxy.
    fn wait_for_lock(&self, call: &Call, wait: Duration) -> Result<Response> {
        let started = Instant::now();
        let poll = |at_most| waiting(call, wait.saturating_sub(started.elapsed()).min(at_most));
        let is_waiting =
            |answer: &Response| matches!(answer, Response::check_lock(status) if status.state == LockState::Waiting);
        let mut answer = self.send(&poll(FIRST_POLL), transport::PATIENCE)?;
        while is_waiting(&answer) && started.elapsed() < wait {
            answer = self.send_interruptibly(poll(LONG_POLL), transport::PATIENCE, Duration::MAX)?;
        }
        Ok(answer)
    }

    /// Likewise. It also keeps to its time when no server answers, and is then `unavailable`.
    fn wait_for_commit(&self, call: &Call, wait: Duration) -> Result<Response> {
        let (started, mut down_since) = (Instant::now(), None);
        let left = || wait.saturating_sub(started.elapsed());
        loop {
            let poll = waiting(call, left().min(LONG_POLL));
            match self.send_interruptibly(poll, Duration::ZERO, left().saturating_add(LATE_ANSWER)) {
                Ok(Response::wait_for_commit(None)) if !left().is_zero() => down_since = None,
                Err(error) if error.kind() == ErrorKind::Unavailable && !interrupt::is_interruption(&error) => {
                    if left().is_zero() || down_since.get_or_insert_with(Instant::now).elapsed() >= transport::PATIENCE
                    {
                        return Err(error);
                    }
                    std::thread::sleep(left().min(FIRST_POLL));
                }
                answer => return answer,
            }
        }
    }

    /// From another thread, which an interruption or the end of `at_most` leaves behind until the server answers it.
    fn send_interruptibly(&self, call: Call, patience: Duration, at_most: Duration) -> Result<Response> {
        let started = Instant::now();
        let (remote, (answer, answered)) = (self.clone(), mpsc::channel());
        let send = move || drop(answer.send(remote.send(&call, patience)));
        std::thread::Builder::new().spawn(send).map_err(|cause| Error::io("start a thread", &cause))?;
        loop {
            interrupt::check()?;
            match answered.recv_timeout(BETWEEN_INTERRUPTIONS) {
                Ok(answer) => return answer,
                Err(RecvTimeoutError::Timeout) if self.is_closed.load(Relaxed) => return Err(Error::closed()),
                Err(RecvTimeoutError::Timeout) if started.elapsed() >= at_most => {
                    return Err(Error::new(ErrorKind::Unavailable, format!("{} did not answer in time", self.target)));
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::new(ErrorKind::Internal, "a request panicked"));
                }
            }
        }
    }
}

/// The same call, which waits for so long.
fn waiting(call: &Call, time: Duration) -> Call {
    let mut poll = call.clone();
    if let Request::check_lock(CheckLock { wait_ms, .. }) | Request::wait_for_commit(WaitForCommit { wait_ms, .. }) =
        &mut poll.request
    {
        *wait_ms = Some(time.as_millis() as u64);
    }
    poll
}

/// These do no harm twice, so the store need not remember their answers.
fn is_repeatable(request: &Request) -> bool {
    use Request::*;
    matches!(
        request,
        check_lock(_) | heartbeat(_) | keep_alive(_) | unlock(_) | abort_txns(_) | list_garbage(_) | send_figures(_)
    )
}

impl Connection for Remote {
    fn call(&self, call: Call) -> Result<Response> {
        let wait = call.request.wait().unwrap_or_default();
        match &call.request {
            Request::check_lock(_) if !wait.is_zero() => self.wait_for_lock(&call, wait),
            Request::wait_for_commit(_) => self.wait_for_commit(&call, wait),
            Request::keep_alive(_) => self.transport.heartbeat(|| self.send(&call, transport::PATIENCE)),
            Request::list_files(args) if args.figures => self.list_in_pieces_if_large(&call),
            _ => self.send_in_pieces_if_large(call),
        }
    }

    fn root(&self) -> &str {
        &self.target
    }

    fn resolve(&self, location: &str) -> String {
        if Location::of(location).is_url() { location.to_owned() } else { self.url_of(location) }
    }

    fn export(&self, take: &mut dyn FnMut(Vec<Entry>) -> Result<()>) -> Result<()> {
        self.read_records(take)
    }

    fn close(&self) {
        self.is_closed.store(true, Relaxed);
    }

    fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }
}
