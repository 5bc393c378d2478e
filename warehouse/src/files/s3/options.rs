//! How to reach S3: the opener's `storage_options`, over the `AWS_` variables.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use object_store::ClientConfigKey::{AllowHttp, ConnectTimeout, ReadTimeout, Timeout};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{BackoffConfig, RetryConfig};
use txnstore_core::{Error, Result, quoted};

use super::transport::Network;

const RETRIES: usize = 8;
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 60 * 60);

/// Has no `Debug`, since it holds secrets.
#[derive(Clone)]
pub(crate) struct Options {
    given: Vec<(Key, String)>,
    ca_bundle: Option<PathBuf>,
    pub(super) retries: usize,
}

/// What the options and the variables come to.
#[derive(Default)]
pub(super) struct Settings {
    pub builder: AmazonS3Builder,
    pub network: Network,
    pub conditions: Conditions,
    /// Whether each part of an upload needs a key or a checksum, which `object_store` cannot give to a copied part.
    pub parts_need_bytes: bool,
    /// The values that no message may show.
    pub secrets: Vec<String>,
}

/// What is known of how the server takes `If-None-Match`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Conditions {
    Honoured,
    /// It may refuse the header, or ignore it without a word.
    #[default]
    Unknown,
    Disabled,
}

impl Default for Options {
    fn default() -> Self {
        Self { given: Vec::new(), ca_bundle: None, retries: RETRIES }
    }
}

impl Options {
    pub fn new(given: &BTreeMap<String, String>) -> Result<Self> {
        let mut options = Self::default();
        for (name, value) in given {
            let refuse = |why: &str| Error::invalid(format!("storage_options: {} {why}", quoted(name)));
            match name.to_ascii_lowercase().as_str() {
                "max_retries" => options.retries = value.parse().map_err(|_| refuse("must be a whole number"))?,
                "ca_bundle" | "aws_ca_bundle" => options.ca_bundle = Some(value.into()),
                name => match name.parse() {
                    // An endpoint that begins with http:// says as much.
                    Ok(Key::Client(AllowHttp)) => {}
                    Ok(key @ Key::Client(Timeout | ConnectTimeout | ReadTimeout)) => {
                        duration(key, value)?;
                        options.given.push((key, value.clone()));
                    }
                    Ok(Key::Client(_) | Key::Bucket) | Err(_) => {
                        return Err(refuse(
                            "is no option; some are endpoint, region, access_key_id, secret_access_key",
                        ));
                    }
                    Ok(key) => options.given.push((key, value.clone())),
                },
            }
        }
        Ok(options)
    }

    pub(super) fn settings(&self) -> Result<Settings> {
        let is_given = |wanted: Key| self.given.iter().any(|(key, _)| *key == wanted);
        // Or a variable would win over, or spoil, the option that stands in its place.
        let is_outranked = |key: &Key| match key {
            Key::S3Endpoint => is_given(Key::Endpoint),
            Key::Token => is_given(Key::AccessKeyId),
            _ => false,
        };
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            let name = name.to_str().filter(|name| name.starts_with("AWS_"))?.to_ascii_lowercase();
            Some((name.parse().ok().filter(|key| !is_outranked(key))?, value.into_string().ok()?))
        });
        let backoff = BackoffConfig { max_backoff: Duration::from_secs(5), ..Default::default() };
        let retry = RetryConfig { backoff, max_retries: self.retries, retry_timeout: Duration::from_secs(180) };
        let mut builder = AmazonS3Builder::new().with_retry(retry);
        let (mut settings, mut conditions, mut is_amazon) = (Settings::default(), None, true);
        for (key, value) in variables.chain(self.given.iter().cloned()).filter(|(_, value)| !value.is_empty()) {
            check(key, &value)?;
            match key {
                Key::Client(Timeout) => settings.network.timeout = Some(duration(key, &value)?),
                Key::Client(ConnectTimeout) => settings.network.connect_timeout = Some(duration(key, &value)?),
                Key::Client(ReadTimeout) => settings.network.read_timeout = Some(duration(key, &value)?),
                Key::AccessKeyId | Key::SecretAccessKey | Key::Token | Key::Encryption(_) => {
                    settings.secrets.push(value.clone());
                }
                Key::Endpoint | Key::S3Endpoint => is_amazon = false,
                Key::ConditionalPut if value.trim() == "disabled" => conditions = Some(Conditions::Disabled),
                Key::ConditionalPut => conditions = Some(Conditions::Honoured),
                _ => {}
            }
            settings.parts_need_bytes |= key == Key::Checksum || key.as_ref() == "aws_sse_customer_key_base64";
            builder = builder.with_config(key, value);
        }
        let ca_bundle = self.ca_bundle.clone().or_else(|| std::env::var_os("AWS_CA_BUNDLE").map(PathBuf::from));
        settings.network.ca_bundle = ca_bundle.filter(|path| !path.as_os_str().is_empty());
        settings.conditions = conditions.unwrap_or(if is_amazon { Conditions::Honoured } else { Conditions::Unknown });
        Ok(Settings { builder: builder.with_allow_http(true), ..settings })
    }
}

fn duration(key: Key, value: &str) -> Result<Duration> {
    match humantime::parse_duration(value) {
        Ok(duration) if !duration.is_zero() && duration <= LONGEST_TIMEOUT => Ok(duration),
        _ => Err(Error::invalid(format!(
            "the S3 option {} must be a time such as 30s, above zero and at most a day, not {}",
            key.as_ref(),
            quoted(value)
        ))),
    }
}

/// `object_store` would panic at these.
fn check(key: Key, value: &str) -> Result<()> {
    let is_url = || {
        let url = value.parse::<ureq::http::Uri>();
        !value.contains('@') && url.is_ok_and(|url| matches!(url.scheme_str(), Some("http" | "https")))
    };
    let why = match key {
        Key::Endpoint | Key::S3Endpoint if !is_url() => "must be a URL such as https://host, with no credentials",
        Key::AccessKeyId | Key::Token | Key::Region | Key::DefaultRegion
            if !value.bytes().all(|byte| byte.is_ascii_graphic()) =>
        {
            "holds a space, a line break or other stray text"
        }
        _ => return Ok(()),
    };
    Err(Error::invalid(format!("the S3 option {} {why}", key.as_ref())))
}
