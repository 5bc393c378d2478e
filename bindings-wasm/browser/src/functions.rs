//! The core's rules that the handles need and that are not operations.

use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use txnstore_core::operations::{
    AggregatePlan, Blocker, TableInfo, TxnList, WriteIdList, from_json, lock_timeout_error,
};
use txnstore_core::{Accuracy, Error, ErrorKind, Result, select_directories};

pub fn run(name: &str, arguments: Json) -> Result<Json> {
    let given = &mut Arguments(arguments);
    Ok(match name {
        "answers" => {
            let answers = given.take::<AggregatePlan>("plan")?.answers()?.into_iter();
            answers.map(|(expression, answer)| json!([expression, answer.value, answer.data_type])).collect()
        }
        "partitionName" => given.take::<TableInfo>("table")?.partitioning().resolve(&given.take("partition")?)?.into(),
        "lockTimeoutError" => {
            let blocked_by: Vec<Blocker> = given.take("blockedBy")?;
            json!(lock_timeout_error(&given.text("what")?, given.take("waitedMs")?, &blocked_by))
        }
        "parseColumnStatsAccurate" => json!(given.text("text")?.parse::<Accuracy>()?),
        "formatColumnStatsAccurate" => given.take::<Accuracy>("flags")?.to_string().into(),
        "parseValidTxns" => json!(given.text("text")?.parse::<TxnList>()?),
        "parseValidWriteIds" => json!(given.text("text")?.parse::<WriteIdList>()?),
        "selectDirectories" => {
            let listing: Vec<String> = given.take("listing")?;
            let txns = given.take::<Option<String>>("validTxns")?.map(|text| text.parse()).transpose()?;
            json!(select_directories(&listing, &given.text("validWriteIds")?.parse()?, txns.as_ref())?)
        }
        _ => return Err(Error::new(ErrorKind::Internal, format!("the module has no function {name}; build it again"))),
    })
}

struct Arguments(Json);

impl Arguments {
    fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        from_json(self.0.get_mut(name).map(Json::take).unwrap_or_default()).map_err(|error| error.about(name))
    }

    fn text(&mut self, name: &str) -> Result<String> {
        self.take(name)
    }
}
