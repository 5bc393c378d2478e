//! One call of a handle. JavaScript polls it again whenever what it waits for has come.

use std::cell::RefCell;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use txnstore_core::interrupt::{self, Task};
use txnstore_core::operations::from_json;
use txnstore_core::sessions::Step;
use txnstore_core::{Carried, Result};
use wasm_bindgen::prelude::*;

use crate::methods::Handle;
use crate::{parse, thrown};

#[wasm_bindgen]
extern "C" {
    /// JavaScript's side of a job.
    #[derive(Clone)]
    pub type Port;

    #[wasm_bindgen(method, getter)]
    pub fn caller(this: &Port) -> u32;
    #[wasm_bindgen(method)]
    fn request(this: &Port, service: &str, name: &str, arguments: &str);
    /// Nothing until it has come. An error is thrown.
    #[wasm_bindgen(method, catch, js_name = takeReply)]
    fn take_reply(this: &Port) -> Result<Option<String>, JsValue>;
    #[wasm_bindgen(method, js_name = wake)]
    fn poll_soon(this: &Port);
    /// Takes the handle that the job has made.
    #[wasm_bindgen(method)]
    pub fn keep(this: &Port, handle: Handle);
    #[wasm_bindgen(method)]
    pub fn spawn(this: &Port, job: Job);
}

impl Wake for Port {
    fn wake(self: Arc<Self>) {
        self.poll_soon();
    }
}

thread_local!(static RUNNING: RefCell<Option<Port>> = const { RefCell::new(None) });

/// That of the job which is being polled.
pub fn port() -> Port {
    RUNNING.with_borrow(Clone::clone).expect("only a job calls JavaScript")
}

#[wasm_bindgen]
pub struct Job {
    task: Task,
    work: Step<'static, Json>,
    /// Whether it is for the second module, which needs the reasons of its error.
    is_step: bool,
}

impl Job {
    pub fn new(scope: u64, work: impl Future<Output = Result<Json>> + 'static) -> Self {
        Self { task: Task::new(scope), work: Box::pin(work), is_step: false }
    }

    pub fn for_step(self) -> Self {
        Self { is_step: true, ..self }
    }
}

#[wasm_bindgen]
impl Job {
    /// Its result, or nothing while it waits. One that is stopped gives up at its next wait.
    pub fn poll(&mut self, port: Port, is_stopped: bool) -> Result<Option<String>, String> {
        if is_stopped {
            self.task.cancel();
        }
        let waker = Waker::from(Arc::new(port.clone()));
        RUNNING.set(Some(port));
        let polled = self.task.run(|| self.work.as_mut().poll(&mut Context::from_waker(&waker)));
        RUNNING.set(None);
        match polled {
            Poll::Pending => Ok(None),
            Poll::Ready(Ok(json)) => Ok(Some(json.to_string())),
            Poll::Ready(Err(error)) if self.is_step => Err(json!(Carried::from(error)).to_string()),
            Poll::Ready(Err(error)) => Err(thrown(error)),
        }
    }
}

/// What answers a request.
#[derive(Clone, Copy)]
pub enum Service {
    /// An operation.
    Store,
    /// One of `services.ts`.
    Page,
    /// A look in a directory that was handed out.
    Directory,
}

pub async fn request<R: DeserializeOwned>(service: Service, name: &str, arguments: Json) -> Result<R> {
    from_json(exchange(service, name, arguments).await?)
}

async fn exchange(service: Service, name: &str, arguments: Json) -> Result<Json> {
    let service = match service {
        Service::Store => "store",
        Service::Page => "page",
        Service::Directory => "directory",
    };
    let port = port();
    port.request(service, name, &arguments.to_string());
    let mut is_sent = false;
    poll_fn(|_| match port.take_reply() {
        Ok(Some(result)) => Poll::Ready(parse(&result)),
        // A job that has been stopped must still be able to clean up.
        Ok(None) if !std::mem::replace(&mut is_sent, true) => Poll::Pending,
        // It is polled again with no reply only if JavaScript has given up a wait.
        Ok(None) => interrupt::check().map_or_else(|stopped| Poll::Ready(Err(stopped)), |()| Poll::Pending),
        Err(error) => Poll::Ready(Err(from_json(parse(&error.as_string().unwrap_or_default())?)?)),
    })
    .await
}
