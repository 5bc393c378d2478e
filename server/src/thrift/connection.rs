//! One connection. Its calls are answered in order, and nothing that they open ends with it.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use txnstore::{Error, ErrorKind, Result, allowance, quoted};

use super::calls;
use super::exceptions::{self, Application};
use super::session::Session;
use super::wire::{Header, Kind, Reader, Splitter};
use crate::serve::Service;
use crate::serve::memory::{Account, Intake, Pace, Recipient};

const LEAST_READ_BYTES: usize = 4096;
/// It may bring the start of the next message, for which no room has been taken.
const MOST_READ_BYTES: u64 = 32 << 10;

pub async fn converse(service: Arc<Service>, stream: TcpStream, peer: SocketAddr) {
    let peer = peer.ip().to_canonical();
    if let Err(why) = answer_all(&service, stream, peer.to_string()).await {
        tracing::info!(%peer, "closed a Thrift connection: {why}");
    }
}

async fn answer_all(service: &Arc<Service>, stream: TcpStream, host: String) -> Result<()> {
    let user = service.options.thrift.thrift_user.as_deref().unwrap_or_default();
    let account = service.account_for(user, Some(&host));
    let session = Arc::new(Mutex::new(Session::new(service.clone(), host)?));
    let splitter = Splitter::new(service.options.max_body_mib << 20);
    let mut incoming = Incoming { stream, splitter, bytes: Vec::new() };
    while let Some(next) = service.stopping.run_until_cancelled(incoming.next(service, &account)).await {
        let Some(message) = next? else { break };
        // The only one that Hive has is `shutdown`, which its clients send as they close.
        if message.header.kind == Kind::OneWay || message.header.name == "shutdown" {
            continue;
        }
        let (header, length, session) = (message.header.clone(), message.bytes.len(), session.clone());
        let run = move || answer(&mut session.lock().unwrap_or_else(PoisonError::into_inner), &message);
        let is_sent = match service.answer(&account, length, run).await {
            Ok(reply) => reply.send(&mut incoming.stream).await,
            Err(error) if matches!(error.kind(), ErrorKind::LimitExceeded | ErrorKind::OutcomeUnknown) => {
                tracing::info!(error = error.message(), "thrift {}", quoted(&header.name));
                incoming.stream.send(&Application::InternalError.raise(&header, error.message())).await
            }
            Err(error) => return Err(error),
        };
        if !is_sent {
            return Err(Error::new(ErrorKind::Unavailable, "the client does not read its answer"));
        }
    }
    Ok(())
}

impl Recipient for TcpStream {
    async fn send(&mut self, piece: &[u8]) -> bool {
        self.write_all(piece).await.is_ok()
    }
}

struct Message {
    header: Header,
    bytes: Vec<u8>,
    _intake: Intake,
}

struct Incoming {
    stream: TcpStream,
    splitter: Splitter,
    bytes: Vec<u8>,
}

impl Incoming {
    /// Hive's clients keep a connection idle for as long as they like, but may not stall in a message.
    async fn next(&mut self, service: &Service, account: &Account) -> Result<Option<Message>> {
        let (mut intake, mut pace) = (Intake::default(), Pace::new(service.options.stall_timeout));
        loop {
            let found = self.splitter.first(&self.bytes);
            if let Some(header) = found.map_err(|why| Error::invalid(format!("a message is refused: {}", why.0)))? {
                let rest = self.bytes.split_off(header.body.end);
                return Ok(Some(Message { header, bytes: std::mem::replace(&mut self.bytes, rest), _intake: intake }));
            }
            let is_idle = self.bytes.is_empty();
            intake.grow(&service.memory, account, self.bytes.len()).await;
            self.bytes.reserve(LEAST_READ_BYTES);
            let mut stream = (&mut self.stream).take(MOST_READ_BYTES);
            let read = stream.read_buf(&mut self.bytes);
            let read = if is_idle { Some(read.await) } else { pace.wait_for(read).await };
            match read.ok_or_else(|| Error::invalid("the client stalled in a message"))? {
                Ok(count @ 1..) => pace.moved(count, intake.room.as_ref()),
                _ if is_idle => return Ok(None),
                _ => return Err(Error::invalid("a message was cut short")),
            }
        }
    }
}

fn answer(session: &mut Session, Message { header, bytes, .. }: &Message) -> Result<Vec<u8>> {
    let (started, name) = (Instant::now(), quoted(&header.name));
    let (route, outcome) = match calls::parse(&header.name, &mut Reader::new(&bytes[header.body.clone()])) {
        Ok(Some(call)) => {
            let outcome = (call.run)(session, header);
            (call.name, outcome.map_err(|error| (exceptions::raise(header, call.throws, &error), error)))
        }
        Ok(None) => ("other", refuse(header, Application::UnknownMethod, format!("Invalid method name: {name}"))),
        Err(why) => ("other", refuse(header, Application::ProtocolError, format!("{name} is refused: {}", why.0))),
    };
    // A call that was stopped for its memory has not been answered yet.
    allowance::check()?;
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
    Ok(outcome.unwrap_or_else(|(reply, _)| reply))
}

fn refuse(header: &Header, code: Application, message: String) -> Result<Vec<u8>, (Vec<u8>, Error)> {
    Err((code.raise(header, &message), Error::invalid(message)))
}
