//! `txnstore-simulator FIRST COUNT` runs that many seeds, and `txnstore-simulator SEED` shows one step by step.

use std::collections::BTreeMap;
use std::process::ExitCode;

use txnstore_simulator::simulate;

fn main() -> ExitCode {
    let numbers: Result<Vec<u64>, _> = std::env::args().skip(1).map(|argument| argument.parse()).collect();
    let (seeds, shows_steps) = match numbers.as_deref() {
        Ok(&[seed]) => (seed..seed + 1, true),
        Ok(&[first, count]) => (first..first + count, false),
        _ => {
            eprintln!("usage: txnstore-simulator FIRST_SEED COUNT, or txnstore-simulator SEED to see its steps");
            return ExitCode::from(2);
        }
    };
    let (mut events, mut steps) = (BTreeMap::<_, u64>::new(), 0);
    for seed in seeds.clone() {
        let report = simulate(seed);
        if shows_steps {
            report.trace.iter().for_each(|line| println!("{line}"));
        }
        if let Some(violation) = report.violation {
            println!("seed {seed}: {violation}");
            return ExitCode::FAILURE;
        }
        steps += report.trace.len();
        report.events.into_iter().for_each(|(event, count)| *events.entry(event).or_default() += count);
    }
    events.iter().for_each(|(event, count)| println!("{count:>9} {event}"));
    println!("seeds {seeds:?} passed, in {steps} steps");
    ExitCode::SUCCESS
}
