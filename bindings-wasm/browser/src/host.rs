//! What JavaScript supplies: the store's bytes, the clock, and who is still there.

use std::io;

use redb::{BackendError, StorageBackend};
use txnstore_core::{Host, OpenerId, Result};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    /// A file in OPFS, or memory. Each method does all that it is asked, or throws a message.
    #[derive(Clone, Debug)]
    pub type Bytes;

    #[wasm_bindgen(method, catch)]
    fn size(this: &Bytes) -> Result<f64, JsValue>;
    #[wasm_bindgen(method, catch)]
    fn resize(this: &Bytes, size: f64) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = read)]
    fn read_at(this: &Bytes, offset: f64, into: &mut [u8]) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = write)]
    fn write_at(this: &Bytes, offset: f64, bytes: &[u8]) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch)]
    fn flush(this: &Bytes) -> Result<(), JsValue>;

    pub type World;

    #[wasm_bindgen(method)]
    fn now(this: &World) -> f64;
    #[wasm_bindgen(method, js_name = isAlive)]
    fn has_opener(this: &World, opener: f64) -> bool;
    #[wasm_bindgen(method, js_name = hasRoom)]
    pub fn has_room(this: &World) -> bool;
    #[wasm_bindgen(method, js_name = fillRandom)]
    fn randomize(this: &World, bytes: &mut [u8]);
    #[wasm_bindgen(method, js_name = reportPanic)]
    pub fn report_panic(this: &World, message: &str);
}

fn failure(thrown: JsValue) -> BackendError {
    io::Error::other(thrown.as_string().unwrap_or_default()).into()
}

impl StorageBackend for Bytes {
    fn len(&self) -> Result<u64, BackendError> {
        self.size().map(|size| size as u64).map_err(failure)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.read_at(offset as f64, out).map_err(|thrown| match self.len() {
            Ok(size) if offset.saturating_add(out.len() as u64) > size => {
                io::Error::from(io::ErrorKind::UnexpectedEof).into()
            }
            _ => failure(thrown),
        })
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.resize(len as f64).map_err(failure)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.flush().map_err(failure)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.write_at(offset as f64, data).map_err(failure)
    }
}

impl Host for World {
    fn now_ms(&self) -> u64 {
        self.now() as u64
    }

    fn is_alive(&self, opener: OpenerId) -> bool {
        self.has_opener(opener.0 as f64)
    }

    fn fill_random(&self, bytes: &mut [u8]) -> Result<()> {
        self.randomize(bytes);
        Ok(())
    }
}
