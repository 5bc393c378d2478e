//! `sslmode` and the files of certificates, which mean what they do to libpq.

use std::collections::HashMap;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;
use txnstore::{Error, Result, quoted};

use super::certificates::{Certificate, Checked, RevocationList, Trust};

/// The parameters of a URL that are read here. Each has a variable too, such as `PGSSLMODE`.
pub(super) const PARAMETERS: [&str; 5] = ["sslmode", "sslrootcert", "sslcrl", "sslcert", "sslkey"];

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
    certificate: PathBuf,
    key: PathBuf,
}

impl Tls {
    pub fn new(given: &HashMap<&str, String>) -> Result<Self> {
        let setting = |name: &str| {
            let value = given.get(name).cloned().or_else(|| std::env::var(format!("PG{}", name.to_uppercase())).ok());
            value.filter(|value| !value.is_empty())
        };
        let file = |name, default| {
            let in_home = || std::env::home_dir().map(|home| home.join(".postgresql").join(default));
            setting(name).map(PathBuf::from).or_else(in_home).unwrap_or_default()
        };
        let roots = file("sslrootcert", "root.crt");
        let trusts_system = roots.as_os_str() == SYSTEM_ROOTS;
        let mode = match setting("sslmode").as_deref() {
            None if trusts_system => Mode::VerifyFull,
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
        Ok(Self {
            mode,
            roots,
            revocations: file("sslcrl", "root.crl"),
            certificate: file("sslcert", "postgresql.crt"),
            key: file("sslkey", "postgresql.key"),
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
        let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let builder = builder.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        Ok(MakeRustlsConnect::new(match identity {
            Some(identity) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(identity))),
            None => builder.with_no_client_auth(),
        }))
    }

    /// Roots that exist are used in every mode.
    fn trust(&self, algorithms: WebPkiSupportedAlgorithms) -> Checked<Option<Trust>> {
        let (roots, revocations) = if self.roots.as_os_str() == SYSTEM_ROOTS {
            (rustls_native_certs::load_native_certs().certs, None)
        } else if let Some(roots) = read(&self.roots, certificates)? {
            (roots, read(&self.revocations, revocation_lists)?)
        } else if self.mode >= Mode::VerifyCa {
            let advice = "name one with sslrootcert, or trust the system's with sslrootcert=system";
            return Err(format!("the root certificate file {} does not exist; {advice}", self.roots.display()).into());
        } else {
            return Ok(None);
        };
        // One odd root in a bundle must not spoil the rest.
        let authorities = roots.iter().filter_map(|root| Certificate::parse(root).ok()).collect();
        Ok(Some(Trust { authorities, revocations: revocations.unwrap_or_default(), algorithms: algorithms.all }))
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

#[derive(Debug)]
struct Verifier {
    /// With none, it encrypts without asking who is at the other end.
    trust: Option<Trust>,
    checks_host: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Verifier {
    fn check(&self, server: &CertificateDer, sent: &[CertificateDer], host: &ServerName, now: UnixTime) -> Checked {
        let Some(trust) = &self.trust else { return Ok(()) };
        let server = Certificate::parse(server)?;
        let sent: Vec<_> = sent.iter().filter_map(|other| Certificate::parse(other).ok()).collect();
        let chain = trust.chain(&server, &sent, Duration::from_secs(now.as_secs()))?;
        if chain[1..].iter().any(|authority| authority.constrains_names()) {
            self.check_name_constraints(&chain, host, now)?;
        }
        if self.checks_host { server.check_host(&host.to_str()) } else { Ok(()) }
    }

    /// These are left to rustls, whose stricter rules such a chain must then meet too.
    fn check_name_constraints(&self, chain: &[&Certificate], host: &ServerName, now: UnixTime) -> Checked {
        let chain: Vec<_> = chain.iter().map(|certificate| certificate.der.clone()).collect();
        let [server, between @ .., root] = &chain[..] else { return Ok(()) };
        let (server, mut roots) = (ParsedCertificate::try_from(server)?, RootCertStore::empty());
        roots.add(root.clone())?;
        rustls::client::verify_server_cert_signed_by_trust_anchor(&server, &roots, between, now, self.algorithms.all)?;
        if self.checks_host {
            rustls::client::verify_server_name(&server, host)?;
        }
        Ok(())
    }
}

type Verdict<T> = Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        server: &CertificateDer,
        sent: &[CertificateDer],
        host: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        self.check(server, sent, host, now).map_err(|reason| rustls::Error::General(reason.to_string()))?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        let by = Certificate::parse(by).map_err(|_| CertificateError::BadEncoding)?;
        let schemes = self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let mut algorithms = schemes.flat_map(|(_, algorithms)| *algorithms);
        if !algorithms.any(|algorithm| by.has_signed(*algorithm, message, signed.signature())) {
            return Err(CertificateError::BadSignature.into());
        }
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        by: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        let key = Certificate::parse(by).and_then(|by| by.public_key()).map_err(|_| CertificateError::BadEncoding)?;
        crypto::verify_tls13_signature_with_raw_key(message, &key.into(), signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
