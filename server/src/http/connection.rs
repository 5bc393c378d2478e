//! One connection, from its TLS handshake to its close.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::{Refusal, body};
use crate::serve::Service;

/// The request line and the headers together.
const HEAD_BYTES: usize = 64 << 10;
/// Closing with unread input resets the connection, and the client then never sees why it was
/// refused. So its input is read, and thrown away, for this long.
const LINGER: Duration = Duration::from_secs(2);

/// The address that a request came from.
#[derive(Clone, Copy)]
pub struct Peer(pub IpAddr);

pub struct Site {
    pub service: Arc<Service>,
    pub routes: Router,
    pub tls: Option<TlsAcceptor>,
}

impl Site {
    pub async fn converse(self: Arc<Self>, stream: TcpStream, peer: SocketAddr) {
        let peer = Peer(peer.ip().to_canonical());
        let Some(tls) = &self.tls else { return self.answer(stream, peer).await };
        let handshake = timeout(self.service.options.stall_timeout, tls.accept(stream));
        match self.service.stopping.run_until_cancelled(handshake).await {
            Some(Ok(Ok(stream))) => self.answer(stream, peer).await,
            Some(Ok(Err(cause))) => tracing::info!(peer = %peer.0, "no TLS handshake: {cause}"),
            Some(Err(_)) | None => {}
        }
    }

    async fn answer(&self, stream: impl AsyncRead + AsyncWrite + Unpin, peer: Peer) {
        let (routes, patience) = (TowerToHyperService::new(self.routes.clone()), self.service.options.stall_timeout);
        let routes = service_fn(move |mut request: hyper::Request<_>| {
            request.extensions_mut().insert(peer);
            routes.call(request)
        });
        let mut connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(patience)
            .max_header_size(HEAD_BYTES)
            .serve_connection(TokioIo::new(stream), routes);
        let ended = match self.service.stopping.run_until_cancelled(&mut connection).await {
            Some(ended) => ended,
            None => {
                std::pin::Pin::new(&mut connection).graceful_shutdown();
                return drop(connection.await);
            }
        };

        let http1::Parts { io, read_buf: unanswered, .. } = connection.into_parts();
        let last_words = match ended {
            Err(cause) if cause.is_timeout() && !unanswered.is_empty() => raw_answer(&body::stalled(), &unanswered),
            Err(cause) if cause.is_parse() => {
                tracing::info!(peer = %peer.0, "not an HTTP request: {cause}");
                String::new()
            }
            _ => String::new(),
        };
        let mut stream = io.into_inner();
        let farewell = async {
            stream.write_all(last_words.as_bytes()).await?;
            // It may be shut already.
            let _ = stream.shutdown().await;
            tokio::io::copy(&mut stream, &mut tokio::io::sink()).await
        };
        self.service.stopping.run_until_cancelled(timeout(LINGER, farewell)).await;
    }
}

/// For a request whose head never came whole, so that no route was given it.
fn raw_answer(refusal: &Refusal, head: &[u8]) -> String {
    let (status, body) = refusal.shaped_for(String::from_utf8_lossy(head).split(' ').nth(1).unwrap_or_default());
    let body = body.to_string();
    let headers = format!("content-type: application/json\r\ncontent-length: {}\r\nconnection: close", body.len());
    format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}")
}
