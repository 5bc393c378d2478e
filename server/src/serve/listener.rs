//! Listening on an address, for any protocol.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use txnstore::{Error, Result, quoted};

use super::metrics::count_one;
use super::{Options, Service};

/// Enough for a thousand clients that all come back after a restart.
const BACKLOG: u32 = 4096;
/// A peer that has vanished, or that reads nothing of its answer, is dropped after about this long.
const SILENCE: Duration = Duration::from_secs(60);
const CONNECTIONS_BESIDE_WAITERS: usize = 10_000;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);

pub struct Listener {
    socket: TcpListener,
    pub address: SocketAddr,
}

impl Listener {
    /// Refuses an address beyond loopback unless callers are checked, or the operator said not to.
    pub async fn bind(address: &str, options: &Options) -> Result<Self> {
        let resolved =
            tokio::net::lookup_host(address).await.ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
        let resolved = resolved
            .ok_or_else(|| Error::invalid(format!("{} is not an address such as 127.0.0.1:8090", quoted(address))))?;
        if !(resolved.ip().to_canonical().is_loopback() || options.auth || options.allow_anyone) {
            return Err(Error::invalid(format!(
                "{resolved} can be reached from other machines; add --auth, or --allow-anyone to give the store to \
                 whoever can connect"
            )));
        }
        Self::listen(resolved).map_err(|cause| Error::io(format!("listen on {resolved}"), &cause))
    }

    fn listen(address: SocketAddr) -> io::Result<Self> {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        Ok(Self { address: socket.local_addr()?, socket: socket.listen(BACKLOG)? })
    }

    /// Gives each connection a task of its own, until the server stops.
    pub async fn accept<F>(self, service: &Arc<Service>, converse: impl Fn(TcpStream, SocketAddr) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let Options { max_connections, max_waiters, .. } = service.options;
        let room = Arc::new(Semaphore::new(max_connections.unwrap_or(max_waiters + CONNECTIONS_BESIDE_WAITERS)));
        // Those that find no room wait in the backlog.
        let next = || async { (room.clone().acquire_owned().await, self.socket.accept().await) };
        while let Some((place, accepted)) = service.stopping.run_until_cancelled(next()).await {
            match accepted {
                Ok((stream, peer)) => {
                    // These fail only if the peer has already gone, which the first read finds out.
                    let _ = tune(&stream);
                    let (conversation, counted) = (converse(stream, peer), count_one(&service.metrics.connections));
                    service.tasks.spawn(async move {
                        conversation.await;
                        drop((counted, place));
                    });
                }
                Err(cause) => {
                    tracing::warn!("cannot accept a connection on {}: {cause}", self.address);
                    tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
                }
            }
        }
    }
}

fn tune(stream: &TcpStream) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    SockRef::from(stream).set_tcp_user_timeout(Some(SILENCE))?;
    SockRef::from(stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(SILENCE / 2))?;
    stream.set_nodelay(true)
}

/// The usual soft limit, 1,024, is too few for a thousand waiting clients.
pub fn raise_the_limit_on_open_files() {
    if let Err(cause) = rlimit::increase_nofile_limit(1 << 20) {
        tracing::warn!("cannot raise the limit on open files: {cause}");
    }
}
