//! Runs operations on a storage: reads at once, and writes in batches that share a commit.

mod batch;
mod group_commit;
mod read_only;
mod repeats;
mod room;
mod waiting;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use self::group_commit::Queue;
use self::read_only::Snapshots;
use self::waiting::Waiters;
use crate::db::{Db, identity, vacuum};
use crate::error::{Error, ErrorKind, Result, without_panic};
use crate::host::{Caller, Host};
use crate::ids::OpenerId;
use crate::operations::{Behalf, Call, Connection, Request, Response};
use crate::storage::{Entry, Place, Storage, catching_damage, for_each_page};
use crate::{allowance, upgrade};

/// A store's rules over one storage. It is itself a [`Connection`], for hosts that bring their
/// own storage and clock.
pub struct Engine {
    storage: Box<dyn Storage>,
    host: Arc<dyn Host>,
    caller: Arc<Caller>,
    place: Option<Arc<Place>>,
    queue: Queue,
    waiters: Waiters,
    /// Only if the storage cannot be written.
    snapshots: Option<Snapshots>,
    /// Needed before the store can be written, so it is remembered from the last batch.
    busy_timeout_ms: AtomicU64,
    is_closed: AtomicBool,
}

impl Engine {
    /// An engine whose calls are made by `caller`. It upgrades a store of an earlier format.
    pub fn new(storage: impl Storage + 'static, host: Arc<dyn Host>, caller: Caller) -> Result<Self> {
        catching_damage(|| {
            let mut is_due = false;
            storage.read(&mut |view| upgrade::is_due(view).map(|found| is_due = found))?;
            if is_due { upgrade::finish(&storage, &*host) } else { Ok(()) }
        })?;
        let engine = Self {
            place: storage.place()?.map(Arc::new),
            snapshots: storage.is_read_only().then(Snapshots::default),
            storage: Box::new(storage),
            host,
            caller: Arc::new(caller),
            queue: Queue::default(),
            waiters: Waiters::default(),
            busy_timeout_ms: AtomicU64::default(),
            is_closed: AtomicBool::default(),
        };
        let (busy_timeout_ms, lacks_identity) =
            engine.read(&Behalf::default(), |db| Ok((db.settings.busy_timeout_ms, identity::is_missing(db)?)))?;
        if let Some(place) = engine.place.as_ref().filter(|_| lacks_identity && engine.snapshots.is_none()) {
            catching_damage(|| identity::give(&*engine.storage, &*engine.host, place))?;
        }
        Ok(Self { busy_timeout_ms: busy_timeout_ms.into(), ..engine })
    }

    /// For a host whose calls are not all made for one caller.
    pub fn set_caller(&mut self, caller: Arc<Caller>) {
        self.caller = caller;
    }

    fn introduce(&self, db: &mut Db, behalf: &Behalf) {
        db.acting_as.clone_from(&behalf.acting_as);
        db.place.clone_from(&self.place);
        db.unrecorded = self.snapshots.as_ref().map(Snapshots::open);
        db.caller = match &behalf.client {
            Some(client) => Arc::new(Caller {
                user: client.user.clone(),
                host: client.host.clone(),
                pid: None,
                opener: Some(OpenerId::REMOTE),
            }),
            None => self.caller.clone(),
        };
        if let Some(user) = &behalf.acting_as {
            Arc::make_mut(&mut db.caller).user = Some(user.to_string());
        }
    }

    fn read<T>(&self, behalf: &Behalf, rule: impl FnOnce(&Db) -> Result<T>) -> Result<T> {
        let (mut rule, mut answer) = (Some(rule), None);
        catching_damage(|| {
            self.storage.read(&mut |view| {
                let mut db = Db::new(view, &*self.host, self.caller.clone())?;
                self.introduce(&mut db, behalf);
                behalf.require_token(&db)?;
                answer = rule.take().map(|rule| without_panic(ErrorKind::Internal, || rule(&db))).transpose()?;
                Ok(())
            })
        })?;
        answer.ok_or_else(|| Error::new(ErrorKind::Internal, "the storage skipped a read"))
    }

    /// The removals count as vacuumed only afterwards, so one that fails or dies is done again.
    fn vacuum(&self) -> Result<()> {
        let Some(removal) = self.read(&Behalf::default(), vacuum::last_removal)? else { return Ok(()) };
        allowance::end_before_writing()?;
        let patience = Duration::from_millis(self.busy_timeout_ms.load(Relaxed));
        catching_damage(|| {
            self.storage.vacuum(patience)?;
            self.storage.write(patience, &mut |view| {
                let mut db = Db::new(view, &*self.host, self.caller.clone())?;
                vacuum::note_vacuumed(&mut db, removal).map(|()| db.into_changes())
            })
        })
    }
}

impl Connection for Engine {
    fn call(&self, call: Call) -> Result<Response> {
        if let Some(snapshots) = &self.snapshots {
            call.request.require_read_only()?;
            if call.request.writes() {
                return self.write_in_memory(snapshots, call);
            }
        }
        let waits = call.request.wait().is_some();
        match call.request {
            Request::check_lock(args) if waits => self.wait_for_lock(args, &call.behalf),
            Request::wait_for_commit(_) => self.wait_for_commit(&call),
            Request::check_records() => {
                let problems = self.read(&call.behalf, |db| call.request.clone().answer(db))?;
                catching_damage(|| self.storage.verify()).map(|()| problems)
            }
            Request::vacuum_records() => {
                let is_due = self.read(&call.behalf, |db| call.request.clone().answer(db))?;
                self.vacuum().map(|()| is_due)
            }
            _ if call.request.writes() => self.write(call),
            request => self.read(&call.behalf, |db| request.answer(db)),
        }
    }

    fn write_together(&self, calls: Vec<Call>) -> Result<Vec<Result<Response>>> {
        self.write_all(calls)
    }

    fn export(&self, take: &mut dyn FnMut(Vec<Entry>) -> Result<()>) -> Result<()> {
        catching_damage(|| self.storage.read(&mut |view| for_each_page(view, take)))
    }

    fn root(&self) -> &str {
        ""
    }

    fn opener(&self) -> Result<Option<OpenerId>> {
        Ok(self.caller.opener)
    }

    fn is_alive(&self, opener: OpenerId) -> bool {
        self.host.is_alive(opener)
    }

    /// Ends the waits that would otherwise keep it open.
    fn close(&self) {
        self.is_closed.store(true, Relaxed);
        self.wake_all();
    }

    fn is_closed(&self) -> bool {
        self.is_closed.load(Relaxed)
    }
}
