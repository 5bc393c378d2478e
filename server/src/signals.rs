//! Ctrl-C and SIGTERM.

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use txnstore::{Error, Result};

/// Calls `stop` at the first signal. A second one ends the process there and then.
pub fn on_stop(stop: impl FnOnce() + Send + 'static) -> Result<()> {
    let failed = |cause| Error::io("listen for signals", &cause);
    let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(failed)?;
    let listen = move || {
        let mut signals = signals.forever();
        signals.next();
        stop();
        signals.next().map(emulate_default_handler)
    };
    std::thread::Builder::new().name("signals".into()).spawn(listen).map(drop).map_err(failed)
}
