//! Wakes lock waiters: here at once, and on the other servers through LISTEN and NOTIFY. The
//! connection that listens also holds this server's sign of life.

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio_postgres::{AsyncMessage, Client};
use tokio_util::task::AbortOnDropHandle;
use txnstore::{Doorbell, Error, LockId, OpenerId, Result};

use super::link::{self, failure};
use super::records::lock;
use super::{Address, connecting, stalls};

const BELLS: u64 = 1024;
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(250);

struct Bells(Vec<(Mutex<u32>, Condvar)>);

impl Bells {
    fn of(&self, number: u64) -> &(Mutex<u32>, Condvar) {
        &self.0[(number % BELLS) as usize]
    }

    fn ring(&self, numbers: impl IntoIterator<Item = u64>) {
        for (rings, rung) in numbers.into_iter().map(|number| self.of(number)) {
            let mut rings = lock(rings);
            *rings = rings.wrapping_add(1);
            rung.notify_all();
        }
    }
}

/// Its thread ends when it is dropped.
pub(super) struct Notifier {
    bells: Arc<Bells>,
    outgoing: UnboundedSender<u64>,
}

impl Notifier {
    /// Returns once the others can see that `opener` is alive, or the first try has failed.
    pub fn start(address: Arc<Address>, opener: OpenerId) -> Result<Self> {
        let bells = Arc::new(Bells((0..BELLS).map(|_| Default::default()).collect()));
        let ((outgoing, mut to_send), (ready, is_ready)) = (mpsc::unbounded_channel(), std::sync::mpsc::channel());
        let (runtime, heard, mut ready) = (link::runtime()?, bells.clone(), Some(ready));
        let listen = move || {
            while let Err(cause) = runtime.block_on(relay(&address, opener, &heard, &mut to_send, &mut ready))
                && !to_send.is_closed()
            {
                tracing::debug!("not listening for other servers: {cause}");
                ready = None;
                std::thread::sleep(PAUSE_AFTER_FAILURE);
            }
        };
        std::thread::Builder::new()
            .name("listen".into())
            .spawn(listen)
            .map_err(|cause| Error::io("start a thread", &cause))?;
        let _ = is_ready.recv_timeout(link::PATIENCE);
        Ok(Self { bells, outgoing })
    }
}

/// Ends well only when the notifier is gone. A waiter that misses a ring finds its grant at its next look.
async fn relay(
    address: &Address,
    opener: OpenerId,
    bells: &Arc<Bells>,
    to_send: &mut UnboundedReceiver<u64>,
    ready: &mut Option<std::sync::mpsc::Sender<()>>,
) -> Result<()> {
    let ((client, mut connection), heard) = (connecting::connect(address).await?, bells.clone());
    let prefix = format!("{} ", opener.0);
    let incoming = tokio::spawn(async move {
        while let Some(Ok(message)) = std::future::poll_fn(|context| connection.poll_message(context)).await {
            if let AsyncMessage::Notification(note) = message
                && !note.payload().starts_with(&prefix)
            {
                heard.ring(note.payload().split(' ').skip(1).filter_map(|number| number.parse().ok()));
            }
        }
    });
    let announced = announce(&client, AbortOnDropHandle::new(incoming), opener, bells, to_send, ready);
    announced.await.map_err(|cause| failure(address, &cause))
}

async fn announce(
    client: &Client,
    mut incoming: AbortOnDropHandle<()>,
    opener: OpenerId,
    bells: &Bells,
    to_send: &mut UnboundedReceiver<u64>,
    ready: &mut Option<std::sync::mpsc::Sender<()>>,
) -> Result<(), tokio_postgres::Error> {
    client.batch_execute(stalls::SESSION_LIMITS).await?;
    let channel: String = client.query_one("select 'txnstore_' || 'txnstore_log'::regclass::oid", &[]).await?.get(0);
    client.batch_execute(&format!("listen {channel}; select pg_advisory_lock({})", opener.0)).await?;
    let (notify, mut numbers) = (client.prepare("select pg_notify($1, $2)").await?, Vec::new());
    *ready = None;
    bells.ring(0..BELLS);
    loop {
        tokio::select! {
            // A payload holds 8,000 bytes.
            count = to_send.recv_many(&mut numbers, 1000) => if count == 0 { return Ok(()) },
            // This gives the reason why the connection has ended.
            _ = &mut incoming => return client.check_connection().await,
        }
        let numbers: Vec<_> = numbers.drain(..).map(|number| (number % BELLS).to_string()).collect();
        client.execute(&notify, &[&channel, &format!("{} {}", opener.0, numbers.join(" "))]).await?;
    }
}

impl Doorbell for Notifier {
    fn ring(&self, locks: &[LockId]) {
        self.bells.ring(locks.iter().map(|lock| lock.0));
        // It fails only if the thread has ended.
        let _ = locks.iter().try_for_each(|lock| self.outgoing.send(lock.0));
    }

    fn rings(&self, request: LockId) -> u32 {
        *lock(&self.bells.of(request.0).0)
    }

    fn wait(&self, request: LockId, seen: u32, at_most: Duration) {
        let (rings, rung) = self.bells.of(request.0);
        drop(rung.wait_timeout_while(lock(rings), at_most, |rings| *rings == seen));
    }
}
