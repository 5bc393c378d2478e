//! Where data files are kept. Each place is a [`Volume`], and the rest of the warehouse reaches it
//! through a table's `Home`.
//!
//! The public items are for txnstore's own server, hosts and simulator, and may change.

pub(crate) mod disk;
mod drafts;
mod home;
pub(crate) mod machine;
mod marks;
mod notes;
#[cfg(any(feature = "s3", feature = "client"))]
mod objects;
#[cfg(feature = "s3")]
mod s3;
#[cfg(unix)]
mod served;
#[cfg(feature = "client")]
mod server;
mod volume;

use std::io;
use std::path::Path;
use std::sync::Arc;

use txnstore_core::location::Location;
pub use txnstore_core::location::Part;
use txnstore_core::{Error, Result, quoted};

pub use self::disk::Disk;
#[cfg(unix)]
pub use self::disk::real::RealDisk;
pub(crate) use self::drafts::Drafts;
pub use self::drafts::number_drafts_from;
pub(crate) use self::home::Home;
pub use self::machine::tell_time_with;
pub(crate) use self::marks::Survey;
pub(crate) use self::notes::DeadWriter;
#[cfg(unix)]
pub use self::served::{ServedPath, Upload};
pub use self::volume::{Entry, EntryKind, Filled, Placement, Removed, Source, Volume};

/// Shows Hive's readers a base that has no data file. Hive 4 finds directories by their files, and
/// this is the one hidden name that it counts and does not read.
const EMPTY_MARKER: &str = "_orc_acid_version";

pub(crate) fn failed<'a>(action: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Error + 'a {
    move |cause| Error::io(format!("{action} {}", path.display()), &cause).of_file(path)
}

/// All the volumes that one opener can reach.
#[derive(Clone)]
pub(crate) struct Files {
    /// This machine's, where all drafts are.
    pub local: Arc<dyn Volume>,
    /// A store refuses such an opener's writes, but a server that writes files for it does not know.
    pub is_read_only: bool,
    #[cfg(feature = "client")]
    server: Option<server::Server>,
    #[cfg(feature = "s3")]
    pub buckets: Arc<s3::Buckets>,
}

impl Files {
    pub fn on(local: Arc<dyn Volume>) -> Self {
        Self {
            local,
            is_read_only: false,
            #[cfg(feature = "client")]
            server: None,
            #[cfg(feature = "s3")]
            buckets: Arc::default(),
        }
    }

    pub fn read_only(&self) -> Self {
        Self { is_read_only: true, ..self.clone() }
    }

    /// Whether a location is on the disk of a server, which alone can look at it.
    pub fn is_servers(&self, location: &str) -> bool {
        self.has_server() && !Location::of(location).is_url()
    }

    /// What holds a full path or URL.
    pub fn volume(&self, path: &str) -> Result<Arc<dyn Volume>> {
        let volume: Option<Arc<dyn Volume>> = match Location::of(path) {
            #[cfg(feature = "s3")]
            Location::Url { scheme: "s3", rest } => Some(self.buckets.holding(rest)?),
            #[cfg(feature = "client")]
            url if url.is_http() => self.server.clone().map(|server| Arc::new(server) as _),
            Location::Url { .. } => None,
            Location::Inside | Location::Absolute => (!self.has_server()).then(|| self.local.clone()),
        };
        volume.ok_or_else(|| Error::invalid(format!("{} cannot be reached from this store", quoted(path))))
    }

    pub fn open(&self, path: &str) -> Result<Box<dyn Source>> {
        self.volume(path)?.open(path)
    }
}

#[cfg(not(feature = "client"))]
impl Files {
    pub fn acting_as(&self, _: &str) -> Self {
        self.clone()
    }

    fn has_server(&self) -> bool {
        false
    }

    pub fn export_on_server(&self, _: &str, _: Option<txnstore_core::TxnId>) -> Option<Result<String>> {
        None
    }
}

/// Inside a store that has no directory, as one in a database may not.
pub(crate) struct Nowhere;

impl Nowhere {
    fn refusal() -> Error {
        Error::invalid(
            "this store has no directory for its tables' files; set `warehouse` to a bucket or a shared directory \
             before creating a table, or start its servers with --directory",
        )
    }
}

impl Volume for Nowhere {
    fn open(&self, _: &str) -> Result<Box<dyn Source>> {
        Err(Self::refusal())
    }

    fn walk(&self, _: &str) -> Result<Vec<(String, u64)>> {
        Ok(Vec::new())
    }

    fn place(&self, _: &str, placements: &[Placement]) -> Result<Filled> {
        if placements.is_empty() { Ok(Filled::Whole) } else { Err(Self::refusal()) }
    }

    fn remove(&self, _: &str, _: &[String]) -> Result<Removed> {
        Ok(Removed::default())
    }
}
