//! A store's records: an engine on a file or in memory.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use txnstore_core::operations::{Call, Connection, Response};
use txnstore_core::storage::{Redb, Sharing, StoreFile};
use txnstore_core::{Caller, Engine, Error, ErrorKind, Host, OpenerId, Readable, Result};

use crate::directory::{self, Access, FILE_NAME};
use crate::file::{Backend, File};
use crate::heartbeats::Heartbeats;
use crate::host::Wasi;

/// The handles' connection. What they begin ends with this opening, even if the instance is killed.
pub struct Records {
    /// `None` once closed.
    open: Mutex<Option<Open>>,
    pub heartbeats: Heartbeats,
    host: Arc<Wasi>,
    /// Where the tables' relative locations start from.
    root: String,
    with_opener: Arc<Caller>,
    without_opener: Arc<Caller>,
}

struct Open {
    /// `None` in memory.
    file: Option<Arc<File>>,
    /// `None` after a file has failed, since redb must then be opened again.
    engine: Option<Engine>,
    access: Access,
}

impl Records {
    /// In the directory at `path`, or else in memory.
    pub fn open(path: Option<&str>, access: Access) -> Result<Self> {
        let host = Arc::new(Wasi::new(path));
        let file = path.map(|path| directory::open_file(path, access)).transpose()?;
        let mut open = Open { file, engine: None, access };
        open.engine(&host)?;
        let mut caller = Caller::default();
        caller.opener = Some(host.opener);
        Ok(Self {
            open: Mutex::new(Some(open)),
            root: format!("/{}", directory::parts(path.unwrap_or("memory")).join("/")),
            heartbeats: Heartbeats::default(),
            host,
            with_opener: Arc::new(caller),
            without_opener: Arc::default(),
        })
    }

    /// For the operations, whose transactions and locks outlast the opening.
    pub fn call_without_opener(&self, call: Call) -> Result<Response> {
        self.call_as(&self.without_opener, call)
    }

    fn call_as(&self, caller: &Arc<Caller>, call: Call) -> Result<Response> {
        self.heartbeats.send_if_due();
        let mut open = self.lock();
        let open = open.as_mut().ok_or_else(Error::closed)?;
        open.file.iter().for_each(|file| file.check_again());
        // A reader would otherwise go on answering from the pages that it has cached.
        if open.access == Access::Read && open.file.as_ref().is_some_and(|file| file.finds_other_writer()) {
            return Err(self.written_by_another());
        }
        let answer = open.engine(&self.host).and_then(|engine| {
            engine.set_caller(caller.clone());
            engine.call(call)
        });
        let has_failed = |error: &Error| matches!(error.kind(), ErrorKind::Io | ErrorKind::OutcomeUnknown);
        let Some(file) = open.file.as_ref().filter(|_| answer.as_ref().is_err_and(has_failed)) else { return answer };
        // A reader's snapshots are in its engine, and a new one would give their ids to others.
        if open.access == Access::Write {
            open.engine = None;
        }
        if file.has_other_writer() { Err(self.written_by_another()) } else { answer }
    }

    fn written_by_another(&self) -> Error {
        let message = "another process or instance has written the store; close it there, then close and open it here";
        Error::new(ErrorKind::Unavailable, message).with("path", &self.host.root)
    }

    fn lock(&self) -> MutexGuard<'_, Option<Open>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Connection for Records {
    fn call(&self, call: Call) -> Result<Response> {
        self.call_as(&self.with_opener, call)
    }

    fn root(&self) -> &str {
        &self.root
    }

    fn opener(&self) -> Result<Option<OpenerId>> {
        Ok(Some(self.host.opener))
    }

    fn is_alive(&self, opener: OpenerId) -> bool {
        self.host.is_alive(opener)
    }

    fn close(&self) {
        self.lock().take();
    }

    fn is_closed(&self) -> bool {
        self.lock().is_none()
    }
}

impl Open {
    fn engine(&mut self, host: &Arc<Wasi>) -> Result<&mut Engine> {
        let start = || {
            let (Some(file), Some(root)) = (&self.file, &host.root) else {
                return Engine::new(Redb::in_memory()?, host.clone(), Caller::default());
            };
            let backend = || Backend(file.clone());
            let engine = match self.access {
                Access::Read => Readable::open(|| Ok(backend()), Sharing::Exclusive, false, &**host)
                    .and_then(|storage| Engine::new(storage, host.clone(), Caller::default())),
                Access::Write => StoreFile::verified(backend)
                    .and_then(|storage| Engine::new(storage, host.clone(), Caller::default())),
            };
            engine.map_err(|error| {
                let path = format!("{}/{FILE_NAME}", root.trim_end_matches('/'));
                error.about(format!("cannot open {path}")).with("path", path)
            })
        };
        let engine = self.engine.take().map_or_else(start, Ok)?;
        Ok(self.engine.insert(engine))
    }
}

impl Drop for Open {
    /// redb writes as it closes.
    fn drop(&mut self) {
        self.file.iter().for_each(|file| file.check_again());
    }
}
