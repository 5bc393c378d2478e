//! One line on standard error for each event, as text or as JSON.

use std::fmt;
use std::time::SystemTime;

use serde_json::{Map, Value as Json};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

use crate::printable;

pub fn install(level: LevelFilter, as_json: bool) {
    let lines = tracing_subscriber::fmt().with_max_level(level).with_writer(std::io::stderr).log_internal_errors(false);
    // A host that has a subscriber of its own keeps it.
    let _ = tracing::subscriber::set_global_default(lines.event_format(Line { as_json }).finish());
}

struct Line {
    as_json: bool,
}

impl<S, N> FormatEvent<S, N> for Line
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<'_, S, N>, mut line: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let (time, level) = (humantime::format_rfc3339_millis(SystemTime::now()), event.metadata().level());
        let mut fields = Fields::default();
        if self.as_json {
            fields.0.insert("time".into(), time.to_string().into());
            fields.0.insert("level".into(), level.as_str().to_lowercase().into());
            event.record(&mut fields);
            return writeln!(line, "{}", printable::json(&fields.0.into()));
        }
        event.record(&mut fields);
        write!(line, "{time} {level:5}")?;
        for (name, value) in &fields.0 {
            match (name.as_str(), value) {
                ("message", Json::String(message)) => write!(line, " {}", printable::text(message))?,
                _ => write!(line, " {name}={}", printable::json(value))?,
            }
        }
        writeln!(line)
    }
}

#[derive(Default)]
struct Fields(Map<String, Json>);

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name().into(), value.into());
    }

    fn record_f64(&mut self, field: &Field, value: f64) {
        self.0.insert(field.name().into(), value.into());
    }
}
