//! Reads S3's answers as Amazon's SDKs do, and restates those that `object_store` would get wrong. It goes by the
//! status to retry, takes nearly any 200 for success, and cannot tell a folder from an empty file.

use serde::Deserialize;
use ureq::http::{HeaderValue, Response, StatusCode, header, request};

use super::create::STAMP_HEADER;

/// Our own code for a success that lacks what S3 would send, such as a proxy's page.
pub(super) const INCOMPLETE_ANSWER: &str = "IncompleteAnswer";
/// Our own code for a listing that says it has more, and not where, as that of a server without ListObjectsV2 does.
pub(super) const INCOMPLETE_LISTING: &str = "IncompleteListing";

/// Sent again whatever their status. Amazon's SDKs for Go, Java and Python retry these, less other services' codes.
const TRANSIENT_CODES: &[&str] = &[
    "BadDigest",
    "BandwidthLimitExceeded",
    "ConditionalRequestConflict",
    "IDPCommunicationError",
    "InternalError",
    "LimitExceededException",
    "PriorRequestNotComplete",
    "RequestExpired",
    "RequestInTheFuture",
    "RequestLimitExceeded",
    "RequestThrottled",
    "RequestThrottledException",
    "RequestTimeTooSkewed",
    "RequestTimeout",
    "RequestTimeoutException",
    "ServiceUnavailable",
    "SlowDown",
    "ThrottledException",
    "Throttling",
    "ThrottlingException",
    "TooManyRequestsException",
];

/// The first error code in some XML. No key can pass for one, since its `<` is escaped.
pub(super) fn error_code(text: &str) -> Option<&str> {
    Some(text.split_once("<Code>")?.1.split_once("</Code>")?.0)
}

fn is_transient(code: Option<&str>) -> bool {
    code.is_some_and(|code| TRANSIENT_CODES.contains(&code))
}

/// What the body of a successful answer holds.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Expected {
    /// Anything, such as an object's bytes.
    Opaque,
    /// Nothing, as after an upload.
    Empty,
    Listing,
    UploadId,
    /// That of a copy, a copied part, or a completed upload.
    ETag,
    Deletions,
}

/// The children of a document's root that tell how the request went.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Document {
    code: Option<String>,
    e_tag: Option<String>,
    /// One for each key that was not deleted.
    #[serde(default)]
    error: Vec<Document>,
    #[serde(default)]
    is_truncated: bool,
    #[serde(default)]
    next_continuation_token: String,
}

impl Expected {
    pub fn of(request: &request::Parts) -> Self {
        let query = request.uri.query().unwrap_or_default();
        let has = |name| query.split('&').any(|pair| pair.split('=').next() == Some(name));
        match request.method.as_str() {
            "GET" if has("list-type") => Self::Listing,
            "PUT" if request.headers.contains_key("x-amz-copy-source") => Self::ETag,
            // The request for an instance's token is a PUT too, and has neither.
            "PUT"
                if request.headers.contains_key(header::AUTHORIZATION)
                    || request.headers.contains_key(STAMP_HEADER) =>
            {
                Self::Empty
            }
            "POST" if has("uploads") => Self::UploadId,
            "POST" if has("uploadId") => Self::ETag,
            "POST" if has("delete") => Self::Deletions,
            _ => Self::Opaque,
        }
    }

    pub fn correct(self, mut answer: Response<Vec<u8>>) -> Response<Vec<u8>> {
        if answer.status().is_success() {
            return match self {
                Self::Opaque => answer,
                Self::Empty if answer.body().trim_ascii().is_empty() && answer.headers().contains_key(header::ETAG) => {
                    answer
                }
                _ => self.correct_success(answer),
            };
        }
        if answer.status() == StatusCode::NOT_IMPLEMENTED {
            // The one 5xx that no retry can mend.
            return failure(StatusCode::BAD_REQUEST, "NotImplemented");
        }
        if !answer.status().is_server_error() && is_transient(error_code(&String::from_utf8_lossy(answer.body()))) {
            *answer.status_mut() = StatusCode::SERVICE_UNAVAILABLE;
        }
        answer
    }

    /// Whether a document is of this kind. `object_store` would take any other for a listing of nothing.
    fn is_kind_of(self, document: &str) -> bool {
        match self {
            Self::Empty => false,
            Self::Listing => document.contains("<ListBucket"),
            Self::UploadId => document.contains("<UploadId"),
            Self::Deletions => document.contains("<DeleteResult"),
            Self::Opaque | Self::ETag => true,
        }
    }

    /// S3 sends its 200 before long work is done, so only the body tells.
    fn correct_success(self, answer: Response<Vec<u8>>) -> Response<Vec<u8>> {
        let (mut head, body) = answer.into_parts();
        let text = String::from_utf8_lossy(&body);
        let retry = |code: &str| failure(StatusCode::INTERNAL_SERVER_ERROR, code);
        let Ok(document) = quick_xml::de::from_str::<Document>(text.trim_start()) else {
            return retry(INCOMPLETE_ANSWER);
        };
        let of_a_key = document.error.into_iter().filter_map(|error| error.code).find(|code| is_transient(Some(code)));
        if let Some(code) = document.code.or(of_a_key) {
            return retry(&code);
        }
        if !self.is_kind_of(&text) {
            return retry(INCOMPLETE_ANSWER);
        }
        if document.is_truncated && document.next_continuation_token.is_empty() {
            return failure(StatusCode::BAD_REQUEST, INCOMPLETE_LISTING);
        }
        if self == Self::ETag {
            let Some(Ok(e_tag)) = document.e_tag.map(HeaderValue::try_from) else { return retry(INCOMPLETE_ANSWER) };
            // Where `object_store` looks for that of a part.
            head.headers.insert(header::ETAG, e_tag);
        }
        let text = if self == Self::Listing { without_folders(&text) } else { disguise_error_words(&text) };
        head.headers.remove(header::CONTENT_LENGTH);
        Response::from_parts(head, text.into_bytes())
    }
}

fn failure(status: StatusCode, code: &str) -> Response<Vec<u8>> {
    let mut answer = Response::new(format!("<Error><Code>{code}</Code></Error>").into_bytes());
    *answer.status_mut() = status;
    answer
}

/// `object_store` takes these words for a failure even in a key. To an XML parser the result is the same text.
fn disguise_error_words(xml: &str) -> String {
    xml.replace("InternalError", "&#73;nternalError").replace("SlowDown", "&#83;lowDown")
}

/// Drops the objects that stand for folders: `name/` from consoles and Hadoop, and `name_$folder$` from EMR.
fn without_folders(listing: &str) -> String {
    let mut kept = String::with_capacity(listing.len());
    for piece in listing.split_inclusive("</Contents>") {
        match piece.split_once("<Contents>") {
            Some((before, entry)) if entry.contains("/</Key>") || entry.contains("_$folder$</Key>") => kept += before,
            _ => kept += piece,
        }
    }
    kept
}
