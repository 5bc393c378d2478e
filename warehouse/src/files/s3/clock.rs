//! S3 refuses a request whose time is far from its own. As Amazon's SDKs do, we then sign by the time of its answer.
//!
//! `object_store` signs only by this machine's clock, so its signature is replaced by another over the same headers.

use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use chrono::{DateTime, TimeDelta, Utc};
use object_store::aws::{AwsCredential, AwsCredentialProvider};
use object_store::client::{HttpError, HttpErrorKind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ring::{digest, hmac};
use ureq::http::{Response, StatusCode, header, request};

/// A smaller difference is not why a request was refused: Amazon allows 15 minutes, and some others 5.
const LEAST_SKEW: TimeDelta = TimeDelta::minutes(4);

const ALGORITHM: &str = "AWS4-HMAC-SHA256";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Debug)]
pub(super) struct ServerClock {
    credentials: AwsCredentialProvider,
    lead_seconds: AtomicI64,
}

impl ServerClock {
    pub fn new(credentials: AwsCredentialProvider) -> Self {
        Self { credentials, lead_seconds: AtomicI64::default() }
    }

    /// How far it is ahead of ours.
    pub fn lead(&self) -> TimeDelta {
        TimeDelta::seconds(self.lead_seconds.load(Relaxed))
    }

    /// The true lead, if this is a refusal and `assumed` was far from it. The refusal of a HEAD has no code to go by.
    pub fn learn_from(&self, answer: &Response<Vec<u8>>, assumed: TimeDelta) -> Option<TimeDelta> {
        if ![StatusCode::BAD_REQUEST, StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&answer.status()) {
            return None;
        }
        let time = DateTime::parse_from_rfc2822(answer.headers().get(header::DATE)?.to_str().ok()?).ok()?;
        let lead = time.signed_duration_since(Utc::now());
        if (lead - assumed).abs() < LEAST_SKEW {
            return None;
        }
        self.lead_seconds.store(lead.num_seconds(), Relaxed);
        Some(lead)
    }

    /// The request, signed as if our clock had this lead.
    pub async fn dated(&self, head: request::Parts, lead: TimeDelta) -> Result<request::Parts, HttpError> {
        if lead.is_zero() || !head.headers.contains_key(header::AUTHORIZATION) {
            return Ok(head);
        }
        let credential = self.credentials.get_credential().await;
        let credential = credential.map_err(|cause| HttpError::new(HttpErrorKind::Unknown, cause))?;
        Ok(signed_at(&head, &credential, Utc::now() + lead).unwrap_or(head))
    }
}

/// Amazon's Signature Version 4. None unless the request was signed with this credential.
fn signed_at(original: &request::Parts, credential: &AwsCredential, time: DateTime<Utc>) -> Option<request::Parts> {
    let authorization = original.headers.get(header::AUTHORIZATION)?.to_str().ok()?;
    let field = |name: &str| authorization.split([' ', ',']).find_map(|field| field.strip_prefix(name));
    let (key_id, signed_headers) = (&credential.key_id, field("SignedHeaders=")?);
    let (_old_day, service) = field(&format!("Credential={key_id}/"))?.split_once('/')?;
    let scope = format!("{}/{service}", time.format("%Y%m%d"));
    let time = time.format("%Y%m%dT%H%M%SZ").to_string();

    let mut head = original.clone();
    head.headers.insert("x-amz-date", time.parse().ok()?);
    head.headers.insert(header::HOST, original.uri.authority()?.as_str().parse().ok()?);
    let request_hash = digest::digest(&digest::SHA256, canonical_request(&head, signed_headers)?.as_bytes());
    let text = format!("{ALGORITHM}\n{time}\n{scope}\n{}", hex(request_hash.as_ref()));
    // Each part of the scope gives the key for the next, and the last key signs the text.
    let mut signature = format!("AWS4{}", credential.secret_key).into_bytes();
    for message in scope.split('/').chain([text.as_str()]) {
        signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &signature), message.as_bytes()).as_ref().to_vec();
    }
    let signature = hex(&signature);
    let authorization =
        format!("{ALGORITHM} Credential={key_id}/{scope}, SignedHeaders={signed_headers}, Signature={signature}");
    head.headers.insert(header::AUTHORIZATION, authorization.parse().ok()?);
    Some(head)
}

fn canonical_request(head: &request::Parts, signed_headers: &str) -> Option<String> {
    let escape = |text: &str| utf8_percent_encode(text, ESCAPED).to_string();
    let query = form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    let mut query: Vec<_> = query.map(|(name, value)| (escape(&name), escape(&value))).collect();
    query.sort();
    let query: Vec<_> = query.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let mut headers = String::new();
    for name in signed_headers.split(';') {
        let words: Vec<_> = head.headers.get(name)?.to_str().ok()?.split_whitespace().collect();
        headers += &format!("{name}:{}\n", words.join(" "));
    }
    let body_hash = head.headers.get("x-amz-content-sha256")?.to_str().ok()?;
    Some([head.method.as_str(), head.uri.path(), &query.join("&"), &headers, signed_headers, body_hash].join("\n"))
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
