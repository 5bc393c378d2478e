use crate::extensible::{arguments, results};
use crate::values::Privilege;

arguments!(
    /// With no catalog, database or table, it is on the store.
    pub struct Grant {
        pub user: String,
        pub privilege: Privilege,
        pub catalog: Option<String>,
        pub database: Option<String>,
        pub table: Option<String>,
    }

    /// With no catalog, database or table, it is on the store.
    pub struct Authorize {
        pub privilege: Privilege,
        pub catalog: Option<String>,
        pub database: Option<String>,
        pub table: Option<String>,
    }

    pub struct ShowGrants {
        /// Only this user's.
        pub user: Option<String>,
    }

    pub struct CreateToken {
        pub user: String,
    }

    pub struct RevokeToken {
        pub token: Option<String>,
        /// In place of `token`: all of this user's.
        pub user: Option<String>,
    }

    pub struct Authenticate {
        pub token: String,
    }
);

results!(
    /// A grant, which is on the store if it names nothing else.
    pub struct GrantInfo {
        pub user: String,
        pub privilege: Privilege,
        pub catalog: Option<String>,
        pub database: Option<String>,
        pub table: Option<String>,
    }
);
