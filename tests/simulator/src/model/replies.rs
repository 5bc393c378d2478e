//! Checks each reply of the store, and follows those that are commits.

use txnstore::operations::{Commit, LockState, Request, Response};
use txnstore::{Error, ErrorKind, Result, TxnId};

use super::{Counts, Definition, Intent, Model, Table, Version};
use crate::machine::Time;
use crate::plan::TXN_TIMEOUT_MS;
use crate::{Verdict, ensure};

impl Model {
    pub fn observe(&mut self, client: usize, request: &Request, reply: &Result<Response>, now: Time) -> Verdict {
        let reply = match reply {
            Ok(reply) => reply,
            Err(error) => return self.check_refusal(client, request, error, now),
        };
        match (request, reply) {
            (Request::begin(args), Response::begin(begun)) => {
                self.last_heard_ms.insert(begun.txn_id, now.forward_ms);
                self.work(client).waited_through =
                    begun.lock.as_ref().filter(|lock| lock.state == LockState::Waiting).map(|_| begun.snapshot);
                return match &args.changes {
                    Some(asked) => self.changes_opened(client, asked),
                    None => self.snapshot_opened(client, args, begun.snapshot, now),
                };
            }
            (_, Response::check_lock(lock)) if lock.state == LockState::Waiting => {
                let latest = self.latest();
                self.work(client).waited_through.iter_mut().for_each(|commit| *commit = latest);
            }
            (_, Response::get_snapshot(snapshot)) => {
                let least = self.work(client).waited_through.take().unwrap_or_default();
                ensure!(*snapshot >= least, "a lock that waited through commit {least} has the snapshot {snapshot}");
            }
            (Request::begin_write(args), Response::begin_write(begun)) => {
                self.last_heard_ms.entry(begun.txn_id).or_insert(now.forward_ms);
                let (latest, work) = (self.latest(), self.work(client));
                work.target = args.table_id.map(|table| (begun.txn_id, table));
                work.moves_to(begun.snapshot)?;
                let is_behind = args.overwrite && !work.may_have_read && begun.snapshot < latest;
                ensure!(!is_behind, "a transaction that has read nothing stays at commit {}", begun.snapshot);
                let is_waiting = begun.lock.as_ref().is_some_and(|lock| lock.state == LockState::Waiting);
                work.may_have_read |= args.lock_only && !is_waiting;
                for directory in &begun.directories {
                    let path = format!("{}/{}", begun.location, directory.path);
                    ensure!(self.directories_given.insert(path.clone()), "{path} was given to two writes");
                }
            }
            (Request::keep_alive(args), _) => {
                let is_in_time = |heard_ms: &&mut u64| now.forward_ms - **heard_ms <= TXN_TIMEOUT_MS;
                for txn in &args.txn_ids {
                    self.last_heard_ms.get_mut(txn).filter(is_in_time).into_iter().for_each(|ms| *ms = now.forward_ms);
                }
            }
            (_, Response::commit(commit)) => return self.commit(client, commit, now),
            (Request::create_table(args), Response::create_table(info)) => {
                let rows = std::mem::take(&mut self.work(client).adopted);
                let definition = Definition {
                    key: args.primary_key.clone(),
                    sort_by: args.sort_by.clone(),
                    merge_on_read: args.merge_on_read.unwrap_or(!args.primary_key.is_empty()),
                    ..Definition::default()
                };
                let retention_ms = args.properties.get("retention_ms").and_then(|ms| ms.parse().ok());
                let table = Table { is_partitioned: !args.partition_keys.is_empty(), definition, retention_ms, rows };
                self.fix_horizon(info.id, now);
                let version = self.next_version(now);
                version.counts.insert(info.id, Counts { inserted: table.rows.len() as u64, ..Counts::default() });
                version.tables.insert(info.id, table);
                ensure!(version.names.insert(info.name.clone(), info.id).is_none(), "{} was made twice", info.name);
            }
            (Request::rename_table(args), _) => {
                let names = &mut self.next_version(now).names;
                let id = names.remove(&args.table).ok_or("a table that is not there was renamed")?;
                ensure!(names.insert(args.new_name.clone(), id).is_none(), "a rename replaced {}", args.new_name);
            }
            (Request::drop_table(args), _) => {
                self.next_version(now).names.remove(&args.table).ok_or("a table that is not there was dropped")?;
            }
            (_, Response::publish_compaction(true)) => self.next_version(now).is_compaction = true,
            (Request::list_garbage(args), Response::list_garbage(garbage)) => self.cleaner_came(args, garbage, now),
            (Request::create_tag(args), Response::create_tag(commit)) => return self.tagged(args, *commit),
            (Request::drop_tag(args), _) => {
                self.tags.remove(&args.name).ok_or("a tag that is not there was dropped")?;
            }
            _ => {}
        }
        Ok(())
    }

    fn next_version(&mut self, time: Time) -> &mut Version {
        let Version { names, tables, .. } = self.at(self.latest()).clone();
        self.versions.push(Version { time, names, tables, ..Version::default() });
        self.versions.last_mut().expect("one was just added")
    }

    fn is_writer(&mut self, client: usize, txn: TxnId) -> bool {
        self.work(client).target.is_some_and(|(writer, _)| writer == txn)
    }

    fn commit(&mut self, client: usize, commit: &Commit, now: Time) -> Verdict {
        let Commit { txn_id, commit_number, .. } = *commit;
        if !self.is_writer(client, txn_id) {
            ensure!(commit_number == self.latest(), "{txn_id} wrote nothing, and got commit {commit_number}");
            return Ok(());
        }
        if let Some(first) = self.work(client).committed_as.replace(commit_number) {
            ensure!(commit_number == first, "{txn_id} committed as {first}, and again as {commit_number}");
            let (first, again) = (self.work(client).counts, Counts::of(commit));
            ensure!(again == first, "{txn_id} counted {first:?}, and then {again:?}");
            return Ok(());
        }
        self.work(client).counts = Counts::of(commit);
        let is_restore = matches!(self.work(client).single, Some(Intent::Restore { .. }));
        self.work(client).single.clone().map_or(Ok(()), |intent| self.wrote(client, intent))?;
        let (latest, work) = (self.latest(), self.work(client));
        let (mut changes, _) = (std::mem::take(&mut work.changes), work.single.take());
        for (.., base) in changes.iter_mut().filter(|(id, ..)| work.tables_read.contains(id)) {
            *base = work.snapshot;
        }
        if changes.is_empty() && commit_number == latest {
            return Ok(());
        }
        ensure!(commit_number == latest + 1, "{txn_id} got commit {commit_number} after {latest}");
        for (id, change, base) in &changes {
            let relied_on = |commit| {
                self.at(commit).tables.get(id).map(|table| table.selected(&change.relies_on)).unwrap_or_default()
            };
            ensure!(
                relied_on(*base) == relied_on(latest),
                "{txn_id} committed over rows that have changed since it read them at commit {base}"
            );
            ensure!(
                change.definition.is_none() || self.past(*id, *base).definition == self.past(*id, latest).definition,
                "{txn_id} altered a definition that has changed since it read it at commit {base}"
            );
            ensure!(self.is_there(*id), "{txn_id} wrote to a dropped table");
            if change.retention_ms.is_some() {
                self.fix_horizon(*id, now);
            }
        }
        let (version, told, mut expected) = (self.next_version(now), Counts::of(commit), Counts::default());
        for (id, change, _) in &changes {
            let counts = version.tables.entry(*id).or_default().apply(change);
            version.counts.entry(*id).or_default().add(counts);
            expected.add(counts);
            version.altered.extend(change.definition.as_ref().map(|_| *id));
        }
        for Table { definition, rows, .. } in changes.iter().map(|(id, ..)| &version.tables[id]) {
            let kept = definition.check_key(rows).and_then(|()| definition.check_values(rows));
            kept.map_err(|breach| format!("{txn_id} committed, and {breach}"))?;
        }
        version.is_restore = is_restore;
        if is_restore {
            // It leaves alone the partitions whose files are the same, and the model does not know which those are.
            let untouched = expected.inserted.saturating_sub(told.inserted).min(expected.deleted);
            expected.inserted -= untouched;
            expected.deleted -= untouched;
        }
        ensure!(told == expected, "{txn_id} counted {told:?}, not {expected:?}");
        Ok(())
    }

    fn check_refusal(&mut self, client: usize, request: &Request, error: &Error, now: Time) -> Verdict {
        match (request, error.kind()) {
            (_, ErrorKind::Internal | ErrorKind::Corrupted) => return Err(format!("{}: {error}", request.name())),
            (Request::begin(args), ErrorKind::NotFound) => match &args.changes {
                Some(asked) => self.check_refused_changes(asked, error, now)?,
                None => self.check_refused_snapshot(args, error, now)?,
            },
            (Request::begin(args), ErrorKind::InvalidArgument) if error.context().contains_key("commit") => {
                args.changes.iter().try_for_each(|asked| self.check_refused_return(asked, error))?;
            }
            (Request::create_tag(args), _) => self.check_refused_tag(args, error, now)?,
            (Request::drop_tag(args), ErrorKind::NotFound) => {
                ensure!(!self.tags.contains_key(&args.name), "the tag {} is there, but: {error}", args.name);
            }
            (Request::commit(_) | Request::begin_write(_) | Request::add_files(_), ErrorKind::WriteConflict) => {
                let work = &self.work[&client];
                let since = |commit| self.versions[commit as usize + 1..].iter();
                let has_stale_read = work.single.is_none()
                    && work.may_have_read
                    && since(work.snapshot).any(|version| !version.is_compaction);
                let asked = if let Request::begin_write(args) = request { args.table_id } else { None };
                let has_stale_fit = !work.single.as_ref().is_some_and(Intent::follows_alters)
                    && since(work.began_at)
                        .flat_map(|version| &version.altered)
                        .any(|id| asked.is_none_or(|asked| asked == *id));
                ensure!(
                    !work.locked_first && (has_stale_read || has_stale_fit),
                    "a transaction that cannot have read stale rows or columns was refused: {error}"
                );
            }
            (Request::lock_keys(_), ErrorKind::Deadlock) => return Err(format!("over the turn for keys: {error}")),
            (Request::commit(args), ErrorKind::TxnAborted) if error.message().contains("timed out") => {
                let silent_ms = now.forward_ms - self.last_heard_ms[&args.txn_id];
                ensure!(silent_ms > TXN_TIMEOUT_MS, "after only {silent_ms} ms of silence: {error}");
            }
            _ => {}
        }
        Ok(())
    }
}
