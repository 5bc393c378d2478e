//! Opening a store by its path or URL.

use std::path::Path;
use std::sync::Arc;

use txnstore_core::{Error, MEMORY, OpenOptions, Result};

use super::Store;
use crate::files::{Files, RealDisk};
use crate::guard::Guard;

impl Store {
    /// Opens the store in a directory; or with `":memory:"` one that keeps nothing; or with a URL,
    /// or several with commas between them, the one that those servers share.
    pub fn open(target: impl AsRef<Path>, options: OpenOptions) -> Result<Self> {
        let (files, names_s3) = (Files::on(Arc::new(RealDisk)), !options.storage_options.is_empty());
        #[cfg(feature = "s3")]
        let files = files.with_s3(&options.storage_options)?;
        let (maintain, is_read_only) = (options.maintain, options.read_only);
        if maintain && is_read_only {
            return Err(Error::invalid("a store that is read_only cannot be maintained"));
        }
        let (inner, files) = match target.as_ref().to_str() {
            #[cfg(feature = "client")]
            Some(urls) if txnstore_core::location::Location::of(urls).is_http() => {
                if options.exclusive {
                    return Err(Error::invalid("a server's store cannot be opened exclusive"));
                }
                let remote = Arc::new(txnstore_client::Remote::open(urls, options.user, options.token)?);
                (txnstore_core::Store::over(remote.clone()), files.through(remote))
            }
            _ => (txnstore_core::Store::open(&target, OpenOptions { maintain: false, ..options })?, files),
        };
        let guard = || {
            let mut guard = Guard::new(inner.clone(), &files);
            // A store in memory has nothing to lose, and lets its owner try the operations with no files, as on any host.
            guard.takes_owners_word = target.as_ref() == Path::new(MEMORY);
            guard
        };
        let own = if maintain { Self(guard().into_store(), files.clone()).maintaining(guard())? } else { guard() };
        let store = Self(own.into_store(), files);
        let store = if is_read_only { store.read_only() } else { store };
        if names_s3 { store.try_warehouse().map(|()| store) } else { Ok(store) }
    }

    /// The guard, with this store kept in shape for as long as it lasts.
    #[cfg(feature = "threads")]
    fn maintaining(self, mut guard: Guard) -> Result<Guard> {
        use txnstore_core::operations::{Authorize, Privilege};
        let admin = Authorize { privilege: Privilege::Admin, ..Default::default() };
        self.ops().authorize(admin).map_err(|error| error.about("maintain"))?;
        guard.background.insert(crate::upkeep::background::Background::new(self)).start_if_absent();
        Ok(guard)
    }

    #[cfg(not(feature = "threads"))]
    fn maintaining(self, _: Guard) -> Result<Guard> {
        Err(Error::invalid("maintain needs the Cargo feature `threads`"))
    }

    /// Fails soon if the `warehouse` setting names a bucket that cannot be used from here.
    #[doc(hidden)]
    pub fn try_warehouse(&self) -> Result<()> {
        #[cfg(feature = "s3")]
        match self.ops().get_conf() {
            // Such a user learns of it with the first file.
            Err(error) if error.kind() == txnstore_core::ErrorKind::PermissionDenied => {}
            settings => settings?.warehouse.map_or(Ok(()), |location| self.1.buckets.try_out(&location))?,
        }
        Ok(())
    }
}
