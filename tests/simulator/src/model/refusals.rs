//! Whether a table's rules explain a refusal. The store may have judged at any moment of the client's action.

use txnstore::{Error, ErrorKind, TableId};

use super::{Intent, Model, Table};

fn is_about_a_key(error: &Error) -> bool {
    error.kind() == ErrorKind::AlreadyExists && error.message().contains("primary key")
}

impl Model {
    /// The table of that name at each such moment, with the client's own changes on top.
    fn moments(&self, client: usize, name: &str) -> impl Iterator<Item = (TableId, Table)> {
        let commits = self.work[&client].began_at..=self.latest();
        let mut ids = Vec::from_iter(commits.clone().filter_map(|commit| self.at(commit).names.get(name).copied()));
        ids.dedup();
        ids.into_iter().flat_map(move |id| commits.clone().map(move |commit| (id, self.view(client, id, commit))))
    }

    pub fn explains_refused_write(&self, client: usize, name: &str, intent: &Intent, error: &Error) -> bool {
        let is_of_a_rule = matches!(error.kind(), ErrorKind::InvalidArgument | ErrorKind::AlreadyExists);
        is_of_a_rule
            && self.moments(client, name).any(|(id, mut table)| {
                let Ok(change) = table.work_out(intent.clone(), |commit| self.past(id, commit)) else {
                    return !is_about_a_key(error);
                };
                table.apply(&change);
                let Table { definition, rows, .. } = &table;
                if is_about_a_key(error) {
                    return definition.check_key(rows).is_err();
                }
                definition.check_values(rows).and_then(|()| definition.check_values(intent.data())).is_err()
            })
    }

    /// For what the transaction has written already: others may take a key, and a handed-out directory is judged late.
    pub fn explains_refused_transaction(&self, client: usize, error: &Error) -> bool {
        let work = &self.work[&client];
        work.changes.iter().any(|(id, change, _)| {
            (work.began_at..=self.latest()).map(|commit| self.view(client, *id, commit)).any(|table| {
                if is_about_a_key(error) {
                    return table.definition.check_key(&table.rows).is_err();
                }
                error.kind() == ErrorKind::InvalidArgument && table.definition.check_values(&change.adds).is_err()
            })
        })
    }
}
