//! Opening a store by its path or URL.

use std::path::Path;
use std::sync::Arc;

use txnstore_core::{MEMORY, OpenOptions, Result};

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
        let store = match target.as_ref().to_str() {
            #[cfg(feature = "client")]
            Some(urls) if txnstore_core::location::Location::of(urls).is_http() => {
                if options.exclusive {
                    return Err(txnstore_core::Error::invalid("a server's store cannot be opened exclusive"));
                }
                let remote = Arc::new(txnstore_client::Remote::open(urls, options.user, options.token)?);
                Self::guarded(txnstore_core::Store::over(remote.clone()), files.through(remote))
            }
            _ if target.as_ref() == Path::new(MEMORY) => {
                Self(Guard::around_memory(txnstore_core::Store::open(target, options)?, &files), files)
            }
            _ => Self::guarded(txnstore_core::Store::open(target, options)?, files),
        };
        if names_s3 { store.try_warehouse().map(|()| store) } else { Ok(store) }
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
