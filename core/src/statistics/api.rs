use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use super::aggregate::{AggregatePlan, Answer};
pub use super::expression::{Expression, Function};
pub use super::figures::{ColumnFigures, Figures};
use crate::catalog::selection::Partitions;
use crate::ids::TxnId;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Aggregate {
    pub table: String,
    /// `count(*)`, `count(c)`, `min(c)`, `max(c)` or `sum(c)`, where `"` quotes a name.
    pub expressions: Vec<String>,
    pub partitions: Option<Partitions>,
    /// As this transaction sees the table; with none, the latest.
    pub txn_id: Option<TxnId>,
}
