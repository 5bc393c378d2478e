//! Keeping a store in shape: `compact`, `analyze`, `maintain`, `check`, `claim` and `backup`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use clap::{Args, ValueHint};
use serde_json::json;
use txnstore::operations::CompactionType;
use txnstore::operations::HeldBack;
use txnstore::{CheckOptions, MaintainOptions, Maintenance, Result, Store, interrupt, quoted};

use super::args::{pause, unless_empty};
use super::target::{OneTable, SomePartitions, Target};
use super::words::{count, size, time};
use super::{Exit, Output, progress};
use crate::now_ms;

#[derive(Args)]
pub struct Analyze {
    #[command(flatten)]
    of: OneTable,
    #[command(flatten)]
    partitions: SomePartitions,
}

#[derive(Args)]
pub struct Compact {
    #[command(flatten)]
    of: OneTable,
    #[command(flatten)]
    partitions: SomePartitions,
    /// Merge only the deltas, and leave the base alone
    #[arg(long)]
    minor: bool,
}

#[derive(Args)]
pub struct Maintain {
    #[command(flatten)]
    target: Target,
    /// Keep replaced and dropped data for this long, in place of each table's retention_ms
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    retention: Option<Duration>,
    /// Only this table, so that every other keeps its past; may be repeated
    #[arg(long = "table", value_name = "NAME")]
    tables: Vec<String>,
    /// Go on, round after round, until stopped
    #[arg(long)]
    watch: bool,
    /// The pause between rounds
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = pause, requires = "watch")]
    every: Duration,
}

#[derive(Args)]
pub struct Backup {
    #[command(flatten)]
    target: Target,
    /// A new or empty directory, which becomes a store
    #[arg(value_hint = ValueHint::DirPath)]
    directory: PathBuf,
}

pub fn compact(args: Compact, output: Output) -> Result<Exit> {
    let kind = if args.minor { CompactionType::Minor } else { CompactionType::Major };
    let store = args.of.target.open()?;
    let table = store.table(&args.of.table)?;
    let done = table.compact(kind, args.partitions.selection(), Some(&mut progress::reporter(output)))?;
    report(&done, output)
}

pub fn analyze(args: Analyze, output: Output) -> Result<()> {
    let store = args.of.target.open()?;
    let table = store.table(&args.of.table)?;
    let done = table.analyze(args.partitions.selection(), Some(&mut progress::reporter(output)))?;
    output.line(&done, format!("Analyzed {} in {}.", count(done.rows, "row"), count(done.files, "file")))
}

pub fn maintain(args: Maintain, output: Output) -> Result<Exit> {
    let store = args.target.open()?;
    let retention_ms = args.retention.map(|retention| retention.as_millis().try_into().unwrap_or(u64::MAX));
    let round = || {
        store.maintain(MaintainOptions {
            retention_ms,
            tables: unless_empty(args.tables.clone()),
            progress: Some(&mut progress::reporter(output)),
            ..Default::default()
        })
    };
    if !args.watch {
        let done = round()?;
        return report(&done, output);
    }
    loop {
        match round().and_then(|done| note(&done, output)).and_then(|()| sleep(args.every)) {
            Err(error) if interrupt::is_interruption(&error) => return Ok(Exit::Done),
            Err(error) if error.retryable() => {
                tracing::warn!("this round failed: {error}");
                let _ = sleep(args.every);
            }
            outcome => outcome?,
        }
    }
}

fn report(done: &Maintenance, output: Output) -> Result<Exit> {
    let lines = Vec::from_iter(describe(done).into_iter().chain(done.held_back.iter().map(describe_holder)));
    let lines = Some(lines).filter(|lines| !lines.is_empty());
    output.lines(done, lines.unwrap_or_else(|| vec!["Nothing to do.".to_owned()]))?;
    Ok(if done.failures.is_empty() { Exit::Done } else { Exit::Failed })
}

/// One of many rounds, which is silent if it did nothing.
fn note(done: &Maintenance, output: Output) -> Result<()> {
    let lines = describe(done);
    if lines.is_empty() {
        return Ok(());
    }
    output.lines(done, lines.iter().map(|line| format!("{} {line}", time(now_ms()))))
}

fn describe(done: &Maintenance) -> Vec<String> {
    let files = |files| count(files, "file");
    let (merged, written) = (files(done.files_compacted), files(done.files_written));
    let lines = [
        (done.timed_out, format!("Ended {} that had timed out.", count(done.timed_out, "holder"))),
        (done.compactions, format!("Merged {merged} into {written} in {}.", count(done.compactions, "compaction"))),
        (done.files_deleted, format!("Deleted {}, {}.", files(done.files_deleted), size(done.bytes_deleted))),
    ];
    let failures = done.failures.iter().map(|failure| format!("Failed: {failure}"));
    lines.into_iter().filter(|(count, _)| *count > 0).map(|(_, line)| line).chain(failures).collect()
}

fn describe_holder(held: &HeldBack) -> String {
    let (table, label) = (&held.table, held.label.as_deref().unwrap_or_default());
    let holder = match (&held.tag, held.txn_id, &held.location) {
        (Some(tag), ..) => format!("the tag {}", quoted(tag)),
        (None, Some(txn), _) => format!("the snapshot {txn}"),
        (None, None, Some(location)) => return format!("Files of the dropped table {table} stay in {location}."),
        (None, None, None) => return format!("Files of {table} are held back by its property {label}."),
    };
    let user = held.user.as_ref().map(|user| format!(" of {user}")).unwrap_or_default();
    format!("Files of {table} are held back by {holder}{user}, at commit {}.", held.commit_number)
}

fn sleep(pause: Duration) -> Result<()> {
    let started = Instant::now();
    while let Some(left) = pause.checked_sub(started.elapsed()) {
        interrupt::check()?;
        std::thread::sleep(left.min(Duration::from_millis(100)));
    }
    Ok(())
}

pub fn check(store: &Store, deep: bool, output: Output) -> Result<Exit> {
    let options = CheckOptions { deep, ..Default::default() };
    let problems = progress::spinning(output, "check".into(), || store.check_with(options))?;
    let verdict = match problems.len() {
        0 => "The store is sound.".to_owned(),
        found => format!("Found {}.", count(found as u64, "problem")),
    };
    output.lines(&json!({"problems": problems}), problems.iter().cloned().chain([verdict]))?;
    Ok(if problems.is_empty() { Exit::Done } else { Exit::Unsound })
}

pub fn claim(store: &Store, output: Output) -> Result<()> {
    let claim = progress::spinning(output, "claim".into(), || store.claim())?;
    let left = claim.left.iter().map(|path| format!("Not this store's, and left in place: {path}"));
    let verdict = match claim.tables.len() {
        0 => "The store owns all its locations already.".to_owned(),
        _ => format!("Claimed {}.", claim.tables.join(", ")),
    };
    output.lines(&claim, left.chain([verdict]))
}

pub fn backup(Backup { target, directory }: Backup, output: Output) -> Result<()> {
    let store = target.open()?;
    let done = store.backup(&directory, Some(&mut progress::reporter(output)))?;
    let copied = format!("{} ({})", count(done.files, "data file"), size(done.bytes));
    output.line(
        &done,
        format!("Copied the store as of commit {}, with {copied}, to {}.", done.commit_number, directory.display()),
    )
}
