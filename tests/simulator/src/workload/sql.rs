//! Makes up conditions, updates and merges, and says them as the handles take them.

use std::collections::BTreeSet;

use txnstore::arrow_array::RecordBatch;
use txnstore::{Filter, MergeOptions, MergeUpdate, Value, Values};

use super::Client;
use super::rows::{self, COLUMNS};
use crate::model::{Assignment, Condition, Merge, OnMatch, PARTITIONS, Table, Test, Update};

fn text(condition: &Condition) -> String {
    match condition {
        Condition::Test(column, Test::Below(end)) => format!("{column} < {end}"),
        Condition::Test(column, Test::Between(low, high)) => format!("{column} between {low} and {high}"),
        Condition::Test(column, Test::Among(values)) => {
            format!("{column} in ({})", Vec::from_iter(values.iter().map(i64::to_string)).join(", "))
        }
        Condition::Test(column, Test::IsEven) => format!("{column} % 2 = 0"),
        Condition::Test(column, Test::IsNull) => format!("{column} is null"),
        Condition::Not(inner) => format!("not ({})", text(inner)),
        Condition::And(left, right) => format!("({}) and ({})", text(left), text(right)),
        Condition::Or(left, right) => format!("({}) or ({})", text(left), text(right)),
    }
}

pub(super) fn filter(condition: &Condition) -> Filter {
    text(condition).as_str().into()
}

pub(super) fn assignments(update: &Update) -> txnstore::Update {
    let integer = |value: i64| Some(Value::Integer(value.into()));
    let (mut values, mut expressions) = (Values::default(), vec![("v".to_owned(), "v + $step".to_owned())]);
    match &update.also {
        None => {}
        Some(Assignment::Partition(p)) => values = values.with("p", integer(*p)),
        Some(Assignment::NextPartition) => expressions.push(("p".to_owned(), format!("(p + 1) % {PARTITIONS}"))),
        Some(Assignment::Fill(column)) => expressions.push((column.clone(), "v".to_owned())),
        Some(Assignment::Clear(column)) => values = values.with(column, None),
    }
    let params = Values::default().with("step", integer(update.step));
    txnstore::Update { values, expressions: expressions.into_iter().collect(), params, ..Default::default() }
}

pub(super) fn merge_data(merge: &Merge) -> RecordBatch {
    if merge.gone.is_empty() {
        return rows::batch(&merge.rows, true);
    }
    // Only `delete_if` reads this column, so the table must not gain it.
    let mut marked = merge.rows.clone();
    for row in &mut marked {
        row.added.insert("gone".to_owned(), merge.gone.contains(&row.id).into());
    }
    rows::batch(&marked, true)
}

pub(super) fn merge_key(merge: &Merge) -> Vec<String> {
    if merge.key_has_p { vec!["id".to_owned(), "p".to_owned()] } else { vec!["id".to_owned()] }
}

pub(super) fn merge_options(merge: &Merge) -> MergeOptions {
    MergeOptions {
        update: match merge.on_match {
            OnMatch::Keep => MergeUpdate::None,
            OnMatch::TakeAll | OnMatch::TakeAllIfMoved => MergeUpdate::All,
            OnMatch::TakeV => MergeUpdate::Columns(vec!["v".to_owned()]),
            OnMatch::AddV => MergeUpdate::Expressions([("v".to_owned(), "target.v + source.v".to_owned())].into()),
        },
        insert: merge.inserts,
        update_if: matches!(merge.on_match, OnMatch::TakeAllIfMoved).then(|| "source.p <> target.p".to_owned()),
        delete_if: (!merge.gone.is_empty()).then(|| "source.gone = 1".to_owned()),
        latest_by: merge.latest_by_v.then(|| "v".to_owned()),
        add_columns: true,
        ..Default::default()
    }
}

impl Client {
    /// On the columns of this table, and mostly with values that it holds.
    pub(super) fn condition(&mut self, table: &Table) -> Condition {
        let part = |client: &mut Self| Box::new(client.condition(table));
        match self.dice.below(8) {
            0 => Condition::Not(part(self)),
            1 => Condition::And(part(self), part(self)),
            2 => Condition::Or(part(self), part(self)),
            _ => self.test(table),
        }
    }

    fn test(&mut self, table: &Table) -> Condition {
        let columns = Vec::from_iter(COLUMNS.into_iter().chain(table.definition.added.keys().map(String::as_str)));
        let column = self.dice.pick(&columns);
        let values = Vec::from_iter(table.rows.iter().filter_map(|row| row.value(column)).chain([1]));
        let (one, other) = (self.dice.pick(&values), self.dice.pick(&values));
        let test = match self.dice.below(6) {
            0 => Test::Below(one),
            1 => Test::Between(one.min(other), one.max(other)),
            2 => Test::IsEven,
            3 if !COLUMNS.contains(&column) => Test::IsNull,
            _ => Test::Among([one, other].into()),
        };
        Condition::Test(column.to_owned(), test)
    }

    /// Many name their partitions, so that edits of different ones run side by side.
    pub(super) fn condition_for_edit(&mut self, name: &str) -> Condition {
        let condition = self.condition(&self.latest_table(name));
        let Some(partitions) = self.selection(name) else { return condition };
        Condition::And(Box::new(Condition::Test("p".to_owned(), Test::Among(partitions))), Box::new(condition))
    }

    pub(super) fn any_update(&mut self, name: &str) -> Update {
        let p = self.dice.below(PARTITIONS) as i64;
        let mut choices = vec![None, None, Some(Assignment::Partition(p)), Some(Assignment::NextPartition)];
        let added = self.latest_table(name).added_columns();
        if !added.is_empty() {
            let column = self.dice.pick(&added);
            choices.extend([Some(Assignment::Fill(column.clone())), Some(Assignment::Clear(column))]);
        }
        Update { condition: self.condition_for_edit(name), step: self.next_serial(), also: self.dice.pick(&choices) }
    }

    /// Its rows seldom have the columns that the table has gained.
    pub(super) fn any_merge(&mut self) -> Merge {
        use OnMatch::*;
        let (mut rows, latest_by_v) = (self.new_rows(&None, true), self.dice.one_in(4));
        if latest_by_v {
            let newer = self.new_rows(&None, true);
            rows = if self.dice.one_in(2) { [rows, newer].concat() } else { [newer, rows].concat() };
        }
        let mut gone = BTreeSet::new();
        if self.dice.one_in(2) {
            gone.extend([self.dice.pick(&rows).id, self.dice.pick(&rows).id]);
        }
        Merge {
            rows,
            key_has_p: self.dice.one_in(4),
            on_match: self.dice.pick(&[Keep, TakeAll, TakeAll, TakeAll, TakeAllIfMoved, TakeV, AddV]),
            inserts: !self.dice.one_in(4),
            gone,
            latest_by_v,
        }
    }
}
