//! A store whose records are in PostgreSQL, which any number of servers share.

mod address;
mod certificates;
mod connecting;
mod doorbell;
mod folding;
mod link;
mod records;
mod replica;
mod revocations;
#[cfg(test)]
mod scenarios;
mod stalls;
mod tls;
mod trust;
mod upgrading;
mod verifier;
mod working;

use std::path::Path;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use txnstore::files::RealDisk;
use txnstore::operations::{Call, Connection, Response};
use txnstore::storage::Entry;
use txnstore::{Caller, Doorbell, Engine, Error, ErrorKind, Host, ManualClock, OpenerId, Result, Store, quoted};

pub use self::address::{Address, is_url};
use self::doorbell::Notifier;
use self::link::{LONG_PATIENCE, Link, PATIENCE};
pub use self::records::Records;
use self::records::lock;

const FOLLOW_EVERY: Duration = Duration::from_secs(1);

/// Just after a restart of the database, no server has had time to show its sign of life again.
const IS_ALIVE: &str = "
    select now() < pg_postmaster_start_time() + interval '30 seconds' or exists (
        select from pg_locks where locktype = 'advisory' and objsubid = 1 and (classid::bigint << 32 | objid::bigint) = $1
    )";

const CLAIM_MAINTENANCE: &str = "
    update txnstore_state set maintained_at = now()
    where maintained_at not between now() - $1 * interval '1 second' and now() + interval '1 minute'";

/// How to open it.
#[derive(Default)]
pub struct Opening<'a> {
    pub create: bool,
    /// Becomes the store's directory, for tables that name no other place.
    pub directory: Option<&'a Path>,
    /// For tests: takes the place of the database's clock.
    pub clock: Option<Arc<ManualClock>>,
}

pub struct Database {
    engine: Engine,
    records: Records,
    /// For what may wait on another server, and so must not hold up the readers' connection.
    chores: Mutex<Link>,
    /// Empty if it has no directory.
    root: String,
}

impl Database {
    pub fn open(url: &str, opening: Opening<'_>) -> Result<Arc<Self>> {
        let address = Arc::new(Address::parse(url)?);
        let records = Records::open(&address, opening.create)?;
        let root = records.directory(opening.directory.map(full_path).transpose()?.as_deref())?.unwrap_or_default();
        // 52 bits suit every host's numbers.
        let opener = OpenerId((random()? >> 12) + 1);
        let notifier = Notifier::start(address.clone(), opener)?;
        let host = Cluster { records: records.clone(), notifier, root: root.clone(), clock: opening.clock };
        let engine = Engine::new(records.clone(), Arc::new(host), Caller::of_this_process(None, opener))?;
        let database = Arc::new(Self { engine, records, chores: Link::new(&address)?.into(), root });
        let watched = Arc::downgrade(&database);
        let follower = std::thread::Builder::new().name("follow".into()).spawn(move || follow(&watched));
        follower.map(|_| database).map_err(|cause| Error::io("start a thread", &cause))
    }

    pub fn store(self: &Arc<Self>) -> Store {
        Store::on_disk(txnstore_core::Store::over(self.clone()), Arc::new(RealDisk))
    }

    /// Whether this server is the one to run the round of maintenance that is due this often.
    pub fn claim_maintenance(&self, every: Duration) -> Result<bool> {
        lock(&self.chores).run_again_if_stale(PATIENCE, async |session| {
            Ok(session.client.execute(CLAIM_MAINTENANCE, &[&every.as_secs_f64()]).await? > 0)
        })
    }
}

fn full_path(directory: &Path) -> Result<String> {
    let found = directory.canonicalize().map_err(|cause| Error::io(format!("find {}", directory.display()), &cause))?;
    let path = found.to_str().filter(|_| found.is_dir()).map(str::to_owned);
    path.ok_or_else(|| Error::invalid(format!("{} is not a directory with a path in UTF-8", found.display())))
}

/// So that an idle server does not fall behind, and the log stays short.
fn follow(database: &Weak<Database>) {
    let mut was_reachable = true;
    loop {
        std::thread::sleep(FOLLOW_EVERY);
        let Some(database) = database.upgrade() else { return };
        let fold = |()| lock(&database.chores).run_again_if_stale(LONG_PATIENCE, folding::fold);
        let outcome = database.records.catch_up().and_then(fold);
        match (&outcome, was_reachable) {
            (Err(error), true) => tracing::warn!("{error}"),
            (Ok(()), false) => tracing::info!("the database answers again"),
            _ => {}
        }
        was_reachable = outcome.is_ok();
    }
}

pub fn random() -> Result<u64> {
    let mut bytes = [0; 8];
    fill_random(&mut bytes).map(|()| u64::from_le_bytes(bytes))
}

fn fill_random(bytes: &mut [u8]) -> Result<()> {
    let random = txnstore_client::cryptography().secure_random;
    random.fill(bytes).map_err(|_| Error::new(ErrorKind::Io, "cannot get randomness"))
}

/// The database and its servers, as the rules are told of them.
struct Cluster {
    records: Records,
    notifier: Notifier,
    root: String,
    clock: Option<Arc<ManualClock>>,
}

impl Host for Cluster {
    fn now_ms(&self) -> u64 {
        self.clock.as_ref().map_or_else(|| self.records.now_us() / 1000, |clock| clock.now_ms())
    }

    fn is_alive(&self, OpenerId(id): OpenerId) -> bool {
        self.records
            .ask(async |session| Ok(session.client.query_one(IS_ALIVE, &[&(id as i64)]).await?.get(0)))
            .unwrap_or(true)
    }

    fn stored_location(&self, location: &str) -> Result<String> {
        if Path::new(&self.root).starts_with(location) {
            return Err(Error::invalid(format!("the location {} holds the store itself", quoted(location))));
        }
        Ok(Path::new(location).strip_prefix(&self.root).ok().and_then(Path::to_str).unwrap_or(location).to_owned())
    }

    fn fill_random(&self, bytes: &mut [u8]) -> Result<()> {
        fill_random(bytes)
    }

    fn doorbell(&self) -> Option<&dyn Doorbell> {
        Some(&self.notifier)
    }
}

impl Connection for Database {
    fn call(&self, call: Call) -> Result<Response> {
        self.engine.call(call)
    }

    fn write_together(&self, calls: Vec<Call>) -> Result<Vec<Result<Response>>> {
        self.engine.write_together(calls)
    }

    fn root(&self) -> &str {
        &self.root
    }

    fn export(&self, take: &mut dyn FnMut(Vec<Entry>) -> Result<()>) -> Result<()> {
        self.engine.export(take)
    }

    fn opener(&self) -> Result<Option<OpenerId>> {
        self.engine.opener()
    }

    fn is_alive(&self, opener: OpenerId) -> bool {
        self.engine.is_alive(opener)
    }

    fn close(&self) {
        self.engine.close();
    }

    fn is_closed(&self) -> bool {
        self.engine.is_closed()
    }
}
