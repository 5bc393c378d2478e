//! A file system that promises no more than POSIX does: a file's bytes last once the file is
//! synced, and a name once its directory is.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind::*};
use std::path::{Path, PathBuf};

use txnstore::files::{Entry, EntryKind};

use crate::dice::Dice;

pub(crate) type Inode = usize;
type Names = BTreeMap<OsString, Inode>;

enum Node {
    File { bytes: Vec<u8>, synced: usize },
    Directory { names: Names, synced: Names },
}

pub(crate) struct FileSystem {
    nodes: Vec<Node>,
}

const EMPTY_DIRECTORY: Node = Node::Directory { names: Names::new(), synced: Names::new() };

impl FileSystem {
    /// With one directory, durable, below the top.
    pub fn new(root: &Path) -> Self {
        let names = Names::from_iter(root.file_name().map(|name| (name.to_owned(), 1)));
        Self { nodes: vec![Node::Directory { synced: names.clone(), names }, EMPTY_DIRECTORY] }
    }

    fn names(&self, directory: Inode) -> io::Result<&Names> {
        match &self.nodes[directory] {
            Node::Directory { names, .. } => Ok(names),
            Node::File { .. } => Err(NotADirectory.into()),
        }
    }

    fn find(&self, path: &Path) -> io::Result<Inode> {
        path.iter().skip(1).try_fold(0, |above, name| self.names(above)?.get(name).copied().ok_or(NotFound.into()))
    }

    /// The present and the synced names of the directory above a path, and its name there.
    fn place_of<'a>(&mut self, path: &'a Path) -> io::Result<(&mut Names, &mut Names, &'a OsStr)> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(InvalidInput)?;
        let parent = self.find(parent)?;
        match &mut self.nodes[parent] {
            Node::Directory { names, synced } => Ok((names, synced, name)),
            Node::File { .. } => Err(NotADirectory.into()),
        }
    }

    fn link(&mut self, path: &Path, inode: Inode) -> io::Result<()> {
        match self.place_of(path)? {
            (names, _, name) if names.contains_key(name) => Err(AlreadyExists.into()),
            (names, _, name) => {
                names.insert(name.to_owned(), inode);
                Ok(())
            }
        }
    }

    fn create(&mut self, path: &Path, node: Node) -> io::Result<Inode> {
        self.link(path, self.nodes.len())?;
        self.nodes.push(node);
        Ok(self.nodes.len() - 1)
    }

    fn kind_of(&self, inode: Inode) -> EntryKind {
        match &self.nodes[inode] {
            Node::File { bytes, .. } => EntryKind::File(bytes.len() as u64),
            Node::Directory { .. } => EntryKind::Directory,
        }
    }

    pub fn create_dir(&mut self, path: &Path) -> io::Result<()> {
        self.create(path, EMPTY_DIRECTORY).map(drop)
    }

    pub fn create_file(&mut self, path: &Path) -> io::Result<Inode> {
        self.create(path, Node::File { bytes: Vec::new(), synced: 0 })
    }

    pub fn append(&mut self, file: Inode, more: &[u8]) {
        if let Node::File { bytes, .. } = &mut self.nodes[file] {
            bytes.extend(more);
        }
    }

    pub fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        match &self.nodes[self.find(path)?] {
            Node::File { bytes, .. } => Ok(bytes.clone()),
            Node::Directory { .. } => Err(IsADirectory.into()),
        }
    }

    pub fn kind(&self, path: &Path) -> io::Result<EntryKind> {
        Ok(self.kind_of(self.find(path)?))
    }

    /// Oldest first, since the names of drafts differ from one run of a seed to the next.
    pub fn list(&self, directory: &Path) -> io::Result<Vec<Entry>> {
        let mut names: Vec<_> = self.names(self.find(directory)?)?.iter().collect();
        names.sort_by_key(|(_, inode)| **inode);
        Ok(names.into_iter().map(|(name, inode)| Entry { name: name.clone(), kind: self.kind_of(*inode) }).collect())
    }

    /// The old name is gone for good at once, while the new one needs a sync.
    pub fn rename(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        let inode = self.find(from)?;
        if self.list(to).is_ok_and(|entries| !entries.is_empty()) {
            return Err(DirectoryNotEmpty.into());
        }
        let (names, _, name) = self.place_of(to)?;
        names.insert(name.to_owned(), inode);
        let (names, synced, name) = self.place_of(from)?;
        names.remove(name);
        synced.remove(name);
        Ok(())
    }

    pub fn hard_link(&mut self, from: &Path, to: &Path) -> io::Result<()> {
        self.link(to, self.find(from)?)
    }

    /// A file, or an empty directory.
    pub fn remove(&mut self, path: &Path) -> io::Result<()> {
        if self.names(self.find(path)?).is_ok_and(|names| !names.is_empty()) {
            return Err(DirectoryNotEmpty.into());
        }
        let (names, _, name) = self.place_of(path)?;
        names.remove(name);
        Ok(())
    }

    pub fn sync(&mut self, path: &Path) -> io::Result<()> {
        let inode = self.find(path)?;
        match &mut self.nodes[inode] {
            Node::File { bytes, synced } => *synced = bytes.len(),
            Node::Directory { names, synced } => synced.clone_from(names),
        }
        Ok(())
    }

    /// Whether a file would be there, whole, after any power cut.
    pub fn is_durable(&self, path: &Path) -> bool {
        let file = path.iter().skip(1).try_fold(0, |above, name| match &self.nodes[above] {
            Node::Directory { names, synced } => names.get(name).filter(|now| synced.get(name) == Some(now)).copied(),
            Node::File { .. } => None,
        });
        file.is_some_and(|file| matches!(&self.nodes[file], Node::File { bytes, synced } if *synced == bytes.len()))
    }

    pub fn files_below(&self, directory: &Path) -> Vec<PathBuf> {
        let below = |entry: Entry| match entry.kind {
            EntryKind::Directory => self.files_below(&directory.join(entry.name)),
            _ => vec![directory.join(entry.name)],
        };
        self.list(directory).unwrap_or_default().into_iter().flat_map(below).collect()
    }

    /// Each unsynced change of a name is kept or undone. Unsynced bytes are cut short, and may end in zeros.
    pub fn cut_power(&mut self, dice: &mut Dice) {
        for node in &mut self.nodes {
            match node {
                Node::File { bytes, synced } if *synced < bytes.len() => {
                    let (size, kept) = (bytes.len(), *synced + dice.below((bytes.len() - *synced + 1) as u64) as usize);
                    bytes.truncate(kept);
                    bytes.resize(dice.pick(&[kept, size]), 0);
                    *synced = bytes.len();
                }
                Node::File { .. } => {}
                Node::Directory { names, synced } => {
                    let all = names.iter().chain(synced.iter()).map(|(name, inode)| (*inode, name.clone()));
                    for (_, name) in all.collect::<BTreeSet<_>>() {
                        if names.get(&name) != synced.get(&name) && dice.one_in(2) {
                            names.remove(&name);
                            names.extend(synced.get(&name).map(|old| (name, *old)));
                        }
                    }
                    synced.clone_from(names);
                }
            }
        }
    }
}
