//! Making, adopting, renaming and dropping tables.

use std::collections::BTreeSet;
use std::path::Path;

use txnstore::files::Disk;
use txnstore::operations::CreateTable;
use txnstore::{Column, DataType, Error, ErrorKind, Result, Schema};

use super::rows::COLUMNS;
use super::{Action, Client, is_partitioned};
use crate::dice::Dice;
use crate::machine::ROOT;

pub(super) fn other_name(dice: &mut Dice, name: &str) -> &'static str {
    if is_partitioned(name) { dice.pick(&["db.split2", "db.split3"]) } else { "db.flat2" }
}

impl Client {
    pub(super) fn rename(&mut self, name: &str) -> Result<()> {
        let other = other_name(&mut self.dice, name);
        match self.store.rename_table(name, other) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) => {
                self.store.rename_table(other, name)
            }
            renamed => renamed.and_then(|()| {
                self.dawdle();
                if self.dice.one_in(3) { self.create(name) } else { self.store.rename_table(other, name) }
            }),
        }
    }

    pub(super) fn recreate(&mut self, name: &str) -> Result<()> {
        match self.store.drop_table(name) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => self.dawdle(),
        }
        self.create(name)
    }

    fn create(&mut self, name: &str) -> Result<()> {
        let mut definition = CreateTable {
            table: name.to_owned(),
            schema: Some(Schema::new(COLUMNS.map(|name| Column::new(name, DataType::Int64)))?),
            partition_keys: if is_partitioned(name) { vec!["p".to_owned()] } else { Vec::new() },
            ..Default::default()
        };
        if self.machine.plan.has_rules {
            self.give_rules(&mut definition);
        }
        if self.machine.plan.actions.contains(&Action::Retain) {
            definition.properties.extend(self.any_retention().map(|ms| ("retention_ms".to_owned(), ms.to_string())));
        }
        if self.dice.one_in(3) {
            (definition.adopt, definition.location) = (true, Some(self.files_to_adopt(name)?));
        }
        self.store.create_table(definition).map(drop)
    }

    fn files_to_adopt(&mut self, name: &str) -> Result<String> {
        let (location, rows) = (format!("theirs{}", self.next_serial()), self.new_rows(&None, false));
        let make = |path: &Path| self.process.create_dir(path).map_err(|cause| Error::io("make a directory", &cause));
        let root = Path::new(ROOT).join(&location);
        make(&root)?;
        if is_partitioned(name) {
            for p in rows.iter().map(|row| row.p).collect::<BTreeSet<_>>() {
                let (directory, there) = (root.join(format!("p={p}")), rows.iter().filter(|row| row.p == p));
                make(&directory)?;
                self.write_parquet(&directory, &Vec::from_iter(there.cloned()), name)?;
            }
        } else {
            self.write_parquet(&root, &rows, name)?;
        }
        self.model().work(self.number).adopted = rows;
        Ok(location)
    }
}
