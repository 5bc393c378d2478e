//! The data files of a store that keeps nothing.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind::*, Write};
use std::ops::Bound::{Excluded, Unbounded};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use txnstore::files::{Disk, Entry, EntryKind, Part, Source};

/// Everything but the root. A directory sorts just before all that is below it.
#[derive(Default)]
pub struct Memory(Mutex<BTreeMap<PathBuf, Node>>);

#[derive(Clone)]
enum Node {
    File(File),
    Directory,
}

#[derive(Clone, Default)]
struct File(Arc<Mutex<Vec<u8>>>);

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Memory {
    fn get(&self, path: &Path) -> io::Result<Node> {
        let root = path.parent().is_none().then_some(Node::Directory);
        lock(&self.0).get(path).cloned().or(root).ok_or(NotFound.into())
    }

    fn add(&self, path: &Path, node: Node) -> io::Result<()> {
        match (self.get(path), self.get(path.parent().unwrap_or(path))?) {
            (Ok(_), _) => Err(AlreadyExists.into()),
            (_, Node::File(_)) => Err(NotADirectory.into()),
            (_, Node::Directory) => {
                lock(&self.0).insert(path.to_owned(), node);
                Ok(())
            }
        }
    }

    fn below(&self, directory: &Path) -> Vec<PathBuf> {
        let nodes = lock(&self.0);
        let after = nodes.range::<Path, _>((Excluded(directory), Unbounded)).map(|(path, _)| path);
        after.take_while(|path| path.starts_with(directory)).cloned().collect()
    }
}

impl Disk for Memory {
    fn create_dir(&self, path: &Path) -> io::Result<()> {
        self.add(path, Node::Directory)
    }

    fn create_file(&self, path: &Path) -> io::Result<Box<dyn Write + Send>> {
        let file = File::default();
        self.add(path, Node::File(file.clone()))?;
        Ok(Box::new(file))
    }

    fn open(&self, path: &Path) -> io::Result<Box<dyn Source>> {
        match self.get(path)? {
            Node::File(file) => Ok(Box::new(file)),
            Node::Directory => Err(IsADirectory.into()),
        }
    }

    fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        Ok(match self.get(path)? {
            Node::File(file) => EntryKind::File(lock(&file.0).len() as u64),
            Node::Directory => EntryKind::Directory,
        })
    }

    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        self.get(directory)?;
        let entry =
            |path: PathBuf| Ok(Entry { kind: self.kind(&path)?, name: path.file_name().unwrap_or_default().into() });
        self.below(directory).into_iter().filter(|path| path.parent() == Some(directory)).map(entry).collect()
    }

    fn rename(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.add(to, self.get(from)?)?;
        for path in self.below(from) {
            let inside = path.strip_prefix(from).map_err(io::Error::other)?;
            self.hard_link(&path, &to.join(inside))?;
        }
        self.below(from).iter().try_for_each(|path| self.remove_file(path))?;
        self.remove_file(from)
    }

    fn hard_link(&self, from: &Path, to: &Path) -> io::Result<()> {
        self.add(to, self.get(from)?)
    }

    fn remove_file(&self, path: &Path) -> io::Result<()> {
        lock(&self.0).remove(path).map(drop).ok_or(NotFound.into())
    }

    fn remove_dir(&self, path: &Path) -> io::Result<()> {
        if self.below(path).is_empty() { self.remove_file(path) } else { Err(DirectoryNotEmpty.into()) }
    }

    fn sync(&self, path: &Path) -> io::Result<()> {
        self.get(path).map(drop)
    }

    fn is_private(&self) -> bool {
        true
    }
}

impl Write for File {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut contents = lock(&self.0);
        contents.try_reserve(bytes.len())?;
        contents.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Source for File {
    fn read(&self, part: Part) -> txnstore_core::Result<(u64, Bytes)> {
        let contents = lock(&self.0);
        let range = part.within(contents.len() as u64);
        Ok((contents.len() as u64, Bytes::copy_from_slice(&contents[range.start as usize..range.end as usize])))
    }
}
