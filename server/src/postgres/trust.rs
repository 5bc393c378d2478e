//! Whether a server's certificate is trusted, by the rules of libpq and OpenSSL.
//!
//! The verifier of rustls will not do: it refuses version 1, a self-signed authority as a server, and
//! a host in the common name, and each recipe in PostgreSQL's manual makes one of those. Where a rule
//! of OpenSSL's is not followed to the letter, the certificate is refused.

use std::time::Duration;

use super::certificates::{Algorithms, Certificate, Checked};
use super::revocations::RevocationList;

const LONGEST_CHAIN: usize = 10;

#[derive(Debug)]
pub(super) struct Trust {
    /// A chain may pass through any of these, and must end at one that is its own issuer.
    pub authorities: Vec<Certificate>,
    /// If they are given, each certificate in a chain needs one that covers it.
    pub revocations: Option<Vec<RevocationList>>,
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
        server.check_server()?;
        let (mut chain, mut last) = (vec![server], server);
        while !self.is_root(last) {
            if !last.signature.is_supported(self.algorithms) {
                return Err(last.refusal("is signed by an algorithm that is not supported"));
            }
            let issuers = self.authorities.iter().chain(sent).filter(|issuer| {
                last.names_as_issuer(issuer)
                    && chain.iter().all(|below| below.der != issuer.der)
                    && last.signature.is_by(issuer, self.algorithms)
            });
            // A renewed authority may be listed after its expired self.
            let issuer = issuers.min_by_key(|issuer| !issuer.is_current(now)).filter(|_| chain.len() < LONGEST_CHAIN);
            let issuer = issuer.ok_or_else(|| last.refusal("is not from an authority in sslrootcert"))?;
            issuer.check_use(now)?;
            issuer.check_authority(&chain, self.is_root(issuer))?;
            for below in &chain {
                below.check_subject_under(issuer, below.der == server.der)?;
            }
            self.check_revocation(last, issuer, now)?;
            chain.push(issuer);
            last = issuer;
        }
        self.check_revocation(last, last, now)?;
        Ok(chain)
    }

    fn is_root(&self, certificate: &Certificate) -> bool {
        certificate.names_as_issuer(certificate)
            && self.authorities.iter().any(|trusted| trusted.der == certificate.der)
    }

    fn check_revocation(&self, certificate: &Certificate, issuer: &Certificate, now: Duration) -> Checked {
        let Some(lists) = &self.revocations else { return Ok(()) };
        let mut is_covered = false;
        for list in lists {
            if list.is_current(now) && list.is_from(issuer, self.algorithms)? {
                if list.revokes(certificate) {
                    return Err(certificate.refusal("is revoked"));
                }
                is_covered |= list.covers(certificate)?;
            }
        }
        if is_covered { Ok(()) } else { Err(certificate.refusal("is covered by no current revocation list")) }
    }
}
