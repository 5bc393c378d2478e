//! A table's columns and rules, what an alter does to them, and which rows break them.

use std::collections::{BTreeMap, BTreeSet};

use super::{Row, Table};
use crate::{Verdict, ensure};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Definition {
    /// Those beside `v`, `id` and `p`.
    pub added: BTreeMap<String, Column>,
    pub key: Vec<String>,
    /// Among the added columns, since the others never hold NULL.
    pub not_null: BTreeSet<String>,
    pub sort_by: Vec<String>,
    pub merge_on_read: bool,
    /// How many it has ever added.
    pub columns_made: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Column {
    /// It outlasts a rename, and no later column has it.
    pub id: u64,
    /// Whether it has 32 bits, and not 64.
    pub is_narrow: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Alter {
    Add { name: String, is_narrow: bool },
    Rename(Vec<(String, String)>),
    Drop(String),
    DropAndAdd(String),
    Cast { name: String, is_narrow: bool },
    NotNull(BTreeSet<String>),
    SortBy(Vec<String>),
    Key(Vec<String>),
    MergeOnRead(bool),
}

pub(super) fn is_wide(value: i64) -> bool {
    i32::try_from(value).is_err()
}

impl Definition {
    /// Unless it is there.
    pub(super) fn add(&mut self, name: &str, is_narrow: bool) {
        if !self.added.contains_key(name) {
            self.columns_made += 1;
            self.added.insert(name.to_owned(), Column { id: self.columns_made, is_narrow });
        }
    }

    fn drop(&mut self, name: &str) {
        self.added.remove(name);
        self.not_null.remove(name);
        self.sort_by.retain(|other| other != name);
    }

    fn require(&self, name: &str) -> Verdict {
        ensure!(["v", "id", "p"].contains(&name) || self.added.contains_key(name), "there is no column {name}");
        Ok(())
    }

    pub(super) fn altered(&self, alter: &Alter) -> Verdict<Self> {
        let mut new = self.clone();
        match alter {
            Alter::Add { name, is_narrow } => {
                ensure!(!self.added.contains_key(name), "{name} was added twice");
                new.add(name, *is_narrow);
            }
            Alter::Rename(pairs) => {
                pairs.iter().try_for_each(|(old, _)| self.require(old))?;
                let renamed =
                    |name: &String| pairs.iter().find(|(old, _)| old == name).map_or(name, |(_, new)| new).clone();
                new.added = self.added.iter().map(|(name, column)| (renamed(name), *column)).collect();
                ensure!(new.added.len() == self.added.len(), "a rename gave two columns one name");
                new.not_null = self.not_null.iter().map(renamed).collect();
                new.sort_by = self.sort_by.iter().map(renamed).collect();
            }
            Alter::Drop(name) => self.require(name).map(|()| new.drop(name))?,
            Alter::DropAndAdd(name) => {
                new = self.altered(&Alter::Drop(name.clone()))?;
                new.add(name, false);
            }
            Alter::Cast { name, is_narrow } => {
                new.added.get_mut(name).ok_or(format!("there is no column {name}"))?.is_narrow = *is_narrow;
            }
            Alter::NotNull(names) => new.not_null.clone_from(names),
            Alter::SortBy(names) => new.sort_by.clone_from(names),
            Alter::Key(names) => new.key.clone_from(names),
            Alter::MergeOnRead(is_on) => new.merge_on_read = *is_on,
        }
        new.not_null.iter().chain(&new.sort_by).try_for_each(|name| new.require(name))?;
        Ok(new)
    }

    /// With just the columns of these rows, which are wide. Those that keep their names are the same columns.
    pub(super) fn replaced_by(&self, rows: &[Row]) -> Self {
        let mut new = self.clone();
        for name in self.added.keys().filter(|name| !rows.iter().any(|row| row.added.contains_key(*name))) {
            new.drop(name);
        }
        new.added.values_mut().for_each(|column| column.is_narrow = false);
        new
    }

    pub(super) fn widened_for(&self, rows: &[Row]) -> Self {
        let mut new = self.clone();
        for (name, _) in rows.iter().flat_map(|row| &row.added).filter(|(_, value)| is_wide(**value)) {
            new.added.get_mut(name).into_iter().for_each(|column| column.is_narrow = false);
        }
        new
    }

    /// The rows of a table as it once was, in these columns.
    pub(super) fn rows_of(&self, then: &Table) -> Vec<Row> {
        let value = |row: &Row, id| {
            let (name, _) = then.definition.added.iter().find(|(_, column)| column.id == id)?;
            row.value(name)
        };
        let added =
            |row| self.added.iter().filter_map(move |(name, column)| Some((name.clone(), value(row, column.id)?)));
        then.rows.iter().map(|row| Row { added: added(row).collect(), ..*row }).collect()
    }

    pub(super) fn check_key(&self, rows: &[Row]) -> Verdict {
        let mut seen = BTreeSet::new();
        for row in rows.iter().filter(|_| !self.key.is_empty()) {
            let key = Vec::from_iter(self.key.iter().map(|column| row.value(column)));
            ensure!(seen.insert(key), "the key {:?} of {row:?} is there twice", self.key);
        }
        Ok(())
    }

    pub(super) fn check_values(&self, rows: &[Row]) -> Verdict {
        for (row, (name, column)) in rows.iter().flat_map(|row| self.added.iter().map(move |column| (row, column))) {
            match row.value(name) {
                None => ensure!(!self.not_null.contains(name), "{name} is not null, but is NULL in {row:?}"),
                Some(value) => ensure!(!column.is_narrow || !is_wide(value), "{name} is too narrow for {row:?}"),
            }
        }
        Ok(())
    }
}
