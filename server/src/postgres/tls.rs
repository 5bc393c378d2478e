//! `sslmode` and the files of certificates, which mean what they do to libpq.

use std::collections::HashMap;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::ClientConfig;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use tokio_postgres::config::{ChannelBinding, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;
use txnstore::{Error, Result, quoted};

use super::certificates::{Certificate, Checked};
use super::revocations::RevocationList;
use super::trust::Trust;
use super::verifier::Verifier;

/// The parameters of a URL that are read here. Each has a variable too, such as `PGSSLMODE`.
pub(super) const PARAMETERS: [&str; 12] = [
    "sslmode",
    "sslrootcert",
    "sslcrl",
    "sslcrldir",
    "sslcert",
    "sslkey",
    "ssl_min_protocol_version",
    "channel_binding",
    "gssencmode",
    "require_auth",
    "requirepeer",
    "sslcertmode",
];

/// What libpq can demand of a server and we cannot, with the values that demand nothing.
const UNSUPPORTED_DEMANDS: [(&str, &[&str]); 4] =
    [("gssencmode", &["disable", "prefer"]), ("require_auth", &[]), ("requirepeer", &[]), ("sslcertmode", &["allow"])];

const SYSTEM_ROOTS: &str = "system";

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Mode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

pub(super) struct Tls {
    mode: Mode,
    roots: PathBuf,
    revocations: PathBuf,
    revocations_directory: Option<PathBuf>,
    certificate: PathBuf,
    key: PathBuf,
    needs_tls13: bool,
    pub channel_binding: ChannelBinding,
}

impl Tls {
    pub fn new(given: &HashMap<&str, String>) -> Result<Self> {
        let even_if_empty = |name: &str| given.get(name).cloned().or_else(|| variable(name));
        let setting = |name: &str| even_if_empty(name).filter(|value| !value.is_empty());
        for (name, harmless) in UNSUPPORTED_DEMANDS {
            if let Some(value) = setting(name).filter(|value| !harmless.contains(&value.as_str())) {
                return Err(Error::invalid(format!(
                    "{name}={}, from the URL or its variable, is not supported",
                    quoted(&value)
                )));
            }
        }
        let file = |name, default| {
            let in_home = || std::env::home_dir().map(|home| home.join(".postgresql").join(default));
            setting(name).map(PathBuf::from).or_else(in_home).unwrap_or_default()
        };
        let roots = file("sslrootcert", "root.crt");
        let trusts_system = roots.as_os_str() == SYSTEM_ROOTS;
        // An empty one is refused, since it is more likely a shell's unset variable than a wish for no checks.
        let mode = match even_if_empty("sslmode").as_deref() {
            None if trusts_system => Mode::VerifyFull,
            None if variable("requiressl").is_some_and(|value| value.starts_with('1')) => Mode::Require,
            Some("disable") => Mode::Disable,
            Some("allow") => Mode::Allow,
            Some("prefer") | None => Mode::Prefer,
            Some("require") => Mode::Require,
            Some("verify-ca") => Mode::VerifyCa,
            Some("verify-full") => Mode::VerifyFull,
            Some(other) => {
                let modes = "disable, allow, prefer, require, verify-ca or verify-full";
                return Err(Error::invalid(format!("sslmode is {modes}, not {}", quoted(other))));
            }
        };
        if trusts_system && mode != Mode::VerifyFull {
            let reason = "anyone can get a certificate that the system trusts";
            return Err(Error::invalid(format!("sslrootcert=system needs sslmode=verify-full, since {reason}")));
        }
        let revocations_directory = setting("sslcrldir").map(PathBuf::from);
        let revocations = match revocations_directory {
            Some(_) => setting("sslcrl").unwrap_or_default().into(),
            None => file("sslcrl", "root.crl"),
        };
        Ok(Self {
            mode,
            roots,
            revocations,
            revocations_directory,
            certificate: file("sslcert", "postgresql.crt"),
            key: file("sslkey", "postgresql.key"),
            needs_tls13: needs_tls13(setting("ssl_min_protocol_version").as_deref())?,
            channel_binding: channel_binding(even_if_empty("channel_binding").as_deref())?,
        })
    }

    pub fn is_required(&self) -> bool {
        self.mode >= Mode::Require
    }

    /// The ways to connect over TCP, in the order in which they are tried.
    pub fn attempts(&self) -> &'static [SslMode] {
        match self.mode {
            Mode::Disable => &[SslMode::Disable],
            Mode::Allow => &[SslMode::Disable, SslMode::Require],
            Mode::Prefer => &[SslMode::Prefer, SslMode::Disable],
            Mode::Require | Mode::VerifyCa | Mode::VerifyFull => &[SslMode::Require],
        }
    }

    /// Reads the files each time, so that renewed certificates need no restart.
    pub fn connector(&self, attempt: SslMode) -> Checked<MakeRustlsConnect> {
        let provider = txnstore_client::cryptography();
        let algorithms = provider.signature_verification_algorithms;
        let (trust, identity) = match attempt {
            SslMode::Disable => (None, None),
            _ => (self.trust(algorithms)?, self.identity()?),
        };
        let verifier = Verifier { trust, checks_host: self.mode == Mode::VerifyFull, algorithms };
        let versions = if self.needs_tls13 { &[&rustls::version::TLS13] } else { rustls::DEFAULT_VERSIONS };
        let builder = ClientConfig::builder_with_provider(provider).with_protocol_versions(versions)?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let mut config = match identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
            None => builder.with_no_client_auth(),
        };
        // A server insists on it with `sslnegotiation=direct`.
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(MakeRustlsConnect::new(config))
    }

    /// Roots that exist are used in every mode.
    fn trust(&self, algorithms: WebPkiSupportedAlgorithms) -> Checked<Option<Trust>> {
        let (roots, revocations) = if self.roots.as_os_str() == SYSTEM_ROOTS {
            (rustls_native_certs::load_native_certs().certs, None)
        } else if let Some(roots) = read(&self.roots, certificates)? {
            (roots, self.revocation_lists()?)
        } else if self.mode >= Mode::VerifyCa {
            let advice = "name one with sslrootcert, or trust the system's with sslrootcert=system";
            return Err(format!("the root certificate file {} does not exist; {advice}", self.roots.display()).into());
        } else {
            return Ok(None);
        };
        // One odd root in a bundle must not spoil the rest.
        let authorities = roots.iter().filter_map(|root| Certificate::parse(root).ok()).collect();
        Ok(Some(Trust { authorities, revocations, algorithms: algorithms.all }))
    }

    /// None if revocations are not to be checked.
    fn revocation_lists(&self) -> Checked<Option<Vec<RevocationList>>> {
        let in_file = read(&self.revocations, revocation_lists)?;
        if in_file.as_ref().is_some_and(Vec::is_empty) {
            return Err(format!("{} holds no revocation list in PEM", self.revocations.display()).into());
        }
        if in_file.is_none() && self.revocations_directory.is_none() {
            return Ok(None);
        }
        let mut lists = in_file.unwrap_or_default();
        // OpenSSL keeps all that it loads in one place, so lists among the roots count too.
        let mut paths = vec![self.roots.clone()];
        if let Some(directory) = &self.revocations_directory {
            paths.extend(
                hashed_lists(directory).map_err(|cause| format!("cannot read {}: {cause}", directory.display()))?,
            );
        }
        for path in paths {
            lists.extend(read(&path, revocation_lists)?.into_iter().flatten());
        }
        Ok(Some(lists))
    }

    fn identity(&self) -> Checked<Option<CertifiedKey>> {
        let Some(chain) = read(&self.certificate, certificates)? else { return Ok(None) };
        let (certificate, path) = (self.certificate.display(), self.key.display());
        let key = read(&self.key, private_key)?.ok_or_else(|| format!("{certificate} needs the private key {path}"))?;
        let file = self.key.metadata()?;
        if file.mode() & if file.uid() == 0 { 0o037 } else { 0o077 } != 0 {
            return Err(format!("others can use the private key {path}; give it mode 0600, or 0640 if root's").into());
        }
        let key = txnstore_client::cryptography().key_provider.load_private_key(key)?;
        let certified = Certificate::parse(&chain[0])?.public_key()?;
        if key.public_key().is_some_and(|public| public.as_ref() != certified) {
            return Err(format!("{certificate} does not match the private key {path}").into());
        }
        Ok(Some(CertifiedKey::new(chain, key)))
    }
}

fn variable(parameter: &str) -> Option<String> {
    let value = std::env::var_os(format!("PG{}", parameter.replace('_', "").to_uppercase()))?;
    Some(value.to_string_lossy().into_owned())
}

/// Nothing below 1.2 is spoken in any case.
fn needs_tls13(least: Option<&str>) -> Result<bool> {
    match least.map(str::to_ascii_lowercase).as_deref() {
        None | Some("tlsv1" | "tlsv1.1" | "tlsv1.2") => Ok(false),
        Some("tlsv1.3") => Ok(true),
        Some(other) => {
            Err(Error::invalid(format!("ssl_min_protocol_version is such as TLSv1.3, not {}", quoted(other))))
        }
    }
}

fn channel_binding(setting: Option<&str>) -> Result<ChannelBinding> {
    match setting {
        Some("disable") => Ok(ChannelBinding::Disable),
        Some("prefer") | None => Ok(ChannelBinding::Prefer),
        Some("require") => Ok(ChannelBinding::Require),
        Some(other) => {
            Err(Error::invalid(format!("channel_binding is disable, prefer or require, not {}", quoted(other))))
        }
    }
}

/// The names that `openssl rehash` gives to revocation lists, which end as `.r0` does.
fn hashed_lists(directory: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in directory.read_dir()? {
        let path = entry?.path();
        let number = path.extension().and_then(|ending| ending.to_str()?.strip_prefix('r'));
        if number.is_some_and(|number| number.parse::<u32>().is_ok()) {
            paths.push(path);
        }
    }
    Ok(paths)
}

/// `None` if there is no such file.
fn read<T>(path: &Path, parse: fn(&[u8]) -> Checked<T>) -> Checked<Option<T>> {
    let parsed = match std::fs::read(path) {
        Ok(bytes) => parse(&bytes),
        Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => return Ok(None),
        Err(cause) => Err(cause.into()),
    };
    parsed.map(Some).map_err(|cause| format!("cannot read {}: {cause}", path.display()).into())
}

fn certificates(pem: &[u8]) -> Checked<Vec<CertificateDer<'static>>> {
    let found = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>()?;
    if found.is_empty() { Err("it holds no certificate".into()) } else { Ok(found) }
}

fn revocation_lists(pem: &[u8]) -> Checked<Vec<RevocationList>> {
    CertificateRevocationListDer::pem_slice_iter(pem).map(|list| RevocationList::parse(&list?)).collect()
}

fn private_key(bytes: &[u8]) -> Checked<PrivateKeyDer<'static>> {
    let key = PrivateKeyDer::from_pem_slice(bytes).or_else(|_| PrivateKeyDer::try_from(bytes.to_vec()));
    key.map_err(|_| "it holds no private key without a passphrase".into())
}
