//! Users' calls: the checks before each and after it, grants and tokens.

pub(crate) mod checks;
pub(crate) mod files;
pub(crate) mod grants;
mod reclaim;
pub(crate) mod sizes;
pub(crate) mod tokens;
