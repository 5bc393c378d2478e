//! Progress on standard error, drawn only for a person at a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use txnstore::{Progress, Result};

use super::Output;
use crate::{printable, wire_name};

/// The steps of a bar that is given fractions.
const WHOLE: u64 = 1000;

/// Shows a spinner during work whose length is unknown.
pub fn spinning<T>(output: Output, doing: String, work: impl FnOnce() -> T) -> T {
    let _spinner = start(output, doing, "{spinner} {msg} {elapsed}", 0);
    work()
}

pub fn rows(output: Output, doing: String, rows: u64) -> ProgressBar {
    start(output, doing, "{msg} {wide_bar} {human_pos}/{human_len} rows, {eta} left", rows)
}

/// For rows whose number is unknown.
pub fn counting(output: Output, doing: String) -> ProgressBar {
    start(output, doing, "{spinner} {msg} {human_pos} rows, {elapsed}", 0)
}

/// A bar that follows the library's reports.
pub fn reporter(output: Output) -> impl FnMut(&Progress<'_>) -> Result<()> {
    let mut bar = None;
    move |progress| {
        let Progress { table, done, total, .. } = progress;
        let doing = format!("{} {table} {done}/{total}", wire_name(&progress.stage));
        let bar =
            bar.get_or_insert_with(|| start(output, doing.clone(), "{msg} {wide_bar} {percent}%, {eta} left", WHOLE));
        bar.set_message(printable::text(&doing));
        bar.set_position((progress.fraction * WHOLE as f64) as u64);
        Ok(())
    }
}

/// It clears its line when its last clone is dropped.
fn start(output: Output, doing: String, template: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = if output.as_json { ProgressBar::hidden() } else { ProgressBar::new(length) };
    let bar = bar.with_style(style).with_message(printable::text(&doing));
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar.with_finish(ProgressFinish::AndClear)
}
