//! hyper answers a request that it cannot parse with a bare status, and hangs up. This keeps both
//! from the client, so that the connection can end with an error that says what was wrong.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, ready};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// Enough for a method and the start of a path.
const OPENING_BYTES: usize = 32;

/// Tells whether a request has reached the routes, and its answer has not all been written yet.
#[derive(Clone, Default)]
pub struct Turn(Arc<AtomicBool>);

impl Turn {
    /// Lets writes through until the result has been dropped and they have been flushed.
    pub fn begin(&self) -> Self {
        self.0.store(true, Relaxed);
        self.clone()
    }

    fn is_on(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// The socket and the routes each have one for good.
    fn is_held(&self) -> bool {
        Arc::strong_count(&self.0) > 2
    }
}

pub struct Socket<S> {
    pub stream: S,
    turn: Turn,
    /// The first bytes since the last answer.
    pub opening: Vec<u8>,
    /// What hyper tried to say on its own account.
    pub withheld: Vec<u8>,
}

impl<S> Socket<S> {
    pub fn new(stream: S) -> (Self, Turn) {
        let turn = Turn::default();
        (Self { stream, turn: turn.clone(), opening: Vec::new(), withheld: Vec::new() }, turn)
    }
}

impl<S: AsyncRead + Unpin> AsyncRead for Socket<S> {
    fn poll_read(mut self: Pin<&mut Self>, cx: &mut Context<'_>, buffer: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let (before, room) = (buffer.filled().len(), OPENING_BYTES - self.opening.len());
        ready!(Pin::new(&mut self.stream).poll_read(cx, buffer))?;
        self.opening.extend(buffer.filled()[before..].iter().take(room));
        Poll::Ready(Ok(()))
    }
}

impl<S: AsyncWrite + Unpin> AsyncWrite for Socket<S> {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        pieces: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        match self.turn.is_on() {
            true => Pin::new(&mut self.stream).poll_write_vectored(cx, pieces),
            false => Poll::Ready(io::Write::write_vectored(&mut self.withheld, pieces)),
        }
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.turn.is_on() && !self.turn.is_held() {
            self.turn.0.store(false, Relaxed);
            self.opening.clear();
        }
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll_flush(cx)
    }
}
