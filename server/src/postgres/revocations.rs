//! A list of revoked certificates.

use std::time::Duration;

use x509_cert::crl::{CertificateList, TbsCertList};
use x509_cert::der::Decode;
use x509_cert::der::oid::db::rfc5280;
use x509_cert::ext::pkix::name::DistributionPointName;
use x509_cert::ext::pkix::{BasicConstraints, CrlDistributionPoints, IssuingDistributionPoint, KeyUsage};

use super::certificates::{Algorithms, Certificate, Checked, Signature};

#[derive(Debug)]
pub(super) struct RevocationList {
    fields: TbsCertList,
    signature: Signature,
}

impl RevocationList {
    pub fn parse(der: &[u8]) -> Checked<Self> {
        let parsed = CertificateList::from_der(der).map_err(|cause| format!("it is no CRL of version 2: {cause}"))?;
        let signature = Signature::of(der, &parsed.signature_algorithm, parsed.signature)?;
        Ok(Self { fields: parsed.tbs_cert_list, signature })
    }

    pub fn is_current(&self, now: Duration) -> bool {
        self.fields.this_update.to_unix_duration() <= now
            && self.fields.next_update.is_none_or(|next| now <= next.to_unix_duration())
    }

    pub fn is_from(&self, issuer: &Certificate, algorithms: Algorithms) -> Checked<bool> {
        Ok(self.fields.issuer == issuer.fields.subject
            && issuer.extension::<KeyUsage>()?.is_none_or(|usage| usage.crl_sign())
            && self.signature.is_by(issuer, algorithms))
    }

    pub fn revokes(&self, certificate: &Certificate) -> bool {
        let mut revoked = self.fields.revoked_certificates.iter().flatten();
        revoked.any(|entry| entry.serial_number == certificate.fields.serial_number)
    }

    /// Whether it would have this certificate if that were revoked. An authority may split its list into several.
    pub fn covers(&self, certificate: &Certificate) -> Checked<bool> {
        for extension in self.fields.crl_extensions.iter().flatten() {
            let is_covered = match extension.extn_id {
                rfc5280::ID_CE_ISSUING_DISTRIBUTION_POINT => {
                    is_in_scope(certificate, &IssuingDistributionPoint::from_der(extension.extn_value.as_bytes())?)?
                }
                rfc5280::ID_CE_DELTA_CRL_INDICATOR => false,
                _ => !extension.critical,
            };
            if !is_covered {
                return Ok(false);
            }
        }
        let entries = self.fields.revoked_certificates.iter().flatten();
        Ok(entries.flat_map(|entry| entry.crl_entry_extensions.iter().flatten()).all(|extension| !extension.critical))
    }
}

fn is_in_scope(certificate: &Certificate, scope: &IssuingDistributionPoint) -> Checked<bool> {
    let is_authority = certificate.extension::<BasicConstraints>()?.is_some_and(|basic| basic.ca);
    let is_for_others = if is_authority { scope.only_contains_user_certs } else { scope.only_contains_ca_certs };
    if is_for_others || scope.only_contains_attribute_certs || scope.only_some_reasons.is_some() || scope.indirect_crl {
        return Ok(false);
    }
    let Some(place) = &scope.distribution_point else { return Ok(true) };
    let points = certificate.extension::<CrlDistributionPoints>()?.map(|points| points.0).unwrap_or_default();
    let whole = points.into_iter().filter(|point| point.reasons.is_none() && point.crl_issuer.is_none());
    Ok(whole.filter_map(|point| point.distribution_point).any(|named| is_same_place(&named, place)))
}

fn is_same_place(one: &DistributionPointName, other: &DistributionPointName) -> bool {
    match (one, other) {
        (DistributionPointName::FullName(one), DistributionPointName::FullName(other)) => {
            one.iter().any(|name| other.contains(name))
        }
        _ => one == other,
    }
}
