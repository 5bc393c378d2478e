//! No write begins in a location that is not the store's, and each that does moves its mark on.
//!
//! The look comes before the write id is given. Otherwise records that are behind would catch up
//! with the mark by failing.

use txnstore_core::operations::{
    Call, ClaimLocation, FoundInLocation, Garbage, GetOwnership, Ownership, Request, Response,
};
use txnstore_core::{Result, Standing, TxnId};

use super::Guard;
use crate::files::{Home, Survey};

/// What is left to do once the operation has succeeded.
pub(super) enum Sequel {
    AdvanceMark(Home, Survey),
    MarkNewTable { look_up: Call, adopts: bool },
    ReleaseIfGone(Vec<(Home, Ownership)>),
    ReplaceMarks(Home, Vec<String>),
    ReportLocations { look_up: Call },
}

/// Asks with the caller's rights, so that a stranger learns nothing of a location.
fn look_up(call: &Call, tables: GetOwnership) -> Call {
    call.beside(Request::get_ownership(tables))
}

fn named(call: &Call, table: &str, txn_id: Option<TxnId>) -> Call {
    look_up(call, GetOwnership { table: Some(table.to_owned()), txn_id, ..Default::default() })
}

fn at(location: &str) -> GetOwnership {
    GetOwnership { location: Some(location.to_owned()), ..Default::default() }
}

impl Guard {
    /// The tables that are asked for, if this process is the one to look at them.
    fn locations(&self, look_up: Call) -> Result<Vec<(Home, Ownership)>> {
        let is_for_client = look_up.is_for_client();
        let Response::get_ownership(tables) = self.next().call(look_up)? else { return Ok(Vec::new()) };
        let mut found = Vec::new();
        for ownership in tables {
            if self.files.is_servers(&ownership.location)
                && let Ok(mut out_of_sight) = self.out_of_sight.try_lock()
            {
                out_of_sight.insert(ownership.table_id);
            }
            found.extend(self.in_sight(&ownership.location, is_for_client)?.map(|home| (home, ownership)));
        }
        Ok(found)
    }

    fn hold(&self, look_up: Call) -> Result<Option<Sequel>> {
        let Some((home, ownership)) = self.locations(look_up)?.pop() else { return Ok(None) };
        home.hold(ownership).map(|survey| Some(Sequel::AdvanceMark(home, survey)))
    }

    fn watch_for_drop(&self, call: &Call, table: &str) -> Result<Option<Sequel>> {
        Ok(Some(Sequel::ReleaseIfGone(self.locations(named(call, table, None))?)))
    }

    /// A cleaner that is made of the bare operations knows nothing of marks.
    fn watch_for_purge(&self, call: &Call, garbage: &[Garbage]) -> Result<Option<Sequel>> {
        let mut watched = Vec::new();
        for table in garbage.iter().filter(|table| table.dropped) {
            let by_id = GetOwnership { table_id: Some(table.table_id), ..Default::default() };
            watched.append(&mut self.locations(look_up(call, by_id))?);
        }
        Ok(Some(Sequel::ReleaseIfGone(watched)))
    }

    pub(super) fn check_ownership(&self, call: &mut Call) -> Result<Option<Sequel>> {
        let is_out_of_sight = |table| self.out_of_sight.try_lock().is_ok_and(|tables| tables.contains(&table));
        match &call.request {
            Request::begin_write(write) if write.table_id.is_some_and(is_out_of_sight) => Ok(None),
            Request::begin_write(write) => self.hold(named(call, &write.table, write.txn_id)),
            Request::allocate_write_id(write) => self.hold(named(call, &write.table, Some(write.txn_id))),
            Request::claim_compaction(job) => {
                self.hold(look_up(call, GetOwnership { job: Some(job.id), ..Default::default() }))
            }
            Request::create_table(table) if table.managed != Some(false) => {
                let look_up = named(call, &table.table, None);
                Ok(Some(Sequel::MarkNewTable { look_up, adopts: table.adopted.is_some() }))
            }
            Request::drop_table(drop) => self.watch_for_drop(call, &drop.table),
            Request::change_hive_table(change) => self.watch_for_drop(call, &change.table),
            Request::forget_garbage(forget) => self.watch_for_purge(call, &forget.garbage),
            Request::claim_location(ClaimLocation { location, .. }) => {
                let Some((home, _)) = self.locations(look_up(call, at(location)))?.pop() else { return Ok(None) };
                let (marks, directories) = (home.marks()?, home.write_directories("")?);
                let found = Some(FoundInLocation { marks: marks.clone(), directories, ..Default::default() });
                call.request =
                    Request::claim_location(ClaimLocation { location: location.clone(), found, ..Default::default() });
                Ok(Some(Sequel::ReplaceMarks(home, marks)))
            }
            Request::check_records() => {
                Ok(Some(Sequel::ReportLocations { look_up: look_up(call, GetOwnership::default()) }))
            }
            _ => Ok(None),
        }
    }

    pub(super) fn follow_up(&self, sequel: Sequel, response: &mut Response) -> Result<()> {
        match (sequel, response) {
            (Sequel::AdvanceMark(home, survey), Response::allocate_write_id(id)) => advance(&home, survey, *id),
            (Sequel::AdvanceMark(home, survey), Response::begin_write(begun)) => {
                // The name may have come to mean another table meanwhile.
                if let Some(id) = begun.write_id.filter(|_| begun.location == survey.ownership.location) {
                    // A call that is repeated may find the write's own directories.
                    if id > survey.ownership.last_write_id {
                        home.contest_if_taken(begun.directories.iter().map(|directory| &*directory.path));
                    }
                    advance(&home, survey, id);
                }
            }
            (Sequel::MarkNewTable { look_up, adopts }, Response::create_table(table)) => {
                // The table has been made, and its first write looks again.
                if let Err(error) = self.mark_new_table(look_up, adopts) {
                    tracing::warn!(target: "txnstore", "cannot mark the location of {}: {error}", table.name);
                }
            }
            (Sequel::ReleaseIfGone(watched), _) => {
                for (home, before) in watched {
                    if let Err(error) = release_if_gone(&home, &before) {
                        tracing::warn!(target: "txnstore", "cannot unmark the location of {}: {error}", before.table);
                    }
                }
            }
            (Sequel::ReplaceMarks(home, marks), Response::claim_location(Some(claimed))) => {
                home.replace_marks(&marks, &claimed.ownership.mark().to_string())?;
                // The former owner may have written meanwhile.
                home.require_owned()?;
            }
            (Sequel::ReportLocations { look_up }, Response::check_records(problems)) => {
                for (home, ownership) in self.locations(look_up)? {
                    let refusal = home.survey(ownership).map_or_else(Some, |survey| survey.refusal);
                    problems.extend(refusal.map(|refusal| refusal.to_string()));
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// At once if other stores can reach it or could adopt its files, so that they choose another location.
    fn mark_new_table(&self, look_up: Call, adopts: bool) -> Result<()> {
        let Some((home, mut ownership)) = self.locations(look_up)?.pop() else { return Ok(()) };
        let may_wait = ownership.owns_unmarked && home.resolve("") != ownership.location;
        if adopts || (!may_wait && !home.holds_anything()?) {
            // Even a copy owns a table that it has just made.
            ownership.owns_unmarked = true;
            home.hold(ownership)?;
        }
        Ok(())
    }
}

/// A location that was given to a table goes back to its user, with its files. One that the store chose is removed.
fn release_if_gone(home: &Home, before: &Ownership) -> Result<()> {
    if home.ownership()?.is_none() {
        if before.standing(&home.marks()?, &[]) == Standing::Owner {
            home.release()?;
        }
        if before.is_dropped {
            home.remove_if_empty()?;
        }
    }
    Ok(())
}

fn advance(home: &Home, mut survey: Survey, write_id: u64) {
    survey.ownership.last_write_id = survey.ownership.last_write_id.max(write_id);
    home.advance_mark(&survey);
}
