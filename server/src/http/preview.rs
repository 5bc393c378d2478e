//! `POST /console/preview`: a table's first rows that match a filter, as text for people.

use std::time::Duration;

use axum::Extension;
use axum::extract::{Request, State};
use serde::{Deserialize, Serialize};
use txnstore::arrow_array::Array;
use txnstore::{DataType, Error, ErrorKind, Filter, Given, Result, ScanOptions, Store, shown};

use super::answer::to_json;
use super::body::JsonBody;
use super::{Caller, Identified, Refusal, Shared};
use crate::serve::memory::Answer;

const MOST_ROWS: usize = 100;
/// No row is added once the values come to this, and no row has more.
const MOST_BYTES: usize = 256 << 10;
const MOST_VALUE_BYTES: usize = 2000;
/// A filter that matches little may read the whole table, and others wait for their turn meanwhile.
const LONGEST: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Wanted {
    table: String,
    /// SQL.
    r#where: Option<String>,
}

#[derive(Serialize)]
struct Preview {
    /// Each name with its type.
    columns: Vec<(String, DataType)>,
    /// None is NULL.
    rows: Vec<Vec<Option<String>>>,
    /// Whether more rows match.
    more: bool,
}

pub async fn rows(State(service): Shared, Extension(caller): Identified, request: Request) -> Result<Answer, Refusal> {
    let Caller { store, account } = caller;
    let body = JsonBody::read(request, &service, &account).await?;
    let reading = async {
        let turn = service.memory.previews.take(&account, 1).await;
        // On a thread of its own, so that it stops when its client goes or its time is up.
        let work = move || {
            let _until_done = turn;
            read(&store, body.text().arguments()?)
        };
        service.wait(&account, work).await
    };
    let preview = tokio::time::timeout(LONGEST, reading).await.map_err(|_| too_slow())??;
    Ok(service.answer(&account, 0, move || to_json(&preview)).await?)
}

fn too_slow() -> Error {
    let seconds = LONGEST.as_secs();
    let message = format!("the preview took over {seconds} s; filter by a partition key too, or use txnstore scan");
    Error::new(ErrorKind::LimitExceeded, message).with("limit", seconds)
}

/// `store` has the caller's rights.
fn read(store: &Store, wanted: Wanted) -> Result<Preview> {
    let filter = wanted.r#where.as_deref().map(Filter::from);
    let options = ScanOptions { filter, limit: Some(MOST_ROWS as u64 + 1), ..Default::default() };
    let scan = store.table(&wanted.table)?.scan(options)?;
    let columns = scan.listing().table.schema.columns().map(|column| (column.name.clone(), column.data_type.clone()));
    let mut preview = Preview { columns: columns.collect(), rows: Vec::new(), more: false };
    let value_bytes = MOST_VALUE_BYTES.min(MOST_BYTES / preview.columns.len().max(1));

    let (mut batches, mut bytes) = (scan.batches()?, 0);
    while let Some(batch) = batches.next_batch()? {
        for row in 0..batch.num_rows() {
            if preview.rows.len() == MOST_ROWS || bytes >= MOST_BYTES {
                return Ok(Preview { more: true, ..preview });
            }
            let mut values = Vec::new();
            for (array, (_, data_type)) in batch.columns().iter().zip(&preview.columns) {
                let value = text_at(array, row, data_type, value_bytes)?;
                bytes += value.as_ref().map_or(0, String::len).max("null".len());
                values.push(value);
            }
            preview.rows.push(values);
        }
    }
    Ok(preview)
}

fn text_at(array: &dyn Array, row: usize, data_type: &DataType, most_bytes: usize) -> Result<Option<String>> {
    let text = match Given::from_arrow(array, row)? {
        Given::Null => return Ok(None),
        value => shown(&value, data_type),
    };
    if text.len() <= most_bytes {
        return Ok(Some(text));
    }
    let end = (0..=most_bytes).rfind(|at| text.is_char_boundary(*at)).unwrap_or_default();
    Ok(Some(format!("{}…", &text[..end])))
}
