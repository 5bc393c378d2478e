//! The directories that the host has preopened, as one file system.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use txnstore::files::{Disk, Entry, EntryKind, Part, Source};
use txnstore_core::Error;
use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, ErrorCode, OpenFlags, PathFlags,
};

use crate::directory::parts;
use crate::file::{io_error, read_exactly, write_all};

/// Each with its name.
pub struct Preopened(Vec<(Descriptor, String)>);

impl Preopened {
    pub fn new() -> Self {
        Self(preopens::get_directories())
    }

    pub fn names(&self) -> Vec<&str> {
        self.0.iter().map(|(_, name)| name.as_str()).collect()
    }

    /// The deepest one that holds `path`, and the names that lead from it.
    pub fn holding<'p>(&self, path: &'p str) -> Option<(&Descriptor, Vec<&'p str>)> {
        let wanted = parts(path);
        let holding = self.0.iter().filter_map(|(directory, name)| {
            let name = parts(name);
            wanted.starts_with(&name).then(|| (directory, wanted[name.len()..].to_vec()))
        });
        holding.min_by_key(|(_, below)| below.len())
    }

    /// Every path starts from a preopened directory, since some hosts let no other be changed.
    fn locate(&self, path: &Path) -> io::Result<(&Descriptor, String)> {
        let Some((directory, below)) = self.holding(path.to_str().unwrap_or_default()) else {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is in no preopened directory"));
        };
        Ok((directory, if below.is_empty() { ".".to_owned() } else { below.join("/") }))
    }

    fn at<T>(&self, path: &Path, call: impl FnOnce(&Descriptor, &str) -> Result<T, ErrorCode>) -> io::Result<T> {
        let (directory, inside) = self.locate(path)?;
        call(directory, &inside).map_err(io_error)
    }

    pub fn open_as(&self, path: &Path, how: OpenFlags, access: DescriptorFlags) -> io::Result<Descriptor> {
        self.at(path, |directory, inside| directory.open_at(PathFlags::SYMLINK_FOLLOW, inside, how, access))
    }
}

fn kind_of(stat: DescriptorStat) -> EntryKind {
    match stat.type_ {
        DescriptorType::RegularFile => EntryKind::File(stat.size),
        DescriptorType::Directory => EntryKind::Directory,
        _ => EntryKind::Other,
    }
}

impl Disk for Preopened {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.at(path, Descriptor::create_directory_at)
    }

    fn create_file(&self, path: &Path) -> io::Result<Box<dyn Write + Send>> {
        let descriptor = self.open_as(path, OpenFlags::CREATE | OpenFlags::EXCLUSIVE, DescriptorFlags::WRITE)?;
        Ok(Box::new(OpenFile { descriptor, size: 0, path: path.to_owned() }))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Source>> {
        let descriptor = self.open_as(path, OpenFlags::empty(), DescriptorFlags::READ)?;
        Ok(Box::new(OpenFile { size: descriptor.stat().map_err(io_error)?.size, descriptor, path: path.to_owned() }))
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        self.at(path, |directory, inside| directory.stat_at(PathFlags::empty(), inside)).map(kind_of)
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let entry = |name: OsString| Ok(Entry { kind: self.kind(&directory.join(&name))?, name });
        Disk::names(self, directory)?.into_iter().map(entry).collect()
    }

    fn names(&self, directory: &Path) -> io::Result<Vec<OsString>> {
        let directory = self.open_as(directory, OpenFlags::DIRECTORY, DescriptorFlags::READ)?;
        let (entries, mut names) = (directory.read_directory().map_err(io_error)?, Vec::new());
        while let Some(entry) = entries.read_directory_entry().map_err(io_error)? {
            names.push(entry.name.into());
        }
        Ok(names)
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (target, to) = self.locate(to)?;
        self.at(from, |directory, from| directory.rename_at(from, target, &to))
    }

    fn hard_link(&self, from: &Path, to: &Path) -> io::Result<()> {
        let (target, to) = self.locate(to)?;
        self.at(from, |directory, from| directory.link_at(PathFlags::empty(), from, target, &to))
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        self.at(path, Descriptor::unlink_file_at)
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        self.at(path, Descriptor::remove_directory_at)
    }

    /// A host may skip the sync of what is not open for writing, as a directory never is.
    fn sync(&self, path: &Path) -> io::Result<()> {
        let open = |access| self.open_as(path, OpenFlags::empty(), access);
        open(DescriptorFlags::WRITE).or_else(|_| open(DescriptorFlags::READ))?.sync().map_err(io_error)
    }
}

/// Writing adds to its end.
pub struct OpenFile {
    pub descriptor: Descriptor,
    pub size: u64,
    pub path: PathBuf,
}

impl Write for OpenFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        write_all(&self.descriptor, self.size, bytes)?;
        self.size += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Source for OpenFile {
    fn read(&self, part: Part) -> txnstore_core::Result<(u64, Bytes)> {
        let (range, mut bytes) = (part.within(self.size), Vec::new());
        let length = usize::try_from(range.end - range.start).unwrap_or(usize::MAX);
        let read = bytes.try_reserve_exact(length).map_err(io::Error::from).and_then(|()| {
            bytes.resize(length, 0);
            read_exactly(&self.descriptor, range.start, &mut bytes)
        });
        read.map_err(|cause| Error::io(format!("read {}", self.path.display()), &cause).of_file(&self.path))?;
        Ok((self.size, bytes.into()))
    }
}
