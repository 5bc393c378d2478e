//! The way between one JavaScript thread and the calls that it has started.

use std::collections::HashMap;
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, Weak};

use napi::Status;
use napi::bindgen_prelude::{Buffer, Either, Uint8Array};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi_derive::napi;
use serde_json::json;
use txnstore::interrupt::{self, Task};
use txnstore::{ErrorKind, Progress};
use txnstore_js::Arguments;
use txnstore_js::rows::{Call, Chunk};

use crate::methods::{self, Outcome, Target};
use crate::pool::{self, lock};
use crate::{feed, logging};

/// It is weak: JavaScript keeps its own loop alive while it has calls under way.
type Listener = ThreadsafeFunction<Event, (), Event, Status, false, true>;

/// News of a call. With nothing but `id`, it asks for the next chunk of data.
#[napi(object, object_from_js = false)]
#[derive(Default)]
pub struct Event {
    pub id: i64,
    pub progress: Option<String>,
    pub error: Option<String>,
    pub json: Option<String>,
    pub handle: Option<Handle>,
    pub bytes: Option<Buffer>,
}

/// A store, table, snapshot, transaction, lock or reader.
#[napi]
pub struct Handle(Option<Arc<Target>>);

impl Drop for Handle {
    /// Letting go of one may write to the store, which the collector must not wait for.
    fn drop(&mut self) {
        let target = self.0.take();
        pool::run(move || drop(target));
    }
}

struct Running {
    task: Task,
    feeder: Option<Sender<Option<Chunk>>>,
}

struct Shared {
    listener: Listener,
    running: Mutex<HashMap<i64, Running>>,
    stores: Mutex<Vec<Weak<Target>>>,
}

#[napi]
pub struct Channel(Arc<Shared>);

#[napi]
impl Channel {
    #[napi(constructor)]
    pub fn new(listener: Listener, logs_everything: bool) -> Self {
        logging::install(logs_everything);
        interrupt::on_wait(pool::note_wait);
        Self(Arc::new(Shared { listener, running: Mutex::default(), stores: Mutex::default() }))
    }

    /// Starts a method of `handle`, or with none a function of the module.
    #[napi]
    pub fn start(&self, id: i64, scope: i64, handle: Option<&Handle>, method: String, arguments: String) {
        let (shared, target) = (self.0.clone(), handle.and_then(|handle| handle.0.clone()));
        let (task, (feeder, chunks)) = (Task::new(scope as u64), mpsc::channel());
        lock(&shared.running).insert(id, Running { task: task.clone(), feeder: Some(feeder) });
        pool::run(move || {
            let next_chunk = || feed::next(&chunks, || shared.send(Event { id, ..Event::default() }));
            let report = |progress: &Progress<'_>| {
                shared.send(Event { id, progress: Some(json!(progress).to_string()), ..Event::default() })
            };
            let work = || {
                interrupt::check()?;
                let arguments = Arguments::parse(&arguments)?;
                let call = Call { method: &method, arguments, next_chunk: &next_chunk, report: &report };
                methods::dispatch(target.as_deref(), call)
            };
            shared.finish(id, txnstore::without_panic(ErrorKind::Internal, || task.run(work)));
        });
    }

    /// Gives a write its next chunk: rows as JSON, IPC bytes, or with none the end.
    #[napi]
    pub fn feed(&self, id: i64, chunk: Option<Either<String, Uint8Array>>) {
        let chunk = chunk.map(|chunk| match chunk {
            Either::A(rows) => Chunk::Rows(rows),
            Either::B(bytes) => Chunk::Ipc(bytes.to_vec()),
        });
        if let Some(feeder) = lock(&self.0.running).get(&id).and_then(|running| running.feeder.as_ref()) {
            // It fails only if the write already has, which that reports.
            let _ = feeder.send(chunk);
        }
    }

    #[napi]
    pub fn cancel(&self, id: i64) {
        lock(&self.0.running).get_mut(&id).into_iter().for_each(Running::cancel);
    }

    /// For when the thread exits, so that its locks need not wait to be found dead.
    #[napi]
    pub fn close_stores(&self) {
        self.0.cancel_all();
        self.0.close_stores();
    }
}

impl Drop for Channel {
    /// A worker that is terminated runs no more JavaScript, but it does drop this, and its handles.
    fn drop(&mut self) {
        self.0.cancel_all();
    }
}

impl Running {
    fn cancel(&mut self) {
        self.task.cancel();
        self.feeder = None;
    }
}

impl Shared {
    fn send(&self, event: Event) {
        self.listener.call(event, ThreadsafeFunctionCallMode::NonBlocking);
    }

    fn finish(&self, id: i64, outcome: txnstore::Result<Outcome>) {
        lock(&self.running).remove(&id);
        let mut event = Event { id, ..Event::default() };
        match outcome {
            Err(error) => event.error = Some(json!(error).to_string()),
            Ok(Outcome::Json(json)) => event.json = Some(json.to_string()),
            Ok(Outcome::Bytes(bytes)) => event.bytes = Some(bytes.into()),
            Ok(Outcome::Handle(target, facts)) => {
                if let Target::Store(_) = *target {
                    let mut stores = lock(&self.stores);
                    stores.retain(|store| store.strong_count() > 0);
                    stores.push(Arc::downgrade(&target));
                }
                (event.handle, event.json) = (Some(Handle(Some(target))), Some(facts.to_string()));
            }
        }
        self.send(event);
    }

    fn cancel_all(&self) {
        lock(&self.running).values_mut().for_each(Running::cancel);
    }

    fn close_stores(&self) {
        let stores = std::mem::take(&mut *lock(&self.stores));
        for target in stores.iter().filter_map(Weak::upgrade) {
            if let Target::Store(store) = &*target {
                store.close();
            }
        }
    }
}
