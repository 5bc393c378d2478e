//! A filter that has met its table.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_buffer::BooleanBuffer;
use arrow_schema::{Schema as ArrowSchema, SchemaRef};
use arrow_select::filter::filter;
use txnstore_core::operations::TableInfo;
use txnstore_core::{Column, DataType, Error, OneOrMany, Partitions, Result, Value, quoted};

use super::{Condition, Filter, Values};
use crate::columns::types::to_field;
use crate::columns::{about_column, spread, unexpected};
use crate::expression::Expr;
use crate::expression::bounds::{Bounds, Verdict, judge};
use crate::expression::rows::Rows;
use crate::sql::{Binder, Scope, parse};

/// Picks rows by the values of some columns.
type Test = dyn Fn(&[ArrayRef]) -> Result<BooleanBuffer> + Send + Sync;

pub(crate) struct Predicate {
    condition: Expr,
    /// Those that it reads.
    pub columns: Vec<Column>,
    /// The partitions that it names. It says nothing of the rows in others, which do not match.
    pub selection: Option<Partitions>,
    /// If there is one it picks the rows, and the condition only tells where none can be.
    test: Option<Box<Test>>,
    few_values: OnceLock<Vec<Option<Vec<Value>>>>,
}

impl Predicate {
    pub fn new(filter: &Filter, table: &TableInfo, now_ms: u64) -> Result<Self> {
        let scope = Scope { name: None, schema: &table.schema, tentative: &table.tentative_columns };
        let mut binder = Binder::new(vec![scope], filter.context(now_ms));
        let (condition, named) = match &filter.condition {
            Condition::Sql(text) => (binder.condition(&parse("where", text)?)?, None),
            Condition::Columns(wanted) => {
                let selection = selection_of(wanted, table)?;
                (condition_of(wanted, table, &mut binder)?, selection)
            }
        };
        let columns = binder.inputs.into_iter().map(|input| input.column).collect();
        let predicate = Self { condition, columns, selection: None, test: None, few_values: OnceLock::new() };
        Ok(Self { selection: named.or_else(|| predicate.implied_selection(table)), ..predicate })
    }

    /// `condition` takes these columns, and holds in every row that passes the `test`.
    pub fn of_test(
        table: &TableInfo,
        columns: Vec<Column>,
        condition: Expr,
        test: impl Fn(&[ArrayRef]) -> Result<BooleanBuffer> + Send + Sync + 'static,
    ) -> Self {
        let predicate =
            Self { condition, columns, selection: None, test: Some(Box::new(test)), few_values: OnceLock::new() };
        Self { selection: predicate.implied_selection(table), ..predicate }
    }

    fn implied_selection(&self, table: &TableInfo) -> Option<Partitions> {
        let (partitioning, mut matching) = (table.partitioning(), BTreeMap::new());
        for (place, column) in
            self.columns.iter().enumerate().filter(|(_, column)| partitioning.keys().contains(column))
        {
            matching.extend(
                self.condition.values_allowed(place).map(|values| (column.name.clone(), OneOrMany::Many(values))),
            );
        }
        // They may be too many, or one may be too long for a name.
        Some(Partitions::Matching(matching)).filter(|selection| partitioning.selects(selection).is_ok())
    }

    /// The only values that one of its columns can have in a match, if they are few enough for a Bloom filter to rule out.
    pub fn few_values(&self, column: usize) -> Option<&[Value]> {
        const MOST: usize = 200;
        let few = |place| self.condition.values_allowed(place).filter(|all| all.len() <= MOST)?.into_iter().collect();
        self.few_values.get_or_init(|| (0..self.columns.len()).map(few).collect())[column].as_deref()
    }

    pub fn reads_only_keys(&self, table: &TableInfo) -> bool {
        self.columns.iter().all(|column| table.partition_keys.contains(&column.name))
    }

    /// Of its columns.
    pub fn schema(&self) -> SchemaRef {
        Arc::new(ArrowSchema::new(Vec::from_iter(
            self.columns.iter().map(|column| to_field(&column.name, &column.data_type)),
        )))
    }

    /// `columns` are its own.
    pub fn matches(&self, columns: &[ArrayRef], rows: usize) -> Result<BooleanBuffer> {
        let holds = self.condition.holds(&Rows::all(columns, rows))?;
        match (&self.test, holds.count_set_bits()) {
            (None, _) | (_, 0) => Ok(holds),
            (Some(test), all) if all == rows => test(columns),
            (Some(test), _) => {
                let kept = BooleanArray::new(holds, None);
                let columns = columns.iter().map(|column| filter(column, &kept).map_err(unexpected));
                Ok(spread(&test(&columns.collect::<Result<Vec<_>>>()?)?, kept.values()))
            }
        }
    }

    /// `bounds` are those of its columns, in `count` files or row groups.
    pub fn judge(&self, bounds: &[Bounds], count: usize) -> Result<Vec<Verdict>> {
        let mut verdicts = judge(&self.condition, bounds, count)?;
        for verdict in verdicts.iter_mut().filter(|verdict| self.test.is_some() && **verdict == Verdict::All) {
            *verdict = Verdict::Some;
        }
        Ok(verdicts)
    }
}

/// The partitions that a mapping's values for partition keys select.
fn selection_of(wanted: &Values, table: &TableInfo) -> Result<Option<Partitions>> {
    let (partitioning, mut matching) = (table.partitioning(), BTreeMap::new());
    for (name, wanted) in wanted.entries() {
        let Some(place) = partitioning.position(name) else { continue };
        let values = wanted.key_values(&partitioning.keys()[place].data_type).map_err(about_column(name))?;
        if matching.insert(name.clone(), OneOrMany::Many(values)).is_some() {
            return Err(Error::invalid(format!("the partition key {} is given twice", quoted(name))));
        }
    }
    Ok((!matching.is_empty()).then_some(Partitions::Matching(matching)))
}

/// What a mapping asks of the other columns. There NULL is a value like any other.
fn condition_of(wanted: &Values, table: &TableInfo, binder: &mut Binder<'_>) -> Result<Expr> {
    let (partitioning, mut parts) = (table.partitioning(), Vec::new());
    for (name, wanted) in wanted.entries().iter().filter(|(name, _)| partitioning.position(name).is_none()) {
        let column = table.schema.require(name).map_err(|error| error.about(&table.name))?;
        let chunks = match table.tentative_columns.contains(&column.name) {
            true => wanted.only_nulls(&column.data_type),
            false => wanted.chunks(&column.data_type),
        };
        parts.push(one_of(binder.column(0, column), &chunks.map_err(about_column(name))?)?);
    }
    Expr::and(parts)
}

/// Whether a column has one of these values, where NULL equals NULL.
pub(crate) fn one_of(column: Expr, chunks: &[ArrayRef]) -> Result<Expr> {
    let wants_null = chunks.iter().any(|chunk| chunk.logical_null_count() > 0);
    let has_value =
        if column.data_type == DataType::Null { Expr::boolean(false) } else { column.clone().among(chunks)? };
    Expr::or(vec![has_value, if wants_null { column.null_test()? } else { Expr::boolean(false) }])
}
