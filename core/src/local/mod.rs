//! A store on this machine: a directory, or memory.

pub(crate) mod copy;
#[cfg(target_os = "linux")]
mod doorbell;
mod file;
mod file_locks;
mod host;
mod read_only;
mod records_file;
pub(crate) mod reserve;
mod storage;
pub(crate) mod temporary;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use self::host::Machine;
use self::read_only::ReadOnlyStorage;
use self::storage::FileStorage;
use self::temporary::TemporaryDirectory;
use crate::engine::Engine;
use crate::error::{Error, ErrorKind, Reason, Result, quoted};
use crate::extensible::Extensible;
use crate::handles::Store;
use crate::host::ManualClock;
use crate::ids::OpenerId;
use crate::location::Location;
use crate::operations::{Authenticate, Call, Connection, Response};
use crate::storage::{Entry, Redb, Storage};
use crate::sync::lock;
use crate::{fork, limits};

/// The target of a store that keeps nothing.
pub const MEMORY: &str = ":memory:";

/// The file that makes a directory a store.
pub const RECORDS_FILE: &str = "txnstore.redb";

/// How to open a store.
#[derive(Clone)]
pub struct OpenOptions {
    /// Keeps every other opener out, which makes commits a little faster.
    pub exclusive: bool,
    /// Makes the store if it is missing. The default.
    pub create: bool,
    /// Needs no right to write, and writes nothing. Its snapshots then hold no cleaner back.
    pub read_only: bool,
    /// Keeps the store compacted and cleaned in the background. Of many such openers, one at a time works.
    pub maintain: bool,
    /// The label on this opener's transactions, locks and commits. By default, the login name.
    pub user: Option<String>,
    /// Limits the store to the rights of this token's user.
    pub token: Option<String>,
    /// How to reach S3, such as `endpoint` or `access_key_id`, in place of the `AWS_` variables. They are never stored.
    pub storage_options: BTreeMap<String, String>,
    /// For tests: takes the place of the wall clock.
    pub clock: Option<Arc<ManualClock>>,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

impl Default for OpenOptions {
    fn default() -> Self {
        Self {
            exclusive: false,
            create: true,
            read_only: false,
            maintain: false,
            user: None,
            token: None,
            storage_options: BTreeMap::new(),
            clock: None,
            _extensible: Extensible::default(),
        }
    }
}

impl Store {
    /// Opens the store in a directory, or with `":memory:"` one that keeps nothing.
    pub fn open(target: impl AsRef<Path>, options: OpenOptions) -> Result<Self> {
        if options.maintain {
            return Err(Error::invalid("maintain needs a host that reads Parquet; use the txnstore crate"));
        }
        let token = options.token.clone();
        let store = Self::over(Arc::new(Local::open(target.as_ref(), options)?));
        let Some(token) = token else { return Ok(store) };
        store.limited_to(&store.ops().authenticate(Authenticate { token, ..Default::default() })?, true)
    }
}

struct Local {
    root: String,
    options: OpenOptions,
    in_memory: bool,
    /// `None` once closed. Locked only between forks.
    process: Mutex<Option<Arc<Process>>>,
}

/// What one process has open. A child leaks its parent's, and opens its own.
struct Process {
    generation: u64,
    engine: Engine,
    _data_files: Option<TemporaryDirectory>,
    /// Dropped last, which tells whoever is closing the store that the file is free.
    closer: Mutex<Option<mpsc::Sender<()>>>,
}

impl Local {
    fn open(target: &Path, options: OpenOptions) -> Result<Self> {
        limits::check_optional_text("user", options.user.as_deref())?;
        if options.read_only && (options.exclusive || target == Path::new(MEMORY)) {
            return Err(Error::invalid("a store that is exclusive or in memory cannot be read_only"));
        }
        let scratch = (target == Path::new(MEMORY)).then(TemporaryDirectory::create).transpose()?;
        let root = match &scratch {
            Some(scratch) => find_root(scratch.path(), true)?,
            None => find_root(target, options.create && !options.read_only)?,
        };
        let in_memory = scratch.is_some();
        let process = Process::open(Path::new(&root), &options, scratch)?;
        Ok(Self { root, options, in_memory, process: Mutex::new(Some(Arc::new(process))) })
    }

    fn naming_the_file(&self, error: Error) -> Error {
        if error.kind() != ErrorKind::Corrupted || error.is(Reason::NamesFile) {
            return error;
        }
        let path = format!("{}/{RECORDS_FILE}", self.root);
        error.about(format!("restore {path} from a backup")).with("path", path)
    }

    fn process(&self) -> Result<Arc<Process>> {
        let current = fork::between_forks(|| lock(&self.process).clone()).ok_or_else(Error::closed)?;
        if current.generation == fork::generation() {
            return Ok(current);
        }
        std::mem::forget(current);
        if self.in_memory {
            return Err(Error::invalid("a store in memory belongs to the process that opened it; use a directory"));
        }
        let own = Arc::new(Process::open(
            Path::new(&self.root),
            &OpenOptions { create: false, ..self.options.clone() },
            None,
        )?);
        fork::between_forks(|| {
            let mut process = lock(&self.process);
            let process = process.as_mut().ok_or_else(Error::closed)?;
            if process.generation != own.generation {
                std::mem::forget(std::mem::replace(process, own.clone()));
            }
            Ok(process.clone())
        })
    }
}

impl Process {
    /// The file is closed by its last user, who may be another thread in the middle of a call.
    fn close(self: Arc<Self>) {
        self.engine.close();
        let (closer, is_free) = mpsc::channel();
        *lock(&self.closer) = Some(closer);
        drop(self);
        // Bounded, since a signal handler may close the store from within a call.
        let _ = is_free.recv_timeout(Duration::from_secs(2));
    }

    fn open(root: &Path, options: &OpenOptions, scratch: Option<TemporaryDirectory>) -> Result<Self> {
        let machine = |records: Option<&_>| {
            let machine = Arc::new(Machine::new(root, records, options.clock.clone())?);
            Ok::<_, Error>((machine.caller(options.user.clone()), machine))
        };
        let engine = if scratch.is_some() {
            let (caller, machine) = machine(None)?;
            Engine::new(Redb::in_memory()?, machine, caller)?
        } else if options.read_only {
            let storage = ReadOnlyStorage::open(root)?;
            let (caller, machine) = machine(Some(storage.records()))?;
            Engine::new(storage, machine, caller)?
        } else {
            let storage = FileStorage::open(root, options.exclusive, options.create)?;
            let (caller, machine) = machine(Some(storage.records()))?;
            Engine::new(storage, machine, caller)?
        };
        Ok(Self { generation: fork::generation(), engine, _data_files: scratch, closer: Mutex::default() })
    }
}

/// The records of a store that is a directory, and that directory's full path.
pub fn open_records(target: &Path, create: bool) -> Result<(Box<dyn Storage>, String)> {
    let root = find_root(target, create)?;
    Ok((Box::new(FileStorage::open(Path::new(&root), false, create)?), root))
}

/// The store's directory as an absolute path, so that a later change of directory does no harm.
fn find_root(target: &Path, create: bool) -> Result<String> {
    let text = target.to_string_lossy();
    // Only the scheme is shown, since the rest may hold a password.
    if let Location::Url { scheme, .. } = Location::of(&text) {
        let advice = match scheme {
            "postgres" | "postgresql" => "run `txnstore serve` on it, and open that server's URL",
            "s3" => "open a directory or a server, and make the bucket its `warehouse` setting",
            _ => "open a directory, or a server's URL",
        };
        return Err(Error::invalid(format!("a {} URL is not the path of a directory; {advice}", quoted(scheme))));
    }
    if text.is_empty() || text.contains('\0') {
        return Err(Error::invalid(format!("{} is not the path of a directory, or {MEMORY}", quoted(&text))));
    }
    if target.is_file() {
        let message = format!("{text} is a file, not a store; a store is a directory that holds {RECORDS_FILE}");
        return Err(Error::invalid(message).with("path", &text));
    }
    if create {
        fs::create_dir_all(target).map_err(|cause| Error::io(format!("create {text}"), &cause))?;
    } else if !target.join(RECORDS_FILE).try_exists().map_err(|cause| Error::io(format!("open {text}"), &cause))? {
        let missing = Error::new(ErrorKind::NotFound, format!("there is no store at {text}"));
        return Err(missing.with("path", &text).because(Reason::NoStore));
    }
    let root = target.canonicalize().map_err(|cause| Error::io(format!("find {text}"), &cause))?;
    root.into_os_string().into_string().map_err(|_| Error::invalid(format!("the path of {text} is not UTF-8")))
}

impl Connection for Local {
    fn call(&self, call: Call) -> Result<Response> {
        self.process()?.engine.call(call).map_err(|error| self.naming_the_file(error))
    }

    fn write_together(&self, calls: Vec<Call>) -> Result<Vec<Result<Response>>> {
        let results = self.process()?.engine.write_together(calls).map_err(|error| self.naming_the_file(error))?;
        Ok(results.into_iter().map(|result| result.map_err(|error| self.naming_the_file(error))).collect())
    }

    fn export(&self, take: &mut dyn FnMut(Vec<Entry>) -> Result<()>) -> Result<()> {
        self.process()?.engine.export(take)
    }

    fn root(&self) -> &str {
        &self.root
    }

    fn opener(&self) -> Result<Option<OpenerId>> {
        self.process()?.engine.opener()
    }

    fn is_alive(&self, opener: OpenerId) -> bool {
        self.process().map_or(true, |process| process.engine.is_alive(opener))
    }

    fn close(&self) {
        match fork::between_forks(|| lock(&self.process).take()) {
            Some(inherited) if inherited.generation != fork::generation() => std::mem::forget(inherited),
            own => own.into_iter().for_each(Process::close),
        }
    }

    fn is_closed(&self) -> bool {
        fork::between_forks(|| lock(&self.process).is_none())
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        self.close();
    }
}
