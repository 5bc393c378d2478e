use std::path::Path;

pub fn package(_module: &Path, _output: &Path) -> crate::Outcome {
    Err("there is nothing to package yet".into())
}
