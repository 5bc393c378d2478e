//! The routes that carry bytes: data files, and the records of a backup.

use std::ops::Range;
use std::sync::Arc;

use axum::Extension;
use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::http::header::{ACCEPT_RANGES, CONTENT_LENGTH, CONTENT_RANGE, CONTENT_TYPE, RANGE, USER_AGENT};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use http_body_util::channel::{Channel, Sender};
use serde_json::json;
use txnstore::files::{Part, ServedPath, Source};
use txnstore::operations::{Authorize, FileAction, Privilege};
use txnstore::storage::format::FORMAT_VERSION;
use txnstore::{Error, ErrorKind, Result, Store};
use txnstore_client::{FORMAT_HEADER, decode_path, encode_page};

use super::body::Incoming;
use super::{Caller, Identified, Refusal, Shared, json_response};
use crate::serve::Service;
use crate::serve::memory::{Account, Memory, Room};

const PIECE_BYTES: u64 = 1 << 20;
/// For a transfer that finds no room. It is slower, and waits for nobody.
const SMALL_PIECE_BYTES: u64 = 32 << 10;
/// One is being read or written, one is queued, and the connection has one.
const PIECES_HELD: u64 = 3;
const BINARY: &str = "application/octet-stream";

/// The pieces that a file is moved in, with the room that they take.
struct Pieces {
    bytes: u64,
    _room: Option<Room>,
}

impl Pieces {
    fn new(memory: &Memory, account: &Account, length: u64) -> Self {
        let held = length.min(PIECES_HELD * PIECE_BYTES) as usize;
        let room = if length > SMALL_PIECE_BYTES { memory.transfers.try_take(account, held) } else { None };
        Self { bytes: if room.is_some() { PIECE_BYTES } else { SMALL_PIECE_BYTES }, _room: room }
    }

    fn first_of(&self, range: &Range<u64>) -> Part {
        Part::Range(range.start..range.end.min(range.start + self.bytes))
    }
}

fn served(store: &Store, route: &str, action: FileAction) -> Result<ServedPath> {
    ServedPath::new(store, &decode_path(route)?, action)
}

/// One range of bytes. As HTTP allows, any other kind is passed over, and gets the whole file.
fn asked_part(headers: &HeaderMap) -> Option<Part> {
    match headers.get(RANGE)?.to_str().ok()?.strip_prefix("bytes=")?.split_once('-')? {
        ("", count) => count.parse().ok().map(Part::Last),
        (first, "") => Some(Part::Range(first.parse().ok()?..u64::MAX)),
        (first, last) => Some(Part::Range(first.parse().ok()?..last.parse::<u64>().ok()?.saturating_add(1))),
    }
}

pub async fn read(
    State(service): Shared,
    Extension(Caller { store, account }): Identified,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let part = asked_part(&headers);
    let (is_partial, part) = (part.is_some(), part.unwrap_or(Part::Range(0..u64::MAX)));
    let memory = service.memory.clone();
    let begin = move || {
        let source: Arc<dyn Source> = served(&store, uri.path(), FileAction::Read)?.open()?.into();
        let (size, _) = source.read(Part::Last(0))?;
        let range = part.within(size);
        let pieces = Pieces::new(&memory, &account, range.end.saturating_sub(range.start));
        let (_, first) = source.read(pieces.first_of(&range))?;
        Ok((source, size, range, first, Arc::new(pieces)))
    };
    let (source, size, range, first, pieces) = service.run(begin).await?;
    if is_partial && range.is_empty() && size > 0 {
        let error = Error::invalid(format!("the range is outside the file, which has {size} bytes"));
        return Err(Refusal::new(StatusCode::RANGE_NOT_SATISFIABLE, error));
    }
    let (length, is_partial) = (range.end - range.start, is_partial && size > 0);
    let within = is_partial.then(|| (CONTENT_RANGE, format!("bytes {}-{}/{size}", range.start, range.end - 1)));
    let headers =
        [(CONTENT_TYPE, BINARY.to_owned()), (ACCEPT_RANGES, "bytes".to_owned()), (CONTENT_LENGTH, length.to_string())];
    let is_whole = first.len() as u64 == length;
    let body = if is_whole { holding(first, &pieces).into() } else { stream(service, source, range, first, pieces) };
    let status = if is_partial { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK };
    Ok((status, headers, AppendHeaders(within), body).into_response())
}

/// The same bytes, which keep the room until the connection has sent them.
fn holding(piece: Bytes, pieces: &Arc<Pieces>) -> Bytes {
    struct Held {
        piece: Bytes,
        _pieces: Arc<Pieces>,
    }
    impl AsRef<[u8]> for Held {
        fn as_ref(&self) -> &[u8] {
            &self.piece
        }
    }
    Bytes::from_owner(Held { piece, _pieces: pieces.clone() })
}

fn stream(
    service: Arc<Service>,
    source: Arc<dyn Source>,
    mut rest: Range<u64>,
    mut piece: Bytes,
    pieces: Arc<Pieces>,
) -> Body {
    let (mut sender, body) = Channel::<Bytes, Error>::new(1);
    tokio::spawn(async move {
        loop {
            rest.start += piece.len() as u64;
            if sender.send_data(holding(piece, &pieces)).await.is_err() || rest.is_empty() {
                return;
            }
            let (source, part) = (source.clone(), pieces.first_of(&rest));
            match service.run(move || source.read(part)).await {
                Ok((_, next)) => piece = next,
                Err(error) => return sender.abort(error),
            }
        }
    });
    Body::new(body)
}

pub async fn write(
    State(service): Shared,
    Extension(Caller { store, account }): Identified,
    request: Request,
) -> Result<Response, Refusal> {
    let (route, same_store) = (request.uri().path().to_owned(), store.clone());
    let target = move || served(&same_store, &route, FileAction::Write);
    if let Some(from) = request.headers().get("txnstore-copy-from") {
        let from = String::from_utf8_lossy(from.as_bytes()).into_owned();
        service.run(move || target()?.copy_from(&served(&store, &from, FileAction::Read)?)).await?;
        return Ok(json_response(&json!({})));
    }
    let pieces = Pieces::new(&service.memory, &account, request.body().size_hint().upper().unwrap_or(u64::MAX));
    let (mut incoming, mut gathered) = (Incoming::new(request.into_body(), &service.options), Vec::new());
    let upload = service.run(move || target()?.upload()).await;
    if upload.as_ref().is_err_and(|error| error.kind().is_abort()) {
        // A client reads no answer until it has sent everything, and would take a closed connection for an outage.
        while incoming.next().await?.is_some() {}
    }
    let mut upload = upload?;
    while let Some(piece) = incoming.next().await? {
        gathered.extend_from_slice(&piece);
        if gathered.len() as u64 >= pieces.bytes {
            let bytes = std::mem::take(&mut gathered);
            upload = service.run(move || upload.write(&bytes).map(|()| upload)).await?;
        }
    }
    service.run(move || upload.write(&gathered).and_then(|()| upload.finish(&store))).await?;
    Ok(json_response(&json!({})))
}

pub async fn delete(State(service): Shared, Extension(caller): Identified, uri: Uri) -> Result<Response, Refusal> {
    let removed = service.run(move || served(&caller.store, uri.path(), FileAction::Delete)?.remove()).await?;
    Ok(json_response(&json!(removed)))
}

pub async fn records(
    State(service): Shared,
    Extension(Caller { store, account }): Identified,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let admin = Authorize { privilege: Privilege::Admin, ..Default::default() };
    let store = service.run(move || store.ops().authorize(admin).map(|()| store)).await?;
    if format_of_client(&headers).is_some_and(|version| version < FORMAT_VERSION) {
        let message =
            format!("the store has format version {FORMAT_VERSION}; upgrade txnstore on the client to back it up");
        return Err(Error::invalid(message).into());
    }
    let (sender, body) = Channel::<Bytes, Error>::new(1);
    let runtime = tokio::runtime::Handle::current();
    // If it fails, the client misses the empty page that ends the records.
    tokio::spawn(async move { service.wait(&account, move || send_records(&store, sender, &runtime)).await });
    Ok(([(CONTENT_TYPE, BINARY)], Body::new(body)).into_response())
}

/// The newest format that it reads, if it is one of txnstore's own. It would take a newer one for damage.
fn format_of_client(headers: &HeaderMap) -> Option<u32> {
    let stated = headers.get(FORMAT_HEADER).and_then(|version| version.to_str().ok()?.parse().ok());
    let is_ours = headers.get(USER_AGENT).is_some_and(|agent| agent.as_bytes().starts_with(b"txnstore/"));
    stated.or(is_ours.then_some(1))
}

fn send_records(store: &Store, mut sender: Sender<Bytes, Error>, runtime: &tokio::runtime::Handle) -> Result<()> {
    let mut send = |page: Vec<_>| {
        let sent = runtime.block_on(sender.send_data(encode_page(&page).into()));
        sent.map_err(|_| Error::new(ErrorKind::Unavailable, "the client has gone"))
    };
    store.ops().connection().export(&mut send).and_then(|()| send(Vec::new()))
}
