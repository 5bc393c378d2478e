//! Writes the code that is generated from the table of operations.
//!
//! `xtask generate` updates the files; `xtask check` fails if any is stale.

mod python;

use std::path::Path;
use std::process::ExitCode;

fn main() -> std::io::Result<ExitCode> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let files = [("bindings-python/python/txnstore/operations.py", python::operations())];
    let mut outcome = ExitCode::SUCCESS;
    for (path, text) in files {
        let is_current = std::fs::read_to_string(root.join(path)).is_ok_and(|current| current == text);
        match std::env::args().nth(1).as_deref() {
            Some("generate" | "check") if is_current => {}
            Some("generate") => std::fs::write(root.join(path), text)?,
            Some("check") => {
                eprintln!("{path} is stale; run `make generate`");
                outcome = ExitCode::FAILURE;
            }
            _ => {
                eprintln!("usage: xtask generate|check");
                return Ok(ExitCode::from(2));
            }
        }
    }
    Ok(outcome)
}
