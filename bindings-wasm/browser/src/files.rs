//! Data files in OPFS, as far as they need no Parquet code. A store in memory has none to look at.

use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use txnstore_core::location::join;
use txnstore_core::operations::{DataFile, Garbage, TableInfo};
use txnstore_core::sessions::{Inspector, Maintenance, Platform, Recorded, Sizes, Step};
use txnstore_core::{Result, WriteDir};

use crate::job::{Service, request};
use crate::page::Connection;

async fn ask<R: DeserializeOwned>(name: &str, arguments: Json) -> Result<R> {
    request(Service::Page, name, arguments).await
}

/// A directory that was handed to another writer, whose word is taken for its files.
#[derive(Debug)]
pub struct HandedOut(String);

impl HandedOut {
    pub async fn make(directory: &WriteDir) -> Result<Option<Box<dyn Inspector>>> {
        ask::<()>("makeDirectory", directory.path().into()).await?;
        Ok(Some(Box::new(Self(directory.path()))))
    }
}

impl Inspector for HandedOut {
    fn path(&self) -> String {
        self.0.clone()
    }

    fn data_files(&self) -> Step<'_, Sizes> {
        Box::pin(ask("dataFiles", self.path().into()))
    }

    fn hash<'a>(&'a self, name: &'a str, _: u64) -> Step<'a, u64> {
        Box::pin(ask("hash", join(&self.0, name).into()))
    }

    fn require_present<'a>(&'a self, _: &'a [DataFile]) -> Step<'a, ()> {
        Box::pin(async { Ok(()) })
    }

    fn take_found<'a>(&'a self, _: &'a WriteDir, _: TableInfo, files: &'a Sizes) -> Step<'a, Recorded> {
        let record = |(name, size): (&String, &u64)| DataFile { name: name.clone(), size: *size, ..Default::default() };
        Box::pin(async move { Ok((files.iter().map(record).collect(), None)) })
    }

    fn take_named<'a>(&'a self, _: &'a WriteDir, _: TableInfo, files: Vec<DataFile>) -> Step<'a, Recorded> {
        Box::pin(async { Ok((files, None)) })
    }

    fn sync(&self) -> Step<'_, ()> {
        Box::pin(ask("flush", self.path().into()))
    }
}

pub async fn delete(connection: &Connection, garbage: &Garbage, report: &mut Maintenance) -> Result<()> {
    let Some(location) = &garbage.location else { return Ok(()) };
    let Garbage { directories, files, dropped, .. } = garbage;
    let root = connection.resolve(location);
    let (files, bytes): (u64, u64) =
        ask("remove", json!({"root": root, "directories": directories, "files": files, "dropped": dropped})).await?;
    report.files_deleted += files;
    report.bytes_deleted += bytes;
    Ok(())
}

/// What is wrong with a live file, if anything.
pub async fn problem_with(path: String, record: &DataFile) -> Result<Option<String>> {
    ask("problemWith", json!({"path": path, "size": record.size})).await
}
