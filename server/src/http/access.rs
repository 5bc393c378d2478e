//! Who is calling, and the store as they may use it.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, AsHeaderName, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::middleware::Next;
use axum::response::Response;
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use percent_encoding::percent_decode;
use txnstore::{Error, ErrorKind, Result, Store, quoted};

use super::connection::Peer;
use super::observe::UserName;
use super::{Refusal, Shared};
use crate::serve::Options;
use crate::serve::memory::Account;

#[derive(Clone)]
pub struct Caller {
    /// With the caller's rights. It labels what it opens with their name and address.
    pub store: Store,
    pub account: Account,
}

/// Runs before the body is read, so that a stranger costs no memory.
pub async fn identify(State(service): Shared, mut request: Request, next: Next) -> Result<Response, Refusal> {
    let (headers, host) = (request.headers(), request.extensions().get::<Peer>().map(|peer| peer.0.to_string()));
    let token = credentials(headers, "Bearer").filter(|_| service.options.auth);
    let user = if service.options.auth {
        let token = token.ok_or_else(|| {
            Error::new(ErrorKind::Unauthenticated, "this server needs a token; send Authorization: Bearer <token>")
        })?;
        service.authenticate(token.to_owned()).await?
    } else {
        refuse_other_sites(headers, &service.options)?;
        claimed_user(headers).unwrap_or_else(|| "anonymous".to_owned())
    };
    let account = service.account_for(&user, host.as_deref());
    let mut store = service.store_for(&user, host)?;
    if let Some(token) = token {
        store = store.while_valid(token);
    }
    if let Some(other) = encoded_header(headers, "txnstore-acting-as") {
        store = service.run(move || store.acting_as(&other)).await?;
    }
    request.extensions_mut().insert(Caller { store, account });
    let mut response = next.run(request).await;
    response.extensions_mut().insert(UserName(user));
    Ok(response)
}

fn header(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or("?"))
}

fn encoded_header(headers: &HeaderMap, name: &str) -> Option<String> {
    Some(percent_decode(headers.get(name)?.as_bytes()).decode_utf8_lossy().into_owned())
}

fn credentials<'a>(headers: &'a HeaderMap, scheme: &str) -> Option<&'a str> {
    let (given, credentials) = header(headers, AUTHORIZATION)?.split_once(' ')?;
    given.eq_ignore_ascii_case(scheme).then_some(credentials.trim())
}

/// Only a label: txnstore's own clients give it in a header, and Gravitino's as a Basic name.
fn claimed_user(headers: &HeaderMap) -> Option<String> {
    encoded_header(headers, "txnstore-user").or_else(|| {
        let pair = String::from_utf8(BASE64.decode(credentials(headers, "Basic")?).ok()?).ok()?;
        pair.split(':').next().filter(|user| !user.is_empty()).map(str::to_owned)
    })
}

/// With no token to tell them apart, a page that the operator happens to have open would be the operator.
fn refuse_other_sites(headers: &HeaderMap, options: &Options) -> Result<()> {
    let denied = |message| Err(Error::new(ErrorKind::PermissionDenied, message));
    let host = header(headers, HOST);
    // A site that points its own name at this address has the same origin, and only its name gives it away.
    if let Some(host) = host.filter(|host| !is_own_name(host, options)) {
        return denied(format!(
            "this server does not answer to {}; call it by its address, or serve with --allow-host or --auth",
            quoted(host)
        ));
    }
    let is_foreign = |origin: &str| origin.split_once("://").is_none_or(|(_, authority)| Some(authority) != host);
    if header(headers, ORIGIN).is_some_and(is_foreign)
        || header(headers, "sec-fetch-site").is_some_and(|site| !matches!(site, "same-origin" | "none"))
    {
        return denied("a page from another origin may not call this server".to_owned());
    }
    Ok(())
}

fn is_own_name(host: &str, options: &Options) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let name = authority.host();
    let bound = options.http.rsplit_once(':').map(|(name, _)| name);
    let mut names = options.allow_host.iter().map(String::as_str).chain(bound).chain(["localhost"]);
    name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok() || names.any(|own| own.eq_ignore_ascii_case(name))
}
