//! From a table's definition and a change to it, the next definition. Whoever asks sees to the files.

use std::collections::BTreeMap;

use super::TableInfo;
use crate::error::{Error, ErrorKind, Result, quoted, suggestion};
use crate::extensible::Extensible;
use crate::values::{Column, DataType, Rules, Schema};

/// What an `alter` changes. `a.b` names a nested field, unless a column has that name.
///
/// Renames come first, so everything else goes by the new names. Then come `drop`, `add` and `cast`.
#[derive(Clone, Debug, Default)]
pub struct Alteration {
    /// New columns or fields, with their types. They are NULL in the rows that are there.
    pub add: Vec<(String, DataType)>,
    /// Old names, each with its new one.
    pub rename: Vec<(String, String)>,
    pub drop: Vec<String>,
    /// Columns or fields, with their new types. No value may change.
    pub cast: Vec<(String, DataType)>,
    /// All the columns that are to hold no NULL.
    pub not_null: Option<Vec<String>>,
    pub sort_by: Option<Vec<String>>,
    /// An empty list removes the key.
    pub primary_key: Option<Vec<String>>,
    pub merge_on_read: Option<bool>,
    /// `None` removes a property.
    pub properties: BTreeMap<String, Option<String>>,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

/// The definition after an [`Alteration`].
#[doc(hidden)]
pub struct Altered {
    pub table: TableInfo,
    /// Whether a column's values must be converted, and may turn out not to fit.
    pub converts_values: bool,
}

#[doc(hidden)]
impl TableInfo {
    pub fn altered(&self, change: &Alteration) -> Result<Altered> {
        let mut new = self.clone();
        new.lineage.grow(&self.schema);
        if !change.rename.is_empty() || !change.drop.is_empty() {
            new.lineage.version += 1;
        }
        new.rename(&change.rename).map_err(|error| error.about("rename"))?;
        new.drop(change).map_err(|error| error.about("drop"))?;
        for (name, data_type) in &change.add {
            new.add(name, data_type).map_err(|error| error.about("add"))?;
        }
        let mut converts_values = false;
        for (name, data_type) in &change.cast {
            converts_values |= new.cast(name, data_type).map_err(|error| error.about("cast"))?;
        }

        let before = new.rules();
        let rules = Rules {
            primary_key: change.primary_key.clone().unwrap_or(new.primary_key.clone()),
            not_null: change.not_null.clone().unwrap_or(new.not_null.clone()),
            sort_by: change.sort_by.clone().unwrap_or(new.sort_by.clone()),
            merge_on_read: change.merge_on_read.unwrap_or(new.merge_on_read),
            ..before
        };
        let mut rules = rules.checked(&new.schema)?;
        let asks_more = rules.not_null.iter().any(|name| !before.not_null.contains(name))
            || (rules.primary_key != before.primary_key && !rules.primary_key.is_empty());
        if converts_values
            || asks_more
            || rules.sort_by != before.sort_by
            || rules.merge_on_read != before.merge_on_read
        {
            new.lineage.version = self.lineage.version + 1;
        }
        if rules.sort_by != before.sort_by {
            rules.sorted_since = new.lineage.version;
        }
        if converts_values {
            new.lineage.keep(&new.schema, new.lineage.version);
        }
        new.set_rules(rules);
        new.schema.check_width(&self.schema)?;
        new.finished().map(|table| Altered { table, converts_values })
    }

    /// For an overwrite of every row. Columns that keep their names are the same columns, and keys keep their types.
    pub fn with_schema(&self, given: &Schema) -> Result<Self> {
        let mut new = Self { schema: Schema::default(), tentative_columns: Default::default(), ..self.clone() };
        for column in given.columns() {
            let key = self.schema.column(&column.name).filter(|known| self.has_typed_key(&known.name));
            let column = key.unwrap_or(column).clone();
            new.tentative_columns.extend((column.data_type == DataType::Null).then(|| column.name.clone()));
            new.schema.set(column)?;
        }
        new.schema.check_width(&Schema::default())?;
        new.lineage.grow(&self.schema);
        new.lineage.version += 1;
        new.lineage.keep(&new.schema, self.lineage.version);
        new.forget_rules_of_missing_columns();
        new.set_rules(new.rules().checked(&new.schema)?);
        new.finished()
    }

    /// As if it had never been written, so that data has only its own types to go by.
    pub fn without_columns(&self) -> Self {
        let mut blank = Self { schema: Schema::default(), tentative_columns: Default::default(), ..self.clone() };
        blank.set_rules(Rules::default());
        blank
    }

    /// With the columns and the rules that it had `then`.
    pub fn as_it_was(&self, then: &Self) -> Result<Self> {
        let (schema, tentative_columns) = (then.schema.clone(), then.tentative_columns.clone());
        let mut new = Self { schema, tentative_columns, ..self.clone() };
        new.lineage.grow(&self.schema);
        new.lineage.version += 1;
        new.lineage.keep(&then.schema, then.lineage.version);
        new.set_rules(then.rules());
        new.finished()
    }

    fn has_typed_key(&self, name: &str) -> bool {
        self.partition_keys.iter().any(|key| key == name) && !self.tentative_columns.contains(name)
    }

    fn finished(mut self) -> Result<Self> {
        self.schema.check_types()?;
        if !self.schema.is_empty() {
            self.partitioning().check_fits(&self.schema)?;
        }
        self.partitioning().check_types()?;
        self.lineage.grow(&self.schema);
        Ok(self)
    }

    fn rename(&mut self, renames: &[(String, String)]) -> Result<()> {
        let mut by_path = BTreeMap::new();
        for (old, new) in renames {
            let path = self.path(old)?;
            self.require_no_partition_key(&path)?;
            // A nested field's new name may be given with the way to it.
            let parent = old.rsplit_once('.').filter(|_| path.len() > 1).map(|(parent, _)| format!("{parent}."));
            let new = parent.and_then(|parent| new.strip_prefix(&parent)).unwrap_or(new);
            self.lineage.rename(&path, new);
            if by_path.insert(path, new.to_owned()).is_some() {
                return Err(Error::invalid(format!("{} is named twice", quoted(old))));
            }
        }
        let new_name = |name: &String| by_path.get(std::slice::from_ref(name)).unwrap_or(name).clone();
        let mut columns = Vec::new();
        for Column { name, data_type } in self.schema.columns() {
            columns.push(Column::new(new_name(name), renamed(data_type, &mut vec![name.clone()], &by_path)?));
        }
        self.schema = Schema::new(columns)?;
        self.tentative_columns = self.tentative_columns.iter().map(new_name).collect();
        for names in [&mut self.primary_key, &mut self.not_null, &mut self.sort_by] {
            *names = names.iter().map(new_name).collect();
        }
        Ok(())
    }

    fn drop(&mut self, change: &Alteration) -> Result<()> {
        for name in &change.drop {
            let path = self.path(name)?;
            self.require_no_partition_key(&path)?;
            let Some((last, parent)) = path.split_last() else { continue };
            if !parent.is_empty() {
                self.edit(parent, |data_type| match data_type {
                    DataType::Struct(fields) if fields.len() > 1 => {
                        fields.retain(|field| field.name != *last);
                        Ok(())
                    }
                    _ => Err(Error::invalid(format!(
                        "{} is all that its column or field holds; drop that",
                        quoted(name)
                    ))),
                })?;
            } else if self.primary_key.contains(last) && change.primary_key.is_none() {
                return Err(about(last, "is in the primary key; give the table another key, or none"));
            } else if self.schema.columns().len() == self.partition_keys.len() + 1 && change.add.is_empty() {
                return Err(about(last, "is the last that the table's files hold"));
            } else {
                self.schema = Schema::new(self.schema.columns().filter(|column| column.name != *last).cloned())?;
                self.tentative_columns.remove(last);
                self.primary_key.retain(|key| key != last);
            }
        }
        if !change.drop.is_empty() {
            self.forget_rules_of_missing_columns();
            self.lineage.keep(&self.schema, self.lineage.version);
        }
        Ok(())
    }

    /// Files that are sorted by several columns are still sorted by those before a missing one, but not by those after it.
    fn forget_rules_of_missing_columns(&mut self) {
        let is_there = |name: &String| self.schema.column(name).is_some();
        self.not_null.retain(is_there);
        if !self.sort_by.iter().skip_while(|name| is_there(name)).all(|name| !is_there(name)) {
            self.sorted_since = self.lineage.version;
        }
        self.sort_by.retain(is_there);
    }

    fn add(&mut self, name: &str, data_type: &DataType) -> Result<()> {
        if self.path(name).is_ok() {
            let message = format!("there is already a column {}", quoted(name));
            return Err(Error::new(ErrorKind::AlreadyExists, message).with("column", name));
        }
        let nested = name.rsplit_once('.').and_then(|(parent, field)| Some((self.path(parent).ok()?, field)));
        let Some((mut path, field)) = nested.filter(|(path, _)| self.type_at(path).is_some_and(DataType::is_nested))
        else {
            self.tentative_columns.extend((*data_type == DataType::Null).then(|| name.to_owned()));
            return self.schema.set(Column::new(name, data_type.clone()));
        };
        while let Some(part) = self.type_at(&path).and_then(passed_part) {
            path.push(part.to_owned());
        }
        self.edit(&path, |parent| match parent {
            DataType::Struct(fields) if !field.is_empty() => {
                fields.push(Column::new(field, data_type.clone()));
                Ok(())
            }
            _ => Err(Error::invalid(format!("{} is no field of a struct", quoted(name)))),
        })
    }

    /// Tells whether values must be converted.
    fn cast(&mut self, name: &str, to: &DataType) -> Result<bool> {
        let (path, mut converts) = (self.path(name)?, false);
        let is_all_null = self.tentative_columns.contains(&path[0]);
        self.edit(&path, |from| {
            converts = !to.extends(from) && !is_all_null;
            if let Some(lost) = from.first_field_missing_from(to).filter(|_| converts) {
                return Err(about(name, &format!("would lose its field {}; drop that first", quoted(lost))));
            }
            from.clone_from(to);
            Ok(())
        })?;
        if converts || is_all_null {
            self.require_no_partition_key(&path)?;
        }
        if *to != DataType::Null {
            self.tentative_columns.remove(&path[0]);
        }
        Ok(converts)
    }

    fn require_no_partition_key(&self, path: &[String]) -> Result<()> {
        match self.partition_keys.contains(&path[0]) {
            true => Err(about(&path[0], "is a partition key, which is in the path of every file")),
            false => Ok(()),
        }
    }

    /// The names that lead to a column or a nested field, as the table spells them.
    fn path(&self, name: &str) -> Result<Vec<String>> {
        let unknown = match self.schema.require(name) {
            Ok(column) => return Ok(vec![column.name.clone()]),
            Err(unknown) => unknown,
        };
        let within = |(dot, _): (usize, &str)| Some((self.schema.column(&name[..dot])?, &name[dot + 1..]));
        let (column, rest) = name.rmatch_indices('.').find_map(within).ok_or(unknown)?;
        let mut path = vec![column.name.clone()];
        match find(&column.data_type, rest, &mut path) {
            true => Ok(path),
            false => {
                let nearest = suggestion(rest, column.data_type.parts().into_iter().map(|(name, _)| name));
                Err(about(&column.name, &format!("has no field {}{nearest}", quoted(rest))))
            }
        }
    }

    fn type_at(&self, path: &[String]) -> Option<&DataType> {
        let column = &self.schema.column(&path[0])?.data_type;
        path[1..]
            .iter()
            .try_fold(column, |outer, step| Some(outer.parts().into_iter().find(|(name, _)| name == step)?.1))
    }

    fn edit(&mut self, path: &[String], edit: impl FnOnce(&mut DataType) -> Result<()>) -> Result<()> {
        let mut column = self.schema.require(&path[0])?.clone();
        let part = path[1..].iter().try_fold(&mut column.data_type, |outer, step| outer.part_mut(step));
        edit(part.ok_or_else(|| about(&path[0], "has no such field"))?)?;
        self.schema.set(column)
    }
}

fn about(column: &str, what: &str) -> Error {
    Error::invalid(format!("column {} {what}", quoted(column))).with("column", column)
}

/// The way to a struct's field may leave out a list's `element` and a map's `value`.
fn passed_part(data_type: &DataType) -> Option<&'static str> {
    match data_type {
        DataType::List(_) | DataType::FixedSizeList(..) => Some("element"),
        DataType::Map(..) => Some("value"),
        _ => None,
    }
}

/// Adds to `path` the names that lead to `wanted`, if it is there.
fn find(data_type: &DataType, wanted: &str, path: &mut Vec<String>) -> bool {
    let parts = data_type.parts();
    if parts.iter().any(|(name, _)| *name == wanted) {
        path.push(wanted.to_owned());
        return true;
    }
    for (name, part) in parts {
        let named = wanted.strip_prefix(name).and_then(|rest| rest.strip_prefix('.'));
        let Some(rest) = named.or(passed_part(data_type).filter(|passed| *passed == name).map(|_| wanted)) else {
            continue;
        };
        path.push(name.to_owned());
        if find(part, rest, path) {
            return true;
        }
        path.pop();
    }
    false
}

/// `path` leads to it by the old names, as the keys of `renames` do.
fn renamed(data_type: &DataType, path: &mut Vec<String>, renames: &BTreeMap<Vec<String>, String>) -> Result<DataType> {
    let (mut new, mut fields) = (data_type.clone(), Vec::<Column>::new());
    for (name, part) in data_type.parts() {
        path.push(name.to_owned());
        let (part, new_name) = (renamed(part, path, renames)?, renames.get(path));
        path.pop();
        match (data_type, new_name) {
            (DataType::Struct(_), _) => fields.push(Column::new(new_name.map_or(name, String::as_str), part)),
            (_, None) => new.part_mut(name).into_iter().for_each(|inner| inner.clone_from(&part)),
            (_, Some(_)) => return Err(about(&path[0], &format!("cannot give its {name} another name"))),
        }
    }
    if !matches!(data_type, DataType::Struct(_)) {
        return Ok(new);
    }
    let mut names = std::collections::BTreeSet::new();
    match fields.iter().find(|field| field.name.is_empty() || !names.insert(&field.name)) {
        Some(field) => Err(about(&path[0], &format!("cannot have another field {}", quoted(&field.name)))),
        None => Ok(DataType::Struct(fields)),
    }
}
