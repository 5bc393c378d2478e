//! Plays the files in `tests/scenarios`, whose README describes their format.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::SchemaGenerator;
use serde_json::{Value as Json, json};
use txnstore_core::{ManualClock, OpenOptions, Store, operations};

const START_MS: u64 = 1_700_000_000_000;

fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

fn scenario_files() -> Vec<PathBuf> {
    let entries = |directory: &Path| fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    let topics = entries(&repository().join("tests/scenarios")).filter(|path| path.is_dir());
    topics.flat_map(|topic| entries(&topic)).collect::<BTreeSet<_>>().into_iter().collect()
}

fn matches(actual: &Json, expected: &Json) -> bool {
    match (actual, expected) {
        (Json::Object(actual), Json::Object(expected)) => {
            expected.iter().all(|(key, expected)| actual.get(key).is_some_and(|actual| matches(actual, expected)))
        }
        (Json::Array(actual), Json::Array(expected)) => {
            actual.len() == expected.len() && actual.iter().zip(expected).all(|(a, e)| matches(a, e))
        }
        _ => actual == expected,
    }
}

fn play_line(store: &Store, clock: &ManualClock, line: &str) -> Result<(), String> {
    let parse = |text: &str| serde_json::from_str::<Json>(text).map_err(|cause| format!("malformed JSON: {cause}"));
    let (line, error) = line.split_once(" !! ").map_or((line, None), |(line, error)| (line, Some(error)));
    let (line, result) = line.split_once(" => ").map_or((line, None), |(line, result)| (line, Some(result)));
    let (operation, arguments) = line.split_once(' ').unwrap_or((line, "{}"));
    if operation == "clock" {
        clock.advance(arguments.parse().map_err(|_| "clock needs a number of milliseconds")?);
        return Ok(());
    }
    let expected = result.map(parse).transpose()?;
    match (store.call(operation, parse(arguments)?), error) {
        (Ok(actual), None) if expected.is_none_or(|expected| matches(&actual, &expected)) => Ok(()),
        (Ok(actual), _) => Err(format!("it gave {actual}")),
        (Err(actual), expected) => match expected.and_then(|error| error.split_once(' ')) {
            Some((kind, words)) if json!(actual.kind()) == kind && actual.message().contains(words) => Ok(()),
            _ => Err(format!("it failed with {actual:?}")),
        },
    }
}

fn play(path: &Path) -> Result<(), String> {
    let clock = Arc::new(ManualClock::new(START_MS));
    let store = Store::open(":memory:", OpenOptions { clock: Some(clock.clone()), ..Default::default() }).unwrap();
    let text = fs::read_to_string(path).unwrap();
    for (number, line) in (1..).zip(text.lines().chain(["check_records => []"])) {
        if !line.is_empty() && !line.starts_with('#') {
            play_line(&store, &clock, line).map_err(|why| format!("{}:{number}\n  {line}\n  {why}", path.display()))?;
        }
    }
    Ok(())
}

#[test]
fn every_scenario_plays_as_written() {
    let failures: Vec<_> = scenario_files().iter().filter_map(|path| play(path).err()).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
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
