//! Stores whose calls are made for someone else: a user with fewer rights, a server's client, or a mere reader.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::Store;
use super::read_only::ReadOnly;
use crate::access::tokens;
use crate::error::{Error, Result};
use crate::ids::OpenerId;
use crate::operations::{Authorize, Behalf, Call, Client, Connection, Privilege, Request, Response};
use crate::rights::check_user;
use crate::storage::Entry;

struct OnBehalf {
    inner: Arc<dyn Connection>,
    behalf: Behalf,
    /// Whether closing it closes `inner` too.
    owns_inner: bool,
    read_only: Option<ReadOnly>,
    is_closed: AtomicBool,
}

impl Store {
    /// The same store, with only this user's rights. A store that is itself limited needs `admin` for it.
    pub fn acting_as(&self, user: &str) -> Result<Self> {
        self.limited_to(user, false)
    }

    /// The same store, for a server's client: what it opens carries its labels, and does not end
    /// with this process. It has this store's rights.
    #[doc(hidden)]
    pub fn for_client(&self, client: Client) -> Self {
        self.on_behalf(Behalf { client: Some(Arc::new(client)), ..Behalf::default() }, false)
    }

    /// The same store, whose calls fail once this token is revoked. A request can take long to arrive, or to run.
    #[doc(hidden)]
    pub fn while_valid(&self, token: &str) -> Self {
        self.on_behalf(Behalf { token: Some(tokens::hash(token).into()), ..Behalf::default() }, false)
    }

    /// The same store, which refuses every write. Closing it closes this one.
    #[doc(hidden)]
    #[must_use]
    pub fn read_only(&self) -> Self {
        Self::over(Arc::new(OnBehalf {
            read_only: Some(ReadOnly::default()),
            ..OnBehalf::of(self, Behalf::default(), true)
        }))
    }

    pub(crate) fn limited_to(&self, user: &str, owns_inner: bool) -> Result<Self> {
        check_user(user)?;
        if self.ops().connection().is_limited() {
            self.ops().authorize(Authorize { privilege: Privilege::Admin, ..Authorize::default() })?;
        }
        Ok(self.on_behalf(Behalf { acting_as: Some(user.into()), ..Behalf::default() }, owns_inner))
    }

    fn on_behalf(&self, behalf: Behalf, owns_inner: bool) -> Self {
        Self::over(Arc::new(OnBehalf::of(self, behalf, owns_inner)))
    }
}

impl OnBehalf {
    fn of(store: &Store, behalf: Behalf, owns_inner: bool) -> Self {
        let inner = store.ops().shared_connection();
        Self { inner, behalf, owns_inner, read_only: None, is_closed: AtomicBool::default() }
    }
}

impl Connection for OnBehalf {
    fn call(&self, call: Call) -> Result<Response> {
        let call = self.stamp(call)?;
        match &self.read_only {
            Some(read_only) => read_only.call(&*self.inner, call),
            None => self.inner.call(call),
        }
    }

    fn stamp(&self, mut call: Call) -> Result<Call> {
        if self.is_closed.load(Relaxed) {
            return Err(Error::closed());
        }
        let Behalf { acting_as, client, token } = call.behalf;
        call.behalf.acting_as = acting_as.or_else(|| self.behalf.acting_as.clone());
        call.behalf.client = client.or_else(|| self.behalf.client.clone());
        call.behalf.token = token.or_else(|| self.behalf.token.clone());
        self.inner.stamp(call)
    }

    fn root(&self) -> &str {
        self.inner.root()
    }

    fn resolve(&self, location: &str) -> String {
        self.inner.resolve(location)
    }

    fn export(&self, take: &mut dyn FnMut(Vec<Entry>) -> Result<()>) -> Result<()> {
        self.call(Request::authorize(Authorize { privilege: Privilege::Admin, ..Authorize::default() }).into())?;
        self.inner.export(take)
    }

    fn is_limited(&self) -> bool {
        self.behalf.acting_as.is_some() || self.inner.is_limited()
    }

    fn opener(&self) -> Result<Option<OpenerId>> {
        self.inner.opener()
    }

    fn is_alive(&self, opener: OpenerId) -> bool {
        self.inner.is_alive(opener)
    }

    fn close(&self) {
        self.is_closed.store(true, Relaxed);
        if self.owns_inner {
            self.inner.close();
        }
    }

    fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed) || self.inner.is_closed()
    }
}
