//! Carries `tracing`'s events to Python's `logging`. They wait until a call returns, so that no
//! thread needs the GIL in order to log.

use std::cell::RefCell;
use std::fmt::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use tracing::level_filters::LevelFilter;
use tracing::{Event, Level, Metadata, Subscriber, span};

/// Python's number for a level, and the text.
type Line = (u8, String);

const LEVELS: [(Level, u8); 4] = [(Level::DEBUG, 10), (Level::INFO, 20), (Level::WARN, 30), (Level::ERROR, 40)];
const MOST_UNCLAIMED: usize = 1000;

static LOWEST_LEVEL: AtomicU8 = AtomicU8::new(30);

/// The lines of threads that are in no call. Only ever tried, so that `fork` cannot leave it stuck.
static UNCLAIMED: Mutex<Vec<Line>> = Mutex::new(Vec::new());

thread_local! {
    static COLLECTED: RefCell<Option<Vec<Line>>> = const { RefCell::new(None) };
}

pub fn install() {
    let _ = tracing::subscriber::set_global_default(Bridge);
}

fn logger(py: Python<'_>) -> PyResult<&Bound<'_, PyAny>> {
    static LOGGER: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let logger = LOGGER
        .get_or_try_init(py, || py.import("logging")?.call_method1("getLogger", ("txnstore",)).map(Bound::unbind))?;
    Ok(logger.bind(py))
}

/// So that a line nobody wants is never made.
pub fn follow_level(py: Python<'_>) -> PyResult<()> {
    let level = logger(py)?.call_method0(intern!(py, "getEffectiveLevel"))?.extract::<i64>()?.clamp(0, 30) as u8;
    if LOWEST_LEVEL.swap(level, Relaxed) != level {
        tracing::callsite::rebuild_interest_cache();
    }
    Ok(())
}

pub fn collecting<T>(work: impl FnOnce() -> T) -> (T, Vec<Line>) {
    let outer = COLLECTED.replace(Some(Vec::new()));
    (work(), COLLECTED.replace(outer).unwrap_or_default())
}

pub fn emit(py: Python<'_>, lines: Vec<Line>) -> PyResult<()> {
    let unclaimed = UNCLAIMED.try_lock().map(|mut lines| std::mem::take(&mut *lines)).unwrap_or_default();
    unclaimed
        .into_iter()
        .chain(lines)
        .try_for_each(|(level, text)| logger(py)?.call_method1("log", (level, "%s", text)).map(drop))
}

struct Bridge;

fn python_level(level: Level) -> u8 {
    LEVELS.iter().find(|(known, _)| *known == level).map_or(0, |(_, number)| *number)
}

impl Subscriber for Bridge {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && python_level(*metadata.level()) >= LOWEST_LEVEL.load(Relaxed)
    }

    fn max_level_hint(&self) -> Option<LevelFilter> {
        LEVELS.iter().find(|(_, number)| *number >= LOWEST_LEVEL.load(Relaxed)).map(|(level, _)| (*level).into())
    }

    fn event(&self, event: &Event<'_>) {
        let mut text = String::new();
        event.record(&mut |_: &tracing::field::Field, value: &dyn std::fmt::Debug| {
            let _ = write!(text, "{value:?}");
        });
        let mut line = Some((python_level(*event.metadata().level()), text));
        let _ = COLLECTED.try_with(|collected| collected.borrow_mut().as_mut().map(|lines| lines.extend(line.take())));
        if let Some(line) = line
            && let Ok(mut lines) = UNCLAIMED.try_lock()
            && lines.len() < MOST_UNCLAIMED
        {
            lines.push(line);
        }
    }

    fn new_span(&self, _: &span::Attributes<'_>) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record<'_>) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
