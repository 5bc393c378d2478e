//! One certificate, and what libpq and OpenSSL ask of it.

use std::net::IpAddr;
use std::time::Duration;

use rustls::pki_types::{CertificateDer, SignatureVerificationAlgorithm};
use x509_cert::der::asn1::{Any, BitString};
use x509_cert::der::oid::db::{rfc3280, rfc4519, rfc5280};
use x509_cert::der::oid::{AssociatedOid, ObjectIdentifier};
use x509_cert::der::{self, Decode, Encode};
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{
    AuthorityKeyIdentifier, BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints, SubjectAltName,
    SubjectKeyIdentifier,
};
use x509_cert::spki::AlgorithmIdentifierOwned;
use x509_cert::{TbsCertificate, Version};

pub(super) type Algorithms = &'static [&'static dyn SignatureVerificationAlgorithm];
/// The error says why a certificate is refused.
pub(super) type Checked<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

const NETSCAPE_TYPE: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.16.840.1.113730.1.1");
/// Its second bit.
const NETSCAPE_SERVER: u8 = 0x40;

/// Any other extension that is marked critical refuses its certificate. libpq asks for no policy.
const KNOWN_EXTENSIONS: [ObjectIdentifier; 11] = [
    NETSCAPE_TYPE,
    rfc5280::ID_CE_BASIC_CONSTRAINTS,
    rfc5280::ID_CE_CERTIFICATE_POLICIES,
    rfc5280::ID_CE_CRL_DISTRIBUTION_POINTS,
    rfc5280::ID_CE_EXT_KEY_USAGE,
    rfc5280::ID_CE_INHIBIT_ANY_POLICY,
    rfc5280::ID_CE_KEY_USAGE,
    rfc5280::ID_CE_NAME_CONSTRAINTS,
    rfc5280::ID_CE_POLICY_CONSTRAINTS,
    rfc5280::ID_CE_POLICY_MAPPINGS,
    rfc5280::ID_CE_SUBJECT_ALT_NAME,
];

/// OpenSSL enforces these even if they are not critical: blocks of addresses, AS numbers, and the mark of a proxy.
const UNSUPPORTED_EXTENSIONS: [ObjectIdentifier; 3] = [
    ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.1.7"),
    ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.1.8"),
    ObjectIdentifier::new_unwrap("1.3.6.1.5.5.7.1.14"),
];

#[derive(Debug)]
pub(super) struct Signature {
    /// The bytes as they were signed, which encoding them again might not give.
    message: Vec<u8>,
    algorithm: Any,
    value: BitString,
}

impl Signature {
    pub fn of(signed: &[u8], algorithm: &AlgorithmIdentifierOwned, value: BitString) -> Checked<Self> {
        let message = Vec::<Any>::from_der(signed)?.first().ok_or("nothing is signed")?.to_der()?;
        Ok(Self { message, algorithm: Any::encode_from(algorithm)?, value })
    }

    pub fn is_supported(&self, algorithms: Algorithms) -> bool {
        algorithms.iter().any(|algorithm| algorithm.signature_alg_id().as_ref() == self.algorithm.value())
    }

    pub fn is_by(&self, signer: &Certificate, algorithms: Algorithms) -> bool {
        algorithms.iter().any(|algorithm| {
            algorithm.signature_alg_id().as_ref() == self.algorithm.value()
                && signer.has_signed(*algorithm, &self.message, self.value.raw_bytes())
        })
    }
}

#[derive(Debug)]
pub(super) struct Certificate {
    pub der: CertificateDer<'static>,
    pub fields: TbsCertificate,
    pub signature: Signature,
}

impl Certificate {
    pub fn parse(der: &CertificateDer<'_>) -> Checked<Self> {
        let parsed = x509_cert::Certificate::from_der(der)?;
        if parsed.signature_algorithm != parsed.tbs_certificate.signature {
            return Err("a certificate names two algorithms for its signature".into());
        }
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

    /// OpenSSL holds a host or an email address in the subject to an authority's constraints, and rustls
    /// does not. So a certificate that has one there is refused.
    pub fn check_subject_under(&self, authority: &Self, is_server: bool) -> Checked {
        let Some(constraints) = authority.extension::<NameConstraints>()? else { return Ok(()) };
        let mut alternatives = self.alternative_names()?.into_iter();
        let is_host_in_subject = is_server
            && !alternatives.any(|name| matches!(name, GeneralName::DnsName(_)))
            && self.in_subject(rfc4519::CN).any(|name| name.contains(&b'.'));
        for subtree in [constraints.permitted_subtrees, constraints.excluded_subtrees].into_iter().flatten().flatten() {
            let is_unchecked = match subtree.base {
                GeneralName::DnsName(_) => is_host_in_subject,
                GeneralName::Rfc822Name(_) => self.in_subject(rfc3280::EMAIL_ADDRESS).next().is_some(),
                _ => false,
            };
            if is_unchecked {
                return Err(self.refusal("must have its names in subjectAltName, since its authority constrains them"));
            }
        }
        Ok(())
    }

    /// The common name counts only if no alternative name is of the host's kind.
    pub fn check_host(&self, host: &str) -> Checked {
        let address = host.parse::<IpAddr>().ok();
        let mut has_name_of_its_kind = false;
        for name in self.alternative_names()? {
            let (is_match, is_address) = match &name {
                GeneralName::DnsName(pattern) if pattern.as_bytes().contains(&0) => {
                    return Err(self.refusal("has a NUL in a name"));
                }
                GeneralName::DnsName(pattern) => (names_host(pattern.as_bytes(), host), false),
                GeneralName::IpAddress(_) => (address.is_some_and(|address| name == address.into()), true),
                _ => continue,
            };
            if is_match {
                return Ok(());
            }
            has_name_of_its_kind |= is_address == address.is_some();
        }
        match self.in_subject(rfc4519::CN).next() {
            Some(common) if !has_name_of_its_kind && names_host(common, host) => Ok(()),
            _ => Err(self.refusal(&format!("does not name the host {host}"))),
        }
    }

    fn in_subject(&self, kind: ObjectIdentifier) -> impl Iterator<Item = &[u8]> {
        let attributes = self.fields.subject.0.iter().flat_map(|part| part.0.iter());
        attributes.filter(move |attribute| attribute.oid == kind).map(|attribute| attribute.value.value())
    }

    fn alternative_names(&self) -> der::Result<Vec<GeneralName>> {
        Ok(self.extension::<SubjectAltName>()?.map(|names| names.0).unwrap_or_default())
    }

    pub fn extension<'a, T: Decode<'a> + AssociatedOid>(&'a self) -> der::Result<Option<T>> {
        Ok(self.fields.get::<T>()?.map(|(_is_critical, value)| value))
    }

    /// Whether all that it says of its issuer fits this one. The signature is not looked at.
    pub fn names_as_issuer(&self, issuer: &Self) -> bool {
        if self.fields.issuer != issuer.fields.subject {
            return false;
        }
        let Ok(named) = self.extension::<AuthorityKeyIdentifier>() else { return false };
        let Ok(key) = issuer.extension::<SubjectKeyIdentifier>() else { return false };
        let named = named.unwrap_or_default();
        named.key_identifier.zip(key).is_none_or(|(named, key)| named == key.0)
            && named.authority_cert_serial_number.is_none_or(|serial| serial == issuer.fields.serial_number)
    }

    fn is_self_issued(&self) -> bool {
        self.fields.subject == self.fields.issuer
    }

    pub fn is_current(&self, now: Duration) -> bool {
        let validity = self.fields.validity;
        (validity.not_before.to_unix_duration()..=validity.not_after.to_unix_duration()).contains(&now)
    }

    /// What must hold of every certificate in a server's chain.
    pub fn check_use(&self, now: Duration) -> Checked {
        if !self.is_current(now) {
            return Err(self.refusal("has expired, or is not valid yet"));
        }
        for extension in self.fields.extensions.iter().flatten() {
            if extension.critical && !KNOWN_EXTENSIONS.contains(&extension.extn_id) {
                return Err(self.refusal("has an unknown critical extension"));
            }
            if UNSUPPORTED_EXTENSIONS.contains(&extension.extn_id) {
                return Err(self.refusal(&format!("has the extension {}, which is not supported", extension.extn_id)));
            }
        }
        if self.extension::<ExtendedKeyUsage>()?.is_some_and(|uses| !uses.0.contains(&rfc5280::ID_KP_SERVER_AUTH)) {
            return Err(self.refusal("is not meant for servers"));
        }
        Ok(())
    }

    /// What must also hold of the server's own.
    pub fn check_server(&self) -> Checked {
        let usage = self.extension::<KeyUsage>()?;
        let mut may_serve =
            usage.is_none_or(|usage| usage.digital_signature() || usage.key_encipherment() || usage.key_agreement());
        for extension in self.fields.extensions.iter().flatten().filter(|extension| extension.extn_id == NETSCAPE_TYPE)
        {
            let types = BitString::from_der(extension.extn_value.as_bytes())?;
            may_serve &= types.raw_bytes().first().is_some_and(|bits| bits & NETSCAPE_SERVER != 0);
        }
        if may_serve { Ok(()) } else { Err(self.refusal("is not meant for servers")) }
    }

    /// `below` is the chain so far, from the server's own certificate on.
    pub fn check_authority(&self, below: &[&Self], is_root: bool) -> Checked {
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

    pub fn refusal(&self, reason: &str) -> Box<dyn std::error::Error + Send + Sync> {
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
