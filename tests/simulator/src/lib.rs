//! Runs the real core and warehouse on a simulated machine that fails in many ways, and compares
//! all that they say with a naive model. A seed decides everything, so it replays a run.

mod audit;
mod dice;
mod machine;
mod model;
mod plan;
mod workload;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Once};
use std::thread;

use serde_json::json;

use self::dice::Dice;
use self::machine::{Machine, Process, lock};
use self::plan::TXN_TIMEOUT_MS;
use self::workload::{Action, Client};

/// What happened in one run.
#[derive(Debug, Default, PartialEq)]
pub struct Report {
    /// The first broken promise.
    pub violation: Option<String>,
    /// Every step, in order.
    pub trace: Vec<String>,
    /// How often each fault struck, and each action ended in each way.
    pub events: BTreeMap<String, u64>,
}

/// An error says which promise was broken.
type Verdict<T = ()> = Result<T, String>;

macro_rules! ensure {
    ($holds:expr, $($violation:tt)+) => {
        if !$holds {
            return Err(format!($($violation)+));
        }
    };
}
use ensure;

/// Runs one seed.
pub fn simulate(seed: u64) -> Report {
    // Drafts are numbered through all runs and cleaned in the order of their names, so no number may gain a digit.
    static NUMBERING: Once = Once::new();
    NUMBERING.call_once(|| txnstore::files::number_drafts_from(10_u64.pow(15)));
    let machine = &Machine::new(Dice::new(seed));
    without_panic(machine, || set_up(machine));
    machine.state().faults_are_on = true;
    thread::scope(|scope| {
        for client in 0..machine.plan.clients {
            scope.spawn(move || {
                machine.scheduler.wait_for_turn(client);
                without_panic(machine, || {
                    Client::new(machine, client).run();
                    Ok(())
                });
                machine.leave(client);
            });
        }
    });
    without_panic(machine, || wind_down(machine));
    std::mem::take(&mut machine.state().report)
}

fn without_panic(machine: &Machine, work: impl FnOnce() -> Verdict) {
    if !machine.has_failed() {
        machine.judge(catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err("a thread panicked".to_owned())));
    }
}

/// With no fault and no other client, each of these must succeed.
fn alone(machine: &Arc<Machine>, action: Action, tables: &[impl AsRef<str>]) -> Verdict {
    machine.scheduler.reset(1);
    let mut client = Client::new(machine, 0);
    for name in tables.iter().map(AsRef::as_ref) {
        client.perform(action, name).map_err(|error| format!("{action:?} of {name} makes no progress: {error}"))?;
    }
    machine.state().running.clear();
    machine.scheduler.reset(machine.plan.clients);
    Ok(())
}

fn set_up(machine: &Arc<Machine>) -> Verdict {
    let mut settings = json!({
        "txn_timeout_ms": TXN_TIMEOUT_MS,
        "lock_timeout_ms": TXN_TIMEOUT_MS / 2,
        "retention_ms": machine.plan.retention_ms,
        "delta_num_threshold": 2,
    });
    if let Some(size) = machine.plan.target_file_size {
        settings["target_file_size"] = size.into();
    }
    let store = Process::start(machine, None).store();
    store.call("set_conf", json!({ "settings": settings })).map_err(|error| error.to_string())?;
    alone(machine, Action::Recreate, &machine.plan.tables)
}

/// The faults stop. No time is given for timeouts: the locks of the dead must be free at once.
fn wind_down(machine: &Arc<Machine>) -> Verdict {
    {
        let mut state = machine.state();
        (state.faults_are_on, state.disk_full_until_ms) = (false, 0);
    }
    audit::tables(machine)?;
    let names = lock(&machine.model).names();
    alone(machine, Action::Upsert, &names)?;
    if machine.plan.uses_the_past {
        audit::past::end(machine)?;
    }
    audit::leftovers(machine)?;
    if machine.plan.has_long_writes {
        alone(machine, Action::Reorder, &names)?;
    }
    audit::compacted_files(machine)?;
    machine.cut_power();
    Ok(())
}
