//! `POST /v1/<operation>`.

use axum::Extension;
use axum::extract::{Request as HttpRequest, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use txnstore::operations::{Call, CheckLock, Request};
use txnstore::{Error, ErrorKind, Result, Store};

use super::body::JsonText;
use super::observe::RouteName;
use super::{Caller, Refusal, Shared, openapi};
use crate::serve::Service;

enum Step {
    Answered(String),
    MayWait(Box<Call>),
}

pub async fn call(State(service): Shared, Caller(store): Caller, request: HttpRequest) -> Result<Response, Refusal> {
    let name = openapi::operation_named(request.uri().path().trim_start_matches("/v1/"))
        .map_err(|unknown| Refusal::new(StatusCode::NOT_FOUND, unknown))?;
    let answer = answer(&service, store, name, request).await.map(|json| ([(CONTENT_TYPE, "application/json")], json));
    Ok((Extension(RouteName(name)), answer).into_response())
}

async fn answer(service: &Service, store: Store, name: &'static str, request: HttpRequest) -> Result<String, Refusal> {
    let (arguments, same_store) = (JsonText::read(request, &service.options).await?, store.clone());
    let begin = move || {
        let call = Call::from_json(name, arguments.parse()?)?;
        match call.request {
            Request::check_lock(CheckLock { wait_ms: Some(1..), .. }) => Ok(Step::MayWait(call.into())),
            _ => run(&same_store, call).map(Step::Answered),
        }
    };
    let json = match service.run(begin).await? {
        Step::Answered(json) => json,
        Step::MayWait(call) => service.wait(move || run(&store, *call)).await?,
    };
    if name == "compact" {
        service.maintenance_wanted.notify_one();
    }
    Ok(json)
}

fn run(store: &Store, mut call: Call) -> Result<String> {
    // Only this process can look at its own disk. A bucket is the client's to look at.
    if let Request::create_table(definition) = &mut call.request
        && store.is_on_disk(definition)?
    {
        store.look_at_location(definition)?;
    }
    serde_json::to_string(&store.ops().connection().call(call)?)
        .map_err(|cause| Error::new(ErrorKind::Internal, cause.to_string()))
}
