//! A method's arguments, by the names that JavaScript gives them.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};
use txnstore_core::operations::from_json;
use txnstore_core::sessions::When;
use txnstore_core::{Error, LockOptions, Result, TransactionOptions};

pub struct Arguments(Map<String, Json>);

impl Arguments {
    pub fn parse(text: &str) -> Result<Self> {
        serde_json::from_str(text).map(Self).map_err(|cause| Error::invalid(format!("unreadable arguments: {cause}")))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn is_true(&self, name: &str) -> bool {
        self.0.get(name) == Some(&Json::Bool(true))
    }

    pub fn remove(&mut self, name: &str) -> Option<Json> {
        self.0.swap_remove(name)
    }

    /// One argument, typed. A misfit is an `invalid_argument` that names it.
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        from_json(self.remove(name).unwrap_or_default()).map_err(|error| error.about(name))
    }

    pub fn text(&mut self, name: &str) -> Result<String> {
        self.take(name)
    }

    pub fn flag(&mut self, name: &str) -> Result<bool> {
        Ok(self.take::<Option<bool>>(name)?.unwrap_or_default())
    }

    pub fn timeout(&mut self) -> Result<Option<Duration>> {
        Ok(self.take::<Option<u64>>("timeoutMs")?.map(Duration::from_millis))
    }

    pub fn lock_options(&mut self) -> Result<LockOptions> {
        Ok(LockOptions { timeout: self.timeout()?, label: self.take("label")?, ..Default::default() })
    }

    pub fn when(&mut self) -> Result<When> {
        Ok(When { as_of: self.take("asOf")?, tag: self.take("tag")?, ..Default::default() })
    }

    pub fn transaction_options(&mut self) -> Result<TransactionOptions> {
        Ok(TransactionOptions {
            tables: self.take("tables")?,
            lock: self.take("lock")?,
            partitions: self.take("partitions")?,
            timeout: self.timeout()?,
            label: self.take("label")?,
            ..Default::default()
        })
    }
}
