//! All that JavaScript supplies. `js/rows/instance.ts` is the other side.
//!
//! These are bare imports, since an instance cannot be suspended across the glue that wasm-bindgen would add.

use std::cell::RefCell;

use serde::de::DeserializeOwned;
use serde_json::Value as Json;
use txnstore::{Carried, Error, ErrorKind, Result};

#[cfg(target_family = "wasm")]
#[link(wasm_import_module = "host")]
unsafe extern "C" {
    /// Waits for the reply, and gives its length.
    #[link_name = "ask"]
    fn send(request: *const Request) -> usize;
    /// Copies the reply, and gives its kind.
    fn take(into: *mut u8) -> u32;
    /// Calls [`attempted`], and tells whether that returned.
    fn attempt(work: *mut ()) -> bool;
    safe fn stopped() -> bool;
}

/// The crate builds for any target, so that the workspace can be checked as one.
#[cfg(not(target_family = "wasm"))]
use self::elsewhere::*;
#[cfg(not(target_family = "wasm"))]
mod elsewhere {
    pub unsafe fn send(_: *const super::Request) -> usize {
        unreachable!()
    }
    pub unsafe fn take(_: *mut u8) -> u32 {
        unreachable!()
    }
    pub unsafe fn attempt(_: *mut ()) -> bool {
        unreachable!()
    }
    pub fn stopped() -> bool {
        unreachable!()
    }
}

/// A name, JSON and some bytes, each as its address and length.
#[repr(C)]
struct Request([[usize; 2]; 3]);

pub enum Reply {
    Text(String),
    Bytes(Vec<u8>),
}

impl Reply {
    pub fn parsed<T: DeserializeOwned>(self) -> Result<T> {
        match self {
            Self::Text(text) => typed(parse(text.as_bytes())?),
            Self::Bytes(_) => Err(misfit("bytes where JSON was due")),
        }
    }
}

pub fn misfit(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Internal, format!("the page and its module do not agree: {cause}"))
}

/// For what our own code wrote, whose errors need no user's words.
pub fn typed<T: DeserializeOwned>(json: Json) -> Result<T> {
    serde_json::from_value(json).map_err(misfit)
}

fn parse(json: &[u8]) -> Result<Json> {
    serde_json::from_slice(json).map_err(misfit)
}

pub fn ask(name: &str, arguments: Json) -> Result<Reply> {
    ask_with(name, &arguments, &[])
}

pub fn ask_with(name: &str, arguments: &Json, bytes: &[u8]) -> Result<Reply> {
    let arguments = arguments.to_string();
    let request =
        Request([name.as_bytes(), arguments.as_bytes(), bytes].map(|part| [part.as_ptr() as usize, part.len()]));
    // SAFETY: the request and what it points to outlive the call.
    let length = unsafe { send(&request) };
    let mut reply = Vec::new();
    reply.try_reserve_exact(length).map_err(|_| {
        Error::new(ErrorKind::LimitExceeded, format!("{length} more bytes do not fit in WebAssembly's memory"))
    })?;
    // SAFETY: there is room for `length` bytes, all of which JavaScript writes.
    let kind = unsafe {
        let kind = take(reply.as_mut_ptr());
        reply.set_len(length);
        kind
    };
    match kind {
        0 => String::from_utf8(reply).map(Reply::Text).map_err(misfit),
        1 => Ok(Reply::Bytes(reply)),
        _ => Err(match parse(&reply)? {
            carried @ Json::Array(_) => typed::<Carried>(carried)?.into(),
            plain => typed(plain)?,
        }),
    }
}

pub fn is_stopped() -> bool {
    stopped()
}

thread_local! {
    static PANIC: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// A panic is a trap here, which only JavaScript can catch. So work that may panic is called through it.
/// What that work held is then leaked, and the instance is thrown away once its call has ended.
pub fn catch_traps() {
    std::panic::set_hook(Box::new(|panic| PANIC.set(Some(txnstore_core::panic_text(panic.payload())))));
    txnstore::catch_panics_with(|mut work| {
        // SAFETY: the pointer is only given back to `attempted`, before this returns.
        let has_returned = unsafe { attempt(std::ptr::from_mut(&mut work).cast()) };
        (!has_returned).then(|| PANIC.take().unwrap_or_else(|| "it ran out of memory or of stack".into()))
    });
}

/// # Safety
///
/// `work` must be what `attempt` was given, and that call must still be under way.
#[unsafe(no_mangle)]
unsafe extern "C" fn attempted(work: *mut ()) {
    // SAFETY: as above.
    unsafe { (*work.cast::<&mut dyn FnMut()>())() }
}
