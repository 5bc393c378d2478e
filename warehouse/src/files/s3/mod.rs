//! Data files in S3, or behind anything that speaks its protocol.

mod answers;
mod bucket;
mod client;
mod clock;
mod create;
mod options;
mod transport;

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use txnstore_core::Result;
use txnstore_core::location::Location;

use self::bucket::Bucket;
use self::options::Options;
use super::{Files, Volume};

/// The buckets that an opener has used, by process, since a child must not use its parent's connections.
#[derive(Default)]
pub(crate) struct Buckets {
    options: Options,
    /// Only ever tried, so that `fork` cannot leave it stuck.
    known: Mutex<HashMap<(u32, String), Arc<Bucket>>>,
}

fn bucket_of(path: &str) -> &str {
    path.split('/').next().unwrap_or_default()
}

impl Files {
    pub fn with_s3(self, options: &BTreeMap<String, String>) -> Result<Self> {
        Ok(Self { buckets: Buckets { options: Options::new(options)?, known: Mutex::default() }.into(), ..self })
    }
}

impl Buckets {
    /// `path` is what follows `s3://`.
    pub(super) fn holding(&self, path: &str) -> Result<Arc<dyn Volume>> {
        let key = (std::process::id(), bucket_of(path).to_owned());
        if let Some(bucket) = self.known.try_lock().ok().and_then(|known| known.get(&key).cloned()) {
            return Ok(bucket);
        }
        let bucket = Arc::new(Bucket::new(&key.1, &self.options)?);
        if let Ok(mut known) = self.known.try_lock() {
            known.insert(key, bucket.clone());
        }
        Ok(bucket)
    }

    /// Fails soon if the endpoint, the credentials or the bucket are wrong.
    pub fn try_out(&self, url: &str) -> Result<()> {
        let Location::Url { scheme: "s3", rest: path } = Location::of(url) else { return Ok(()) };
        let mut impatient = self.options.clone();
        impatient.retries = impatient.retries.min(2);
        Bucket::new(bucket_of(path), &impatient)?.holds_anything(url).map(drop)
    }
}
