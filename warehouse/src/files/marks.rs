//! Reading and moving the marks by which a store owns a location. The core says what they allow.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, ErrorKind::*};

use txnstore_core::operations::{GetOwnership, Ownership};
use txnstore_core::{CONTESTED, Error, ErrorKind, MARKS, Mark, Result, Standing, is_write_directory};

use super::{EntryKind, Home, Syncs, failed, join, local};

/// In a bucket a mark cannot be renamed, so those that it replaces are deleted once there are this many.
const SPENT_MARKS: usize = 16;

/// A location's marks, and what they mean for this store.
pub(crate) struct Survey {
    pub ownership: Ownership,
    pub marks: Vec<String>,
    pub standing: Standing,
}

impl Home {
    /// Whether this process can see its marks. A server looks at those on its own disk.
    pub fn shows_marks(&self) -> bool {
        self.objects.as_ref().is_none_or(|objects| objects.keeps_marks())
    }

    pub fn marks(&self) -> Result<Vec<String>> {
        let path = self.root.join(MARKS);
        let mut names: Vec<_> = match &self.objects {
            Some(objects) => objects.list(&self.resolve(MARKS))?.into_iter().map(|(name, _)| name).collect(),
            None => match self.files.disk.names(&path) {
                Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => Vec::new(),
                names => names.map_err(failed("list", &path))?.into_iter().flat_map(OsString::into_string).collect(),
            },
        };
        // File managers leave files of their own.
        names.retain(|name| name == CONTESTED || Mark::parse(name).is_some());
        Ok(names)
    }

    /// The marked location that would take this directory for one of its partitions. What may not be listed is not seen.
    pub fn marked_above(&self) -> Option<String> {
        let given = self.resolve("");
        let mut directory = given.trim_end_matches('/');
        while let Some((parent, _)) = directory.rsplit_once('/').filter(|(_, name)| name.contains('=')) {
            if self.at(parent).and_then(|above| above.marks()).is_ok_and(|marks| !marks.is_empty()) {
                return Some(parent.to_owned());
            }
            directory = parent;
        }
        None
    }

    /// The directories of all the writes and compactions that are there, whoever made them.
    pub fn write_directories(&self) -> Result<Vec<String>> {
        let mut found = BTreeSet::new();
        if self.objects.is_some() {
            for (file, _) in self.walk()? {
                let directory = file.rsplit_once('/').map_or("", |(directory, _)| directory);
                if directory.rsplit('/').next().is_some_and(is_write_directory) {
                    found.insert(directory.to_owned());
                }
            }
            return Ok(found.into_iter().collect());
        }
        let mut partitions = vec![String::new()];
        while let Some(partition) = partitions.pop() {
            for entry in local::list(&*self.files.disk, &self.root.join(&partition))? {
                match entry.name.to_str().filter(|_| entry.kind == EntryKind::Directory) {
                    Some(name) if is_write_directory(name) => drop(found.insert(join(&partition, name))),
                    Some(name) if name.contains('=') => partitions.push(join(&partition, name)),
                    _ => {}
                }
            }
        }
        Ok(found.into_iter().collect())
    }

    fn ownership(&self) -> Result<Option<Ownership>> {
        let here = GetOwnership { location: Some(self.location.clone()), ..Default::default() };
        Ok(self.store.ops().get_ownership(here)?.pop())
    }

    pub fn survey(&self, mut ownership: Ownership) -> Result<Survey> {
        let marks = self.marks()?;
        let directories = if marks.is_empty() { self.write_directories()? } else { Vec::new() };
        if ownership.standing(&marks, &directories) == Standing::Behind
            && let Some(latest) = self.ownership()?
        {
            // Another of the store's own writers may have come between the two looks.
            ownership = latest;
        }
        Ok(Survey { standing: ownership.standing(&marks, &directories), ownership, marks })
    }

    pub fn refusal(&self, survey: &Survey) -> Option<Error> {
        survey.ownership.refusal(survey.standing, &self.resolve(""))
    }

    /// Fails unless the location is this store's. It is marked if it was not.
    pub fn hold(&self, ownership: Ownership) -> Result<Survey> {
        let mut survey = self.survey(ownership)?;
        if survey.standing == Standing::Unmarked && !survey.ownership.is_dropped {
            let first = survey.ownership.mark().to_string();
            self.put_mark(&first, &[])?;
            // Two stores may both have found it unmarked. At least one of them sees the other here.
            survey = self.survey(survey.ownership)?;
            if self.refusal(&survey).is_some() {
                self.remove_marks(&[first])?;
            }
        }
        self.refusal(&survey).map_or(Ok(survey), Err)
    }

    /// Brings the mark up to `survey.ownership`. If that fails, it only tells less.
    pub fn advance_mark(&self, survey: &Survey) {
        let mark = survey.ownership.mark();
        let is_spent = |name: &&String| Mark::parse(name).is_some_and(|old| mark.covers(&old));
        let spent: Vec<_> = survey.marks.iter().filter(is_spent).cloned().collect();
        if !spent.contains(&mark.to_string())
            && let Err(error) = self.put_mark(&mark.to_string(), &spent)
        {
            tracing::info!(target: "txnstore", "the mark of {} stays behind: {error}", survey.ownership.table);
        }
    }

    /// For before files are deleted, or counted that no mark has foreseen. False if no table of the store is here.
    pub fn require_owned(&self) -> Result<bool> {
        if !self.shows_marks() {
            return Ok(true);
        }
        let Some(ownership) = self.ownership()? else { return Ok(false) };
        let survey = self.survey(ownership)?;
        self.refusal(&survey).map_or(Ok(()), Err)?;
        if !survey.ownership.is_dropped {
            self.advance_mark(&survey);
        }
        Ok(true)
    }

    /// For a write that has met another's files under its own name. Its records list that directory as
    /// garbage, so nothing may be deleted here until someone has claimed the location.
    pub(super) fn contest(&self, path: &str) -> Error {
        // A store that has lost the location deletes nothing as it is, and must not stop the new owner.
        if !self.is_lost().unwrap_or(false)
            && let Err(error) = self.put_mark(CONTESTED, &[])
        {
            tracing::warn!(target: "txnstore", "cannot mark {} as contested: {error}", self.resolve(""));
        }
        let why = "another writer's files are there; if this store is to have the location from now on, run `claim`";
        Error::new(ErrorKind::Unmodifiable, format!("cannot write {path}: {why}")).with("path", path)
    }

    /// For directories that have just been named. A server's client fills them a file at a time, and cannot tell.
    pub fn contest_if_taken<'a>(&self, directories: impl Iterator<Item = &'a str>) {
        let mut paths = directories.filter(|_| self.objects.is_none()).map(|directory| self.root.join(directory));
        if let Some(taken) = paths.find(|path| self.files.disk.kind(path).is_ok()) {
            self.contest(&taken.to_string_lossy());
        }
    }

    /// Whether it has been claimed or contested since a writer began, so that the writer's names may be another's.
    pub(super) fn is_lost(&self) -> Result<bool> {
        if !self.shows_marks() {
            return Ok(false);
        }
        match self.ownership()? {
            Some(ownership) => Ok(self.refusal(&self.survey(ownership)?).is_some()),
            // Its table was dropped, which took this store's mark away.
            None => Ok(!self.marks()?.is_empty()),
        }
    }

    /// At no moment is the location without a mark.
    pub fn put_mark(&self, name: &str, mut replaced: &[String]) -> Result<()> {
        if let Some(objects) = &self.objects {
            objects.put_mark(&self.resolve(&join(MARKS, name)))?;
            return if replaced.len() < SPENT_MARKS { Ok(()) } else { self.remove_marks(replaced) };
        }
        let (disk, directory) = (&*self.files.disk, self.root.join(MARKS));
        let path = directory.join(name);
        match replaced.split_first() {
            Some((old, others)) if disk.rename(&directory.join(old), &path).is_ok() => replaced = others,
            _ => {
                match local::with_parents(disk, &path, &|| disk.create_file(&path).map(drop)) {
                    Err(cause) if cause.kind() != AlreadyExists => return Err(failed("create", &path)(cause)),
                    _ => {}
                }
                if replaced.is_empty() {
                    let mut syncs = Syncs::default();
                    // Only the directories, since another writer may already have renamed the mark.
                    syncs.directories(directory.ancestors(), &self.root);
                    syncs.run(disk)?;
                }
            }
        }
        self.remove_marks(replaced)
    }

    /// Leaves the location to whoever comes next.
    pub fn release(&self) -> Result<()> {
        self.delete(&[MARKS.to_owned()]).map(drop)
    }

    pub fn remove_marks(&self, names: &[String]) -> Result<()> {
        if let Some(objects) = &self.objects {
            return objects
                .remove_marks(&names.iter().map(|name| self.resolve(&join(MARKS, name))).collect::<Vec<_>>());
        }
        let remove = |name: &String| {
            let path = self.root.join(MARKS).join(name);
            let unless_gone = |cause: io::Error| if cause.kind() == NotFound { Ok(()) } else { Err(cause) };
            self.files.disk.remove_file(&path).or_else(unless_gone).map_err(failed("delete", &path))
        };
        names.iter().try_for_each(remove)
    }
}
