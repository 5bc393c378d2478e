//! A process's way to the file system.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use txnstore::files::{Disk, Entry, EntryKind, Part, Source};

use super::file_system::Inode;
use super::process::Step;
use super::{FileSystem, Process, lock};
use crate::plan::Fault;

impl Process {
    fn on_files<T>(
        &self,
        call: &str,
        path: &Path,
        work: impl FnOnce(&mut FileSystem) -> io::Result<T>,
    ) -> io::Result<T> {
        let takes_space = ["create_dir", "create_file", "write", "hard_link"].contains(&call);
        let outcome = match self.step(Step::Plain).map_err(|_| io::Error::other("the process is dead"))? {
            Some(Fault::IoError) => Err(io::Error::other("the disk failed")),
            _ if takes_space && self.machine.is_disk_full() => Err(io::ErrorKind::StorageFull.into()),
            _ => work(&mut lock(&self.machine.files)),
        };
        // A draft's number counts those of every run in this program.
        let names = path.iter().skip(1).map(|name| name.to_string_lossy());
        let names: Vec<_> =
            names.map(|name| if name.starts_with(".staging-") { "draft".into() } else { name }).collect();
        self.trace(format_args!("  {call} {} -> {:?}", names.join("/"), outcome.as_ref().map(drop)));
        outcome
    }
}

impl Disk for Process {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.on_files("create_dir", path, |files| files.create_dir(path))
    }

    fn create_file(&self, path: &Path) -> io::Result<Box<dyn Write + Send>> {
        let inode = self.on_files("create_file", path, |files| files.create_file(path))?;
        Ok(Box::new(NewFile { process: self.this.upgrade().expect("it is in use"), inode, path: path.into() }))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Source>> {
        Ok(Box::new(OpenFile(self.on_files("open", path, |files| files.read(path))?.into())))
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        self.on_files("kind", path, |files| files.kind(path))
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        self.on_files("list", directory, |files| files.list(directory))
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.on_files("rename", to, |files| files.rename(from, to))
    }

    fn hard_link(&self, from: &Path, to: &Path) -> io::Result<()> {
        let has_links = self.machine.plan.has_links;
        self.on_files("hard_link", to, |files| {
            if has_links { files.hard_link(from, to) } else { Err(io::ErrorKind::Unsupported.into()) }
        })
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.on_files("remove_file", path, |files| files.remove(path))?;
        self.machine.judge(lock(&self.machine.model).file_deleted(path));
        Ok(())
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        self.on_files("remove_dir", path, |files| files.remove(path))
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        self.on_files("sync", path, |files| files.sync(path))
    }

    fn is_concurrent(&self) -> bool {
        false
    }
}

struct NewFile {
    process: Arc<Process>,
    inode: Inode,
    path: Box<Path>,
}

impl Write for NewFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.process.on_files("write", &self.path, |files| {
            files.append(self.inode, bytes);
            Ok(bytes.len())
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct OpenFile(Bytes);

impl Source for OpenFile {
    fn read(&self, part: Part) -> txnstore::Result<(u64, Bytes)> {
        let range = part.within(self.0.len() as u64);
        Ok((self.0.len() as u64, self.0.slice(range.start as usize..range.end as usize)))
    }
}
