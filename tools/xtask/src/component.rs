//! Wraps a core WASM module, which carries its own WIT, as a component.

use std::fs;
use std::path::Path;

use wit_component::ComponentEncoder;

pub fn package(module: &Path, output: &Path) -> crate::Outcome {
    let module = fs::read(module).map_err(|cause| format!("cannot read {}: {cause}", module.display()))?;
    let component = ComponentEncoder::default().validate(true).module(&module)?.encode()?;
    output.parent().map_or(Ok(()), fs::create_dir_all)?;
    Ok(fs::write(output, component)?)
}
