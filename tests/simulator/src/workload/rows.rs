//! Between the model's rows and Arrow's, and comparing what was read with what should have been.

use std::collections::BTreeSet;
use std::sync::Arc;

use txnstore::arrow_array::cast::AsArray;
use txnstore::arrow_array::types::{Int32Type, Int64Type};
use txnstore::arrow_array::{ArrayRef, Int64Array, RecordBatch};
use txnstore::arrow_schema::{DataType, FieldRef, Schema};
use txnstore::{Answers, OneOrMany, Partitions, Result, ScanOptions, Snapshot, Value};

use crate::model::{Column, Row, Selection, Table};
use crate::{Verdict, ensure};

pub(super) const COLUMNS: [&str; 3] = ["v", "id", "p"];

pub(super) fn batch(rows: &[Row], has_p: bool) -> RecordBatch {
    let column =
        |value: &dyn Fn(&Row) -> Option<i64>| Arc::new(Int64Array::from_iter(rows.iter().map(value))) as ArrayRef;
    let mut columns = vec![("v", column(&|row| Some(row.v))), ("id", column(&|row| Some(row.id)))];
    columns.extend(has_p.then(|| ("p", column(&|row| Some(row.p)))));
    for name in rows.iter().flat_map(|row| row.added.keys()).collect::<BTreeSet<_>>() {
        columns.push((name, column(&|row| row.added.get(name).copied())));
    }
    RecordBatch::try_from_iter(columns).expect("the columns are of one length")
}

pub(super) fn keys(ids: &BTreeSet<i64>) -> RecordBatch {
    let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(ids.iter().copied()));
    RecordBatch::try_from_iter([("id", ids)]).expect("there is one column")
}

pub(super) fn one_of(values: &BTreeSet<i64>) -> OneOrMany {
    OneOrMany::Many(values.iter().map(|value| Some(Value::Integer((*value).into()))).collect())
}

pub(super) fn partitions(selection: &Selection) -> Option<Partitions> {
    selection.as_ref().map(|values| Partitions::Matching([("p".to_owned(), one_of(values))].into()))
}

/// A column that it lacks is NULL.
pub(crate) fn of_batch(batch: &RecordBatch) -> Vec<Row> {
    let row = |place| {
        let value = |name: &str| {
            let column = batch.column_by_name(name).filter(|column| column.is_valid(place))?;
            let narrow = column.as_primitive_opt::<Int32Type>().map(|values| values.value(place).into());
            narrow.or_else(|| Some(column.as_primitive::<Int64Type>().value(place)))
        };
        let [v, id, p] = COLUMNS.map(|name| value(name).unwrap_or(-1));
        let added =
            added_fields(batch.schema_ref()).filter_map(|field| Some((field.name().clone(), value(field.name())?)));
        Row { v, id, p, added: added.collect() }
    };
    (0..batch.num_rows()).map(row).collect()
}

/// Without the change feed's own two.
pub(super) fn added_fields(schema: &Schema) -> impl Iterator<Item = &FieldRef> {
    schema
        .fields()
        .iter()
        .filter(|field| !COLUMNS.iter().chain(&["_commit", "_change"]).any(|name| name == field.name()))
}

/// What a scan gave, as a table.
pub(crate) fn scan(snapshot: &Snapshot, name: &str, options: ScanOptions) -> Result<Table> {
    let (scan, mut table) = (snapshot.scan(name, options)?, Table::default());
    for field in added_fields(&scan.schema()) {
        let column = Column { id: 0, is_narrow: *field.data_type() == DataType::Int32 };
        table.definition.added.insert(field.name().clone(), column);
    }
    let mut batches = scan.batches()?;
    while let Some(batch) = batches.next_batch()? {
        table.rows.extend(of_batch(&batch));
    }
    Ok(table)
}

pub(crate) fn check_rows(name: &str, found: &Table, expected: &Table, selection: &Selection) -> Verdict {
    let (columns, expected_columns) = (found.added_columns(), expected.added_columns());
    ensure!(columns == expected_columns, "{name} has the added columns {columns:?}, not {expected_columns:?}");
    let (found, expected) = (found.selected(&None), expected.selected(selection));
    let outside =
        |these: &[Row], those: &[Row]| Vec::from_iter(these.iter().filter(|row| !those.contains(row)).cloned());
    ensure!(
        found == expected,
        "{name} gave {} rows for {}; missing: {:?}; unexpected: {:?}",
        found.len(),
        expected.len(),
        outside(&expected, &found),
        outside(&found, &expected)
    );
    Ok(())
}

/// Any of the rows may come first.
pub(super) fn check_first_rows(
    name: &str,
    found: &Table,
    expected: &Table,
    selection: &Selection,
    limit: u64,
) -> Verdict {
    let mut rest = expected.selected(selection);
    let (count, expected_count) = (found.rows.len(), rest.len().min(limit as usize));
    ensure!(count == expected_count, "{name} gave {count} rows for {expected_count}, with a limit of {limit}");
    for row in &found.rows {
        let place = rest.iter().position(|other| other == row).ok_or(format!("{name} gave the unexpected {row:?}"))?;
        rest.remove(place);
    }
    Ok(())
}

pub(crate) fn expressions(table: &Table) -> Vec<String> {
    let columns = COLUMNS.into_iter().chain(table.definition.added.keys().map(String::as_str));
    let of = |column| ["count", "min", "max", "sum"].map(|function| format!("{function}({column})"));
    columns.flat_map(of).chain(["count(*)".to_owned()]).collect()
}

pub(crate) fn check_answers(name: &str, answers: &Answers, expected: &Table, selection: &Selection) -> Verdict {
    let rows = expected.selected(selection);
    for (expression, answer) in answers {
        let (function, column) = expression.trim_end_matches(')').split_once('(').unwrap_or_default();
        let values = rows.iter().filter_map(|row| row.value(if column == "*" { "v" } else { column }));
        let expected = match function {
            "count" => Some(values.count() as i64),
            "min" => values.min(),
            "max" => values.max(),
            _ => values.reduce(|sum, value| sum + value),
        };
        let is_right = answer.value == expected.map(|value| Value::Integer(value.into()));
        ensure!(is_right, "{expression} of {name} is {:?}, not {expected:?}", answer.value);
    }
    Ok(())
}
