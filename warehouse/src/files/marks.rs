//! Reading and moving the marks by which a store owns a location. The core says what they allow.

use txnstore_core::operations::{GetOwnership, Ownership};
use txnstore_core::{CONTESTED, EXPORTS_DIRECTORY, Error, ErrorKind, MARKS, Mark, Result, Standing};

use super::Home;

/// A location's marks, and what they mean for this store.
pub(crate) struct Survey {
    pub ownership: Ownership,
    marks: Vec<String>,
    standing: Standing,
    /// Why the store can only read the location, if that is so.
    pub refusal: Option<Error>,
}

impl Survey {
    fn dropped(&self) -> Error {
        Error::new(ErrorKind::NotFound, format!("{} has been dropped", self.ownership.table))
    }

    fn if_owned(mut self) -> Result<Self> {
        self.refusal.take().map_or(Ok(self), Err)
    }
}

impl Home {
    pub fn shows_marks(&self) -> bool {
        self.volume.shows_marks()
    }

    pub fn marks(&self) -> Result<Vec<String>> {
        let mut names = self.volume.marks(&self.root)?;
        // File managers leave files of their own.
        names.retain(|name| name == CONTESTED || Mark::parse(name).is_some());
        Ok(names)
    }

    /// The marked location that would take this directory for one of its partitions. What may not be listed is not seen.
    pub fn marked_above(&self) -> Option<String> {
        let mut directory = self.root.trim_end_matches('/');
        while let Some((parent, _)) = directory.rsplit_once('/').filter(|(_, name)| name.contains('=')) {
            if self.at(parent).and_then(|above| above.marks()).is_ok_and(|marks| !marks.is_empty()) {
                return Some(parent.to_owned());
            }
            directory = parent;
        }
        None
    }

    /// None if no table of the store is here.
    pub fn ownership(&self) -> Result<Option<Ownership>> {
        let here = GetOwnership { location: Some(self.location.clone()), ..Default::default() };
        Ok(self.store.ops().get_ownership(here)?.pop())
    }

    pub fn survey(&self, mut ownership: Ownership) -> Result<Survey> {
        let marks = self.marks()?;
        let directories = if marks.is_empty() { self.write_directories("")? } else { Vec::new() };
        if ownership.standing(&marks, &directories) == Standing::Behind
            && let Some(latest) = self.ownership()?
        {
            // Another of the store's own writers may have come between the two looks.
            ownership = latest;
        }
        let standing = ownership.standing(&marks, &directories);
        Ok(Survey { refusal: ownership.refusal(standing, &self.root), standing, ownership, marks })
    }

    /// Fails unless the location is this store's. It is marked if it was not.
    pub fn hold(&self, ownership: Ownership) -> Result<Survey> {
        let mut survey = self.survey(ownership)?;
        if survey.standing == Standing::Unmarked && !survey.ownership.is_dropped {
            let first = survey.ownership.mark().to_string();
            if let Err(error) = self.volume.put_mark(&self.root, &first, &[]) {
                // The cleaner removes a dropped table's directory.
                let is_dropped = self.ownership()?.is_none_or(|now| now.is_dropped);
                return Err(if is_dropped { survey.dropped() } else { error });
            }
            // Two stores may both have found it unmarked. At least one of them sees the other here.
            survey = self.survey(survey.ownership)?;
            if survey.refusal.is_some() {
                self.volume.remove_marks(&self.root, &[first])?;
            }
        }
        // A drop takes the marks away, and leaves an adopted table's files.
        if survey.refusal.is_some() && self.ownership()?.is_none() {
            return Err(survey.dropped());
        }
        survey.if_owned()
    }

    /// Brings the mark up to `survey.ownership`. If that fails, it only tells less.
    pub fn advance_mark(&self, survey: &Survey) {
        let mark = survey.ownership.mark();
        let is_spent = |name: &&String| Mark::parse(name).is_some_and(|old| mark.covers(&old));
        let spent: Vec<_> = survey.marks.iter().filter(is_spent).cloned().collect();
        if !spent.contains(&mark.to_string())
            && let Err(error) = self.volume.put_mark(&self.root, &mark.to_string(), &spent)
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
        let survey = self.survey(ownership)?.if_owned()?;
        if !survey.ownership.is_dropped {
            self.advance_mark(&survey);
        }
        Ok(true)
    }

    /// As [`Self::require_owned`], and it moves no mark.
    pub fn refuse_if_lost(&self) -> Result<()> {
        let ownership = if self.shows_marks() { self.ownership()? } else { None };
        ownership.map_or(Ok(()), |ownership| self.survey(ownership)?.if_owned().map(drop))
    }

    /// For a write that has met another's files under its own name. Its records list that directory as
    /// garbage, so nothing may be deleted here until someone has claimed the location.
    pub(super) fn contest(&self, path: &str) -> Error {
        // A store that has lost the location deletes nothing as it is, and must not stop the new owner.
        if !self.is_lost().unwrap_or(false)
            && let Err(error) = self.volume.put_mark(&self.root, CONTESTED, &[])
        {
            tracing::warn!(target: "txnstore", "cannot mark {} as contested: {error}", self.root);
        }
        let why = "another writer's files are there; if this store is to have the location from now on, run `claim`";
        Error::new(ErrorKind::Unmodifiable, format!("cannot write {path}: {why}")).of_file(path)
    }

    /// For directories that have just been named. A server's client fills them a file at a time, and cannot tell.
    pub fn contest_if_taken<'a>(&self, mut directories: impl Iterator<Item = &'a str>) {
        let is_taken = |path: &&str| self.volume.find(&self.root, &[path]).is_ok_and(|found| found != [None]);
        if self.volume.is_local()
            && let Some(taken) = directories.find(is_taken)
        {
            self.contest(&self.resolve(taken));
        }
    }

    /// Whether it has been claimed or contested since a writer began, so that the writer's names may be another's.
    pub(super) fn is_lost(&self) -> Result<bool> {
        if !self.shows_marks() {
            return Ok(false);
        }
        match self.ownership()? {
            Some(ownership) => Ok(self.survey(ownership)?.refusal.is_some()),
            // Its table was dropped, which took this store's mark away.
            None => Ok(!self.marks()?.is_empty()),
        }
    }

    /// Gives the location this mark in place of all those that it had.
    pub fn replace_marks(&self, old: &[String], new: &str) -> Result<()> {
        self.volume.put_mark(&self.root, new, &[])?;
        self.volume.remove_marks(&self.root, &Vec::from_iter(old.iter().filter(|name| *name != new).cloned()))
    }

    /// Leaves the location to whoever comes next. Exports may hold copies of rows, which no later erasure would know of.
    pub fn release(&self) -> Result<()> {
        self.volume.remove(&self.root, &[EXPORTS_DIRECTORY.to_owned()])?;
        self.volume.remove(&self.root, &[MARKS.to_owned()]).map(drop)
    }
}
