//! The binary that `cargo install` gives. The rest of its tests, in `tests/server`, run the same code from the wheel.

use std::process::Command;

#[test]
fn the_binary_passes_on_arguments_output_and_exit_codes() -> std::io::Result<()> {
    let run = |arguments: &[&str]| Command::new(env!("CARGO_BIN_EXE_txnstore")).args(arguments).output();

    let opened = run(&["call", ":memory:", "open_txns", r#"{"count": 2}"#, "--json"])?;
    assert_eq!((opened.status.code(), &opened.stdout[..]), (Some(0), &b"[1,2]\n"[..]));
    assert_eq!(run(&["abort", ":memory:", "7"])?.status.code(), Some(3));
    Ok(())
}
