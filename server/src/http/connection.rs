//! One connection, from its TLS handshake to its close.

use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::http::StatusCode;
use http_body_util::BodyExt;
use hyper::server::conn::http1;
use hyper::service::{Service as _, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use txnstore::Error;

use super::socket::{Socket, Turn};
use super::{Refusal, body};
use crate::serve::Service;

/// The request line and the headers together.
const HEAD_BYTES: usize = 64 << 10;
/// What a connection holds of what it reads, and of what it writes.
const BUFFER_BYTES: usize = 2 * HEAD_BYTES;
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
        let ((socket, turn), routes) = (Socket::new(stream), TowerToHyperService::new(self.routes.clone()));
        let routes = service_fn(move |mut request: hyper::Request<_>| {
            request.extensions_mut().insert(peer);
            let (turn, answer) = (turn.begin(), routes.call(request));
            Box::pin(async move { answer.await.map(|response| response.map(|body| keeping(turn, body))) })
        });
        let mut connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(self.service.options.stall_timeout)
            .max_header_size(HEAD_BYTES)
            .max_buf_size(BUFFER_BYTES)
            .serve_connection(TokioIo::new(socket), routes);
        let ended = match self.service.stopping.run_until_cancelled(&mut connection).await {
            Some(ended) => ended,
            None => {
                Pin::new(&mut connection).graceful_shutdown();
                (&mut connection).await
            }
        };

        let http1::Parts { io, read_buf: unanswered, .. } = connection.into_parts();
        let Socket { mut stream, opening, withheld, .. } = io.into_inner();
        let refusal = match ended {
            Err(cause) if cause.is_timeout() && !unanswered.is_empty() => Some(body::stalled()),
            Err(cause) if !withheld.is_empty() => Some(malformed(&withheld, &cause)),
            _ => None,
        };
        let farewell = async {
            if let Some(refusal) = refusal {
                tracing::info!(status = refusal.status.as_u16(), peer = %peer.0, "{}", refusal.error);
                stream.write_all(raw_answer(&refusal, &opening).as_bytes()).await?;
            }
            stream.shutdown().await?;
            let mut nowhere = tokio::io::sink();
            self.service.stopping.run_until_cancelled(tokio::io::copy(&mut stream, &mut nowhere)).await.transpose()
        };
        // The client may have gone already.
        let _ = timeout(LINGER, farewell).await;
    }
}

/// The same body, which holds the turn for as long as it lasts.
fn keeping(turn: Turn, body: Body) -> Body {
    Body::new(body.map_err(move |error| {
        let _held = &turn;
        error
    }))
}

fn malformed(bare_answer: &[u8], cause: &hyper::Error) -> Refusal {
    let status = bare_answer.split(|byte| *byte == b' ').nth(1).and_then(|code| StatusCode::from_bytes(code).ok());
    Refusal::new(
        status.unwrap_or(StatusCode::BAD_REQUEST),
        Error::invalid(format!("the request is malformed: {cause}")),
    )
}

/// For a request that never reached the routes.
fn raw_answer(refusal: &Refusal, opening: &[u8]) -> String {
    let (status, body) = refusal.shaped_for(String::from_utf8_lossy(opening).split(' ').nth(1).unwrap_or_default());
    let body = body.to_string();
    let headers = format!("content-type: application/json\r\ncontent-length: {}\r\nconnection: close", body.len());
    format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}")
}
