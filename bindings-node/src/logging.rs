//! Writes `tracing`'s events to standard error: warnings always, and the rest under `NODE_DEBUG=txnstore`.

use std::fmt::Write as _;
use std::io::Write as _;

use tracing::level_filters::LevelFilter;
use tracing::{Event, Metadata, Subscriber, span};

pub fn install(logs_everything: bool) {
    let level = if logs_everything { LevelFilter::DEBUG } else { LevelFilter::WARN };
    let _ = tracing::subscriber::set_global_default(StandardError(level));
}

struct StandardError(LevelFilter);

impl Subscriber for StandardError {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && metadata.target().starts_with("txnstore") && *metadata.level() <= self.0
    }

    fn event(&self, event: &Event<'_>) {
        let mut line = format!("TXNSTORE {}: ", std::process::id());
        event.record(&mut |_: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            let _ = write!(line, "{value:?}");
        });
        let _ = std::io::stderr().write_all((line + "\n").as_bytes());
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
