//! The columns of a table. Names match without regard to case, and keep their spelling.

use std::borrow::Cow;
use std::sync::Arc;

use indexmap::IndexMap;
use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::DataType;
use crate::error::{Error, Result, quoted, suggestion};
use crate::limits;

/// A column of a table, or a field of a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Column {
    /// The name, as the table spells it.
    pub name: String,
    /// The type.
    pub data_type: DataType,
}

impl Column {
    /// A column.
    pub fn new(name: impl Into<String>, data_type: DataType) -> Self {
        Self { name: name.into(), data_type }
    }

    /// Splits text that follows an opening `"` into the name and what follows the closing one.
    /// Inside, `""` stands for one quote.
    pub(crate) fn split_quoted(mut text: &str) -> Option<(String, &str)> {
        let mut name = String::new();
        loop {
            let (part, rest) = text.split_once('"')?;
            name.push_str(part);
            let Some(more) = rest.strip_prefix('"') else { return Some((name, rest)) };
            name.push('"');
            text = more;
        }
    }
}

/// Columns in order. In JSON it is an object of names and type names.
#[derive(Clone, Debug, Default, Eq)]
pub struct Schema {
    /// Shared, since each call copies a table's schema many times.
    by_folded_name: Arc<IndexMap<String, Column>>,
}

impl Schema {
    /// A schema of these columns, unless two share a name.
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Result<Self> {
        let mut schema = Self::default();
        for column in columns {
            if let Some(twin) = schema.column(&column.name) {
                let (first, second) = (quoted(&twin.name), quoted(&column.name));
                return Err(Error::invalid(format!(
                    "columns {first} and {second} have the same name, since case is ignored; rename one"
                )));
            }
            schema.set(column)?;
        }
        Ok(schema)
    }

    /// The columns, in order.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = &Column> {
        self.by_folded_name.values()
    }

    /// Whether there are no columns, as in a table that has not been written yet.
    pub fn is_empty(&self) -> bool {
        self.by_folded_name.is_empty()
    }

    /// The column of this name, in any case.
    pub fn column(&self, name: &str) -> Option<&Column> {
        self.by_folded_name.get(&name.to_lowercase())
    }

    /// The place of the column of this name, in any case.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.by_folded_name.get_index_of(&name.to_lowercase())
    }

    /// As [`Self::column`], with an error that suggests the nearest name.
    #[doc(hidden)]
    pub fn require(&self, name: &str) -> Result<&Column> {
        self.column(name).ok_or_else(|| {
            let nearest = suggestion(name, self.columns().map(|column| column.name.as_str()));
            Error::invalid(format!("there is no column {}{nearest}", quoted(name))).with("column", name)
        })
    }

    /// Replaces the column of this name, or adds it at the end.
    #[doc(hidden)]
    pub fn set(&mut self, column: Column) -> Result<()> {
        if column.name.is_empty() || column.name.contains('\0') {
            return Err(Error::invalid(format!("{} cannot be the name of a column", quoted(&column.name))));
        }
        limits::check_text("a column name", &column.name, limits::TEXT_BYTES)?;
        Arc::make_mut(&mut self.by_folded_name).insert(column.name.to_lowercase(), column);
        limits::check_count("columns", self.by_folded_name.len(), limits::COLUMNS)
    }

    /// How many columns a Parquet file has for it: one for each field of a struct, and two for a map.
    #[doc(hidden)]
    pub fn leaves(&self) -> usize {
        self.columns().map(|column| column.data_type.leaves()).sum()
    }

    /// Fails if it has grown past the limit on columns. A table that was made before nested fields counted may stay as wide.
    #[doc(hidden)]
    pub fn check_width(&self, before: &Self) -> Result<()> {
        match self.leaves() {
            leaves if leaves <= before.leaves() => Ok(()),
            leaves => limits::check_count("columns and nested fields", leaves, limits::COLUMNS),
        }
    }

    /// Fails unless each type would read back from its stored text as it is.
    pub(crate) fn check_types(&self) -> Result<()> {
        self.columns().try_for_each(|Column { name, data_type }| {
            let about = |error: Error| error.about(format!("column {}", quoted(name)));
            match data_type.to_string().parse::<DataType>().map_err(about)? == *data_type {
                true => Ok(()),
                false => Err(about(Error::invalid(format!("the type {data_type} is not in its normal form")))),
            }
        })
    }
}

impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        self.columns().eq(other.columns())
    }
}

impl Serialize for Schema {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.columns().map(|column| (&column.name, &column.data_type)))
    }
}

impl<'de> Deserialize<'de> for Schema {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let columns = IndexMap::<String, DataType>::deserialize(deserializer)?;
        Self::new(columns.into_iter().map(|(name, data_type)| Column { name, data_type }))
            .map_err(serde::de::Error::custom)
    }
}

impl JsonSchema for Schema {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "Schema".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
        IndexMap::<String, DataType>::json_schema(generator)
    }
}
