//! Finding the primary among a URL's hosts. Every connection is made here, so none is to a standby.

use std::net::IpAddr;

use tokio::time::timeout;
use tokio_postgres::config::{Config, Host, SslMode};
use tokio_postgres::tls::MakeTlsConnect;
use tokio_postgres::{Client, Socket};
use tokio_postgres_rustls::MakeRustlsConnect;
use txnstore::{Error, ErrorKind, Result};

use super::Address;
use super::address::Endpoint;
use super::link::explain;

type Connection = tokio_postgres::Connection<Socket, <MakeRustlsConnect as MakeTlsConnect<Socket>>::Stream>;

/// The error gives the reason of each host.
pub(super) async fn connect(address: &Address) -> Result<(Client, Connection)> {
    let mut failures = Vec::new();
    for endpoint in &address.endpoints {
        match connect_to_host(address, endpoint).await {
            Ok(connected) => return Ok(connected),
            Err(error) if address.endpoints.len() > 1 => failures.push(error.about(endpoint)),
            Err(error) => failures.push(error),
        }
    }
    Err(together(&failures).about(format!("cannot use {address}")))
}

/// One name may stand for the primary and its standbys, so each of its addresses is tried.
async fn connect_to_host(address: &Address, endpoint: &Endpoint) -> Result<(Client, Connection)> {
    let patience = address.connect_timeout;
    let silence = || unavailable(format!("it has not answered in {patience:?}"));
    let mut failures = Vec::new();
    for ip in timeout(patience, resolve(endpoint)).await.map_err(|_| silence())?? {
        // As in libpq, a Unix socket never has TLS.
        let attempts = if ip.is_some() { address.tls.attempts() } else { &[SslMode::Disable] };
        let attempt =
            async { only_primary(negotiate(address, address.config_for(endpoint, ip), attempts).await?).await };
        match timeout(patience, attempt).await.unwrap_or_else(|_| Err(silence())) {
            Ok(connected) => return Ok(connected),
            Err(error) => failures.push(error),
        }
    }
    Err(together(&failures))
}

/// `None` stands for a Unix socket.
async fn resolve(endpoint: &Endpoint) -> Result<Vec<Option<IpAddr>>> {
    let (Host::Tcp(name), None) = (&endpoint.host, endpoint.ip) else { return Ok(vec![endpoint.ip]) };
    let found = tokio::net::lookup_host((name.as_str(), endpoint.port)).await.map_err(unavailable)?;
    Ok(found.map(|socket| Some(socket.ip())).collect())
}

async fn negotiate(address: &Address, mut config: Config, attempts: &[SslMode]) -> Result<(Client, Connection)> {
    let mut failures = Vec::new();
    for &attempt in attempts {
        match address.tls.connector(attempt) {
            Ok(tls) => match config.ssl_mode(attempt).connect(tls).await {
                Ok(connected) => return Ok(connected),
                Err(cause) => failures.push(explain(&cause)),
            },
            Err(cause) => failures.push(Error::invalid(format!("cannot set up TLS: {cause}"))),
        }
    }
    Err(together(&failures))
}

/// A primary becomes a standby only by a restart, so the answer holds for as long as the connection.
async fn only_primary((client, mut connection): (Client, Connection)) -> Result<(Client, Connection)> {
    let answer = tokio::select! {
        answer = client.query_typed("select pg_catalog.pg_is_in_recovery()", &[]) => answer,
        _ = &mut connection => return Err(unavailable("it closed the connection")),
    };
    if answer.map_err(|cause| explain(&cause))?.iter().any(|row| row.get(0)) {
        return Err(unavailable("it is a standby, which may be behind its primary"));
    }
    Ok((client, connection))
}

fn unavailable(reason: impl ToString) -> Error {
    Error::new(ErrorKind::Unavailable, reason.to_string())
}

/// Of the kind of the last.
fn together(failures: &[Error]) -> Error {
    let mut reasons: Vec<_> = failures.iter().map(Error::message).collect();
    reasons.dedup();
    Error::new(failures.last().map_or(ErrorKind::Unavailable, Error::kind), reasons.join("; "))
}
