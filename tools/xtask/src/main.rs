//! Writes the code that is generated from the tables of operations and data calls, and packages WASM modules.

mod browser;
mod component;
mod data_calls;
mod function_order;
mod never_run;
mod python;
mod typescript;
mod wit;

use std::path::Path;
use std::process::ExitCode;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const USAGE: &str = "usage: xtask generate | check | browser MODULE ROWS DIRECTORY | component MODULE FILE";

fn main() -> Outcome<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["generate"] => stale_files().try_for_each(|(path, text)| std::fs::write(path, text))?,
        ["check"] => {
            if stale_files().inspect(|(path, _)| eprintln!("{path} is stale; run `make generate`")).count() > 0 {
                return Ok(ExitCode::FAILURE);
            }
        }
        ["browser", module, rows, directory] => {
            browser::package(Path::new(module), Path::new(rows), Path::new(directory))?
        }
        ["component", module, file] => component::package(Path::new(module), Path::new(file))?,
        _ => return Err(USAGE.into()),
    }
    Ok(ExitCode::SUCCESS)
}

/// Paths are from the project's root, which is where `make` runs this.
fn stale_files() -> impl Iterator<Item = (&'static str, String)> {
    let files = python::files().into_iter().chain(typescript::files()).chain(wit::files()).chain(data_calls::files());
    files.filter(|(path, text)| !std::fs::read_to_string(path).is_ok_and(|current| current == *text))
}
