//! This machine's file systems.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::files::{Disk, Entry, EntryKind, Part, Source, failed};

pub struct RealDisk;

fn kind_of(metadata: fs::Metadata) -> EntryKind {
    match metadata.file_type() {
        kind if kind.is_file() => EntryKind::File(metadata.len()),
        kind if kind.is_dir() => EntryKind::Directory,
        _ => EntryKind::Other,
    }
}

impl Disk for RealDisk {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        fs::create_dir(path)
    }

    fn create_file(&self, path: &Path) -> io::Result<Box<dyn Write + Send>> {
        Ok(Box::new(File::create_new(path)?))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Source>> {
        let file = File::open(path)?;
        Ok(Box::new(OpenFile { size: file.metadata()?.len(), file, path: path.to_owned() }))
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        fs::symlink_metadata(path).map(kind_of)
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(directory)? {
            let entry = entry?;
            match entry.metadata() {
                // It was deleted meanwhile.
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
                metadata => entries.push(Entry { name: entry.file_name(), kind: kind_of(metadata?) }),
            }
        }
        Ok(entries)
    }

    fn names(&self, directory: &Path) -> io::Result<Vec<OsString>> {
        fs::read_dir(directory)?.map(|entry| Ok(entry?.file_name())).collect()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn hard_link(&self, from: &Path, to: &Path) -> io::Result<()> {
        fs::hard_link(from, to)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        fs::remove_file(path)
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        fs::remove_dir(path)
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        File::open(path)?.sync_all()
    }
}

struct OpenFile {
    file: File,
    size: u64,
    path: PathBuf,
}

impl Source for OpenFile {
    fn read(&self, part: Part) -> txnstore_core::Result<(u64, Bytes)> {
        let range = part.within(self.size);
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.file.read_exact_at(&mut bytes, range.start).map_err(failed("read", &self.path))?;
        Ok((self.size, bytes.into()))
    }
}
