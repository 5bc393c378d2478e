//! An update: the rows that match go, and come again with their new values.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_schema::SchemaRef;
use txnstore_core::operations::{Edit, EditOperation, TableInfo};
use txnstore_core::{Error, Extensible, Result, Schema, Transaction, Write};

use super::difference::Difference;
use super::found::{Found, Lock};
use super::new_row::{Assignment, NewRow, parse_all};
use crate::columns::types::to_arrow_schema;
use crate::files::{Drafts, Home};
use crate::filter::{Context, Filter, Predicate, Values};
use crate::sql::{Binder, Scope, Syntax};
use crate::write;
use crate::write::fit::Fit;
use crate::write::updated::Updated;

/// What an update sets. `a.b` names a field of a struct, unless a column has that name.
#[derive(Clone, Debug, Default)]
pub struct Update {
    /// Plain values, by column.
    pub values: Values,
    /// SQL over the old row, by column. Its result must fit the column exactly.
    pub expressions: BTreeMap<String, String>,
    /// The values of each `$name` in those.
    pub params: Values,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

pub(crate) fn update(
    txn: &Transaction,
    home: &Home,
    table: &TableInfo,
    update: &Update,
    filter: &Filter,
) -> Result<Vec<Write>> {
    filter.require_condition()?;
    let (context, expressions) = (Context::now(&update.params), parse_all("expressions", &update.expressions)?);
    let predicate = |table: &TableInfo| Predicate::new(filter, table, context.now_ms);
    // Before the lock, so that a mistake waits for nobody.
    let moves_rows = Plan::new(table, &update.values, &expressions, context)?.moves_rows;
    let locked = predicate(table)?.selection.filter(|_| !moves_rows);
    let _turn = txn.turn()?;
    let removed = Found::under_lock(txn, home, table, Lock::On(locked), predicate)?;

    let Plan { fit, row, inputs, sets_key, .. } = Plan::new(removed.table(), &update.values, &expressions, context)?;
    let mut drafts = Drafts::new(home)?;
    let mut added = write::draft(removed.table(), &fit, &mut drafts, |send| {
        removed.for_each_batch(&inputs, &mut |old| row.make(&fit, old.columns(), old.num_rows(), send))
    })?;
    let edit = Edit { operation: EditOperation::Update, updated: removed.count(), ..Default::default() };
    added.iter_mut().for_each(|content| content.updated = Updated::All);
    let fit = Some(fit).filter(|_| !added.is_empty());
    Difference { removed, updated: Updated::All, fit, may_repeat_keys: sets_key, added, drafts, edit }.apply(txn)
}

struct Plan {
    fit: Fit,
    row: NewRow,
    /// The columns of the old rows that it needs.
    inputs: SchemaRef,
    moves_rows: bool,
    sets_key: bool,
}

impl Plan {
    fn new(table: &TableInfo, values: &Values, expressions: &[(String, Syntax)], context: Context<'_>) -> Result<Self> {
        let scope = Scope { name: None, schema: &table.schema, tentative: &table.tentative_columns };
        let (mut binder, mut assignments, mut set) = (Binder::new(vec![scope], context), Vec::new(), Schema::default());
        for (name, value) in values.entries() {
            assignments.push(Assignment::of_value(name, value, table)?);
        }
        for (name, syntax) in expressions {
            assignments.push(Assignment::of_sql(name, syntax, &mut binder, &table.schema, table)?);
        }
        assignments.iter().try_for_each(|assignment| set.set(assignment.declared(&table.schema)?))?;
        if set.is_empty() {
            return Err(Error::invalid("an update must set a column; give values or expressions"));
        }
        let fit = Fit::new(table, &to_arrow_schema(&set), false)?;
        let row = NewRow::new(&fit, assignments, |column| binder.column(0, column))?;
        let inputs = Arc::new(to_arrow_schema(&Schema::new(binder.inputs.into_iter().map(|input| input.column))?));
        let sets_any = |names: &[String]| names.iter().any(|name| set.column(name).is_some());
        Ok(Self {
            fit,
            row,
            inputs,
            moves_rows: sets_any(&table.partition_keys),
            sets_key: sets_any(&table.primary_key),
        })
    }
}
