//! The routes that carry bytes: data files, and the records of a backup.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde_json::{Value as Json, json};
use txnstore_core::location::{Part, join};
use txnstore_core::storage::Entry;
use txnstore_core::storage::format::FORMAT_VERSION;
use txnstore_core::{Error, ErrorKind, Result, quoted};
use ureq::Body;
use ureq::http::{Response, StatusCode};

use crate::Remote;
use crate::transport::{Attempt, Exchange, Failure, PATIENCE, whole_body};

/// Then comes `store/` and a path in the store, or `root/` and an absolute one.
const FILES: &str = "/v1/files/";
/// The newest format of records that the client can read.
pub const FORMAT_HEADER: &str = "txnstore-format";
const BINARY: &str = "application/octet-stream";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-').remove(b'=');

/// The URL of a path inside a directory that has one.
pub fn url_in(directory: &str, path: &str) -> String {
    join(directory, &utf8_percent_encode(path, ESCAPED).to_string())
}

/// The location that a data-file route stands for.
pub fn decode_path(route: &str) -> Result<String> {
    let location = match route.strip_prefix(FILES).and_then(|rest| rest.split_once('/')) {
        Some(("store", path)) => {
            percent_decode_str(path).decode_utf8().ok().filter(|path| !path.starts_with('/')).map(Into::into)
        }
        Some(("root", path)) => percent_decode_str(path).decode_utf8().ok().map(|path| format!("/{path}")),
        _ => None,
    };
    location.ok_or_else(|| Error::invalid(format!("{} is not the route of a data file", quoted(route))))
}

/// A count, and then each key and value after its length, all as big-endian 32-bit numbers. An empty page ends the records.
pub fn encode_page(page: &[Entry]) -> Vec<u8> {
    let mut bytes = (page.len() as u32).to_be_bytes().to_vec();
    for part in page.iter().flat_map(|(key, value)| [key, value]) {
        bytes.extend((part.len() as u32).to_be_bytes());
        bytes.extend(part);
    }
    bytes
}

fn decode_page(input: &mut impl Read) -> io::Result<Vec<Entry>> {
    fn number(input: &mut impl Read) -> io::Result<u32> {
        let mut bytes = [0; 4];
        input.read_exact(&mut bytes).map(|()| u32::from_be_bytes(bytes))
    }
    fn part(input: &mut impl Read) -> io::Result<Vec<u8>> {
        let (length, mut bytes) = (number(input)?, Vec::new());
        let is_whole = input.take(length.into()).read_to_end(&mut bytes)? == length as usize;
        if is_whole { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
    }
    (0..number(input)?).map(|_| Ok((part(input)?, part(input)?))).collect()
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// The size of the file, if this answer of `length` bytes is just the part of it that was asked for.
fn file_size(response: &Response<Body>, length: u64, part: &Part) -> Option<u64> {
    if response.status() == StatusCode::OK {
        // Only an empty file has no range to give.
        return (length == 0 && header(response, "accept-ranges") == Some("bytes")).then_some(0);
    }
    let (range, size) = header(response, "content-range")?.strip_prefix("bytes ")?.split_once('/')?;
    let (first, size): (u64, u64) = (range.split_once('-')?.0.parse().ok()?, size.parse().ok()?);
    let asked = match part {
        Part::Last(count) => size.saturating_sub(*count)..size,
        // A range in HTTP has at least one byte.
        Part::Range(range) => range.start..range.end.max(1).min(size),
    };
    (asked == (first..first.checked_add(length)?)).then_some(size)
}

/// The answer to a file that was stored.
fn acknowledgement(answer: Json) -> Option<()> {
    (answer == json!({})).then_some(())
}

/// Each takes a URL from `resolve`, and the user that the call is limited to.
impl Remote {
    pub(crate) fn url_of(&self, location: &str) -> String {
        let (base, path) = location.strip_prefix('/').map_or(("store", location), |path| ("root", path));
        format!("{}{FILES}{base}/{}", self.transport.servers[0], utf8_percent_encode(path, ESCAPED))
    }

    fn route<'a>(&self, url: &'a str) -> Result<&'a str> {
        let route = url.strip_prefix(&self.transport.servers[0]).filter(|route| route.starts_with(FILES));
        route.ok_or_else(|| Error::invalid(format!("{} is not a file of this server", quoted(url))))
    }

    fn on_file<T>(
        &self,
        url: &str,
        acting_as: Option<&str>,
        send: impl FnMut(Attempt<'_>) -> Result<T, Failure>,
    ) -> Result<T> {
        self.transport
            .exchange(&Exchange { path: self.route(url)?, acting_as, writes: false, patience: PATIENCE }, send)
    }

    /// The size of a data file, and some of its bytes.
    pub fn read_file(&self, url: &str, acting_as: Option<&str>, part: Part) -> Result<(u64, Vec<u8>)> {
        let range = match &part {
            Part::Last(count) => format!("bytes=-{count}"),
            Part::Range(range) => format!("bytes={}-{}", range.start, range.end.saturating_sub(1)),
        };
        self.on_file(url, acting_as, |request| {
            let mut response = request.header("range", &range).send(())?;
            let bytes = whole_body(&mut response)?;
            let size = file_size(&response, bytes.len() as u64, &part).ok_or(Failure::Foreign(response.status()))?;
            Ok((size, bytes))
        })
    }

    /// Sends a local file, or else an empty one, into a directory of an open write. It is durable when this returns.
    pub fn put_file(&self, url: &str, acting_as: Option<&str>, local: Option<&Path>) -> Result<()> {
        self.on_file(url, acting_as, |request| {
            let Some(local) = local else { return request.method("PUT").ask("", acknowledgement) };
            let unreadable = |cause| Failure::Answered(Error::io(format!("open {}", local.display()), &cause));
            request.method("PUT").ask(File::open(local).map_err(unreadable)?, acknowledgement)
        })
    }

    /// As [`Self::put_file`], with another data file of the same table.
    pub fn copy_file(&self, url: &str, acting_as: Option<&str>, from: &str) -> Result<()> {
        let from = self.route(from)?;
        self.on_file(url, acting_as, |request| {
            request.method("PUT").header("txnstore-copy-from", from).ask("", acknowledgement)
        })
    }

    /// Deletes a file or a directory, and gives how many files and bytes that was.
    pub fn delete_files(&self, url: &str, acting_as: Option<&str>) -> Result<(u64, u64)> {
        self.on_file(url, acting_as, |request| {
            request.method("DELETE").ask((), |removed| removed["files"].as_u64().zip(removed["bytes"].as_u64()))
        })
    }

    /// Has the server write Iceberg metadata, and gives its path there or its URL.
    pub fn export_iceberg(
        &self,
        table: &str,
        txn_id: Option<txnstore_core::TxnId>,
        acting_as: Option<&str>,
    ) -> Result<String> {
        // A long export goes on without us, and asking again finds it.
        let exchange = Exchange { path: "/v1/iceberg/export", acting_as, writes: false, patience: PATIENCE };
        let body = json!({"table": table, "txn_id": txn_id}).to_string();
        self.transport.exchange(&exchange, |request| {
            let request = request.method("POST").header("content-type", "application/json");
            request.ask(&body, |answer| answer["location"].as_str().map(str::to_owned))
        })
    }

    pub(crate) fn read_records(&self, take: &mut dyn FnMut(Vec<Entry>) -> Result<()>) -> Result<()> {
        let exchange = Exchange { path: "/v1/backup/records", acting_as: None, writes: false, patience: PATIENCE };
        let response = self.transport.exchange(&exchange, |request| {
            let response = request.header(FORMAT_HEADER, &FORMAT_VERSION.to_string()).send(())?;
            let is_ours = header(&response, "content-type") == Some(BINARY);
            if is_ours { Ok(response) } else { Err(Failure::Foreign(response.status())) }
        })?;
        let mut input = BufReader::new(response.into_body().into_reader());
        let cut = |cause| Error::new(ErrorKind::Unavailable, format!("the server's records were cut short: {cause}"));
        while let page = decode_page(&mut input).map_err(cut)?
            && !page.is_empty()
        {
            take(page)?;
        }
        Ok(())
    }
}
