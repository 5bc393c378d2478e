//! Plays the files in `tests/scenarios`, whose README describes their format. The server's tests use it too.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value as Json, json};
use txnstore_core::{ManualClock, OpenOptions};

const START_MS: u64 = 1_700_000_000_000;

pub fn repository() -> &'static Path {
    Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.."))
}

pub fn scenario_files() -> Vec<PathBuf> {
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

fn play_line(
    call: impl Fn(&str, Json) -> txnstore_core::Result<Json>,
    clock: &ManualClock,
    line: &str,
) -> Result<(), String> {
    let parse = |text: &str| serde_json::from_str::<Json>(text).map_err(|cause| format!("malformed JSON: {cause}"));
    let (line, error) = line.split_once(" !! ").map_or((line, None), |(line, error)| (line, Some(error)));
    let (line, result) = line.split_once(" => ").map_or((line, None), |(line, result)| (line, Some(result)));
    let (operation, arguments) = line.split_once(' ').unwrap_or((line, "{}"));
    if operation == "clock" {
        clock.advance(arguments.parse().map_err(|_| "clock needs a number of milliseconds")?);
        return Ok(());
    }
    let expected = result.map(parse).transpose()?;
    match (call(operation, parse(arguments)?), error) {
        (Ok(actual), None) if expected.is_none_or(|expected| matches(&actual, &expected)) => Ok(()),
        (Ok(actual), _) => Err(format!("it gave {actual}")),
        (Err(actual), expected) => match expected.and_then(|error| error.split_once(' ')) {
            Some((kind, words)) if json!(actual.kind()) == kind && actual.message().contains(words) => Ok(()),
            _ => Err(format!("it failed with {actual:?}")),
        },
    }
}

/// Plays them all. `open` gives the way to call a new store that has these options.
pub fn play_all<Call>(open: impl Fn(OpenOptions) -> Call)
where
    Call: Fn(&str, Json) -> txnstore_core::Result<Json>,
{
    let play = |path: &PathBuf| {
        let clock = Arc::new(ManualClock::new(START_MS));
        let call = open(OpenOptions { clock: Some(clock.clone()), ..Default::default() });
        let text = fs::read_to_string(path).unwrap();
        let lines = (1..).zip(text.lines().chain(["check_records => []"]));
        lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#')).find_map(|(number, line)| {
            play_line(&call, &clock, line).err().map(|why| format!("{}:{number}\n  {line}\n  {why}", path.display()))
        })
    };
    let failures: Vec<_> = scenario_files().iter().filter_map(play).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
