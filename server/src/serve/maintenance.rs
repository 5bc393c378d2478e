//! Time-outs, compaction and cleaning in the background.

use std::sync::Arc;

use txnstore::{MaintainOptions, Maintenance};

use super::Service;

const STACK_BYTES: usize = 8 << 20;

pub async fn keep_in_shape(service: Arc<Service>) {
    if service.options.no_maintenance {
        return;
    }
    loop {
        let store = service.store.clone();
        let round = service.run_apart("maintenance", STACK_BYTES, move || store.maintain(MaintainOptions::default()));
        match round.await {
            _ if service.stopping.is_cancelled() => return,
            Ok(done) => {
                service.metrics.maintained(&done);
                log(&done);
            }
            Err(error) => {
                service.metrics.maintenance_failures.inc();
                tracing::error!("maintenance failed, and will be tried again: {error}");
            }
        }
        tokio::select! {
            () = tokio::time::sleep(service.options.maintain_every) => {}
            () = service.maintenance_wanted.notified() => {}
            () = service.stopping.cancelled() => return,
        }
    }
}

fn log(done: &Maintenance) {
    let Maintenance { timed_out, compactions, files_compacted, files_deleted, bytes_deleted, .. } = *done;
    if timed_out + compactions + files_deleted > 0 {
        tracing::info!(timed_out, compactions, files_compacted, files_deleted, bytes_deleted, "maintained");
    }
    done.failures.iter().for_each(|failure| tracing::warn!("{failure}"));
}
