//! How far a write lets a table's types give way to a host's values.

use std::collections::BTreeSet;

use txnstore_core::operations::TableInfo;
use txnstore_core::{Column, DataType, Result, Schema};

use super::build::exact_column;
use super::given::Given;
use super::infer::outermost_type;
use super::widen::wider_for;

#[derive(Clone, Copy, Default)]
pub struct Growth {
    adds_fields: bool,
    widens: bool,
    replaces_schema: bool,
}

impl Growth {
    /// `is_set` tells whether the write has the option of this name.
    pub fn asked(is_set: impl Fn(&str) -> bool) -> Self {
        Self { adds_fields: is_set("add_columns"), widens: is_set("widen"), replaces_schema: is_set("replace_schema") }
    }

    /// The table whose types tell what the values mean.
    pub fn guide(self, mut table: TableInfo) -> Result<TableInfo> {
        if self.replaces_schema {
            table.schema =
                Schema::new(table.partition_keys.iter().filter_map(|key| table.schema.column(key).cloned()))?;
            table.tentative_columns.retain(|name| table.schema.column(name).is_some());
        }
        Ok(table)
    }

    pub fn may_change(self, declared: &DataType) -> bool {
        self.widens || (self.adds_fields && declared.is_nested())
    }

    /// The declared type, with room for these values. The type of a new field is left open.
    pub fn type_for(self, declared: &DataType, values: &[&Given]) -> DataType {
        let mut grown = declared.clone();
        if let (DataType::Struct(fields), true) = (&mut grown, self.adds_fields) {
            let mut known = BTreeSet::from_iter(declared.parts().into_iter().map(|(name, _)| name));
            let names = values.iter().flat_map(|value| record(value)).map(|(name, _)| name);
            fields.extend(names.filter(|name| known.insert(name)).map(|name| Column::new(name, DataType::Null)));
        }
        for (name, part) in declared.parts() {
            let inner = Vec::from_iter(values.iter().flat_map(|value| inside(value, declared, name)));
            grown.part_mut(name).into_iter().for_each(|place| *place = self.type_for(part, &inner));
        }
        if !self.widens || declared.is_nested() || *declared == DataType::Null {
            return grown;
        }
        let values = Vec::from_iter(values.iter().copied().cloned());
        let own = outermost_type(&values);
        let mut candidates =
            [declared.clone(), wider_for(declared, &own, 38), wider_for(declared, &own, 76)].into_iter();
        candidates.find(|candidate| exact_column(values.clone(), candidate).is_ok()).unwrap_or(grown)
    }
}

fn record(value: &Given) -> &[(String, Given)] {
    if let Given::Record(fields) = value { fields } else { &[] }
}

/// What a value holds in one part of its type.
fn inside<'a>(value: &'a Given, declared: &DataType, part: &str) -> Vec<&'a Given> {
    let half = |(key, value): (&'a Given, &'a Given)| if part == "key" { key } else { value };
    match (value, declared) {
        (_, DataType::Struct(_)) => {
            record(value).iter().filter(|(name, _)| name == part).map(|(_, inner)| inner).collect()
        }
        (Given::List(pairs), DataType::Map(..)) => pairs.iter().filter_map(Given::as_pair).map(half).collect(),
        (Given::Map(entries), DataType::Map(..)) => entries.iter().map(|(key, value)| half((key, value))).collect(),
        (Given::Record(entries), DataType::Map(..)) if part == "value" => {
            entries.iter().map(|(_, inner)| inner).collect()
        }
        (Given::List(items), _) => items.iter().collect(),
        _ => Vec::new(),
    }
}
