//! The bytes of a file or a pipe, which can be read more than once.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use txnstore::{Error, ErrorKind, Result, interrupt};

pub type Bytes = Box<dyn Read + Send>;

pub struct Source {
    /// For messages.
    pub name: String,
    path: PathBuf,
    pipe: Option<Pipe>,
}

struct Pipe {
    /// What has been read from it so far.
    copy: NamedTempFile,
    rest: File,
    /// Whether its last reading, which is not copied, has begun.
    is_spent: Cell<bool>,
}

/// Whether a source will be read again.
#[derive(Clone, Copy, PartialEq)]
pub enum Pass {
    Early,
    Last,
}

impl Source {
    /// `-` is standard input.
    pub fn open(path: PathBuf) -> Result<Self> {
        let is_stdin = path.as_os_str() == "-";
        let name = if is_stdin { "standard input".to_owned() } else { path.display().to_string() };
        if is_stdin && io::stdin().is_terminal() {
            return Err(Error::invalid("standard input is a terminal; pipe the rows in, or name a file"));
        }
        let file = if is_stdin { io::stdin().as_fd().try_clone_to_owned().map(File::from) } else { File::open(&path) };
        let (kind, rest) = match file.and_then(|file| Ok((file.metadata()?.file_type(), file))) {
            Ok((kind, _)) if kind.is_dir() => return Err(unreadable(&name, "it is a directory; name the files in it")),
            opened => opened.map_err(|cause| unreadable(&name, cause))?,
        };
        if kind.is_file() && !is_stdin {
            return Ok(Self { name, path, pipe: None });
        }
        let copy =
            NamedTempFile::with_prefix("txnstore-").map_err(|cause| Error::io("make a temporary file", &cause))?;
        Ok(Self { name, path, pipe: Some(Pipe { copy, rest, is_spent: Cell::new(false) }) })
    }

    pub fn given_path(&self) -> &Path {
        &self.path
    }

    pub fn is_pipe(&self) -> bool {
        self.pipe.is_some()
    }

    /// Its bytes from the start.
    pub fn read(&self, pass: Pass) -> Result<Bytes> {
        let Some(Pipe { copy, rest, is_spent }) = &self.pipe else {
            return Ok(Box::new(File::open(&self.path).map_err(|cause| unreadable(&self.name, cause))?));
        };
        let was_spent = is_spent.replace(pass == Pass::Last);
        assert!(!was_spent, "a pipe is read after its last pass");
        let resume = || {
            let appended = (pass == Pass::Early).then(|| copy.as_file().try_clone()).transpose()?;
            let copied = copy.reopen()?.take(copy.as_file().metadata()?.len());
            Ok(copied.chain(Tap { pipe: rest.try_clone()?, copy: appended }))
        };
        Ok(Box::new(resume().map_err(failed)?))
    }

    pub fn first_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read(Pass::Early)?.take(64).read_to_end(&mut bytes).map_err(failed)?;
        Ok(bytes)
    }

    /// A file with all its bytes, since Parquet is read from its end.
    pub fn whole(&self) -> Result<&Path> {
        let Some(pipe) = &self.pipe else { return Ok(&self.path) };
        io::copy(&mut self.read(Pass::Early)?, &mut io::sink()).map_err(failed)?;
        Ok(pipe.copy.path())
    }

    /// Names it in an error about its contents.
    pub fn blame(&self, error: Error) -> Error {
        match error.kind() {
            _ if interrupt::is_interruption(&error) || error.context().contains_key("file") => error,
            ErrorKind::Internal => error,
            _ => error.about(&self.name).with("file", &self.name),
        }
    }
}

/// Reads a pipe, and copies what passes.
struct Tap {
    pipe: File,
    copy: Option<File>,
}

impl Read for Tap {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // A plain read would not notice Ctrl-C while the pipe is silent.
        let mut wanted = libc::pollfd { fd: self.pipe.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: it is given one valid entry.
        while unsafe { libc::poll(&mut wanted, 1, 100) } <= 0 {
            interrupt::check().map_err(io::Error::other)?;
        }
        let length = self.pipe.read(buffer)?;
        if let Some(copy) = &mut self.copy {
            let not_kept = |cause| io::Error::other(Error::io("keep a copy in the temporary directory", &cause));
            copy.write_all(&buffer[..length]).map_err(not_kept)?;
        }
        Ok(length)
    }
}

/// The error of a read from [`Bytes`].
pub fn failed(cause: io::Error) -> Error {
    cause.downcast().unwrap_or_else(|cause| Error::io("read the input", &cause))
}

fn unreadable(name: &str, cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("cannot read {name}: {cause}")).with("file", name)
}
