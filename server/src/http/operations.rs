//! `POST /v1/<operation>`.

use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request as HttpRequest, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use txnstore::operations::{Call, Request};
use txnstore::{Result, Store};

use super::answer::to_json;
use super::body::JsonBody;
use super::observe::RouteName;
use super::{Caller, Identified, Refusal, Shared, openapi};
use crate::serve::Service;
use crate::serve::memory::{Answer, Mark};

/// A call that takes no more memory than this may wait in a queue as it is.
const LIGHT_BYTES: usize = 64 << 10;

pub async fn call(
    State(service): Shared,
    Extension(caller): Identified,
    request: HttpRequest,
) -> Result<Response, Refusal> {
    let name = openapi::operation_named(request.uri().path().trim_start_matches("/v1/"))
        .map_err(|unknown| Refusal::new(StatusCode::NOT_FOUND, unknown))?;
    let answer = match JsonBody::read(request, &service, &caller.account).await {
        Ok(body) => answer(&service, caller, name, body).await.map_err(Refusal::from),
        Err(refusal) => Err(refusal),
    };
    if name == "compact" && answer.is_ok() {
        service.maintenance_wanted.notify_one();
    }
    Ok((Extension(RouteName(name)), answer).into_response())
}

async fn answer(service: &Service, caller: Caller, name: &'static str, body: JsonBody) -> Result<Answer> {
    let Caller { store, ref account } = caller;
    let length = body.length;
    let call = match parse_if_light(&body, name)? {
        Some(call) => call,
        // It may wait, which no call in the pool does.
        None if matches!(name, "check_lock" | "wait_for_commit") => {
            service.run_measured(account, length, &Arc::new(move || body.text().call(name))).await?.value
        }
        None => return service.answer(account, length, move || run(&store, body.text().call(name)?)).await,
    };
    let json = match call.request {
        _ if call.request.wait().is_some() => service.wait(account, move || run(&store, call)).await?,
        _ if call.request.writes() && name != "create_table" => to_json(&service.committer.write(&store, call).await?)?,
        _ => return service.answer(account, length, move || run(&store, call.clone())).await,
    };
    service.memory.hold_written(account, json, None).await
}

fn parse_if_light(body: &JsonBody, name: &str) -> Result<Option<Call>> {
    if !body.is_tiny() {
        return Ok(None);
    }
    let before = Mark::now();
    let call = body.text().call(name)?;
    Ok((before.growth() <= LIGHT_BYTES).then_some(call))
}

fn run(store: &Store, mut call: Call) -> Result<Vec<u8>> {
    // Only this process can look at its own disk. A bucket is the client's to look at.
    if let Request::create_table(definition) = &mut call.request
        && store.is_on_disk(definition)?
    {
        store.look_at_location(definition)?;
    }
    to_json(&store.ops().connection().call(call)?)
}
