//! Makes up rules and alters, and says them as the handles take them.

use std::collections::BTreeSet;

use txnstore::DataType;
use txnstore::operations::{Alteration, CreateTable};

use super::Client;
use crate::model::{Alter, Intent, Row};

fn data_type(is_narrow: bool) -> DataType {
    if is_narrow { DataType::Int32 } else { DataType::Int64 }
}

pub(super) fn alteration(alter: &Alter) -> Alteration {
    let mut change = Alteration::default();
    match alter.clone() {
        Alter::Add { name, is_narrow } => change.add.push((name, data_type(is_narrow))),
        Alter::Rename(pairs) => change.rename = pairs,
        Alter::Drop(name) => change.drop.push(name),
        Alter::DropAndAdd(name) => (change.drop, change.add) = (vec![name.clone()], vec![(name, DataType::Int64)]),
        Alter::Cast { name, is_narrow } => change.cast.push((name, data_type(is_narrow))),
        Alter::NotNull(names) => change.not_null = Some(Vec::from_iter(names)),
        Alter::SortBy(names) => change.sort_by = Some(names),
        Alter::Key(names) => change.primary_key = Some(names),
        Alter::MergeOnRead(is_on) => change.merge_on_read = Some(is_on),
    }
    change
}

pub(super) fn retention(ms: Option<u64>) -> Alteration {
    Alteration { properties: [("retention_ms".to_owned(), ms.map(|ms| ms.to_string()))].into(), ..Default::default() }
}

fn fill(rows: &mut [Row], column: &str, least: i64) {
    for row in rows {
        row.added.insert(column.to_owned(), least + row.id);
    }
}

impl Client {
    fn one_list(&mut self, lists: &[&[&str]]) -> Vec<String> {
        self.dice.pick(lists).iter().map(|name| (*name).to_owned()).collect()
    }

    fn any_key(&mut self) -> Vec<String> {
        self.one_list(&[&[], &[], &["id"], &["id"], &["id", "p"]])
    }

    pub(super) fn give_rules(&mut self, table: &mut CreateTable) {
        table.primary_key = self.any_key();
        table.sort_by = self.one_list(&[&[], &[], &["id"], &["p", "id"]]);
        table.merge_on_read = self.dice.pick(&[None, Some(true), Some(true), Some(true), Some(false)]);
    }

    /// So few that a name is often used again.
    pub(super) fn any_column(&mut self) -> String {
        format!("c{}", self.dice.below(3))
    }

    /// Most fit the table as it is now.
    pub(super) fn any_alter(&mut self, table: &str) -> Alter {
        let (table, other, is_narrow) = (self.latest_table(table), self.any_column(), self.dice.one_in(2));
        let added = table.added_columns();
        let name = if added.is_empty() { self.any_column() } else { self.dice.pick(&added) };
        match self.dice.below(if added.is_empty() { 4 } else { 12 }) {
            0 => Alter::Add { name: other, is_narrow },
            1 => Alter::Key(self.any_key()),
            2 => Alter::MergeOnRead(!table.definition.merge_on_read),
            3 => Alter::SortBy(self.one_list(&[&[], &["id"], &[&name], &[&name, "id"]])),
            4..7 if name != other && added.contains(&other) => {
                Alter::Rename(vec![(name.clone(), other.clone()), (other, name)])
            }
            4..7 => Alter::Rename(vec![(name, other)]),
            7 => Alter::Drop(name),
            8 => Alter::DropAndAdd(name),
            9 | 10 => Alter::Cast { name, is_narrow },
            _ => Alter::NotNull(BTreeSet::from_iter(table.definition.not_null.is_empty().then_some(name))),
        }
    }

    pub(super) fn any_change_of_definition(&mut self, table: &str) -> Intent {
        let choice = self.dice.below(8);
        if choice > 1 {
            return Intent::Alter(self.any_alter(table));
        }
        let (mut rows, column) = (self.rows_for(table, &None), self.any_column());
        if choice == 0 {
            fill(&mut rows, &column, 1 << 32);
            Intent::Widen(rows)
        } else {
            fill(&mut rows, &column, self.serial % 1_000_000_000);
            Intent::ReplaceSchema(rows)
        }
    }

    /// Changes most writes so that they keep the table's rules as they are now. Others may yet get in first.
    pub(super) fn follow_rules(&mut self, table: &str, rows: &mut Vec<Row>) {
        if !self.machine.plan.has_rules || self.dice.one_in(4) {
            return;
        }
        let table = self.latest_table(table);
        let is_new = |row: &Row| table.rows.iter().all(|old| old.id != row.id);
        if !table.definition.key.is_empty() && rows.iter().any(is_new) {
            rows.retain(is_new);
            // Writers that overlap all choose this one.
            let next = table.rows.iter().map(|row| row.id + 1).max().unwrap_or_default();
            if rows[0].v % 2 == 0 && rows.iter().all(|row| row.id != next) {
                rows[0].id = next;
            }
        }
        let fills_all = self.dice.one_in(2);
        for name in table.definition.added.keys().filter(|name| fills_all || table.definition.not_null.contains(*name))
        {
            fill(rows, name, self.next_serial() % 1_000_000_000);
        }
    }
}
