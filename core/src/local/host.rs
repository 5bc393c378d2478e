//! The machine, as the rules are told of it.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use super::file_locks::SignOfLife;
use super::records_file::RecordsFile;
use crate::error::{Error, Result, quoted};
use crate::host::{Caller, Doorbell, Host, ManualClock};
use crate::ids::OpenerId;
use crate::storage::Place;

pub(super) struct Machine {
    root: PathBuf,
    sign_of_life: SignOfLife,
    doorbell: Option<Box<dyn Doorbell>>,
    clock: Option<Arc<ManualClock>>,
}

impl Machine {
    pub fn new(root: &Path, records: Option<&RecordsFile>, clock: Option<Arc<ManualClock>>) -> Result<Self> {
        let sign_of_life = SignOfLife::show(records)?;
        #[cfg(target_os = "linux")]
        let doorbell = super::doorbell::Futexes::map(
            root,
            records.is_none_or(|records| records.access != super::records_file::Access::Read),
        )
        .map(|futexes| Box::new(futexes) as _);
        #[cfg(not(target_os = "linux"))]
        let doorbell = None;
        Ok(Self { root: root.to_owned(), sign_of_life, doorbell, clock })
    }

    pub fn caller(&self, user: Option<String>) -> Caller {
        Caller::of_this_process(user, self.sign_of_life.id)
    }
}

impl Caller {
    /// With this machine's name and this process's id, and by default the login name.
    pub fn of_this_process(user: Option<String>, opener: OpenerId) -> Self {
        let user = user.or_else(|| ["USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok()));
        Self { user, host: host_name(), pid: Some(std::process::id()), opener: Some(opener) }
    }
}

pub(super) fn fill_random(bytes: &mut [u8]) -> Result<()> {
    getrandom::fill(bytes).map_err(|cause| Error::io("get randomness", &std::io::Error::other(cause.to_string())))
}

/// Of a store's directory. Its device number is left out, since that changes from one mount to the next.
pub(super) fn place_of(root: &Path) -> Result<Place> {
    let failed = |cause| Error::io(format!("look at {}", root.display()), &cause);
    let directory = File::open(root).map_err(failed)?;
    let metadata = directory.metadata().map_err(failed)?;
    // An inode's number is given again, and not every file system keeps a time of birth.
    let born = metadata.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    // SAFETY: zeros are a valid `statvfs`, and the call only fills it in. If it fails they stay.
    let volume = unsafe {
        let mut volume: libc::statvfs = std::mem::zeroed();
        libc::fstatvfs(directory.as_raw_fd(), &mut volume);
        volume.f_fsid
    };
    Ok(Place {
        object: format!("{}.{}", metadata.ino(), born.as_nanos()),
        path: root.to_string_lossy().into_owned(),
        volume: volume.to_string(),
        born_ms: born.as_millis() as u64,
        holds_files: true,
    })
}

fn host_name() -> Option<String> {
    let mut name = [0u8; 256];
    // SAFETY: the buffer is as long as stated, and its last byte stays 0.
    let failed = unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) } != 0;
    std::ffi::CStr::from_bytes_until_nul(&name).ok().filter(|_| !failed).map(|name| name.to_string_lossy().into_owned())
}

impl Host for Machine {
    #[expect(clippy::disallowed_methods, reason = "this is where the rules get their time from")]
    fn now_ms(&self) -> u64 {
        match &self.clock {
            Some(clock) => clock.now_ms(),
            None => SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64),
        }
    }

    fn is_alive(&self, opener: OpenerId) -> bool {
        self.sign_of_life.is_alive(opener)
    }

    fn fill_random(&self, bytes: &mut [u8]) -> Result<()> {
        fill_random(bytes)
    }

    fn doorbell(&self) -> Option<&dyn Doorbell> {
        self.doorbell.as_deref()
    }

    fn stored_location(&self, location: &str) -> Result<String> {
        let given = Path::new(location);
        let resolve = |existing: &Path| Some(existing.canonicalize().ok()?.join(given.strip_prefix(existing).ok()?));
        let real = given.ancestors().find_map(resolve).unwrap_or_else(|| given.to_owned());
        if self.root.starts_with(&real) {
            return Err(Error::invalid(format!("the location {} holds the store itself", quoted(location))));
        }
        Ok(real.strip_prefix(&self.root).unwrap_or(&real).to_string_lossy().into_owned())
    }
}
