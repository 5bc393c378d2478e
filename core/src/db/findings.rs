//! Where records that derive from one another disagree.

use std::collections::BTreeSet;
use std::fmt::Debug;

use crate::error::Result;

/// What a check has found so far.
#[derive(Default)]
pub(crate) struct Findings(pub Vec<String>);

impl Findings {
    /// Records that disagree come only from damage or a fault, and one remedy fits them all.
    pub fn add(&mut self, what: impl std::fmt::Display) {
        self.0.push(format!("{what}; restore a backup, or copy the tables to a new store, and report it"));
    }

    pub fn compare_counts(&mut self, what: &str, found: u64, counted: u64) {
        if found != counted {
            self.add(format_args!("there are {found} {what}, but {counted} are counted"));
        }
    }

    /// An index must hold exactly what the records that it is made from call for.
    pub fn compare_index<K: Ord + Debug>(
        &mut self,
        name: &str,
        stored: impl Iterator<Item = Result<K>>,
        expected: impl IntoIterator<Item = K>,
    ) -> Result<()> {
        let (stored, expected) =
            (stored.collect::<Result<BTreeSet<_>>>()?, expected.into_iter().collect::<BTreeSet<_>>());
        expected.difference(&stored).for_each(|key| self.add(format_args!("the index of {name} lacks {key:?}")));
        stored.difference(&expected).for_each(|key| self.add(format_args!("the index of {name} has a stray {key:?}")));
        Ok(())
    }
}
