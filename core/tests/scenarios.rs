//! The files in `tests/scenarios`, on a store in memory.

mod player;

use std::collections::BTreeSet;
use std::fs;

use schemars::SchemaGenerator;
use txnstore_core::{Store, operations};

use self::player::{play_all, repository, scenario_files};

#[test]
fn every_scenario_plays_as_written() {
    play_all(|options| {
        let store = Store::open(":memory:", options).unwrap();
        move |operation: &str, arguments| store.call(operation, arguments)
    });
}

/// The table of methods in `docs/hive.md` is the list of Hive's operations.
#[test]
fn every_operation_of_hive_is_in_a_scenario() {
    let page = fs::read_to_string(repository().join("docs/hive.md")).unwrap();
    let methods = page.split("\n## ").find(|section| section.starts_with("Methods")).unwrap();
    let our_column = methods.lines().filter_map(|row| row.split('|').nth(2));
    let named: BTreeSet<_> = our_column.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect();
    assert!(named.len() >= 37, "the table names only {named:?}");

    let existing = operations::describe(&mut SchemaGenerator::default(), &mut SchemaGenerator::default());
    let texts: Vec<_> = scenario_files().iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    let played: BTreeSet<_> =
        texts.iter().flat_map(|text| text.lines()).filter_map(|line| line.split(' ').next()).collect();
    for name in named {
        assert!(existing.iter().any(|operation| operation.name == name), "{name} is not an operation");
        assert!(played.contains(name), "{name} is in no scenario");
    }
}
