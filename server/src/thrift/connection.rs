//! One connection. Its calls are answered in order, and nothing that they open ends with it.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use txnstore::{Error, ErrorKind, Result, quoted};

use super::calls;
use super::exceptions::{self, Application};
use super::session::Session;
use super::wire::{Header, Kind, Reader, Splitter};
use crate::serve::Service;

const READ_BYTES: usize = 4096;

pub async fn converse(service: Arc<Service>, stream: TcpStream, peer: SocketAddr) {
    let peer = peer.ip().to_canonical();
    if let Err(why) = answer_all(&service, stream, peer.to_string()).await {
        tracing::info!(%peer, "closed a Thrift connection: {why}");
    }
}

async fn answer_all(service: &Arc<Service>, stream: TcpStream, host: String) -> Result<()> {
    let mut session = Session::new(service.clone(), host)?;
    let splitter = Splitter::new(service.options.max_body_mib << 20);
    let mut incoming = Incoming { stream, splitter, bytes: Vec::new(), patience: service.options.stall_timeout };
    while let Some(next) = service.stopping.run_until_cancelled(incoming.next()).await {
        let Some((header, bytes)) = next? else { break };
        // The only one that Hive has is `shutdown`, which its clients send as they close.
        if header.kind == Kind::OneWay || header.name == "shutdown" {
            continue;
        }
        let answered = service.run(move || Ok((answer(&mut session, &header, &bytes), session)));
        let reply;
        (reply, session) = answered.await?;
        incoming.stream.write_all(&reply).await.map_err(|cause| Error::io("send an answer", &cause))?;
    }
    Ok(())
}

struct Incoming {
    stream: TcpStream,
    splitter: Splitter,
    bytes: Vec<u8>,
    patience: Duration,
}

impl Incoming {
    /// Hive's clients keep a connection idle for as long as they like, but may not stall in a message.
    async fn next(&mut self) -> Result<Option<(Header, Vec<u8>)>> {
        loop {
            let found = self.splitter.first(&self.bytes);
            if let Some(header) = found.map_err(|why| Error::invalid(format!("a message is refused: {}", why.0)))? {
                let rest = self.bytes.split_off(header.body.end);
                return Ok(Some((header, std::mem::replace(&mut self.bytes, rest))));
            }
            let is_idle = self.bytes.is_empty();
            self.bytes.reserve(READ_BYTES);
            let read = self.stream.read_buf(&mut self.bytes);
            let read = if is_idle { Ok(read.await) } else { timeout(self.patience, read).await };
            match read.map_err(|_| Error::invalid("the client stalled in a message"))? {
                Ok(1..) => {}
                _ if is_idle => return Ok(None),
                _ => return Err(Error::invalid("a message was cut short")),
            }
        }
    }
}

fn answer(session: &mut Session, header: &Header, bytes: &[u8]) -> Vec<u8> {
    let (started, name) = (Instant::now(), quoted(&header.name));
    let (route, outcome) = match calls::parse(&header.name, &mut Reader::new(&bytes[header.body.clone()])) {
        Ok(Some(call)) => {
            let outcome = (call.run)(session, header);
            (call.name, outcome.map_err(|error| (exceptions::raise(header, call.throws, &error), error)))
        }
        Ok(None) => ("other", refuse(header, Application::UnknownMethod, format!("Invalid method name: {name}"))),
        Err(why) => ("other", refuse(header, Application::ProtocolError, format!("{name} is refused: {}", why.0))),
    };
    let error = outcome.as_ref().err().map(|(_, error)| error);
    let (took, kind, message) = (started.elapsed(), error.map(Error::kind), error.map(Error::message));
    session.service.metrics.answered(&format!("thrift/{route}"), kind, took);
    let (ms, peer) = (took.as_micros() as f64 / 1000.0, tracing::field::display(&session.host));
    match kind {
        // Clients ask whether a thing exists by asking for it.
        None | Some(ErrorKind::NotFound) => tracing::debug!(ms, peer, error = message, "thrift {route}"),
        Some(ErrorKind::Internal | ErrorKind::Io | ErrorKind::Corrupted | ErrorKind::OutcomeUnknown) => {
            tracing::error!(ms, peer, error = message, "thrift {route}");
        }
        Some(_) => tracing::info!(ms, peer, error = message, "thrift {route}"),
    }
    outcome.unwrap_or_else(|(reply, _)| reply)
}

fn refuse(header: &Header, code: Application, message: String) -> Result<Vec<u8>, (Vec<u8>, Error)> {
    Err((code.raise(header, &message), Error::invalid(message)))
}
