use super::Statistics;
use crate::extensible::{arguments, results};

arguments!(
    pub struct BrowsePartitions {
        pub table: String,
        /// The name that the page starts at, as `previous` and `next` give it. By default the first.
        pub start: Option<String>,
        /// In place of `start`: values as a person types them, unescaped, such as `month=2/day=14`, `month=2` or `2`.
        pub go_to: Option<String>,
        /// From 1 to 1,000; by default 100.
        pub limit: Option<u64>,
    }
);

results!(
    /// Some partitions, in the order of their keys' values. NULL comes last, and then names that are not made of the keys.
    pub struct PartitionPage {
        /// How many the table has.
        pub total: u64,
        /// How many come before these.
        pub offset: u64,
        pub partitions: Vec<BrowsedPartition>,
        /// The `start` of the page before, if there is one.
        pub previous: Option<String>,
        /// The `start` of the page after, if there is one.
        pub next: Option<String>,
    }

    /// A partition that has data or custom statistics.
    pub struct BrowsedPartition {
        pub name: String,
        pub statistics: Statistics,
    }
);
