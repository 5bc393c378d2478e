//! `txnstore stats`: some aggregates, or all that is known of a table.

use clap::Args;
use serde_json::{Map, json};
use txnstore::operations::{GetTableStatistics, TableInfo, TableStatistics};
use txnstore::{AggregateOptions, Error, Partition, Result, Table, Value};

use super::output::Title::{Number, Text};
use super::output::aligned;
use super::sql::SomeRows;
use super::target::OneTable;
use super::words::{count, number, optional, size, validity};
use super::{Output, progress};

#[derive(Args)]
pub struct Stats {
    #[command(flatten)]
    of: OneTable,
    /// count(*), count(COLUMN), min(COLUMN), max(COLUMN) or sum(COLUMN)
    #[arg(value_name = "EXPRESSION")]
    expressions: Vec<String>,
    /// Only this partition, such as year=2013/month=7
    #[arg(long, value_name = "NAME")]
    partition: Option<String>,
    #[command(flatten)]
    rows: SomeRows,
    /// Read the files whose statistics cannot answer exactly
    #[arg(long, requires = "expressions")]
    scan: bool,
}

pub fn stats(args: Stats, output: Output) -> Result<()> {
    let store = args.of.target.open_to_read()?;
    let table = store.table(&args.of.table)?;
    let partition = args.partition.map(Partition::Name);
    let filter = args.rows.filter()?;
    if args.expressions.is_empty() && filter.is_some() {
        return Err(Error::invalid("--where needs an expression, such as 'count(*)'"));
    } else if args.expressions.is_empty() {
        return describe(&table, partition, output);
    }
    let partitions = partition.map(|partition| txnstore::Partitions::List(vec![partition]));
    let options = AggregateOptions { partitions, filter, may_scan: args.scan, ..Default::default() };
    let answers = progress::spinning(output, format!("stats {}", table.name()), || {
        table.aggregate_with(&args.expressions, options)
    })?;
    let values: Map<_, _> =
        answers.iter().map(|(expression, answer)| (expression.clone(), json!(answer.value))).collect();
    let rows = answers.iter().map(|(expression, answer)| {
        [expression.clone(), answer.value.as_ref().map_or("NULL".to_owned(), ToString::to_string)]
    });
    output.lines(&values, aligned([Text("EXPRESSION"), Number("VALUE")], rows))
}

fn describe(table: &Table, partition: Option<Partition>, output: Output) -> Result<()> {
    let (info, ops) = (table.info()?, table.store().ops());
    let mut named = match &partition {
        Some(Partition::Name(name)) => {
            let listed = table.list_partition_statistics(name.as_str()..=name.as_str())?;
            listed.into_values().next().unwrap_or_default()
        }
        _ => table.list_statistics()?,
    };
    named.retain(|_, statistic| !statistic.reserved);
    let figures =
        ops.get_table_statistics(GetTableStatistics { table: info.name.clone(), partition, ..Default::default() })?;

    let mut lines = vec![format!("{}: {}", info.name, totals(&figures))];
    if !info.schema.is_empty() {
        lines.push(String::new());
        lines.extend(columns(&info, &figures));
    }
    if !named.is_empty() {
        let rows = named.values().map(|statistic| [statistic.name.clone(), json!(statistic.value).to_string()]);
        lines.push(String::new());
        lines.extend(aligned([Text("CUSTOM"), Text("VALUE")], rows));
    }
    let mut result = json!(figures);
    (result["table"], result["schema"], result["custom"]) = (json!(info.name), json!(info.schema), json!(named));
    output.lines(&result, lines)
}

fn totals(figures: &TableStatistics) -> String {
    let known = [
        figures.row_count.map(|rows| count(rows, "row")),
        figures.file_count.map(|files| count(files, "file")),
        figures.total_size.map(size),
        Some(validity(figures.valid)),
    ];
    known.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn columns(info: &TableInfo, figures: &TableStatistics) -> Vec<String> {
    let titles = [
        Text("COLUMN"),
        Text("TYPE"),
        Number("MIN"),
        Number("MAX"),
        Number("NULLS"),
        Number("DISTINCT"),
        Text("STATISTICS"),
    ];
    let rows = info.schema.columns().map(|column| {
        let known = figures.columns.get(&column.name);
        let is_loose = known.is_some_and(|known| !known.bounds_exact);
        let bound = |sign: &str, value: Option<&Value>| {
            optional(value.map(|value| if is_loose { format!("{sign} {value}") } else { value.to_string() }))
        };
        [
            column.name.clone(),
            column.data_type.to_string(),
            bound(">=", known.and_then(|known| known.min.as_ref())),
            bound("<=", known.and_then(|known| known.max.as_ref())),
            optional(known.and_then(|known| known.null_count).map(number)),
            optional(known.and_then(|known| known.distinct_count).map(|estimate| format!("~{}", number(estimate)))),
            optional(known.map(|known| validity(known.valid))),
        ]
    });
    aligned(titles, rows)
}
