//! Hive's metastore protocol, as a translation onto the store's operations.

mod calls;
mod connection;
mod definitions;
mod exceptions;
mod figures;
mod session;
#[cfg(test)]
mod tests;
mod wire;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use txnstore::operations::{Authorize, Privilege};
use txnstore::{Error, Result, quoted};

use self::wire::{Reader, Splitter};
use crate::serve::{self, Listener, Service};

#[derive(Clone, clap::Args)]
#[group(id = "thrift_options")]
pub struct Options {
    /// Also speak Hive's metastore protocol, by default on 127.0.0.1:9083
    #[arg(
        long,
        value_name = "ADDRESS",
        num_args = 0..=1,
        default_missing_value = "127.0.0.1:9083",
        help_heading = "Hive"
    )]
    thrift: Option<String>,
    /// The clients' major version, which settles the few messages that differ between them
    #[arg(
        long,
        value_name = "2|3|4",
        default_value_t = 4,
        value_parser = clap::value_parser!(u8).range(2..=4),
        requires = "thrift",
        help_heading = "Hive"
    )]
    hive_version: u8,
    /// With --auth, the user whose rights every Thrift client has
    #[arg(long, value_name = "USER", requires = "thrift", requires = "auth", help_heading = "Hive")]
    thrift_user: Option<String>,
}

pub struct Server(Listener);

impl Server {
    /// None unless Thrift was asked for.
    pub async fn bind(options: &serve::Options) -> Result<Option<Self>> {
        let Some(address) = &options.thrift.thrift else { return Ok(None) };
        if options.auth && options.thrift.thrift_user.as_ref().is_none_or(|user| user.trim().is_empty()) {
            return Err(Error::invalid(
                "Thrift clients send no token; with --auth, add --thrift-user to say whose rights they have",
            ));
        }
        let listener = Listener::bind(address, options).await?;
        if !listener.address.ip().to_canonical().is_loopback() {
            let whose = options.thrift.thrift_user.as_deref().map_or_else(|| "the store's owner".to_owned(), quoted);
            tracing::warn!(
                "Thrift listens beyond loopback, on {}, and asks for no token; whoever can connect has the rights of {whose}",
                listener.address
            );
        }
        Ok(Some(Self(listener)))
    }

    pub fn url(&self) -> String {
        format!("thrift://{}", self.0.address)
    }

    pub async fn serve(self, service: Arc<Service>) {
        let has_warned = Arc::new(AtomicBool::default());
        warn_if_admin(&service, &has_warned).await;
        let converse = |stream, peer| {
            let (service, has_warned) = (service.clone(), has_warned.clone());
            async move {
                // The right may have been granted since the start.
                warn_if_admin(&service, &has_warned).await;
                connection::converse(service, stream, peer).await;
            }
        };
        self.0.accept(&service, converse).await;
    }
}

async fn warn_if_admin(service: &Service, has_warned: &AtomicBool) {
    let user = service.options.thrift.thrift_user.as_deref();
    let Ok(store) = service.store_for(user.unwrap_or("anonymous"), None) else { return };
    let admin = Authorize { privilege: Privilege::Admin, ..Default::default() };
    if has_warned.load(Relaxed)
        || service.run(move || store.ops().authorize(admin)).await.is_err()
        || has_warned.swap(true, Relaxed)
    {
        return;
    }
    match user {
        Some(user) => tracing::warn!(
            "Thrift asks for no token, and its clients act as {}, who is an admin of the store",
            quoted(user)
        ),
        // As HTTP's do, without --auth.
        None => tracing::info!("Thrift's clients act as the store's owner, with the rights of an admin"),
    }
}

/// Decodes a client's bytes as a connection would if they came `step` at a time, and runs nothing.
/// Gives the name of each call that is served and well-formed, and why the connection would end.
pub fn decode(bytes: &[u8], step: usize) -> (Vec<&'static str>, Option<&'static str>) {
    const LIMIT: usize = 1 << 20;
    let (mut splitter, mut names) = (Splitter::new(LIMIT), Vec::new());
    let (mut start, mut end) = (0, 0);
    loop {
        match splitter.first(&bytes[start..end]) {
            Ok(Some(header)) => {
                let mut arguments = Reader::new(&bytes[start..][header.body.clone()]);
                names.extend(calls::parse(&header.name, &mut arguments).ok().flatten().map(|call| call.name));
                start += header.body.end;
            }
            Ok(None) if end == bytes.len() => return (names, None),
            Ok(None) => end = bytes.len().min(end.saturating_add(step.max(1))),
            Err(why) => return (names, Some(why.0)),
        }
    }
}
