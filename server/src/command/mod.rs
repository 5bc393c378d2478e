//! The command line: its arguments, what each command does, and how it ends.

mod access;
mod args;
mod edit;
mod exit;
mod export;
mod history;
mod load;
mod lock;
mod mend;
mod moving;
mod output;
mod print;
mod progress;
mod read;
mod show;
mod sql;
mod stats;
mod tables;
mod target;
mod upkeep;
mod words;
mod write;

use std::ffi::OsString;
use std::path::Path;

use clap::{CommandFactory, Parser};
use serde_json::{Map, Value as Json};
use tracing::level_filters::LevelFilter;
use txnstore::interrupt::{self, Task};
use txnstore::location::Location;
use txnstore::{Error, OpenOptions, Result, Store};

pub use self::args::pause;
use self::args::{Arguments, Command};
use self::exit::Exit;
use self::output::Output;
use crate::postgres::{Database, Opening};
use crate::{logs, printable, serve, signals};

/// Runs the command with these arguments, which leave out the program's name, and gives its exit code.
///
/// It takes over the process's handling of SIGINT and SIGTERM.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let arguments: Vec<_> = std::iter::once("txnstore".into()).chain(arguments).collect();
    let arguments = match Arguments::try_parse_from(&arguments) {
        Ok(arguments) => arguments,
        Err(usage) => {
            // The message quotes the argument that is wrong.
            let harmless = arguments.iter().map(|argument| printable::text(&argument.to_string_lossy()));
            let usage = Arguments::try_parse_from(harmless).err().unwrap_or(usage);
            let _ = usage.print();
            return if usage.use_stderr() { Exit::Usage } else { Exit::Done }.code();
        }
    };
    let (output, serves) = (Output { as_json: arguments.json }, matches!(arguments.command, Command::Serve { .. }));
    logs::install(arguments.log.unwrap_or(if serves { LevelFilter::INFO } else { LevelFilter::WARN }), output.as_json);
    let work = || dispatch(arguments.command, output);
    // The server has its own way to stop.
    let outcome = if serves { work() } else { until_interrupted(work) };
    outcome.unwrap_or_else(|error| exit::report(&error, output)).code()
}

/// Ctrl-C makes the work fail, so that it aborts its transaction and deletes its files.
fn until_interrupted(work: impl FnOnce() -> Result<Exit>) -> Result<Exit> {
    let task = Task::new(interrupt::new_scope());
    let cancelled = task.clone();
    signals::on_stop(move || cancelled.cancel())?;
    task.run(work)
}

fn dispatch(command: Command, output: Output) -> Result<Exit> {
    match command {
        Command::Serve { store, options } => start_server(&store, options, output),
        Command::Show(what) => show::show(what, output),
        Command::Append(args) => write::append(args, output),
        Command::Scan(args) => read::scan(args, output),
        Command::Changes(args) => read::changes(args, output),
        Command::Wait(args) => return read::wait(args, output),
        Command::Create(args) => tables::create(args, output),
        Command::Alter(args) => tables::alter(args, output),
        Command::Drop(args) => tables::drop(args, output),
        Command::Overwrite(args) => write::overwrite(args, output),
        Command::Merge(args) => write::merge(args, output),
        Command::Update(args) => edit::update(args, output),
        Command::Tag(args) => history::tag(args, output),
        Command::Lock(args) => return lock::lock(args, output),
        Command::Upsert(args) => write::upsert(args, output),
        Command::Delete(args) => edit::delete(args, output),
        Command::Adopt(args) => write::adopt(args, output),
        Command::Export(args) => export::export(args, output),
        Command::ExportIceberg(args) => export::export_iceberg(args, output),
        Command::History(args) => history::history(args, output),
        Command::Restore(args) => history::restore(args, output),
        Command::Backup(args) => upkeep::backup(args, output),
        Command::Claim { target } => upkeep::claim(&*target.open()?, output),
        Command::Move(args) => moving::run(args, output),
        Command::Stats(args) => stats::stats(args, output),
        Command::Analyze(args) => upkeep::analyze(args, output),
        Command::Token(what) => access::token(what, output),
        Command::Grant(args) => access::grant(args, output),
        Command::Revoke(args) => access::revoke(args, output),
        Command::Abort { target, txn_ids } => mend::abort(&*target.open()?, txn_ids, output),
        Command::Unlock { target, lock_id } => mend::unlock(&*target.open()?, lock_id, output),
        Command::Compact(args) => return upkeep::compact(args, output),
        Command::Maintain(args) => return upkeep::maintain(args, output),
        Command::Check { target, deep } => return upkeep::check(&*target.open_to_read()?, deep, output),
        Command::Call { target, operation, arguments } => mend::call(&target, &operation, arguments, output),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "txnstore", &mut script);
            output::write(&script)
        }
    }
    .map(|()| Exit::Done)
}

fn start_server(store: &Path, options: serve::Options, output: Output) -> Result<()> {
    if store.to_str().is_some_and(|store| Location::of(store).is_http()) {
        return Err(Error::invalid("that store has a server already; serve takes a directory or a postgresql:// URL"));
    }
    let (exclusive, directory) = (options.exclusive, options.directory.clone());
    let open = || match (target::database_url(store), directory.as_deref()) {
        (Some(_), _) if exclusive => Err(Error::invalid("--exclusive is for a store that is a directory")),
        (Some(url), directory) => {
            let database = Database::open(url, Opening { create: true, directory, clock: None })?;
            Ok((database.store(), Some(database)))
        }
        (None, Some(_)) => Err(Error::invalid("--directory is for a store in PostgreSQL")),
        (None, None) => Ok((Store::open(store, OpenOptions { exclusive, ..Default::default() })?, None)),
    };
    let announce = |addresses: &[(&str, String)]| {
        let by_protocol: Map<_, _> = addresses.iter().map(|(name, url)| ((*name).into(), Json::from(&**url))).collect();
        output.lines(&by_protocol, addresses.iter().map(|(_, url)| format!("Listening on {url}")))
    };
    serve::serve(options, open, announce)
}
