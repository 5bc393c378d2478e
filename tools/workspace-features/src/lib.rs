//! No code, only a manifest. Cargo picks a dependency's features from the packages being built, so
//! without it the wheel, the Node module, the tests and `xtask` would each compile Arrow and the
//! core afresh. To see what has drifted, compare `cargo tree -f '{p} {f}'` for `-p <crate>` and for
//! `--workspace`.
