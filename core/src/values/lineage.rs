//! Which column is which, through renames and drops.
//!
//! Each column and nested field has an id that is never used again, and remembers its name in every version of the
//! schema. A file records the version that it was written in, so its names lead to ids, whoever wrote it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{DataType, FiguresByColumn, Schema};

/// It rises with each change after which an earlier write would no longer fit. Adding or widening a column is none.
pub type SchemaVersion = u64;

/// Every column that a table has had.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lineage {
    pub version: SchemaVersion,
    last_id: u32,
    pub fields: Vec<Field>,
}

/// A column, a field of a struct, a list's `element`, or a map's `key` or `value`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub id: u32,
    /// Its name from each of these versions on, and none while it is dropped.
    pub names: Vec<(SchemaVersion, Option<String>)>,
    pub fields: Vec<Field>,
}

/// What the fields of some version are called now. Those that were dropped are left out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Renames(pub Vec<Rename>);

#[derive(Clone, Debug, PartialEq)]
pub struct Rename {
    pub then: String,
    pub now: String,
    /// None if nothing has changed inside it.
    pub inside: Option<Renames>,
}

type Parts<'a> = Vec<(&'a str, &'a DataType)>;

fn columns_of(schema: &Schema) -> Parts<'_> {
    schema.columns().map(|column| (&*column.name, &column.data_type)).collect()
}

impl Field {
    pub fn name(&self) -> Option<&str> {
        self.name_in(SchemaVersion::MAX)
    }

    pub fn name_in(&self, version: SchemaVersion) -> Option<&str> {
        self.names.iter().rfind(|(since, _)| *since <= version)?.1.as_deref()
    }

    /// The last version in which it, or a field that it has now, came back after a drop.
    pub(crate) fn last_return(&self) -> Option<SchemaVersion> {
        self.name()?;
        let own =
            self.names.windows(2).rfind(|pair| pair[0].1.is_none() && pair[0].0 < pair[1].0).map(|pair| pair[1].0);
        self.fields.iter().filter_map(Self::last_return).max().max(own)
    }

    fn set_name(&mut self, version: SchemaVersion, name: Option<&str>) {
        if self.name() != name {
            self.names.push((version, name.map(str::to_owned)));
        }
    }
}

impl Lineage {
    /// Gives an id to each part of the schema that has none.
    pub fn grow(&mut self, schema: &Schema) {
        grow(&mut self.fields, columns_of(schema), self.version, &mut self.last_id);
    }

    /// Leaves just the fields of `schema`, which are found by their names in the version `named_in`.
    pub fn keep(&mut self, schema: &Schema, named_in: SchemaVersion) {
        keep(&mut self.fields, columns_of(schema), named_in, self.version);
    }

    /// For reading the rows of that version. Its files may hold fields that it had dropped, and that have come back since.
    pub fn hide_all_but_those_of(&mut self, version: SchemaVersion) {
        self.version += 1;
        hide(&mut self.fields, version, self.version);
    }

    /// `path` has the names of the version before, so that two fields can swap theirs.
    pub fn rename(&mut self, path: &[String], name: &str) {
        let (version, mut fields) = (self.version, &mut self.fields);
        for (depth, step) in path.iter().enumerate() {
            let Some(field) = fields.iter_mut().find(|field| field.name_in(version - 1) == Some(step)) else { return };
            if depth + 1 == path.len() {
                field.set_name(version, Some(name));
            }
            fields = &mut field.fields;
        }
    }

    /// None if a file of that version can be read by its names alone.
    pub fn renames_since(&self, version: SchemaVersion) -> Option<Renames> {
        if version == self.version { None } else { renames_since(&self.fields, version) }
    }

    /// For turning the figures of a file or a partition into those that are stored, and back.
    pub(crate) fn figure_keys(&self) -> FigureKeys {
        let mut keys = FigureKeys { version: self.version, ..FigureKeys::default() };
        for field in self.fields.iter().filter(|_| self.version > 0) {
            let Some((since, Some(first))) = field.names.first() else { continue };
            let key = figure_key(first, *since);
            keys.by_name.extend(field.name().map(|name| (name.to_owned(), key.clone())));
            keys.names.insert(key, field.name().map(str::to_owned));
        }
        keys
    }
}

fn grow(fields: &mut Vec<Field>, parts: Parts<'_>, version: SchemaVersion, last_id: &mut u32) {
    let named = fields.iter().enumerate().filter_map(|(place, field)| Some((field.name()?.to_owned(), place)));
    let places = BTreeMap::from_iter(named);
    for (name, data_type) in parts {
        let place = places.get(name).copied().unwrap_or_else(|| {
            *last_id += 1;
            fields.push(Field { id: *last_id, names: vec![(version, Some(name.to_owned()))], fields: Vec::new() });
            fields.len() - 1
        });
        grow(&mut fields[place].fields, data_type.parts(), version, last_id);
    }
}

fn keep(fields: &mut [Field], parts: Parts<'_>, named_in: SchemaVersion, version: SchemaVersion) {
    let parts = BTreeMap::from_iter(parts);
    for field in fields {
        let part = field.name_in(named_in).and_then(|name| parts.get_key_value(name));
        field.set_name(version, part.map(|(name, _)| *name));
        if let Some((_, data_type)) = part {
            keep(&mut field.fields, data_type.parts(), named_in, version);
        }
    }
}

fn hide(fields: &mut [Field], absent_in: SchemaVersion, version: SchemaVersion) {
    for field in fields {
        match field.name_in(absent_in) {
            None => field.set_name(version, None),
            Some(_) => hide(&mut field.fields, absent_in, version),
        }
    }
}

fn renames_since(fields: &[Field], version: SchemaVersion) -> Option<Renames> {
    let (mut renames, mut has_changed) = (Vec::new(), false);
    for field in fields {
        let Some(then) = field.name_in(version) else { continue };
        let inside = renames_since(&field.fields, version);
        has_changed |= field.name() != Some(then) || inside.is_some();
        renames.extend(field.name().map(|now| Rename { then: then.to_owned(), now: now.to_owned(), inside }));
    }
    has_changed.then_some(Renames(renames))
}

/// Figures are stored under a column's first name and the version that added it, so a rename changes no record.
/// Unlike an id, that is known before the write that adds the column commits.
#[derive(Default)]
pub(crate) struct FigureKeys {
    version: SchemaVersion,
    by_name: BTreeMap<String, String>,
    /// None for a column that was dropped.
    names: BTreeMap<String, Option<String>>,
}

/// No name holds a NUL.
fn figure_key(first_name: &str, since: SchemaVersion) -> String {
    if since == 0 { first_name.to_owned() } else { format!("{first_name}\0{since}") }
}

impl FigureKeys {
    pub fn key(&self, name: &str) -> String {
        self.by_name.get(name).cloned().unwrap_or_else(|| figure_key(name, self.version))
    }

    /// None if the column is not in this version.
    pub fn name(&self, key: String) -> Option<String> {
        if let Some(known) = self.names.get(&key) {
            return known.clone();
        }
        // The reader's own transaction is adding it.
        let name = key.split('\0').next().unwrap_or_default();
        (self.key(name) == key).then(|| name.to_owned())
    }

    pub fn stored(&self, named: FiguresByColumn) -> FiguresByColumn {
        if self.version == 0 {
            return named;
        }
        named.into_iter().map(|(name, figures)| (self.key(&name), figures)).collect()
    }

    pub fn named(&self, stored: FiguresByColumn) -> FiguresByColumn {
        if self.version == 0 && !stored.keys().any(|key| key.contains('\0')) {
            return stored;
        }
        stored.into_iter().filter_map(|(key, figures)| Some((self.name(key)?, figures))).collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn schema(columns: serde_json::Value) -> Schema {
        serde_json::from_value(columns).unwrap()
    }

    fn shown(renames: Option<Renames>) -> Option<Vec<String>> {
        renames.map(|all| all.0.into_iter().map(|rename| format!("{}>{}", rename.then, rename.now)).collect())
    }

    #[test]
    fn a_name_that_is_used_again_leads_to_another_field() {
        let (mut lineage, both) = (Lineage::default(), schema(json!({"a": "int8", "b": "int8"})));
        lineage.grow(&both);
        lineage.version = 1;
        lineage.keep(&schema(json!({"b": "int8"})), 1);
        lineage.grow(&both);
        assert_eq!(shown(lineage.renames_since(0)).unwrap(), ["b>b"]);
        assert_ne!(lineage.figure_keys().key("a"), "a");
        assert_eq!(lineage.figure_keys().name("a".into()), None);

        lineage.version = 2;
        lineage.rename(&["a".into()], "b");
        lineage.rename(&["b".into()], "a");
        assert_eq!(shown(lineage.renames_since(1)).unwrap(), ["b>a", "a>b"]);
        assert_eq!(lineage.figure_keys().key("a"), "b");

        lineage.version = 3;
        lineage.keep(&both, 0);
        assert_eq!(lineage.renames_since(0), None);
        assert_eq!(shown(lineage.renames_since(2)).unwrap(), ["a>b"]);
    }
}
