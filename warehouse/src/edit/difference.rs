//! What an edit does to a table: these files go, these rows of those files go, and these files come.
//!
//! A partition that loses a row gets a new base, into which its other files are linked. The new rows are an append.

use txnstore_core::operations::{Edit, EditOperation, TableInfo};
use txnstore_core::{Result, Schema, Transaction, Write};

use super::found::{Chosen, Found};
use super::rewrite::Rewrite;
use crate::files::Drafts;
use crate::parallel;
use crate::write::{self, Content, Mode};

pub(super) struct Difference<'a> {
    pub removed: Found<'a>,
    pub added: Vec<Content>,
    /// The columns that the added rows add or type.
    pub declared: Option<Schema>,
    /// Where they are.
    pub drafts: Drafts,
    /// Its operation, and the rows that it inserts, updates and deletes.
    pub edit: Edit,
}

impl Difference<'_> {
    /// If it fails, the transaction is as it was.
    pub fn apply(mut self, txn: &Transaction, table: &TableInfo) -> Result<Vec<Write>> {
        let bases = self.new_bases()?;
        let Self { removed: Found { home, read_at, .. }, added, declared, edit, .. } = self;
        let Edit { operation, inserted, updated, deleted, .. } = edit;
        // The copies of a key that an upsert removes are no rows of its own.
        let rows = if operation == EditOperation::Upsert { inserted + updated } else { inserted + updated + deleted };
        let (counted, uncounted) = (Edit { rows, read_at, ..edit }, Edit { operation, read_at, ..Default::default() });

        // One that changes nothing is still in the history.
        let appends = !added.is_empty() || declared.is_some() || bases.is_empty();
        let (mode, first) = (Mode::replacing(&bases), if appends { uncounted } else { counted.clone() });
        let removal =
            (!bases.is_empty()).then(|| write::place(txn, home, table, bases, mode, Some(first))).transpose()?;
        let addition =
            appends.then(|| write::place(txn, home, table, added, Mode::Append, Some(counted))).transpose()?;
        let mut writes = Vec::new();
        for (placed, declared) in [(removal, None), (addition, declared)] {
            writes.extend(placed.map(|placed| placed.finish(txn, declared)).transpose()?.flatten());
        }
        Ok(writes)
    }

    /// What stays in each partition that loses a row.
    fn new_bases(&mut self) -> Result<Vec<Content>> {
        let (mut bases, mut rewrites, files) = (Vec::new(), Vec::new(), Vec::from_iter(self.removed.files()));
        for partition in files.chunk_by(|(a, ..), (b, ..)| a.partition == b.partition) {
            if partition.iter().all(|(.., chosen)| matches!(chosen, Chosen::None)) {
                continue;
            }
            let mut base = Content { partition: partition[0].0.partition.clone(), ..Content::default() };
            for (number, (directory, record, chosen)) in partition.iter().enumerate() {
                match chosen {
                    // A file with no rows would keep an emptied partition, and so its name.
                    Chosen::None if record.row_count != Some(0) => {
                        base.carried.push((directory.path_of(record), (*record).clone()))
                    }
                    Chosen::None | Chosen::All(_) => {}
                    Chosen::Some(removed) => {
                        let draft = base.draft.take().map_or_else(|| self.drafts.new_directory(), Ok)?;
                        let draft = base.draft.insert(draft).clone();
                        rewrites.push((bases.len(), Rewrite { directory, record, removed, draft, number }));
                    }
                }
            }
            bases.push(base);
        }
        let (home, table) = (self.removed.home, self.removed.table());
        let written =
            parallel::map(&rewrites, parallel::cores(&*home.files.local), |(_, rewrite)| rewrite.run(home, table))?;
        rewrites.iter().zip(written).for_each(|((base, _), files)| bases[*base].written.extend(files));
        Ok(bases)
    }
}
