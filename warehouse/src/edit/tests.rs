//! In these tests so little is held in memory that merges go by way of piles, sorts spill, and keys take several passes.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array, RecordBatch, RecordBatchIterator};
use rand::rngs::Xoshiro256PlusPlus as Dice;
use rand::{RngExt, SeedableRng};
use txnstore_core::operations::{CompactionType, CreateTable};

use crate::{Data, MergeOptions, MergeUpdate, Store, Table};

type Row = [Option<i64>; 4];

/// In batches of 100.
fn data(names: [&str; 4], rows: &[Row]) -> Data<'static> {
    let batch = |rows: &[Row]| {
        let column = |place: usize| Arc::new(Int64Array::from_iter(rows.iter().map(|row| row[place]))) as ArrayRef;
        RecordBatch::try_from_iter_with_nullable((0..4).map(|place| (names[place], column(place), true)))
    };
    Data::stream(RecordBatchIterator::new(Vec::from_iter(rows.chunks(100).map(batch)), batch(&[]).unwrap().schema()))
}

fn rows_of(table: &Table) -> Vec<Row> {
    let mut rows = Vec::new();
    for batch in table.scan(Default::default()).unwrap().batches().unwrap() {
        let columns = Vec::from_iter(
            batch.unwrap().columns().iter().map(|column| Vec::from_iter(column.as_primitive::<Int64Type>())),
        );
        rows.extend((0..columns[0].len()).map(|row| std::array::from_fn(|place| columns[place][row])));
    }
    rows
}

fn new_table(partition_keys: Vec<String>) -> Table {
    table_with(CreateTable { partition_keys, ..Default::default() })
}

fn table_with(definition: CreateTable) -> Table {
    let store = Store::open(":memory:", Default::default()).unwrap();
    store.create_table(CreateTable { table: "t".into(), ..definition }).unwrap()
}

#[test]
fn a_merge_of_any_size_agrees_with_a_model() {
    for (seed, size) in (0..).zip([20, 150, 400, 3000]) {
        let (mut dice, table) = (Dice::seed_from_u64(seed), new_table(vec!["part".into()]));
        let mut value = |below: i64| Some(dice.random_range(0..below)).filter(|_| dice.random_range(0..20) > 0);
        let mut model = Vec::from_iter((0..1000).map(|_| [value(1500), value(50), value(10), value(3)]));
        table.append(data(["id", "version", "n", "part"], &model), Default::default()).unwrap();
        let events = Vec::from_iter((0..size).map(|_| [value(2000), value(60), value(10), value(4)]));

        let sets = [("n", "target.n + source.n"), ("version", "source.version"), ("part", "op")];
        let options = MergeOptions {
            update: MergeUpdate::Expressions(sets.map(|(name, sql)| (name.to_owned(), sql.to_owned())).into()),
            delete_if: Some("op = 0".into()),
            latest_by: Some("version".into()),
            ..Default::default()
        };
        let commit = table.merge(data(["id", "version", "n", "op"], &events), &["id".into()], options).unwrap();

        let (mut latest, mut counts) = (BTreeMap::<_, Row>::new(), [0; 3]);
        for event in events {
            latest
                .entry(event[0])
                .and_modify(|kept| *kept = if event[1] >= kept[1] { event } else { *kept })
                .or_insert(event);
        }
        let new = latest.values().filter(|event| event[3] != Some(0) && model.iter().all(|row| row[0] != event[0]));
        let new = Vec::from_iter(new.map(|event| [event[0], event[1], event[2], None]));
        model.retain_mut(|row| match latest.get(&row[0]).filter(|event| event[1] > row[1]) {
            None => true,
            Some([_, version, n, op]) => {
                *row = [row[0], *version, row[2].zip(*n).map(|(old, new)| old + new), *op];
                counts[if *op == Some(0) { 2 } else { 1 }] += 1;
                *op != Some(0)
            }
        });
        counts[0] = new.len() as u64;
        model.extend(new);
        let mut found = rows_of(&table);
        found.sort();
        model.sort();
        assert_eq!((found, [commit.inserted, commit.updated, commit.deleted]), (model, counts), "{size} events");
    }
}

#[test]
fn a_large_merge_keeps_the_order_of_its_rows() {
    let (table, names) = (new_table(Vec::new()), ["id", "a", "b", "c"]);
    let rows = |ids: std::ops::Range<i64>, value| Vec::from_iter(ids.map(|id| [Some(id), Some(value), None, None]));
    table.append(data(names, &rows(0..2000, 0)), Default::default()).unwrap();
    table.merge(data(names, &rows(1000..4000, 1)), &["id".into()], Default::default()).unwrap();
    assert_eq!(rows_of(&table), [rows(0..1000, 0), rows(1000..4000, 1)].concat());
}

#[test]
fn a_key_that_is_repeated_far_apart_is_refused() {
    let table = new_table(Vec::new());
    let rows = Vec::from_iter((0..3000).chain([7]).map(|id| [Some(id), None, None, None]));
    let error = table.merge(data(["id", "a", "b", "c"], &rows), &["id".into()], Default::default()).unwrap_err();
    assert!(error.message().starts_with(r#"row 3000: the data repeats the key "id" = "7""#), "{error}");
    assert!(table.history(None).unwrap().is_empty());
}

#[test]
fn a_write_and_a_compaction_of_any_size_sort_their_rows() {
    for (seed, size) in (0..).zip([1, 150, 900, 9000]) {
        let (mut dice, names) = (Dice::seed_from_u64(seed), ["a", "b", "c", "d"]);
        let table = table_with(CreateTable { sort_by: names.map(String::from).into(), ..Default::default() });
        let mut value = |below: i64| Some(dice.random_range(-below..below)).filter(|_| dice.random_range(0..9) > 0);
        let mut halves = [(); 2].map(|()| Vec::from_iter((0..size).map(|_| [5, 50, 3, 9].map(&mut value))));
        for rows in &mut halves {
            table.append(data(names, rows), Default::default()).unwrap();
            rows.sort();
        }
        let mut all = halves.concat();
        assert_eq!(rows_of(&table), all);
        table.compact(CompactionType::Major, None, None).unwrap();
        all.sort();
        assert_eq!(rows_of(&table), all);
    }
}

#[test]
fn a_repeated_primary_key_is_found_in_whichever_pass_has_it() {
    let table = table_with(CreateTable { primary_key: vec!["id".into()], ..Default::default() });
    let append = |ids: &mut dyn Iterator<Item = i64>| {
        let rows = Vec::from_iter(ids.map(|id| [Some(id), None, None, None]));
        table.append(data(["id", "a", "b", "c"], &rows), Default::default())
    };
    append(&mut (0..4000).step_by(2)).unwrap();
    for repeated in 1990..2010 {
        let error = append(&mut (1..4000).step_by(2).chain([repeated])).unwrap_err();
        assert!(error.message().contains(&format!(r#""id" = "{repeated}""#)), "{error}");
    }
    append(&mut (1..4000).step_by(2)).unwrap();
    assert_eq!(rows_of(&table).len(), 4000);
}
