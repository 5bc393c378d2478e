//! The disk of a txnstore server, as its client reaches it.

use std::sync::Arc;

use bytes::Bytes;
use txnstore_client::{Remote, url_in};
use txnstore_core::{Error, Result, TxnId};

use super::objects::{self, AT_ONCE, Origin, Transfer};
use super::{Files, Filled, Part, Placement, Removed, Source, Volume};
use crate::parallel;

#[derive(Clone)]
pub(crate) struct Server {
    remote: Arc<Remote>,
    acting_as: Option<String>,
}

impl Files {
    pub fn through(self, remote: Arc<Remote>) -> Self {
        Self { server: Some(Server { remote, acting_as: None }), ..self }
    }

    pub fn acting_as(&self, user: &str) -> Self {
        let limited = |server| Server { acting_as: Some(user.to_owned()), ..server };
        Self { server: self.server.clone().map(limited), ..self.clone() }
    }

    pub(super) fn has_server(&self) -> bool {
        self.server.is_some()
    }

    /// The location of Iceberg metadata; none if the store is no server's.
    pub fn export_on_server(&self, table: &str, txn_id: Option<TxnId>) -> Option<Result<String>> {
        self.server.as_ref().map(|server| server.remote.export_iceberg(table, txn_id, server.acting_as.as_deref()))
    }
}

struct ServersFile(Server, String);

impl Source for ServersFile {
    fn read(&self, part: Part) -> Result<(u64, Bytes)> {
        self.0.remote.read_file(&self.1, self.0.acting_as.as_deref(), part).map(|(size, bytes)| (size, bytes.into()))
    }
}

impl Volume for Server {
    fn open(&self, url: &str) -> Result<Box<dyn Source>> {
        Ok(Box::new(ServersFile(self.clone(), url.to_owned())))
    }

    fn walk(&self, _: &str) -> Result<Vec<(String, u64)>> {
        Err(Error::invalid("a server's directories are not listed to its clients"))
    }

    fn place(&self, root: &str, placements: &[Placement]) -> Result<Filled> {
        let send = |Transfer { from, to }| match from {
            Origin::Local(path) => self.remote.put_file(&to, self.acting_as.as_deref(), path.as_deref()),
            Origin::Url(url) => self.remote.copy_file(&to, self.acting_as.as_deref(), &url),
        };
        parallel::map(objects::transfers(placements, |path| url_in(root, path)), AT_ONCE, send).map(|_| Filled::Whole)
    }

    fn remove(&self, root: &str, paths: &[String]) -> Result<Removed> {
        objects::remove_each(paths, |path| {
            let (files, bytes) = self.remote.delete_files(&url_in(root, path), self.acting_as.as_deref())?;
            Ok(Removed { files, bytes })
        })
    }
}
