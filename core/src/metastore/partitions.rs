//! Partitions as Hive's clients see them: those that they added to a foreign table, or those
//! that were written in a managed one.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::filter::{Filter, Operand};
use super::{figures, most, tables};
use crate::catalog::{lookup, schemas};
use crate::location::join;
use crate::partitions::{NULL_MARKER, escape, split};
use crate::prelude::*;
use crate::records::{HIVE_LAYOUTS, HIVE_PARTITIONS, LIVE, Selection, StoredPartition, Table, TableName};
use crate::segments;
use crate::statistics::stated;

/// A table, with what is needed to name and to show its partitions.
pub(super) struct Partitioned {
    pub table: Table,
    pub definition: HiveTable,
    partitioning: Partitioning,
    layouts: BTreeMap<u64, Vec<HiveColumn>>,
}

impl Partitioned {
    pub fn named(db: &Db, name: &str) -> Result<Self> {
        Self::of(db, lookup::require(db, &TableName::parse(name)?)?)
    }

    fn of(db: &Db, table: Table) -> Result<Self> {
        let layouts = HIVE_LAYOUTS
            .under(db, (table.id,))
            .to_vec()?
            .into_iter()
            .map(|((_, id), columns)| (id, convert_all(columns)));
        let partitioning = schemas::latest(db, table.id)?.partitioning(&table);
        Ok(Self { definition: tables::definition(db, &table)?, partitioning, layouts: layouts.collect(), table })
    }

    /// The name with the values as they are spelt, and the keys in lower case.
    pub fn hive_name(&self, values: &[String]) -> String {
        let pairs = self.definition.partition_keys.iter().zip(values);
        pairs.map(|(key, value)| format!("{}={}", escape(&key.name), escape(value))).collect::<Vec<_>>().join("/")
    }

    pub fn key_of_values(&self, values: &[String]) -> Result<String> {
        let keys = self.table.partition_keys.len();
        if keys == 0 || values.len() != keys {
            return Err(self.wrong_count(values));
        }
        let value = |text: &String| (text != NULL_MARKER).then(|| Value::from(text.as_str()));
        self.partitioning.name(&values.iter().map(value).collect::<Vec<_>>())
    }

    pub fn key_of_name(&self, name: &str) -> Result<String> {
        self.partitioning.resolve(&Partition::from(name))
    }

    fn wrong_count(&self, values: &[String]) -> Error {
        let (table, keys) = (&self.table.name, self.table.partition_keys.len());
        Error::invalid(format!("{table} has {keys} partition keys, and {} values were given", values.len()))
    }

    pub fn not_found(&self, key: &str) -> Error {
        let message = format!("there is no {}", self.table.describe(key));
        Error::no_table(&self.table.name, message).with("partition", key)
    }

    pub fn layout(&mut self, db: &mut Db, columns: &[HiveColumn]) -> u64 {
        if let Some((id, _)) = self.layouts.iter().rfind(|(_, known)| *known == columns) {
            return *id;
        }
        let id = self.layouts.len() as u64;
        HIVE_LAYOUTS.put(db, (self.table.id, id), &convert_all(columns.to_vec()));
        self.layouts.insert(id, columns.to_vec());
        id
    }

    /// Without its figures.
    pub fn show(&self, stored: StoredPartition) -> HivePartition {
        let columns = stored.layout.and_then(|id| self.layouts.get(&id)).unwrap_or(&self.definition.columns);
        HivePartition {
            name: self.hive_name(&stored.values),
            key_values: stored.values,
            location: stored.location,
            columns: Some(columns.clone()),
            parameters: stored.parameters,
            created_ms: stored.created_ms,
            extra: stored.extra,
            ..Default::default()
        }
    }

    /// The record that a managed table's partition would have.
    pub fn implied(&self, key: &str) -> Result<StoredPartition> {
        let text =
            |(_, value): (_, Option<Value>)| value.map_or(NULL_MARKER.to_owned(), |value| value.partition_text());
        Ok(StoredPartition {
            values: split(key)?.into_iter().map(text).collect(),
            location: Some(join(&self.table.location, key)),
            created_ms: self.table.created_ms,
            ..StoredPartition::default()
        })
    }

    /// Adopted files stay where they were, which may be under another spelling of the partition's name.
    fn check_in_one_directory(&self, db: &Db, key: &str) -> Result<()> {
        let adopted = LIVE.get(db, (self.table.id, key, 0))?;
        let files = adopted.iter().filter(|segment| segment.name.is_adopted()).flat_map(|segment| &segment.files);
        if files.map(|file| file.name.rsplit_once('/').unwrap_or_default().0).all(|directory| directory == key) {
            return Ok(());
        }
        let place = self.table.describe(key);
        Err(Error::invalid(format!("{place} has adopted files where Hive's readers would not look; overwrite it")))
    }

    /// Those of these keys, or else those whose keys begin with `start`.
    fn scan<'a>(&'a self, db: &'a Db, selection: &'a Selection, start: &str) -> Found<'a> {
        let id = self.table.id;
        match selection {
            _ if self.table.partition_keys.is_empty() => Box::new(std::iter::empty()),
            _ if self.table.is_managed() => Box::new(
                segments::partitions(db, id, selection)
                    .map(|entry| entry.and_then(|(key, _)| Ok((self.implied(&key)?, key)))),
            ),
            Selection::Names(keys) => Box::new(keys.iter().filter_map(move |key| {
                Some(HIVE_PARTITIONS.get(db, (id, key)).transpose()?.map(|stored| (stored, key.clone())))
            })),
            _ => Box::new(
                HIVE_PARTITIONS
                    .under_text(db, (id, start))
                    .iter()
                    .map(|entry| entry.map(|((_, key), stored)| (stored, key))),
            ),
        }
    }

    /// The `key=value` that each of these values stands for; none for an empty one.
    fn segments(&self, values: &[String]) -> Result<Vec<Option<String>>> {
        if values.len() > self.table.partition_keys.len() {
            return Err(self.wrong_count(values));
        }
        let segment = |(key, text): (usize, &String)| {
            let value = (text != NULL_MARKER).then(|| Value::from(text.as_str()));
            // A value that is not of the key's type matches no segment, as none is empty.
            (!text.is_empty()).then(|| self.partitioning.segment(key, value.as_ref()).unwrap_or_default())
        };
        Ok(values.iter().enumerate().map(segment).collect())
    }

    fn field(&self, name: &str) -> Result<(usize, DataType)> {
        let place = self.partitioning.position(name);
        let place = place.ok_or_else(|| Error::invalid(format!("{} is not a partition key", quoted(name))))?;
        Ok((place, self.partitioning.keys()[place].data_type.clone()))
    }
}

type Found<'a> = Box<dyn Iterator<Item = Result<(StoredPartition, String)>> + 'a>;

pub(crate) fn list(db: &Db, args: HivePartitions) -> Result<Vec<HivePartition>> {
    let of = Partitioned::named(db, &args.table)?;
    let filter = Filter::parse(args.filter.as_deref(), |name| of.field(name))?;
    let wanted = of.segments(&args.key_values)?;
    let leading: Vec<_> = wanted.iter().map_while(Option::as_deref).collect();
    let selection = match &args.names {
        Some(names) => {
            limits::check_count("partitions", names.len(), limits::ITEMS)?;
            Selection::Names(names.iter().filter_map(|name| of.key_of_name(name).ok()).collect())
        }
        None if leading.len() == of.table.partition_keys.len() => Selection::Names(BTreeSet::from([leading.join("/")])),
        None => Selection::All,
    };
    let reader = stated::Reader::new(db, &args.table, args.valid_write_ids.as_deref())?;

    let mut partitions = Vec::new();
    for entry in of.scan(db, &selection, &leading.join("/")) {
        if partitions.len() >= most(args.limit) {
            break;
        }
        let (stored, key) = entry?;
        let has_values =
            key.split('/').zip(&wanted).all(|(own, wanted)| wanted.as_ref().is_none_or(|wanted| wanted == own));
        let typed = stored.values.iter().zip(of.partitioning.keys()).filter(|_| has_values && args.filter.is_some());
        let operands: Vec<_> = typed.map(|(text, key)| Operand::new(text, &key.data_type)).collect();
        if !has_values || !filter.matches(&|place: &usize| operands.get(*place).map(Cow::Borrowed)) {
            continue;
        }
        partitions.push(if args.brief {
            HivePartition { name: of.hive_name(&stored.values), key_values: stored.values, ..HivePartition::default() }
        } else {
            of.check_in_one_directory(db, &key)?;
            let mut partition = of.show(stored);
            partition.statistics_valid = figures::show(&reader, &key, &mut partition.parameters)?;
            partition
        });
    }
    Ok(partitions)
}

pub(super) fn set_all_columns(db: &mut Db, table: &Table, columns: &[HiveColumn]) -> Result<()> {
    for id in Partitioned::of(db, table.clone())?.layouts.into_keys() {
        HIVE_LAYOUTS.put(db, (table.id, id), &convert_all(columns.to_vec()));
    }
    Ok(())
}
