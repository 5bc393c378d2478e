//! The text that says where files are: a path inside the store, a full path, or a URL.

use std::ops::Range;

use crate::error::{Error, Result, quoted};
use crate::limits;

/// What kind of place a location, or a path in one, names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location<'a> {
    /// Relative to the store.
    Inside,
    /// A full path on the machine of the store.
    Absolute,
    Url {
        scheme: &'a str,
        rest: &'a str,
    },
}

impl<'a> Location<'a> {
    pub fn of(text: &'a str) -> Self {
        match text.split_once("://") {
            Some((scheme, rest)) => Self::Url { scheme, rest },
            None if text.starts_with('/') => Self::Absolute,
            None => Self::Inside,
        }
    }

    pub fn is_url(self) -> bool {
        matches!(self, Self::Url { .. })
    }

    pub fn is_http(self) -> bool {
        matches!(self, Self::Url { scheme: "http" | "https", .. })
    }
}

/// Which bytes of a file to read.
#[derive(Clone, Debug)]
pub enum Part {
    /// At most this many, at its end.
    Last(u64),
    Range(Range<u64>),
}

impl Part {
    /// The bytes that it stands for in a file of this size.
    pub fn within(self, size: u64) -> Range<u64> {
        match self {
            Self::Last(count) => size.saturating_sub(count)..size,
            Self::Range(range) => range.start.min(range.end).min(size)..range.end.min(size),
        }
    }
}

/// Joins two parts of a path, of which either may be empty.
pub fn join(first: &str, second: &str) -> String {
    let separator = if first.is_empty() || second.is_empty() { "" } else { "/" };
    [first, separator, second].concat()
}

/// The full path or URL of a location, in a store at `root`.
pub fn resolve(root: &str, location: &str) -> String {
    join(if Location::of(location) == Location::Inside { root } else { "" }, location)
}

/// A caller's location in the one form that is stored. `shorten` makes a full path relative if it is inside the store.
pub(crate) fn normalize(given: &str, managed: bool, shorten: impl FnOnce(&str) -> Result<String>) -> Result<String> {
    limits::check_text("the location", given, limits::TEXT_BYTES)?;
    let refuse = |why: &str| Err(Error::invalid(format!("the location {} {why}", quoted(given))));
    let resolved = match Location::of(given) {
        Location::Url { .. } if managed => return checked_url(given),
        Location::Url { .. } => return without_credentials(given).map(str::to_owned),
        Location::Absolute if !given.contains('\0') => shorten(given)?,
        Location::Absolute | Location::Inside => given.to_owned(),
    };
    let parts: Vec<_> = resolved.split('/').filter(|part| !["", "."].contains(part)).collect();
    match parts.first() {
        None => refuse("holds the store itself"),
        Some(first) if first.starts_with("txnstore.") && !resolved.starts_with('/') => {
            refuse("is kept for the store's own files")
        }
        Some(_) if parts.contains(&"..") || given.contains('\0') => refuse("holds \"..\" or a NUL"),
        Some(_) => Ok(format!("{}{}", if resolved.starts_with('/') { "/" } else { "" }, parts.join("/"))),
    }
}

fn without_credentials(url: &str) -> Result<&str> {
    let authority = url.split('/').nth(2).unwrap_or_default();
    // A secret may hold a slash, so a colon that starts no port is refused too.
    let has_password = authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    match has_password && url.contains('@') {
        true => Err(Error::invalid("a location cannot hold credentials; pass them as storage_options")),
        false => Ok(url.trim_end_matches('/')),
    }
}

/// A managed table's location, in its stored form if it is a URL.
pub fn checked_url(given: &str) -> Result<String> {
    if !Location::of(given).is_url() {
        return Ok(given.to_owned());
    }
    let url = without_credentials(given)?;
    let mut parts = url.strip_prefix("s3://").unwrap_or_default().split('/');
    let is_in_name = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    if !parts.next().is_some_and(|bucket| !bucket.is_empty() && bucket.bytes().all(is_in_name)) || url.contains('?') {
        // Not quoted, since a query may be a signature.
        return Err(Error::invalid(
            "a managed table's location must be a directory, or a URL such as s3://bucket/path",
        ));
    }
    match parts.any(|part| ["", ".", ".."].contains(&part) || part.contains(char::is_control)) {
        true => Err(Error::invalid(format!("the location {} holds \"..\", an empty part or a control", quoted(url)))),
        false => Ok(url.to_owned()),
    }
}
