//! A directory of OPFS that was handed to another writer. The second module looks in it.

use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use txnstore_core::operations::{DataFile, TableInfo};
use txnstore_core::sessions::{Inspector, Recorded, Sizes, Step};
use txnstore_core::{Result, WriteDir};

use crate::job::{Service, request};

#[derive(Debug)]
pub struct HandedOut {
    path: String,
    /// The arguments that name it.
    place: Json,
}

impl HandedOut {
    /// Gives none for a store in memory, whose handed-out files are the caller's own.
    pub async fn make(given: &WriteDir) -> Result<Option<Box<dyn Inspector>>> {
        let is_made: bool = request(Service::Page, "makeDirectory", given.path().into()).await?;
        let place =
            json!({"location": given.write.location, "directory": given.directory(), "partition": given.partition});
        Ok(is_made.then(|| Box::new(Self { path: given.path(), place }) as _))
    }

    fn ask<R: DeserializeOwned + 'static>(&self, name: &'static str, more: &[(&str, Json)]) -> Step<'static, R> {
        let mut arguments = self.place.clone();
        for (name, value) in more {
            arguments[*name] = value.clone();
        }
        Box::pin(request(Service::Directory, name, arguments))
    }
}

impl Inspector for HandedOut {
    fn path(&self) -> String {
        self.path.clone()
    }

    fn data_files(&self) -> Step<'_, Sizes> {
        self.ask("dataFiles", &[])
    }

    fn hash<'a>(&'a self, name: &'a str, size: u64) -> Step<'a, u64> {
        self.ask("hash", &[("name", name.into()), ("size", size.into())])
    }

    fn require_present<'a>(&'a self, files: &'a [DataFile]) -> Step<'a, ()> {
        self.ask("requirePresent", &[("files", json!(files))])
    }

    fn take_found<'a>(&'a self, table: TableInfo, files: &'a Sizes) -> Step<'a, Recorded> {
        self.ask("takeFound", &[("table", json!(table)), ("files", json!(files))])
    }

    fn take_named(&self, table: TableInfo, files: Vec<DataFile>) -> Step<'_, Recorded> {
        self.ask("takeNamed", &[("table", json!(table)), ("files", json!(files))])
    }
}
