//! Whether a server's certificate is trusted, by the rules of libpq and OpenSSL.
//!
//! The verifier of rustls will not do: it refuses version 1, a self-signed authority as a server, and
//! a host in the common name, and each recipe in PostgreSQL's manual makes one of those.

use std::net::IpAddr;
use std::time::Duration;

use rustls::pki_types::{CertificateDer, SignatureVerificationAlgorithm};
use x509_cert::crl::CertificateList;
use x509_cert::der::asn1::{Any, BitString};
use x509_cert::der::oid::db::{rfc4519, rfc5280};
use x509_cert::der::oid::{AssociatedOid, ObjectIdentifier};
use x509_cert::der::{self, Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage, SubjectAltName};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{TbsCertificate, Version};

pub(super) type Algorithms = &'static [&'static dyn SignatureVerificationAlgorithm];
/// The error says why a certificate is refused.
pub(super) type Checked<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

const LONGEST_CHAIN: usize = 10;

/// Any other extension that is marked critical refuses its certificate.
const KNOWN_EXTENSIONS: [ObjectIdentifier; 7] = [
    rfc5280::ID_CE_BASIC_CONSTRAINTS,
    rfc5280::ID_CE_CERTIFICATE_POLICIES,
    rfc5280::ID_CE_CRL_DISTRIBUTION_POINTS,
    rfc5280::ID_CE_EXT_KEY_USAGE,
    rfc5280::ID_CE_KEY_USAGE,
    rfc5280::ID_CE_NAME_CONSTRAINTS,
    rfc5280::ID_CE_SUBJECT_ALT_NAME,
];

#[derive(Debug)]
struct Signature {
    /// The bytes as they were signed, which encoding them again might not give.
    message: Vec<u8>,
    algorithm: Any,
    value: BitString,
}

impl Signature {
    fn of(signed: &[u8], algorithm: &AlgorithmIdentifierOwned, value: BitString) -> Checked<Self> {
        let message = Vec::<Any>::from_der(signed)?.first().ok_or("nothing is signed")?.to_der()?;
        Ok(Self { message, algorithm: Any::encode_from(algorithm)?, value })
    }

    fn is_by(&self, signer: &Certificate, algorithms: Algorithms) -> bool {
        algorithms.iter().any(|algorithm| {
            algorithm.signature_alg_id().as_ref() == self.algorithm.value()
                && signer.has_signed(*algorithm, &self.message, self.value.raw_bytes())
        })
    }
}

#[derive(Debug)]
pub(super) struct Certificate {
    pub der: CertificateDer<'static>,
    fields: TbsCertificate,
    signature: Signature,
}

impl Certificate {
    pub fn parse(der: &CertificateDer<'_>) -> Checked<Self> {
        let parsed = x509_cert::Certificate::from_der(der)?;
        let signature = Signature::of(der, &parsed.signature_algorithm, parsed.signature)?;
        Ok(Self { der: der.clone().into_owned(), fields: parsed.tbs_certificate, signature })
    }

    pub fn public_key(&self) -> Checked<Vec<u8>> {
        Ok(self.fields.subject_public_key_info.to_der()?)
    }

    pub fn has_signed(&self, algorithm: &dyn SignatureVerificationAlgorithm, message: &[u8], signature: &[u8]) -> bool {
        let key = &self.fields.subject_public_key_info;
        Any::encode_from(&key.algorithm).is_ok_and(|kind| kind.value() == algorithm.public_key_alg_id().as_ref())
            && algorithm.verify_signature(key.subject_public_key.raw_bytes(), message, signature).is_ok()
    }

    pub fn constrains_names(&self) -> bool {
        self.fields.extensions.iter().flatten().any(|extension| extension.extn_id == rfc5280::ID_CE_NAME_CONSTRAINTS)
    }

    /// The common name counts only if no alternative name is of the host's kind.
    pub fn check_host(&self, host: &str) -> Checked {
        let address = host.parse::<IpAddr>().ok();
        let mut has_name_of_its_kind = false;
        for name in self.extension::<SubjectAltName>()?.map(|names| names.0).unwrap_or_default() {
            let (is_match, is_address) = match &name {
                GeneralName::DnsName(pattern) => (names_host(pattern.as_bytes(), host), false),
                GeneralName::IpAddress(_) => (address.is_some_and(|address| name == address.into()), true),
                _ => continue,
            };
            if is_match {
                return Ok(());
            }
            has_name_of_its_kind |= is_address == address.is_some();
        }
        let mut attributes = self.fields.subject.0.iter().flat_map(|part| part.0.iter());
        match attributes.find(|attribute| attribute.oid == rfc4519::CN) {
            Some(common) if !has_name_of_its_kind && names_host(common.value.value(), host) => Ok(()),
            _ => Err(self.refusal(&format!("does not name the host {host}"))),
        }
    }

    fn extension<'a, T: Decode<'a> + AssociatedOid>(&'a self) -> der::Result<Option<T>> {
        Ok(self.fields.get::<T>()?.map(|(_is_critical, value)| value))
    }

    fn is_self_issued(&self) -> bool {
        self.fields.subject == self.fields.issuer
    }

    fn is_current(&self, now: Duration) -> bool {
        let validity = self.fields.validity;
        (validity.not_before.to_unix_duration()..=validity.not_after.to_unix_duration()).contains(&now)
    }

    /// What must hold of every certificate in a server's chain.
    fn check_use(&self, now: Duration) -> Checked {
        if !self.is_current(now) {
            return Err(self.refusal("has expired, or is not valid yet"));
        }
        let mut extensions = self.fields.extensions.iter().flatten();
        if extensions.any(|extension| extension.critical && !KNOWN_EXTENSIONS.contains(&extension.extn_id)) {
            return Err(self.refusal("has an unknown critical extension"));
        }
        if self.extension::<ExtendedKeyUsage>()?.is_some_and(|uses| !uses.0.contains(&rfc5280::ID_KP_SERVER_AUTH)) {
            return Err(self.refusal("is not meant for servers"));
        }
        Ok(())
    }

    /// `below` is the chain so far, from the server's own certificate on.
    fn check_authority(&self, below: &[&Self], is_root: bool) -> Checked {
        let usage = self.extension::<KeyUsage>()?;
        let authorities_below = below[1..].iter().filter(|authority| !authority.is_self_issued()).count();
        let is_authority = match self.extension::<BasicConstraints>()? {
            Some(basic) => basic.ca && basic.path_len_constraint.is_none_or(|most| authorities_below <= most.into()),
            None => is_root && (self.fields.version == Version::V1 || usage.is_some()),
        };
        if !is_authority || usage.is_some_and(|usage| !usage.key_cert_sign()) {
            return Err(self.refusal("may not issue the certificates below it"));
        }
        Ok(())
    }

    fn refusal(&self, reason: &str) -> Box<dyn std::error::Error + Send + Sync> {
        format!("the certificate of {} {reason}", self.fields.subject).into()
    }
}

/// A leading `*` stands for one label.
fn names_host(pattern: &[u8], host: &str) -> bool {
    match (pattern.strip_prefix(b"*."), host.split_once('.')) {
        (Some(domain), Some((_, rest))) => !domain.is_empty() && domain.eq_ignore_ascii_case(rest.as_bytes()),
        _ => pattern.eq_ignore_ascii_case(host.as_bytes()),
    }
}

#[derive(Debug)]
pub(super) struct RevocationList {
    fields: x509_cert::crl::TbsCertList,
    signature: Signature,
}

impl RevocationList {
    pub fn parse(der: &[u8]) -> Checked<Self> {
        let parsed = CertificateList::from_der(der).map_err(|cause| format!("it is no CRL of version 2: {cause}"))?;
        let signature = Signature::of(der, &parsed.signature_algorithm, parsed.signature)?;
        Ok(Self { fields: parsed.tbs_cert_list, signature })
    }

    fn is_current(&self, now: Duration) -> bool {
        self.fields.this_update.to_unix_duration() <= now
            && self.fields.next_update.is_none_or(|next| now <= next.to_unix_duration())
    }

    fn revokes(&self, certificate: &Certificate) -> bool {
        let mut revoked = self.fields.revoked_certificates.iter().flatten();
        revoked.any(|entry| entry.serial_number == certificate.fields.serial_number)
    }
}

#[derive(Debug)]
pub(super) struct Trust {
    /// A chain may pass through any of these, and must end at one that is self-issued.
    pub authorities: Vec<Certificate>,
    /// If there are any, each authority in a chain needs one.
    pub revocations: Vec<RevocationList>,
    pub algorithms: Algorithms,
}

impl Trust {
    /// The chain from `server` to a root, by way of the other certificates that it has `sent`.
    pub fn chain<'a>(
        &'a self,
        server: &'a Certificate,
        sent: &'a [Certificate],
        now: Duration,
    ) -> Checked<Vec<&'a Certificate>> {
        server.check_use(now)?;
        let usage = server.extension::<KeyUsage>()?;
        if usage.is_some_and(|usage| !(usage.digital_signature() || usage.key_encipherment() || usage.key_agreement()))
        {
            return Err(server.refusal("is not meant for servers"));
        }
        let (mut chain, mut last) = (vec![server], server);
        while !self.is_root(last) {
            let issuers = self.authorities.iter().chain(sent).filter(|issuer| {
                issuer.fields.subject == last.fields.issuer
                    && chain.iter().all(|below| below.der != issuer.der)
                    && last.signature.is_by(issuer, self.algorithms)
            });
            // A renewed authority may be listed after its expired self.
            let issuer = issuers.min_by_key(|issuer| !issuer.is_current(now)).filter(|_| chain.len() < LONGEST_CHAIN);
            let issuer = issuer.ok_or_else(|| last.refusal("is not from an authority in sslrootcert"))?;
            issuer.check_use(now)?;
            issuer.check_authority(&chain, self.is_root(issuer))?;
            self.check_revocation(last, issuer, now)?;
            chain.push(issuer);
            last = issuer;
        }
        self.check_revocation(last, last, now)?;
        Ok(chain)
    }

    fn is_root(&self, certificate: &Certificate) -> bool {
        certificate.is_self_issued() && self.authorities.iter().any(|trusted| trusted.der == certificate.der)
    }

    fn check_revocation(&self, certificate: &Certificate, issuer: &Certificate, now: Duration) -> Checked {
        let mut is_covered = self.revocations.is_empty();
        for list in self.revocations.iter().filter(|list| list.fields.issuer == issuer.fields.subject) {
            if list.is_current(now) && list.signature.is_by(issuer, self.algorithms) {
                if list.revokes(certificate) {
                    return Err(certificate.refusal("is revoked"));
                }
                is_covered = true;
            }
        }
        if is_covered { Ok(()) } else { Err(issuer.refusal("has no current revocation list in sslcrl")) }
    }
}
