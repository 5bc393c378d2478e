use std::alloc::System;
use std::process::ExitCode;

use txnstore_server::Counting;

#[global_allocator]
static ALLOCATOR: Counting<System> = Counting(System);

fn main() -> ExitCode {
    txnstore_server::run(std::env::args_os().skip(1)).into()
}
