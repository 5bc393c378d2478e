//! A process's way to the store. The model sees every true reply, whatever the process is told.

use std::thread;

use txnstore::operations::{Call, CheckLock, Connection, LockState, Request, Response};
use txnstore::{CompactionId, Error, ErrorKind, Host, OpenerId, Result, interrupt};

use super::process::Step;
use super::torn_file::Mishap;
use super::{Process, ROOT, lanes, lock};
use crate::plan::Fault;
use crate::{Verdict, audit, ensure};

impl Connection for Process {
    fn call(&self, call: Call) -> Result<Response> {
        if self.is_closed() {
            return Err(Error::closed());
        }
        match call.request {
            Request::check_lock(CheckLock { lock_id, wait_ms: Some(wait_ms), .. }) => {
                let (started_ms, mut pause_ms) = (self.machine.time().true_ms, 10);
                loop {
                    let reply = self.send(Request::check_lock(CheckLock { lock_id, ..Default::default() }))?;
                    let is_waiting = matches!(&reply, Response::check_lock(lock) if lock.state == LockState::Waiting);
                    if !is_waiting || self.machine.time().true_ms - started_ms >= wait_ms {
                        return Ok(reply);
                    }
                    self.idle(pause_ms);
                    pause_ms = (2 * pause_ms).min(2_000);
                    interrupt::check()?;
                }
            }
            Request::mark_failed(mut failure) => {
                // It may hold a draft's name, which is not the same on every run.
                failure.error = None;
                self.send(Request::mark_failed(failure))
            }
            request => match self.send(request)? {
                Response::compact(queued) if !queued.accepted && self.gives_up_on(queued.id) => {
                    Err(Error::new(ErrorKind::LockTimeout, "another worker has the job"))
                }
                reply => Ok(reply),
            },
        }
    }

    fn root(&self) -> &str {
        ROOT
    }

    fn opener(&self) -> Result<Option<OpenerId>> {
        Ok(Some(self.opener))
    }

    fn is_alive(&self, opener: OpenerId) -> bool {
        self.machine.is_alive(opener)
    }

    /// It is to the heartbeat thread, which so ends.
    fn is_closed(&self) -> bool {
        thread::current().id() != self.thread && lanes::current().is_none()
    }
}

impl Process {
    fn send(&self, request: Request) -> Result<Response> {
        let (machine, writes) = (&self.machine, request.writes());
        if self.client.is_none() {
            let reply = self.engine.call(request.clone().into());
            if matches!(request, Request::publish_compaction(_) | Request::list_garbage(_) | Request::drop_tag(_)) {
                self.observe(&request, &reply);
            }
            return reply;
        }
        let step = match request {
            Request::commit(_) | Request::add_files(_) | Request::publish_compaction(_) => Step::Publishing,
            _ if writes => Step::Writing,
            _ => Step::Plain,
        };
        let fault = self.step(step).map_err(|_| Error::new(ErrorKind::Unavailable, "the process is dead"))?;
        if matches!(request, Request::begin_write(_)) {
            lock(&self.current).last_lane_to_write = lanes::current();
        }
        let lost = || Error::new(if writes { ErrorKind::OutcomeUnknown } else { ErrorKind::Unavailable }, "no reply");
        let mut dice = machine.state().dice.fork();
        let fault = {
            let outage = &mut lock(&self.current).outage;
            if fault == Some(Fault::LostMessage) {
                *outage = dice.pick(&[1, 1, 3, 8]);
            }
            fault.or((*outage > 0).then_some(Fault::LostMessage)).inspect(|_| *outage = outage.saturating_sub(1))
        };
        if fault == Some(Fault::LostMessage) && dice.one_in(3) {
            return Err(lost());
        }
        let mishap = match fault {
            Some(Fault::PowerCut) => Some(Mishap::Torn),
            Some(Fault::IoError) => Some(Mishap::FailedSync),
            _ => machine.is_disk_full().then_some(Mishap::Refused),
        };
        let mut call = Call::from(request.clone());
        let is_repeated = fault == Some(Fault::Repeat) && request.takes_request_id();
        call.request_id = is_repeated.then(|| dice.roll().to_string());

        let (reply, hidden_error, verdict) = machine.records.with_mishap(mishap, || self.engine.call(call.clone()));
        machine.judge(verdict);
        self.observe(&request, &reply);
        if let (true, Ok(first)) = (is_repeated, &reply) {
            machine.judge(same_reply(first, self.engine.call(call)));
        }
        match fault {
            Some(Fault::PowerCut) => {
                machine.cut_power();
                Err(lost())
            }
            Some(Fault::LostMessage) => Err(lost()),
            _ => hidden_error.map_or(reply, Err).inspect(|reply| self.keep_alive(reply)),
        }
    }

    fn gives_up_on(&self, job: CompactionId) -> bool {
        let mut current = lock(&self.current);
        let times = current.jobs_found_taken.iter().filter(|taken| **taken == job).count();
        current.jobs_found_taken.push(job);
        current.is_impatient || times >= 2
    }

    fn keep_alive(&self, reply: &Response) {
        let kept = &mut lock(&self.current).kept;
        match reply {
            Response::begin(begun) => kept.txn_ids.push(begun.txn_id),
            Response::begin_write(begun) => kept.txn_ids.push(begun.txn_id),
            Response::claim_compaction(Some(plan)) => kept.txn_ids.push(plan.txn_id),
            Response::lock(status) => kept.lock_ids.push(status.lock_id),
            _ => {}
        }
    }

    pub(super) fn observe(&self, request: &Request, reply: &Result<Response>) {
        let (machine, client) = (&self.machine, self.client.unwrap_or_default());
        let shown = match reply {
            Ok(reply) if request.writes() => reply.to_json().unwrap_or_default().to_string(),
            Ok(_) => String::new(),
            Err(error) => format!("{:?}: {error}", error.kind()),
        };
        self.trace(format_args!("  {} -> {shown}", request.name()));
        if let Some(race) = race_settled_by(request, reply) {
            machine.count(race.to_owned());
        }
        let (latest, verdict) = {
            let mut model = lock(&machine.model);
            (model.latest(), model.observe(client, request, reply, machine.time()))
        };
        machine.judge(verdict);
        if request.writes() {
            let observer = Self::start(machine, None);
            machine.judge(audit::locks(&observer));
            if lock(&machine.model).latest() != latest {
                machine.judge(audit::live_files(&observer));
            }
            observer.kill();
        }
    }
}

/// So that a run can show that it met these.
fn race_settled_by(request: &Request, reply: &Result<Response>) -> Option<&'static str> {
    match (request, reply) {
        (Request::lock_keys(_), Ok(_)) => Some("a commit was put off for its keys"),
        (Request::publish_compaction(args), Ok(Response::publish_compaction(true))) => {
            let carries = args.outputs.iter().flatten().any(|file| !file.state.deleted.is_empty());
            carries.then_some("a compaction carried a deletion over")
        }
        (Request::begin_write(_), Err(error)) if error.message().contains("was altered") => {
            Some("a write lost to an alter")
        }
        (Request::begin(args), Err(error))
            if args.changes.is_some() && error.context().get("oldest_commit").is_some() =>
        {
            Some("changes that are gone were refused")
        }
        (Request::begin(_), Err(error)) if error.message().contains("brought back") => {
            Some("changes across a column's return were refused")
        }
        (_, Ok(Response::find_held_back(holders))) if holders.iter().any(|held| held.tag.is_some()) => {
            Some("a tag held the cleaner back")
        }
        _ => None,
    }
}

fn same_reply(first: &Response, second: Result<Response>) -> Verdict {
    let (first, second) = (first.to_json().ok(), second.and_then(|reply| reply.to_json()).ok());
    ensure!(first == second, "a request that was sent twice got {first:?} and then {second:?}");
    Ok(())
}
