//! Binds the browser's modules to JavaScript.

use std::fs;
use std::path::Path;

use wasm_bindgen_cli_support::Bindgen;

/// Writes `rows.wasm`, `txnstore.wasm`, and its `glue.js`, whose default export makes the glue for one instance.
///
/// wasm-bindgen's own ES module can hold only one instance for ever, so a trap in one store would
/// end them all. Its plain script, wrapped in a function, gives each store its own.
pub fn package(module: &Path, rows: &Path, directory: &Path) -> crate::Outcome {
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).no_modules(true)?.omit_default_module_path(true);
    let mut output = bindgen.generate_output()?;
    fs::create_dir_all(directory)?;
    let glue = format!("export default function createGlue() {{\n{}\nreturn wasm_bindgen;\n}}\n", output.js());
    fs::write(directory.join("glue.js"), glue)?;
    fs::write(directory.join("rows.wasm"), crate::function_order::by_likeness(&crate::never_run::removed(rows)?)?)?;
    Ok(fs::write(directory.join("txnstore.wasm"), crate::function_order::by_likeness(&output.wasm_mut().emit_wasm())?)?)
}
