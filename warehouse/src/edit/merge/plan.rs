//! A merge's arguments, checked against its table and its data.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{FieldRef, Schema as ArrowSchema, SchemaRef};
use txnstore_core::operations::{EditOperation, TableInfo};
use txnstore_core::{Column, DataType, Error, Result, Schema, quoted};

use super::source::Latest;
use super::{MergeOptions, MergeUpdate};
use crate::columns::comparable::Encoder;
use crate::columns::types::{from_arrow_schema, to_arrow_schema};
use crate::columns::{about_column, unexpected};
use crate::edit::gaps::{Gaps, own_fields};
use crate::edit::keys::Key;
use crate::edit::lacking::{self, Path};
use crate::edit::new_row::{Assignment, NewRow, parse_all};
use crate::expression::{Comparison, Expr, KeySet};
use crate::filter::Context;
use crate::read::batches::batch_of;
use crate::sql::{Binder, Input, Scope, Syntax, parse};
use crate::write::fit::Fit;
use crate::write::numbers::numbers;

/// The binder's scopes. The last has no names: it tells, for each of the data's columns, which rows left it out.
pub(super) const SOURCE: usize = 0;
pub(super) const TARGET: usize = 1;
const OMITTED: usize = 2;

/// What does not depend on the table.
pub(super) struct Request<'a> {
    pub operation: EditOperation,
    /// The fields of structs that some rows left out, by column.
    pub omitted: BTreeSet<(String, Path)>,
    data: SchemaRef,
    on: &'a [String],
    options: &'a MergeOptions,
    context: Context<'a>,
    update_if: Option<Syntax>,
    delete_if: Option<Syntax>,
    expressions: Vec<(String, Syntax)>,
}

impl<'a> Request<'a> {
    pub fn new(
        data: &SchemaRef,
        on: &'a [String],
        options: &'a MergeOptions,
        operation: EditOperation,
    ) -> Result<Self> {
        let parsed = |argument, text: &Option<String>| text.as_ref().map(|text| parse(argument, text)).transpose();
        let expressions = match &options.update {
            MergeUpdate::Expressions(texts) => parse_all("update", texts)?,
            _ => Vec::new(),
        };
        let (update_if, delete_if) =
            (parsed("update_if", &options.update_if)?, parsed("delete_if", &options.delete_if)?);
        let request = Self {
            operation,
            omitted: BTreeSet::new(),
            data: data.clone(),
            on,
            options,
            context: Context::now(&options.params),
            update_if,
            delete_if,
            expressions,
        };
        match (request.updates(), &request.update_if) {
            (false, Some(_)) => Err(Error::invalid("update_if is given, and update sets no column")),
            _ => Ok(request),
        }
    }

    fn updates(&self) -> bool {
        match &self.options.update {
            MergeUpdate::All => true,
            MergeUpdate::None => false,
            MergeUpdate::Columns(names) => !names.is_empty(),
            MergeUpdate::Expressions(texts) => !texts.is_empty(),
        }
    }

    /// The data's columns that go into the table: all but those that it lacks, and that the options only read.
    fn written(&self, table: &Schema) -> Vec<FieldRef> {
        let (mut read, mut stored) = (Vec::from_iter(&self.options.latest_by), Vec::from_iter(self.on));
        stored.extend(self.expressions.iter().map(|(name, _)| name));
        if let MergeUpdate::Columns(names) = &self.options.update {
            stored.extend(names);
        }
        let all_sql = self.expressions.iter().map(|(_, syntax)| syntax).chain(&self.update_if).chain(&self.delete_if);
        for names in all_sql.flat_map(Syntax::names) {
            match names {
                [side, name, ..] if side.eq_ignore_ascii_case("target") => stored.push(name),
                [side, name, ..] if side.eq_ignore_ascii_case("source") => read.push(name),
                names => read.extend(names.first()),
            }
        }
        let [read, stored] =
            [read, stored].map(|names| BTreeSet::from_iter(names.into_iter().map(|name| name.to_lowercase())));
        let takes_whole_rows = self.options.insert || matches!(self.options.update, MergeUpdate::All);
        let is_written = |field: &&FieldRef| {
            let name = field.name().to_lowercase();
            table.column(&name).is_some() || stored.contains(&name) || (takes_whole_rows && !read.contains(&name))
        };
        own_fields(&self.data).iter().filter(is_written).cloned().collect()
    }
}

/// A part of a struct that an update would erase, if the data has nothing there and the table has.
pub(super) struct Guard {
    pub gaps: Gaps,
    pub new: Expr,
    pub old: Expr,
}

pub(super) struct Plan {
    /// For the rows that it writes.
    pub fit: Fit,
    pub key: Key,
    /// The data as it is held: its columns in the table's types, and then any that tell what its rows left out.
    pub source: SchemaRef,
    /// What is read of the table's rows.
    pub target: SchemaRef,
    /// For each input of the expressions, whether it is of the source or the target, and its place there.
    pub inputs: Vec<(usize, usize)>,
    pub is_newer: Expr,
    pub deletes: Expr,
    pub updates: Expr,
    pub updated: NewRow,
    pub inserted: Option<NewRow>,
    pub guards: Vec<Guard>,
    /// Whether a row that it writes could have the primary key of another.
    pub may_repeat_keys: bool,
    /// For all the data's columns, with their places among its own.
    source_fit: Fit,
    source_places: Vec<usize>,
    latest_by: Option<usize>,
    allows_repeats: bool,
}

impl Plan {
    pub fn new(request: &Request<'_>, table: &TableInfo) -> Result<Self> {
        let (options, own) = (request.options, ArrowSchema::new(own_fields(&request.data).to_vec()));
        let source_fit = Fit::new(table, &own, true)?;
        let source_places =
            Vec::from_iter(own.fields().iter().filter_map(|field| source_fit.schema.position(field.name())));
        let mut fields = Vec::from_iter(source_places.iter().map(|place| source_fit.arrow.fields()[*place].clone()));
        let source = from_arrow_schema(&ArrowSchema::new(fields.clone()))?;
        fields.extend_from_slice(&request.data.fields()[fields.len()..]);
        let has_masks = fields.len() > own.fields().len();

        let mut written = request.written(&table.schema);
        let target = Fit::new(
            table,
            &ArrowSchema::new(if written.is_empty() { own.fields().to_vec() } else { written.clone() }),
            options.add_columns,
        )?
        .schema;
        let key = Key::new(&target, &source, request.on, table)?;
        let (nothing, no_names) = (Schema::default(), BTreeSet::new());
        let scopes = vec![
            Scope { name: Some("source"), schema: &source, tentative: &no_names },
            Scope { name: Some("target"), schema: &target, tentative: &table.tentative_columns },
            Scope { name: None, schema: &nothing, tentative: &no_names },
        ];
        let mut binding =
            Binding { binder: Binder::new(scopes, request.context), source: &source, target: &target, has_masks };

        let latest_by = options.latest_by.as_ref().map(|name| ordered(&source, name)).transpose()?;
        let is_newer = latest_by.map_or(Ok(Expr::boolean(true)), |column| binding.is_newer(column))?;
        let deletes =
            request.delete_if.as_ref().map_or(Ok(Expr::boolean(false)), |syntax| binding.binder.condition(syntax))?;
        let updates = request
            .update_if
            .as_ref()
            .map_or(Ok(Expr::boolean(request.updates())), |syntax| binding.binder.condition(syntax))?;
        let mut copied = binding.copied_columns(&options.update)?;
        // A match must remember how new it is, or an older row would change it next time.
        let is_set = |name: &str| {
            let mut set =
                copied.iter().map(|column| &column.name).chain(request.expressions.iter().map(|(name, _)| name));
            set.any(|its| its.to_lowercase() == name.to_lowercase())
        };
        copied.extend(
            latest_by.filter(|Column { name, .. }| request.updates() && target.column(name).is_some() && !is_set(name)),
        );
        let guards = binding.guards(&copied, &from_arrow_schema(&own)?, &request.omitted);
        let mut assignments = copied.iter().map(|column| binding.copy(column)).collect::<Result<Vec<_>>>()?;
        let mut changed =
            Vec::from_iter(copied.iter().map(|column| column.name.clone()).filter(|name| !key.has_column(name)));
        for (name, syntax) in &request.expressions {
            let assignment = Assignment::of_sql(name, syntax, &mut binding.binder, &target, table)?;
            changed.push(assignment.column.clone());
            let declared = to_arrow_schema(&Schema::new([assignment.declared(&target)?])?);
            if !written.iter().any(|field| field.name().to_lowercase() == assignment.column.to_lowercase()) {
                written.extend(declared.fields().iter().cloned());
            }
            assignments.push(assignment);
        }

        let fit = Fit::new(table, &ArrowSchema::new(written), options.add_columns)?;
        let Binding { mut binder, .. } = binding;
        let mut of = |scope, schema: &Schema, column: &Column| match schema.column(&column.name) {
            Some(column) if scope == SOURCE || request.updates() => binder.column(scope, column),
            _ => Expr::null(DataType::Null),
        };
        let updated = NewRow::new(&fit, assignments, |column| of(TARGET, &target, column))?;
        let inserted =
            options.insert.then(|| NewRow::new(&fit, Vec::new(), |column| of(SOURCE, &source, column))).transpose()?;

        let mut read = Schema::new(key.columns.iter().cloned())?;
        binder
            .inputs
            .iter()
            .filter(|input| input.scope == TARGET)
            .try_for_each(|input| read.set(input.column.clone()))?;
        let place = |Input { scope, column }: &Input| match *scope {
            TARGET => (TARGET, read.position(&column.name).unwrap_or_default()),
            scope => (
                SOURCE,
                source.position(&column.name).unwrap_or_default()
                    + if scope == OMITTED { own.fields().len() } else { 0 },
            ),
        };
        Ok(Self {
            inputs: binder.inputs.iter().map(place).collect(),
            source: Arc::new(ArrowSchema::new(fields)),
            target: Arc::new(to_arrow_schema(&read)),
            latest_by: latest_by.and_then(|column| source.position(&column.name)),
            allows_repeats: latest_by.is_some() || request.operation == EditOperation::Delete,
            may_repeat_keys: !key.is_part_of_primary
                || table
                    .primary_key
                    .iter()
                    .any(|name| changed.iter().any(|its| its.to_lowercase() == name.to_lowercase())),
            fit,
            key,
            is_newer,
            deletes,
            updates,
            updated,
            inserted,
            guards,
            source_fit,
            source_places,
        })
    }

    /// The plan for the table as it is under the lock. The keys were hashed in the types that they had before.
    pub fn succeeding(self, first: &Self) -> Result<Self> {
        match self.key.columns.iter().zip(&first.key.columns).find(|(now, before)| now != before) {
            None => Ok(self),
            Some((Column { name, data_type, .. }, _)) => {
                let message = format!("another write made it {data_type} while the data was read; merge again");
                Err(about_column(name)(Error::invalid(message)))
            }
        }
    }

    /// A chunk of the data as it is held.
    pub fn conform(&self, chunk: &RecordBatch, first_row: u64) -> Result<RecordBatch> {
        let (fitted, masks) =
            (self.source_fit.conform(chunk, first_row)?, &chunk.columns()[self.source_places.len()..]);
        for (field, mask) in
            self.source.fields().iter().zip(masks).filter(|(field, _)| self.key.has_column(field.name()))
        {
            if let Some(row) = mask.as_boolean().values().set_indices().next() {
                return Err(Gaps::lacking_key(field.name(), first_row + row as u64));
            }
        }
        let columns = self.source_places.iter().map(|place| fitted.column(*place)).chain(masks).cloned();
        batch_of(self.source.clone(), columns.collect(), chunk.num_rows())
    }

    /// Picks the row that counts for each key, among some numbered rows of the data, which are in order.
    pub fn latest(&self, batch: RecordBatch) -> Result<Latest> {
        let encode = |column: &ArrayRef| Encoder::new([column.data_type()])?.encode(std::slice::from_ref(column));
        let versions = self.latest_by.map(|place| encode(batch.column(place))).transpose()?;
        let (mut keys, mut rows) = (KeySet::default(), Vec::new());
        keys.try_reserve(batch.num_rows())
            .map_err(|cause| unexpected(arrow_schema::ArrowError::MemoryError(cause.to_string())))?;
        for (row, key) in self.key.encode(&batch)?.iter().enumerate() {
            match keys.insert_full(key.data().into()) {
                (_, true) => rows.push(row as u64),
                _ if !self.allows_repeats => {
                    return Err(self.key.repeated(
                        &batch,
                        row,
                        numbers(&batch)[row],
                        "keep one row for each key, or give latest_by",
                    ));
                }
                (place, _) if versions.as_ref().is_some_and(|all| all.row(row) >= all.row(rows[place] as usize)) => {
                    rows[place] = row as u64
                }
                _ => {}
            }
        }
        Ok(Latest { batch, keys: Arc::new(keys), rows })
    }
}

fn ordered<'a>(source: &'a Schema, name: &str) -> Result<&'a Column> {
    match source.require(name).map_err(|error| error.about("latest_by"))? {
        column if column.data_type.is_nested() => Err(Error::invalid(format!(
            "latest_by: column {} is of type {}, which has no order",
            quoted(name),
            column.data_type
        ))),
        column => Ok(column),
    }
}

/// Makes the expressions that the options imply.
struct Binding<'a> {
    binder: Binder<'a>,
    source: &'a Schema,
    target: &'a Schema,
    has_masks: bool,
}

impl<'a> Binding<'a> {
    /// NULL is older than any value.
    fn is_newer(&mut self, column: &Column) -> Result<Expr> {
        let Some(stored) = self.target.column(&column.name) else { return Ok(Expr::boolean(true)) };
        let (new, old) = (self.binder.column(SOURCE, column), self.binder.column(TARGET, stored));
        let is_first = Expr::and(vec![old.clone().null_test()?, new.clone().null_test()?.negated()?])?;
        Expr::or(vec![Expr::compare(Comparison::GREATER, new, old)?, is_first])
    }

    /// The data's columns that a match takes as they are.
    fn copied_columns(&self, update: &MergeUpdate) -> Result<Vec<&'a Column>> {
        let of_data = |name: &String| self.source.require(name).map_err(|error| error.about("update: in the data"));
        match update {
            MergeUpdate::All => {
                Ok(self.source.columns().filter(|column| self.target.column(&column.name).is_some()).collect())
            }
            MergeUpdate::Columns(names) => names.iter().map(of_data).collect(),
            MergeUpdate::None | MergeUpdate::Expressions(_) => Ok(Vec::new()),
        }
    }

    /// A row that left the column out leaves it as it is.
    fn copy(&mut self, column: &Column) -> Result<Assignment> {
        let new = self.binder.column(SOURCE, column);
        if !self.has_masks {
            return Ok(Assignment::of_column(column, new));
        }
        let is_omitted = self.binder.column(OMITTED, &Column::new(&column.name, DataType::Boolean));
        let old = Some(self.binder.column(TARGET, column)).filter(|old| !old.is_always_null());
        let value = old.map_or(Ok(new.clone()), |old| Expr::case(vec![is_omitted], vec![old, new]))?;
        Ok(Assignment::of_column(column, value))
    }

    /// `given` has the data's own types.
    fn guards(&mut self, copied: &[&Column], given: &Schema, omitted: &BTreeSet<(String, Path)>) -> Vec<Guard> {
        let mut guards = Vec::new();
        for column in copied {
            let mut paths = lacking::paths(&column.data_type, given.column(&column.name).map(|given| &given.data_type));
            let is_its = |name: &String| name.to_lowercase() == column.name.to_lowercase();
            paths.extend(
                omitted.iter().filter(|(name, path)| is_its(name) && !path.is_empty()).map(|(_, path)| path.clone()),
            );
            for path in paths {
                let (new, old) = (self.binder.column(SOURCE, column), self.binder.column(TARGET, column));
                guards.push(Guard { gaps: Gaps::new((*column).clone(), path), new, old });
            }
        }
        guards
    }
}
