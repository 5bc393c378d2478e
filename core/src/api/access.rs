use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::extensible::Extensible;
use crate::values::Privilege;

/// With no catalog, database or table, it is on the store.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub user: String,
    pub privilege: Privilege,
    pub catalog: Option<String>,
    pub database: Option<String>,
    pub table: Option<String>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _extensible: Extensible,
}

/// With no catalog, database or table, it is on the store.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Authorize {
    pub privilege: Privilege,
    pub catalog: Option<String>,
    pub database: Option<String>,
    pub table: Option<String>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _extensible: Extensible,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ShowGrants {
    /// Only this user's.
    pub user: Option<String>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _extensible: Extensible,
}

/// A grant, which is on the store if it names nothing else.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct GrantInfo {
    pub user: String,
    pub privilege: Privilege,
    pub catalog: Option<String>,
    pub database: Option<String>,
    pub table: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CreateToken {
    pub user: String,
    #[doc(hidden)]
    #[serde(skip)]
    pub _extensible: Extensible,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RevokeToken {
    pub token: Option<String>,
    /// In place of `token`: all of this user's.
    pub user: Option<String>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _extensible: Extensible,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Authenticate {
    pub token: String,
    #[doc(hidden)]
    #[serde(skip)]
    pub _extensible: Extensible,
}
