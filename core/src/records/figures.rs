//! How figures are laid out. The rules compute with the public types, and a change to one of those does not
//! compile until these agree.

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::extensible::Extensible;
use crate::values::{ColumnFigures, Figures, FiguresByColumn, Value};

#[derive(Serialize, Deserialize)]
pub(crate) struct Folded(#[serde(with = "FiguresLayout")] pub Figures);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Figures")]
pub(super) struct FiguresLayout {
    row_count: Option<u64>,
    file_count: u64,
    total_size: u64,
    #[serde(with = "by_column")]
    columns: FiguresByColumn,
    all_columns: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "ColumnFigures")]
struct ColumnLayout {
    null_count: Option<u64>,
    min: Option<Value>,
    max: Option<Value>,
    bounds_exact: bool,
    sum: Option<Value>,
    distinct_count: Option<u64>,
    max_length: Option<u64>,
    avg_length: Option<f64>,
    true_count: Option<u64>,
    #[serde(skip)]
    _extensible: Extensible,
}

/// The name by which the decoder knows such figures, of which it may be told to give only some.
pub(crate) const BY_COLUMN: &str = "FiguresByColumn";

pub(super) mod by_column {
    use serde::de::{MapAccess, Visitor};

    use super::*;

    #[derive(Serialize)]
    struct Borrowed<'a>(#[serde(with = "ColumnLayout")] &'a ColumnFigures);

    #[derive(Deserialize)]
    struct Owned(#[serde(with = "ColumnLayout")] ColumnFigures);

    pub fn serialize<S: serde::Serializer>(columns: &FiguresByColumn, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(columns.iter().map(|(name, figures)| (name, Borrowed(figures))))
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<FiguresByColumn, D::Error> {
        deserializer.deserialize_newtype_struct(BY_COLUMN, Columns)
    }

    struct Columns;

    impl<'de> Visitor<'de> for Columns {
        type Value = FiguresByColumn;

        fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("figures by column")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Self::Value, A::Error> {
            let mut columns = FiguresByColumn::new();
            while let Some((name, Owned(figures))) = entries.next_entry()? {
                columns.insert(name, figures);
            }
            Ok(columns)
        }
    }
}
