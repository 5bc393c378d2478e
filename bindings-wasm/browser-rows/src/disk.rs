//! OPFS, or the memory of a store that keeps nothing, as a disk. `js/rows/files.ts` has the calls.

use std::io::{self, ErrorKind::*, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use txnstore::files::{Disk, Entry, EntryKind, Part, Source};
use txnstore::{Error, Reason, Result};

use crate::host::{Reply, ask, ask_with, misfit};

pub struct Files;

/// A failed call has the name of its cause in its context.
fn io_error(error: Error) -> io::Error {
    let kind = match error.context().get("cause").and_then(Json::as_str) {
        Some("missing") => NotFound,
        Some("taken") => AlreadyExists,
        Some("notEmpty") => DirectoryNotEmpty,
        Some("wrongKind") => NotADirectory,
        Some("full") => StorageFull,
        _ => Other,
    };
    io::Error::new(kind, error.message())
}

fn call<T: DeserializeOwned>(name: &str, paths: &[&Path]) -> io::Result<T> {
    ask(name, json!(paths)).and_then(Reply::parsed).map_err(io_error)
}

/// A directory has no size.
fn kind_of(size: Option<u64>) -> EntryKind {
    size.map_or(EntryKind::Directory, EntryKind::File)
}

impl Disk for Files {
    /// Chromium keeps what a stream has written in such a file, until the stream is closed.
    fn is_unfinished(&self, name: &str) -> bool {
        name.ends_with(".crswap")
    }

    fn create_dir(&self, path: &Path) -> io::Result<()> {
        call("createDirectory", &[path])
    }

    fn create_file(&self, path: &Path) -> io::Result<Box<dyn Write + Send>> {
        Ok(Box::new(Open(call("createFile", &[path])?)))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Source>> {
        Ok(match call("open", &[path])? {
            Some((number, size)) => Box::new(Readable { file: Open(number), size, path: path.to_owned() }),
            None => Box::new(CallersOwn(path.to_owned())),
        })
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        call("sizeOf", &[path]).map(kind_of)
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let entries: Vec<(String, Option<u64>)> = call("list", &[directory])?;
        Ok(entries.into_iter().map(|(name, size)| Entry { name: name.into(), kind: kind_of(size) }).collect())
    }

    /// Chromium cannot move a directory, so this is not atomic. That does no harm to a draft, which is
    /// all that is moved here: its new place counts only once it is committed.
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.create_dir(to)?;
        call::<()>("moveFiles", &[from, to])?;
        self.remove_dir(from)
    }

    fn hard_link(&self, from: &Path, to: &Path) -> io::Result<()> {
        call("link", &[from, to])
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        call("remove", &[path])
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        call("remove", &[path])
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        call("flush", &[path])
    }

    fn shows_marks(&self) -> bool {
        false
    }
}

/// A file by the number that JavaScript gave it.
struct Open(u32);

impl Write for Open {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        ask_with("write", &json!([self.0]), bytes).map(|_| bytes.len()).map_err(io_error)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        // Each write has told of its own failure.
        let _ = ask("close", json!([self.0]));
    }
}

struct Readable {
    file: Open,
    size: u64,
    path: PathBuf,
}

impl Source for Readable {
    fn read(&self, part: Part) -> Result<(u64, Bytes)> {
        let range = part.within(self.size);
        let failed = |error| Error::io(format!("read {}", self.path.display()), &io_error(error)).of_file(&self.path);
        match ask("read", json!([self.file.0, range.start, range.end])).map_err(failed)? {
            Reply::Bytes(bytes) => Ok((self.size, bytes.into())),
            Reply::Text(_) => Err(misfit("text where bytes were due")),
        }
    }
}

/// A file that was recorded in a store in memory, and that the store did not write.
struct CallersOwn(PathBuf);

impl Source for CallersOwn {
    fn read(&self, _: Part) -> Result<(u64, Bytes)> {
        let message = format!("{} is the caller's own file, which a store in memory cannot read", self.0.display());
        Err(Error::invalid(message).of_file(&self.0).because(Reason::OutOfReach))
    }
}
