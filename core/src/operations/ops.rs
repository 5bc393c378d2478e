//! Sending operations to a store, wherever it is.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;

use super::{CheckLock, Request, Response, WaitForCommit, from_json};
use crate::access::tokens;
use crate::db::Db;
use crate::error::{Error, Result};
use crate::ids::OpenerId;
use crate::interrupt;
use crate::storage::Entry;

/// A request with what travels beside it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call {
    pub request: Request,
    /// Makes a write safe to send again: for an hour, a repeat gets the first answer.
    pub request_id: Option<String>,
    pub(crate) behalf: Behalf,
}

/// Whom a call is made for, if not for the store's opener.
#[derive(Clone, Debug, Default)]
pub(crate) struct Behalf {
    pub acting_as: Option<Arc<str>>,
    pub client: Option<Arc<Client>>,
    /// The hash of a token that must still be good when the call takes effect.
    pub token: Option<Arc<str>>,
}

/// The other end of a server's connection, as its transactions, locks and commits show it.
#[derive(Clone, Debug, Default)]
pub struct Client {
    pub user: Option<String>,
    pub host: Option<String>,
}

impl Behalf {
    pub fn require_token(&self, db: &Db) -> Result<()> {
        self.token.as_ref().map_or(Ok(()), |hash| tokens::user_of(db, hash).map(drop))
    }
}

impl Request {
    /// How long it may wait for a lock or a commit, if it does.
    #[doc(hidden)]
    pub fn wait(&self) -> Option<Duration> {
        match self {
            Self::check_lock(CheckLock { wait_ms, .. }) | Self::wait_for_commit(WaitForCommit { wait_ms, .. }) => {
                wait_ms.filter(|ms| *ms > 0).map(Duration::from_millis)
            }
            _ => None,
        }
    }

    /// Fails unless it only reads, or opens, keeps or ends a snapshot. Whose that is, the caller must judge.
    pub(crate) fn require_read_only(&self) -> Result<()> {
        use Request::*;
        let only_reads = match self {
            // A write asks this before it makes any file.
            table(args) => !args.for_write,
            vacuum_records() => false,
            begin(_) | commit(_) => self.opens_or_closes_snapshot(),
            abort_txn(_) | abort_txns(_) => true,
            keep_alive(args) => args.lock_ids.is_empty(),
            _ => !self.writes(),
        };
        if only_reads { Ok(()) } else { Err(Error::read_only()) }
    }

    /// The two writes of a read. The outcome of a transaction that has written is kept in any case.
    pub(crate) fn opens_or_closes_snapshot(&self) -> bool {
        match self {
            Self::begin(args) => args.lock.is_none(),
            Self::commit(args) => args.writes.is_empty(),
            _ => false,
        }
    }
}

impl From<Request> for Call {
    fn from(request: Request) -> Self {
        Self { request, request_id: None, behalf: Behalf::default() }
    }
}

impl Call {
    /// The user whose rights limit it, which a connection to a server must pass on.
    pub fn acting_as(&self) -> Option<&str> {
        self.behalf.acting_as.as_deref()
    }

    /// Whether a server makes it for a client.
    pub fn is_for_client(&self) -> bool {
        self.behalf.client.is_some()
    }

    /// Another request, made for whoever makes this one.
    pub fn beside(&self, request: Request) -> Self {
        Self { request, request_id: None, behalf: self.behalf.clone() }
    }

    /// The call of this name. Its arguments are an object, which may hold a `request_id`, or null.
    pub fn from_json(name: &str, arguments: Json) -> Result<Self> {
        let mut arguments = match arguments {
            Json::Object(arguments) => arguments,
            Json::Null => serde_json::Map::new(),
            _ => return Err(Error::invalid("the arguments of an operation must be a mapping of names to values")),
        };
        let request_id =
            from_json(arguments.remove("request_id").unwrap_or_default()).map_err(|error| error.about("request_id"))?;
        // An argument that is null is one that was left out.
        arguments.retain(|_, value| !value.is_null());
        Ok(Self { request_id, ..Request::from_json(name, arguments.into())?.into() })
    }
}

/// The way to a store. The handles need nothing else, so they work over any of these.
pub trait Connection: Send + Sync {
    /// Runs one operation. A write is durable when this returns.
    fn call(&self, call: Call) -> Result<Response>;

    /// The call as this connection would pass it on: with whom it is made for.
    fn stamp(&self, call: Call) -> Result<Call> {
        Ok(call)
    }

    /// Runs stamped writes that wait for no lock, in one commit if it can. Each has its own result.
    fn write_together(&self, calls: Vec<Call>) -> Result<Vec<Result<Response>>> {
        Ok(calls.into_iter().map(|call| self.call(call)).collect())
    }

    /// The directory that relative locations start from.
    fn root(&self) -> &str;

    /// The full path or URL of a location as operations give it, or of a path inside one.
    fn resolve(&self, location: &str) -> String {
        crate::location::resolve(self.root(), location)
    }

    /// Hands over every record of one consistent state, in order and a page at a time.
    fn export(&self, _take: &mut dyn FnMut(Vec<Entry>) -> Result<()>) -> Result<()> {
        Err(Error::invalid("this store's records cannot be copied from here"))
    }

    /// Whether its calls may have fewer rights than the store's owner.
    fn is_limited(&self) -> bool {
        false
    }

    /// The sign of life that this process shows to others, if it has one.
    fn opener(&self) -> Result<Option<OpenerId>> {
        Ok(None)
    }

    /// Whether the process that showed this sign of life may still be running.
    fn is_alive(&self, _opener: OpenerId) -> bool {
        true
    }

    /// Lets go of the store. Later calls fail.
    fn close(&self) {}

    /// Whether it, or one that it goes through, has been closed.
    fn is_closed(&self) -> bool;
}

/// Every operation as a typed method.
#[derive(Clone)]
pub struct Ops {
    connection: Arc<dyn Connection>,
    request_id: Option<String>,
}

impl Ops {
    pub(crate) fn new(connection: Arc<dyn Connection>) -> Self {
        Self { connection, request_id: None }
    }

    /// The same operations, with an id that makes a write safe to send again: for an hour, a repeat gets the first answer.
    #[must_use]
    pub fn with_request_id(&self, request_id: impl Into<String>) -> Self {
        Self { request_id: Some(request_id.into()), ..self.clone() }
    }

    /// The connection that they are sent over.
    #[doc(hidden)]
    pub fn connection(&self) -> &dyn Connection {
        &*self.connection
    }

    #[doc(hidden)]
    pub fn shared_connection(&self) -> Arc<dyn Connection> {
        self.connection.clone()
    }

    /// An operation by name, with JSON for its arguments and result.
    pub fn call(&self, operation: &str, arguments: Json) -> Result<Json> {
        self.dispatch(Call::from_json(operation, arguments)?)?.to_json()
    }

    pub(super) fn send(&self, request: Request) -> Result<Response> {
        self.dispatch(Call { request_id: self.request_id.clone(), ..request.into() })
    }

    fn dispatch(&self, call: Call) -> Result<Response> {
        let _waiting = call.request.wait().map(|_| interrupt::Waiting::begin());
        self.connection.call(call)
    }
}
