use std::collections::BTreeSet;

use txnstore_simulator::simulate;

#[test]
fn the_first_seeds_break_no_promise_and_try_everything() {
    let mut events = BTreeSet::new();
    // In 38 and 130 rows are deleted under a compaction. In the last two, a write races with the drop of its table.
    for seed in (0..22).chain([38, 130, 202, 1055]) {
        let report = simulate(seed);
        assert_eq!(report.violation, None, "to see its steps: cargo run -p txnstore-simulator {seed}");
        events.extend(report.events.into_keys());
    }
    let faults = events.iter().filter(|event| event.starts_with("fault ")).count();
    let actions = events.iter().filter(|event| event.ends_with(" ok")).count();
    assert_eq!((faults, actions), (10, 25), "{events:?}");
    for event in [
        "writes overlapped",
        "a table was renamed in a transaction",
        "a commit was put off for its keys",
        "a compaction carried a deletion over",
        "a write lost to an alter",
        "a tag held the cleaner back",
        "changes that are gone were refused",
        "a rule refused a write as AlreadyExists",
        "a rule refused a write as InvalidArgument",
    ] {
        assert!(events.contains(event), "{event:?} is not among {events:?}");
    }
}

#[test]
fn a_seed_replays_step_for_step() {
    let traces: Vec<_> = (0..6).map(|seed| simulate(seed).trace).collect();
    for (seed, first) in (0..).zip(&traces) {
        let second = simulate(seed).trace;
        assert_eq!(first.iter().zip(&second).find(|(a, b)| a != b), None, "seed {seed}");
        assert_eq!(first.len(), second.len());
    }
    assert_ne!(traces[0], traces[1]);
    assert!(traces.iter().any(|trace| trace[0].contains("on_redb: true")));
}
