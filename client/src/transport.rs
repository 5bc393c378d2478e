//! Sending one request until some server answers it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, Ordering::*};
use std::time::{Duration, Instant};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value as Json;
use txnstore_core::location::Location;
use txnstore_core::{Error, ErrorKind, Result, interrupt, quoted};
use ureq::config::ConfigBuilder;
use ureq::http::{self, HeaderValue, StatusCode, Uri};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Agent, AsSendBody, Body};

/// How long a call goes on trying, which is long enough for a server to restart.
pub(crate) const PATIENCE: Duration = Duration::from_secs(30);

/// A header with text that no other request has, which the server repeats in [`ECHOED`]. So neither
/// a proxy's own answer nor one that it has kept from another request passes for the server's.
pub const ECHO: &str = "txnstore-echo";
pub const ECHOED: &str = "txnstore-echoed";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Above the server's own `busy_timeout_ms`, so that its better error comes first.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
/// Below the time at which a server closes an idle connection.
const IDLE_AGE: Duration = Duration::from_secs(5);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);

pub(crate) struct Transport {
    pub servers: Vec<String>,
    /// The one that answered last.
    current: AtomicUsize,
    is_heartbeat_unanswered: AtomicBool,
    /// Set by the first echo, which comes when the store is opened. A server of 0.1.0 sends none.
    expects_echo: AtomicBool,
    user: Option<String>,
    authorization: Option<HeaderValue>,
    /// From `Box::into_raw`. No mutex guards it, since a child could inherit one that is held.
    session: AtomicPtr<Session>,
}

/// What belongs to one process. A forked child leaks its parent's, whose sockets it must not use.
pub(crate) struct Session {
    pid: u32,
    agent: Agent,
    id: u64,
    requests: AtomicU64,
}

/// The cryptography of all of txnstore's TLS.
#[allow(deprecated, reason = "ring lacks post-quantum key exchange, but builds far sooner than aws-lc")]
pub fn cryptography() -> Arc<rustls::crypto::CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// How txnstore speaks HTTP, to its own servers and to S3.
pub fn agent_config() -> ConfigBuilder<AgentScope> {
    let tls =
        TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(cryptography());
    Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .max_redirects(0)
        .max_idle_connections(256)
        .max_idle_connections_per_host(256)
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_per_read(Some(SILENCE_TIMEOUT))
        .timeout_per_write(Some(SILENCE_TIMEOUT))
        .user_agent(concat!("txnstore/", env!("CARGO_PKG_VERSION")))
}

impl Session {
    fn new() -> Result<Self> {
        let config = agent_config().proxy(None).max_idle_age(IDLE_AGE);
        let id =
            getrandom::u64().map_err(|cause| Error::new(ErrorKind::Io, format!("cannot get randomness: {cause}")))?;
        Ok(Self { pid: std::process::id(), agent: config.build().new_agent(), id, requests: AtomicU64::default() })
    }

    /// In order, so that one client's remembered answers share pages in the store.
    pub fn next_request_id(&self) -> String {
        format!("{:x}-{:08x}", self.id, self.requests.fetch_add(1, Relaxed))
    }

    /// One that no other client's thread has.
    pub fn unique_scope(&self, scope: u64) -> u64 {
        self.id.wrapping_add(scope)
    }
}

pub(crate) struct Exchange<'a> {
    pub path: &'a str,
    pub acting_as: Option<&'a str>,
    /// Whether a request that got no answer may have changed the store.
    pub writes: bool,
    pub patience: Duration,
}

pub(crate) enum Failure {
    /// In txnstore's own words.
    Answered(Error),
    /// By something else, such as a proxy. Whatever its status, the request may have been passed on.
    Foreign(StatusCode),
    Unanswered(ureq::Error),
}

impl From<ureq::Error> for Failure {
    fn from(cause: ureq::Error) -> Self {
        Self::Unanswered(cause)
    }
}

/// A request to one server, with its credentials.
pub(crate) struct Attempt<'a> {
    transport: &'a Transport,
    session: &'a Session,
    request: http::request::Builder,
}

impl Attempt<'_> {
    pub fn method(self, method: &str) -> Self {
        Self { request: self.request.method(method), ..self }
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Self { request: self.request.header(name, value), ..self }
    }

    /// A success is ours only if the caller finds in it what it asked for.
    pub fn send(self, body: impl AsSendBody) -> Result<http::Response<Body>, Failure> {
        let echo = self.session.next_request_id();
        let request = self.request.header(ECHO, &echo).body(body).map_err(ureq::Error::from)?;
        let mut response = self.session.agent.run(request)?;
        if !self.transport.may_be_ours(&response, &echo) {
            return Err(Failure::Foreign(response.status()));
        }
        if response.status().is_success() {
            return Ok(response);
        }
        match serde_json::from_slice(&response.body_mut().read_to_vec()?) {
            Ok(refusal) => Err(Failure::Answered(refusal)),
            Err(_) => Err(Failure::Foreign(response.status())),
        }
    }

    /// For an answer in JSON. `read` gives `None` for one that no txnstore server would send.
    pub fn ask<T>(self, body: impl AsSendBody, read: impl FnOnce(Json) -> Option<T>) -> Result<T, Failure> {
        self.ask_for_text(body, |text| serde_json::from_slice(text).ok().and_then(read))
    }

    /// As [`Self::ask`], for an answer that may be too large to be made a tree.
    pub fn ask_for_text<T>(self, body: impl AsSendBody, read: impl FnOnce(&[u8]) -> Option<T>) -> Result<T, Failure> {
        let mut response = self.send(body)?;
        let answer = read(&whole_body(&mut response)?);
        answer.filter(|_| response.status() == StatusCode::OK).ok_or(Failure::Foreign(response.status()))
    }
}

pub(crate) fn whole_body(response: &mut http::Response<Body>) -> Result<Vec<u8>, Failure> {
    Ok(response.body_mut().with_config().limit(u64::MAX).read_to_vec()?)
}

impl Transport {
    pub fn new(target: &str, user: Option<String>, token: Option<String>) -> Result<Self> {
        let server = |url: &str| match url.trim().trim_end_matches('/') {
            url if url.contains('@') => Err(Error::invalid("a server's URL cannot hold credentials; pass a token")),
            url if Location::of(url).is_http() && url.parse::<Uri>().is_ok_and(|uri| uri.query().is_none()) => {
                Ok(url.to_owned())
            }
            _ => Err(Error::invalid(format!("{} is not a server's URL, such as http://127.0.0.1:8090", quoted(url)))),
        };
        let authorization = token.map(|token| HeaderValue::from_str(&format!("Bearer {token}"))).transpose();
        Ok(Self {
            servers: target.split(',').map(server).collect::<Result<_>>()?,
            current: AtomicUsize::default(),
            is_heartbeat_unanswered: AtomicBool::default(),
            expects_echo: AtomicBool::default(),
            user: user.or_else(|| ["USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok())),
            authorization: authorization
                .map_err(|_| Error::new(ErrorKind::Unauthenticated, "the token is malformed"))?,
            session: AtomicPtr::new(Box::into_raw(Box::new(Session::new()?))),
        })
    }

    pub fn session(&self) -> Result<&Session> {
        // SAFETY: the pointer is always to a session, and none is freed before `self` is dropped.
        let session = || unsafe { &*self.session.load(Acquire) };
        if session().pid != std::process::id() {
            self.session.store(Box::into_raw(Box::new(Session::new()?)), Release);
        }
        Ok(session())
    }

    fn attempt(&self, server: &str, exchange: &Exchange<'_>) -> Result<Attempt<'_>> {
        let mut request = http::Request::builder().uri([server, exchange.path].concat());
        for (header, user) in [("txnstore-user", self.user.as_deref()), ("txnstore-acting-as", exchange.acting_as)] {
            if let Some(user) = user {
                request = request.header(header, utf8_percent_encode(user, NON_ALPHANUMERIC).to_string());
            }
        }
        if let Some(authorization) = &self.authorization {
            request = request.header(http::header::AUTHORIZATION, authorization);
        }
        Ok(Attempt { transport: self, session: self.session()?, request })
    }

    fn may_be_ours(&self, response: &http::Response<Body>, echo: &str) -> bool {
        match response.headers().get(ECHOED) {
            Some(echoed) => {
                self.expects_echo.store(true, Relaxed);
                echoed == echo
            }
            None => !self.expects_echo.load(Relaxed),
        }
    }

    /// A heartbeat that finds the one before it unanswered moves on to the next server, since this one may be frozen.
    pub fn heartbeat<T>(&self, send: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.is_heartbeat_unanswered.swap(true, Relaxed) {
            self.current.store((self.current.load(Relaxed) + 1) % self.servers.len(), Relaxed);
        }
        send().inspect(|_| self.is_heartbeat_unanswered.store(false, Relaxed))
    }

    /// `send` must be safe to repeat. Each server is tried at least once.
    pub fn exchange<T>(
        &self,
        exchange: &Exchange<'_>,
        mut send: impl FnMut(Attempt<'_>) -> Result<T, Failure>,
    ) -> Result<T> {
        let (started, first, mut may_have_landed) = (Instant::now(), self.current.load(Relaxed), false);
        let (mut tries, mut pause) = (0, Duration::from_millis(5));
        loop {
            let place = (first + tries) % self.servers.len();
            let server = &self.servers[place];
            let error = match send(self.attempt(server, exchange)?) {
                Err(Failure::Unanswered(cause)) => {
                    may_have_landed |= !is_before_sending(&cause);
                    Error::new(ErrorKind::Unavailable, format!("cannot reach {server}: {cause}")).with("server", server)
                }
                Err(Failure::Foreign(status)) => {
                    may_have_landed = true;
                    let message = format!("the answer from {server} was {status}, and not from a txnstore server");
                    Error::new(ErrorKind::Unavailable, message).with("server", server).with("status", status.as_u16())
                }
                Err(Failure::Answered(error))
                    if matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::OutcomeUnknown) =>
                {
                    may_have_landed |= error.kind() == ErrorKind::OutcomeUnknown;
                    error
                }
                Err(Failure::Answered(error)) if exchange.writes && may_have_landed && !is_verdict(&error) => {
                    let error = error.about("the request may have taken effect, and its repeat was refused");
                    return Err(error.as_kind(ErrorKind::OutcomeUnknown));
                }
                Err(Failure::Answered(error)) => return Err(error),
                Ok(answer) => {
                    self.current.store(place, Relaxed);
                    return Ok(answer);
                }
            };
            tries += 1;
            if tries % self.servers.len() > 0 {
                continue;
            }
            let kind =
                if exchange.writes && may_have_landed { ErrorKind::OutcomeUnknown } else { ErrorKind::Unavailable };
            interrupt::check().map_err(|interruption| interruption.as_kind(kind))?;
            if started.elapsed() >= exchange.patience {
                return Err(error.as_kind(kind));
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }
}

/// Whether only an operation's rule refuses so. A rule runs once the store has found no earlier answer to the
/// request, so its word holds for every attempt. Any other refusal, such as of a token, may come before that look.
fn is_verdict(refusal: &Error) -> bool {
    use ErrorKind::*;
    let kind = refusal.kind();
    kind.is_abort() || matches!(kind, NoSuchTxn | NoSuchLock | TxnOpen | LockTimeout | AlreadyExists | Unmodifiable)
}

fn is_before_sending(cause: &ureq::Error) -> bool {
    match cause {
        ureq::Error::Io(cause) => cause.kind() == std::io::ErrorKind::ConnectionRefused,
        ureq::Error::Timeout(stage) => matches!(stage, ureq::Timeout::Resolve | ureq::Timeout::Connect),
        _ => matches!(cause, ureq::Error::HostNotFound | ureq::Error::ConnectionFailed),
    }
}

impl Drop for Transport {
    fn drop(&mut self) {
        // SAFETY: it came from `Box::into_raw`, and nothing can use it after this.
        let session = unsafe { Box::from_raw(*self.session.get_mut()) };
        if session.pid != std::process::id() {
            std::mem::forget(session);
        }
    }
}
