//! Moving a store's records from one storage to another.
//!
//! The target is closed while the records arrive. Then the source closes, and only then the target
//! opens, so the two are never both live. If the target does not open, the source opens again. If
//! the move is cut off between those two commits, running it again finishes it.

use std::sync::Arc;
use std::time::Duration;

use crate::db::identity;
use crate::host::ManualClock;
use crate::prelude::*;
use crate::records::{COUNTERS, Counters, IDENTITY, Place, TABLES, Ticket};
use crate::storage::{Changes, Entry, Storage, View, format};

const PATIENCE: Duration = Duration::from_secs(30);

/// A batch ends with the record that takes it past either limit.
const BATCH_BYTES: usize = 4 << 20;
const BATCH_RECORDS: usize = 10_000;
/// Few are read at once, since each may be large.
const PAGE_RECORDS: usize = 16;

/// For the steps that would otherwise leave both sides closed.
const RETRIES: u32 = 30;
const PAUSE: Duration = Duration::from_secs(1);

const STAYED: &str = "nothing was moved, and the source is still in use";
const UNFINISHED: &str = "the move was cut off, and both sides may refuse calls until you run it again";

/// Where the records go.
pub trait Destination {
    /// Makes it if it is missing. It is shown the tables whose files are inside the source's directory, and may refuse.
    fn create(&self, tables_inside: &[String]) -> Result<Box<dyn Storage>>;

    /// Opens it as an earlier run left it.
    fn open(&self) -> Result<Box<dyn Storage>>;

    /// Does whatever else must be done before it goes live.
    fn prepare(&self) -> Result<()> {
        Ok(())
    }
}

/// A complete copy that is not live yet.
struct Handover {
    target: Box<dyn Storage>,
    ticket: Ticket,
    /// The source's, as this run found them.
    counters: Counters,
    records: u64,
}

/// Gives how many there were. The source's writers wait meanwhile, and afterwards it refuses every call.
///
/// `random` tells this move from every other.
pub fn move_records(from: &dyn Storage, to: &dyn Destination, random: u64) -> Result<u64> {
    let (mut handover, place) = (None, from.place()?);
    let closed = from.write(PATIENCE, &mut |source| {
        let counters = Counters::read(source)?;
        if let Some(ticket) = counters.departure()
            && let Some(target) = waiting_target(to, ticket)?
        {
            handover = Some(Handover { target, ticket, counters, records: for_each_batch(source, |_| Ok(()))? });
            return Ok(counters.taken_over(ticket).into_changes());
        }
        let (target, ticket) = (to.create(&tables_inside(source)?)?, Ticket(random));
        let copied = copy(source, &*target, ticket).and_then(|records| {
            carry_identity(source, place.clone(), &*target, ticket)?;
            to.prepare().map(|()| records)
        });
        handover = Some(Handover { target, ticket, counters, records: copied.map_err(stayed)? });
        Ok(counters.departed(ticket).into_changes())
    });
    let Some(handover) = handover else { return closed.map(|()| 0) };
    if handover.counters.is_moved {
        // The earlier run may have opened the target meanwhile, so this one never opens the source.
        closed.and_then(|()| handover.open_target()).map_err(|error| error.about(UNFINISHED))?;
    } else {
        handover.finish(from, closed)?;
    }
    Ok(handover.records)
}

impl Handover {
    /// `closed` is the outcome of the commit that closes the source.
    fn finish(&self, source: &dyn Storage, closed: Result<()>) -> Result<()> {
        let ticket = self.ticket;
        if let Some(cause) = failure_of(closed, source, |counters| counters.departure() == Some(ticket))? {
            return Err(stayed(cause));
        }
        let Some(cause) = failure_of(self.open_target(), &*self.target, |counters| !counters.is_arriving(ticket))?
        else {
            return Ok(());
        };
        let mut is_live = false;
        let returned = write_persistently(source, |counters| {
            is_live = !counters.is_moved || counters.may_return(ticket);
            if counters.may_return(ticket) { self.counters.into_changes() } else { Changes::new() }
        });
        Err(if returned.is_ok() && is_live { stayed(cause) } else { cause.about(UNFINISHED) })
    }

    fn open_target(&self) -> Result<()> {
        write_arriving(&*self.target, self.ticket, |target| Ok(Counters::read(target)?.arrived().into_changes()))
    }
}

/// Why a commit did not land, or `None` if it did. Fails if that cannot be found out.
fn failure_of(
    outcome: Result<()>,
    storage: &dyn Storage,
    shows_it: impl Fn(Counters) -> bool,
) -> Result<Option<Error>> {
    let Err(cause) = outcome else { return Ok(None) };
    let mut has_landed = false;
    if cause.kind() == ErrorKind::OutcomeUnknown {
        // Only a writer is sure to come after the commit in doubt.
        let looked = write_persistently(storage, |counters| {
            has_landed = shows_it(counters);
            Changes::new()
        });
        looked.map_err(|error| error.about(UNFINISHED).as_kind(ErrorKind::OutcomeUnknown))?;
    }
    Ok((!has_landed).then_some(cause))
}

/// Outlasts a restart of the database. `work` must be safe to repeat.
fn write_persistently(storage: &dyn Storage, mut work: impl FnMut(Counters) -> Changes) -> Result<()> {
    let mut write = || storage.write(PATIENCE, &mut |view| Ok(work(Counters::read(view)?)));
    for _ in 0..RETRIES {
        match write() {
            Err(error) if matches!(error.kind(), ErrorKind::Unavailable | ErrorKind::OutcomeUnknown) => {
                std::thread::sleep(PAUSE);
            }
            outcome => return outcome,
        }
    }
    write()
}

/// The outcome of the move is known, even if that of its last write is not.
fn stayed(cause: Error) -> Error {
    let kind = if cause.kind() == ErrorKind::OutcomeUnknown { ErrorKind::Unavailable } else { cause.kind() };
    cause.about(STAYED).as_kind(kind)
}

/// The destination, if it holds the copy for which the source was closed.
fn waiting_target(to: &dyn Destination, ticket: Ticket) -> Result<Option<Box<dyn Storage>>> {
    let target = match to.open() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened?,
    };
    let mut is_waiting = false;
    target.read(&mut |view| Counters::read(view).map(|counters| is_waiting = counters.is_arriving(ticket)))?;
    Ok(is_waiting.then_some(target))
}

/// Fails if the store has been moved.
fn tables_inside(source: &dyn View) -> Result<Vec<String>> {
    let clock = ManualClock::new(0);
    let db = Db::new(source, &clock, Arc::default())?;
    let tables = TABLES.all(&db).value_list()?.into_iter();
    let inside = tables.filter(|table| table.is_managed() && !table.is_dropped && table.is_inside());
    Ok(inside.map(|table| table.name.to_string()).collect())
}

/// A move is no copy, so the target owns what the source did.
fn carry_identity(source: &dyn View, from: Option<Place>, target: &dyn Storage, ticket: Ticket) -> Result<()> {
    let clock = ManualClock::new(0);
    let mut db = Db::new(source, &clock, Arc::default())?;
    db.place = from.map(Arc::new);
    identity::give_if_missing(&mut db, ticket.0)?;
    identity::carry_to(&mut db, target.place()?.unwrap_or_default())?;
    let mut changes = db.into_changes();
    changes.remove(Counters::KEY);
    write_arriving(target, ticket, |_| Ok(changes.clone()))
}

/// Closes the target, empties it and fills it. Gives the number of records.
fn copy(source: &dyn View, target: &dyn Storage, ticket: Ticket) -> Result<u64> {
    target.write(PATIENCE, &mut |old| {
        // Opening a store gives it an identity and counters, and any use gives it more.
        let is_bare = |(key, _): &Entry| [0, COUNTERS.tag.byte, IDENTITY.tag.byte].contains(&key[0]);
        let counters = Counters::read(old)?;
        let is_used = counters.txn + counters.lock > 0 || !old.range(&[], &[0xff], false, 8)?.iter().all(is_bare);
        if is_used && !counters.is_moved {
            return Err(Error::new(
                ErrorKind::AlreadyExists,
                "the destination already holds a store that has been used",
            ));
        }
        Ok(Counters::read(source)?.arriving(ticket).into_changes())
    })?;
    let mut start = Some(Vec::new());
    while let Some(from) = start.take() {
        write_arriving(target, ticket, |old| {
            let batch = batch_from(old, &from)?;
            start = after(&batch);
            let keys = batch.into_iter().map(|(key, _)| key);
            Ok(keys.filter(|key| key != Counters::KEY && key != format::KEY).map(|key| (key, None)).collect())
        })?;
    }
    for_each_batch(source, |batch| {
        let records = batch.iter().filter(|(key, _)| key != Counters::KEY);
        write_arriving(target, ticket, |_| {
            Ok(records.clone().map(|(key, value)| (key.clone(), Some(value.clone()))).collect())
        })
    })
}

/// Writes only if no other move has taken the target meanwhile.
fn write_arriving(
    target: &dyn Storage,
    ticket: Ticket,
    mut work: impl FnMut(&dyn View) -> Result<Changes>,
) -> Result<()> {
    target.write(PATIENCE, &mut |view| {
        if !Counters::read(view)?.is_arriving(ticket) {
            return Err(Error::new(ErrorKind::AlreadyExists, "another move has taken the destination"));
        }
        work(view)
    })
}

/// Gives the number of records.
fn for_each_batch(view: &dyn View, mut take: impl FnMut(&[Entry]) -> Result<()>) -> Result<u64> {
    let (mut batch, mut count) = (batch_from(view, &[])?, 0);
    while let Some(next) = after(&batch) {
        take(&batch)?;
        count += batch.len() as u64;
        batch = batch_from(view, &next)?;
    }
    Ok(count)
}

fn batch_from(view: &dyn View, start: &[u8]) -> Result<Vec<Entry>> {
    let (mut batch, mut bytes) = (Vec::new(), 0);
    loop {
        let page = view.range(after(&batch).as_deref().unwrap_or(start), &[0xff], false, PAGE_RECORDS)?;
        if page.is_empty() {
            return Ok(batch);
        }
        for (key, value) in page {
            bytes += key.len() + value.len();
            batch.push((key, value));
            if bytes >= BATCH_BYTES || batch.len() >= BATCH_RECORDS {
                return Ok(batch);
            }
        }
    }
}

/// The first key that can follow a batch, unless it is empty.
fn after(batch: &[Entry]) -> Option<Vec<u8>> {
    batch.last().map(|(key, _)| [key.as_slice(), &[0]].concat())
}
